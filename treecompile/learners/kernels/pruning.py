"""Count rows through a grown tree, and cut it back."""

import math
from typing import Any, NamedTuple

import numpy as np

from treecompile.learners.kernels import (
    LEAF,
    Array,
    Bools,
    CodedTable,
    Counts,
    Float32s,
    Float64s,
    Index,
    Int64s,
    Nodes,
    UInt32s,
)
from treecompile.learners.kernels.histograms import fetch
from treecompile.learners.kernels.partitioning import Sorter, new_sorter, partition
from treecompile.learners.kernels.runtime import allocating_kernel, copy, entry, fill, kernel, with_room
from treecompile.learners.kernels.statistics import errors, pool, summarize, total

_VISIT = np.dtype([(name, np.int64) for name in ("node", "start", "end", "top", "returning")])
# C4.5's confidence level, the normal quantile that goes with it, and its bias towards the smaller tree.
_CONFIDENCE = 0.25
_Z = 0.6744897501960817
_SLACK = 0.1


class Walk(NamedTuple):
    """What stays the same while rows are sent down a tree."""

    coded: CodedTable
    nodes: Array
    routes: Array
    sorter: Sorter
    min_fragment: float
    penalty: float


@entry
def cheapest(nodes: Nodes, leaf_costs: Float64s, split_costs: Float64s) -> tuple[float, Bools]:
    """The least cost of any pruning of the tree, and which nodes are its splits."""
    costs, splits = np.empty(len(nodes), np.float64), np.empty(len(nodes), np.bool_)
    for index in range(len(nodes) - 1, -1, -1):
        node, cost = nodes[index], np.inf
        if node["column"] != LEAF:
            cost = split_costs[index]
            for child in range(node["child"], node["child"] + node["branches"]):
                cost += costs[child]
        splits[index] = cost < leaf_costs[index] - 1e-9
        costs[index] = min(cost, leaf_costs[index])
    for index in range(len(nodes)):
        node = nodes[index]
        if node["column"] != LEAF and not splits[index]:
            for child in range(node["child"], node["child"] + node["branches"]):
                splits[child] = False
    return costs[0], splits


@entry
def pruning_path(
    nodes: Nodes, leaf_costs: Float64s, prices: Float64s, penalties: Float64s, figures: Counts
) -> Counts:
    """For each rising penalty, the sums of the leaves' figures in the cheapest pruning."""
    sums = np.empty((len(penalties), figures.shape[1]), np.float64)
    split_costs, has_splits = np.empty(len(nodes), np.float64), True
    for step in range(len(penalties)):
        if has_splits:
            for index in range(len(nodes)):
                split_costs[index] = prices[index] + penalties[step]
            splits = cheapest(nodes, leaf_costs, split_costs)[1]
            has_splits = splits[0]
            _add_leaves(nodes, splits, figures, sums[step])
        if not has_splits:
            copy(figures[0], 0, figures.shape[1], sums[step], 0)
    return sums


@kernel
def _add_leaves(nodes: Array, splits: Array, figures: Array, sums: Array) -> None:
    fill(sums, 0, len(sums), 0.0)
    for index in range(len(nodes)):
        if splits[index]:
            for child in range(nodes[index]["child"], nodes[index]["child"] + nodes[index]["branches"]):
                for figure in range(0 if splits[child] else len(sums)):
                    sums[figure] += figures[child, figure]


@entry
def tally(
    coded: CodedTable, nodes: Nodes, routes: UInt32s, rows: UInt32s, weights: Float32s, counts: Counts
) -> None:
    """Fill `counts`, which is all zeros, with the statistics of these rows at each node."""
    zero, size = np.int64(0), np.int64(len(rows))
    walk = Walk(coded, nodes, routes, new_sorter(coded, len(rows)), np.inf, 0.0)
    _descend(walk, zero, rows, weights, zero, size, size, counts)
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        if node["column"] != LEAF:
            for child in range(node["child"], node["child"] + node["branches"]):
                pool(coded, counts[index], counts[child])


@entry
def prune_and_raise(
    coded: CodedTable,
    nodes: Nodes,
    routes: UInt32s,
    rows: UInt32s,
    weights: Float32s,
    counts: Counts,
    min_fragment: float,
    penalty: float,
) -> None:
    """From the bottom up, put a leaf or its heaviest branch in a split's place if that is no worse.

    A leaf costs its errors plus the penalty or, with no penalty, C4.5's estimate of its errors on new
    rows. `nodes` and `counts` are changed in place.
    """
    sorter = new_sorter(coded, len(rows))
    walk = Walk(coded, nodes, routes, sorter, min_fragment, penalty)
    estimates, visits = np.empty(len(nodes), np.float64), np.empty(64, _VISIT)
    trial = np.empty(counts.size, np.float64).reshape(counts.shape)
    _set_visit(visits[0], 0, 0, len(rows), len(rows))
    pending = 1
    while pending and not coded.stop[0]:
        visit = visits[pending - 1]
        index, start, end, top = visit["node"], visit["start"], visit["end"], visit["top"]
        node = nodes[index]
        if not visit["returning"]:
            summarize(coded, rows[start:end], weights[start:end], counts[index])
            estimates[index] = _estimate(coded, counts[index], penalty)
            visit["returning"] = True
            if node["column"] != LEAF:
                fetch(coded, node["column"], rows[start:end], sorter.cells)
                rows, weights, finish, _ = partition(
                    coded, node, routes, rows, weights, start, end, top, min_fragment, sorter
                )
                visits = with_room(visits, pending, pending + node["branches"])
                for branch in range(node["branches"]):
                    low, high = sorter.starts[branch], sorter.ends[branch]
                    _set_visit(visits[pending], node["child"] + branch, low, high, finish)
                    pending += 1
            continue
        pending -= 1
        if node["column"] == LEAF:
            continue
        heaviest, most, as_it_is = node["child"], 0.0, 0.0
        for child in range(node["child"], node["child"] + node["branches"]):
            as_it_is += estimates[child]
            if total(coded, counts[child]) >= most:
                heaviest, most = child, total(coded, counts[child])
        as_leaf = raised = estimates[index]
        if nodes[heaviest]["column"] != LEAF:
            rows, weights, raised = _descend(walk, heaviest, rows, weights, start, end, top, trial)
        if as_leaf <= min(as_it_is, raised) + _SLACK:
            node["column"] = LEAF
        elif raised <= as_it_is + _SLACK:
            nodes[index] = nodes[heaviest]
            visit["returning"] = False
            pending += 1
        else:
            estimates[index] = as_it_is


@kernel
def _estimate(coded: CodedTable, counts: Array, penalty: float) -> float:
    weight, wrong = total(coded, counts), errors(coded, counts)
    if penalty or not weight:
        return wrong + penalty
    if wrong >= 1:
        return _upper_bound(weight, wrong)
    with_none = weight * (1 - math.exp(math.log(_CONFIDENCE) / weight))
    return with_none + wrong * (max(_upper_bound(weight, 1.0), 1.0) - with_none)


@kernel
def _upper_bound(weight: float, wrong: float) -> float:
    """Wilson's upper bound on the errors, with a correction for continuity."""
    if wrong + 0.5 >= weight:
        return weight
    rate, z2 = (wrong + 0.5) / weight, _Z * _Z / weight
    return weight * (rate + z2 / 2 + math.sqrt(z2 * (rate - rate * rate + z2 / 4))) / (1 + z2)


@kernel
def _set_visit(visit: Any, node: int, start: int, end: int, top: int) -> None:
    visit["node"], visit["start"], visit["end"], visit["top"] = node, start, end, top
    visit["returning"] = False


@allocating_kernel
def _descend(
    walk: Walk, root: Index, rows: Array, weights: Array, start: Index, end: Index, top: Index, counts: Array
) -> tuple[Array, Array, float]:
    """Count a span of rows at each leaf below `root`, and add up the leaves' costs. The span is kept."""
    coded, nodes, routes, sorter, min_fragment, penalty = walk
    rows, weights = with_room(rows, top, top + end - start), with_room(weights, top, top + end - start)
    copy(rows, start, end, rows, top)
    copy(weights, start, end, weights, top)
    visits, pending, estimate = np.empty(64, _VISIT), 1, 0.0
    _set_visit(visits[0], root, top, top + end - start, 0)
    while pending:
        pending -= 1
        index, start, end = visits[pending]["node"], visits[pending]["start"], visits[pending]["end"]
        node = nodes[index]
        if node["column"] == LEAF:
            summarize(coded, rows[start:end], weights[start:end], counts[index])
            estimate += _estimate(coded, counts[index], penalty)
            continue
        fetch(coded, node["column"], rows[start:end], sorter.cells)
        rows, weights, finish, largest = partition(
            coded, node, routes, rows, weights, start, end, end, min_fragment, sorter
        )
        copy(rows, end, finish, rows, start)
        copy(weights, end, finish, weights, start)
        visits = with_room(visits, pending, pending + node["branches"])
        for turn in range(node["branches"]):
            branch = largest if turn == 0 else turn - (turn <= largest)
            low, high = sorter.starts[branch] - (end - start), sorter.ends[branch] - (end - start)
            _set_visit(visits[pending], node["child"] + branch, low, high, 0)
            pending += 1
    return rows, weights, estimate


@entry
def reachable(nodes: Nodes) -> Int64s:
    """The nodes that can be reached from the root, breadth first, so siblings stay side by side."""
    order, found, done = np.empty(len(nodes), np.int64), 1, 0
    order[0] = 0
    while done < found:
        node = nodes[order[done]]
        done += 1
        if node["column"] != LEAF:
            for child in range(node["child"], node["child"] + node["branches"]):
                order[found] = child
                found += 1
    return order[:found]
