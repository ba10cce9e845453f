"""Send a node's rows down its branches.

Rows in play lie in two long arrays, of row numbers and of weights, and each node has a span of them.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from treecompile.learners.kernels import (
    GRAIN,
    LEAF,
    MISSING,
    Array,
    CodedTable,
    Int64s,
    Nodes,
    UInt16s,
    UInt32s,
    Work,
)
from treecompile.learners.kernels.histograms import fetch, fetch_once
from treecompile.learners.kernels.runtime import (
    allocating_kernel,
    double_at,
    entry,
    fill,
    kernel,
    with_room,
)

_BY_NUMBER = 0xFFFF  # the cut runs through this bin
_DIVIDED = 0xFFFE  # a part of the row goes down every branch


class Sorter(NamedTuple):
    """Scratch space for partitioning. After it, a branch's rows lie from `starts` to `ends`."""

    cells: Array  # by row: what `fetch` read
    taken: Array  # by row: its branch
    branch_of: Array  # by code
    starts: Array  # by branch
    ends: Array
    shares: Array


@allocating_kernel
def new_sorter(coded: CodedTable, rows: int) -> Sorter:
    widest = 2
    for column in range(len(coded.starts) - 1):
        widest = max(widest, coded.starts[column + 1] - coded.starts[column] + 1)
    return Sorter(
        np.empty(rows, np.uint16),
        np.empty(rows, np.uint16),
        np.empty(widest, np.uint32),
        np.empty(widest, np.int64),
        np.empty(widest, np.int64),
        np.empty(widest, np.float64),
    )


@kernel
def _mark_codes(coded: CodedTable, node: Any, routes: Array, missing: int, branch_of: Array) -> float:
    """Note the branch that each code takes. Gives the threshold, for a bin that the cut runs through."""
    column = node["column"]
    start, size = coded.starts[column], coded.starts[column + 1] - coded.starts[column]
    threshold = node["low"] / 2 + node["high"] / 2
    if not node["low"] <= threshold < node["high"]:
        threshold = node["low"]
    if coded.ordered[column]:
        below, above = 0, size  # closing in on the first code that has a number above the threshold
        while above - below > 1:
            middle = (below + above) // 2
            below, above = (below, middle) if coded.highs[start + middle] > threshold else (middle, above)
        fill(branch_of, 0, above, 0.0)
        fill(branch_of, above, size, 1.0)
        if above < size and coded.lows[start + above] <= threshold:
            branch_of[above] = _BY_NUMBER
    else:
        fill(branch_of, 0, size, float(node["other"]))
        for route in routes[node["route"] : node["route"] + node["routes"]]:
            branch_of[route >> 16] = route & 0xFFFF
    branch_of[MISSING] = missing
    return np.float64(threshold)


@kernel
def mark_branches(
    coded: CodedTable, node: Any, routes: Array, missing: int, rows: Array, sorter: Sorter
) -> None:
    """Note the branch that each row takes, from the node's fetched column."""
    cells, taken, branch_of = sorter.cells, sorter.taken, sorter.branch_of
    threshold, address = _mark_codes(coded, node, routes, missing, branch_of), coded.addresses[node["column"]]
    for i in range(len(rows)):
        branch = branch_of[cells[i]]
        taken[i] = double_at(address + 8 * np.int64(rows[i])) > threshold if branch == _BY_NUMBER else branch


@kernel
def count_branches(
    coded: CodedTable,
    node: Any,
    routes: Array,
    rows: Array,
    weights: Array,
    table: Array,
    slots: Array,
    work: Work,
    sorter: Sorter,
    counts: Array,
) -> None:
    """Each branch's weight by class, from the column's slots. Only a bin that is cut needs its rows."""
    column, threshold = node["column"], _mark_codes(coded, node, routes, node["missing"], sorter.branch_of)
    for branch in range(len(counts)):
        fill(counts[branch], 0, coded.classes, 0.0)
    for slot in slots:
        code = slot - coded.starts[column]
        if sorter.branch_of[code] != _BY_NUMBER:
            for label in range(coded.classes):
                counts[sorter.branch_of[code], label] += table[slot, label]
            continue
        fetch_once(coded, column, rows, work)
        for i in range(len(rows)):
            if work.cells[i] == code:
                is_above = double_at(coded.addresses[column] + 8 * np.int64(rows[i])) > threshold
                counts[int(is_above), coded.codes[rows[i], -1]] += weights[i]


@entry
def branches_taken(coded: CodedTable, nodes: Nodes, routes: UInt32s, index: int, rows: UInt32s) -> UInt16s:
    node, sorter = nodes[index], new_sorter(coded, len(rows))
    fetch(coded, node["column"], rows, sorter.cells)
    mark_branches(coded, node, routes, node["missing"], rows, sorter)
    return sorter.taken


@entry
def leaves_reached(
    coded: CodedTable, nodes: Nodes, routes: UInt32s
) -> tuple[Int64s, Annotated[Array, np.uint32, 2]]:
    """Each row's leaf, and by node and code the branch that it takes. No cut may run through a bin."""
    sorter, leaves = new_sorter(coded, 0), np.empty(len(coded.codes), np.int64)
    branches = np.empty((len(nodes), len(sorter.branch_of)), np.uint32)
    for index in range(len(nodes)):
        node = nodes[index]
        if node["column"] != LEAF:
            _mark_codes(coded, node, routes, node["missing"], branches[index])
    for row in range(len(leaves)):
        at = np.uint64(0)
        while nodes[at]["column"] != LEAF:
            at = np.uint64(
                nodes[at]["child"] + branches[at, coded.codes[row, np.uint64(nodes[at]["column"])]]
            )
        leaves[row] = at
    return leaves, branches


@allocating_kernel
def partition(
    coded: CodedTable,
    node: Any,
    routes: Array,
    rows: Array,
    weights: Array,
    start: int,
    end: int,
    top: int,
    min_fragment: float,
    sorter: Sorter,
) -> tuple[Array, Array, int, int]:
    """Copy the span from `start` to `end` to the free space at `top`, branch by branch, the largest first.

    The node's column must have been fetched.
    Gives the arrays, which may have been replaced by longer ones, the end of the copy and the largest branch.
    """
    branches, starts, ends, shares = node["branches"], sorter.starts, sorter.ends, sorter.shares
    fractional = min_fragment < np.inf
    taken = sorter.taken[: end - start]
    missing = _DIVIDED if fractional else node["missing"]
    mark_branches(coded, node, routes, missing, rows[start:end], sorter)
    divided = _measure(taken, weights[start:end], branches, min_fragment, sorter)

    largest = 0
    for branch in range(branches):
        ends[branch] += divided * (shares[branch] > 0)
        if ends[branch] > ends[largest]:
            largest = branch
    starts[largest], finish = top, top + ends[largest]
    for branch in range(branches):
        if branch != largest:
            starts[branch], finish = finish, finish + ends[branch]
    rows, weights = with_room(rows, top, finish), with_room(weights, top, finish)
    _scatter(rows, weights, start, taken, branches, fractional, sorter)
    return rows, weights, finish, largest


@kernel
def _measure(taken: Array, weights: Array, branches: int, min_fragment: float, sorter: Sorter) -> int:
    """Count each branch's whole rows into `sorter.ends`, and its share of them. Gives the rows to divide."""
    sizes, shares = sorter.ends, sorter.shares
    for branch in range(branches):
        sizes[branch], shares[branch] = 0, 0.0
    if branches == 2 and min_fragment == np.inf:
        above = np.int64(0)
        for i in range(len(taken)):
            above += np.int64(taken[i])
        sizes[0], sizes[1] = len(taken) - above, above
        return 0
    for i in range(len(taken)):
        if taken[i] != _DIVIDED:
            sizes[taken[i]] += 1
            shares[taken[i]] += weights[i]
    known, heaviest, divided = 0.0, 0, 0
    for branch in range(branches):
        known += shares[branch]
        if shares[branch] > shares[heaviest]:
            heaviest = branch
    for branch in range(branches):
        shares[branch] = shares[branch] / known if known else 1 / branches
    for i in range(len(taken)):
        if taken[i] == _DIVIDED and weights[i] < min_fragment:
            taken[i] = heaviest
            sizes[heaviest] += 1
        divided += taken[i] == _DIVIDED
    return divided


@kernel
def _scatter(
    rows: Array, weights: Array, start: int, taken: Array, branches: int, fractional: bool, sorter: Sorter
) -> None:
    ends, from_rows, from_weights = sorter.ends, rows[start:], weights[start:]
    if branches == 2 and not fractional:  # with the two ends in registers, this runs several times as fast
        below, above = sorter.starts[0], sorter.starts[1]
        for i in range(len(taken)):
            side = np.int64(taken[i])
            at = np.uint64(below + side * (above - below))
            rows[at], weights[at] = from_rows[i], from_weights[i]
            below, above = below + 1 - side, above + side
        ends[0], ends[1] = below, above
        return
    for branch in range(branches):
        ends[branch] = sorter.starts[branch]
    for i in range(len(taken)):
        if taken[i] != _DIVIDED:
            rows[ends[taken[i]]], weights[ends[taken[i]]] = from_rows[i], from_weights[i]
            ends[taken[i]] += 1
            continue
        for branch in range(branches):
            part = np.rint(from_weights[i] * sorter.shares[branch] / GRAIN) * GRAIN
            if part > 0:
                rows[ends[branch]], weights[ends[branch]] = from_rows[i], part
                ends[branch] += 1
