"""Grow a tree greedily, depth first."""

from typing import Any

import numpy as np

from treecompile.learners.kernels import (
    CANDIDATE,
    FIGURES,
    LEAF,
    NODE,
    SPAN,
    SQUARES,
    Array,
    CodedTable,
    Float32s,
    Float64s,
    Growth,
    Nodes,
    UInt32s,
    Work,
)
from treecompile.learners.kernels.histograms import (
    clear,
    count,
    impurity,
    list_slots,
    subtract,
    weight_of,
)
from treecompile.learners.kernels.partitioning import Sorter, new_sorter, partition
from treecompile.learners.kernels.runtime import allocating_kernel, copy, entry, fill, kernel, with_room
from treecompile.learners.kernels.splitter import choose, scan_of
from treecompile.learners.kernels.statistics import Frame, errors, frame_of, summarize, total, width

# A large node hands its table of counts to its largest child. The other children count into the next
# table and take their counts out of that one, so the largest is never counted. In a regression
# they must all count in one node's frame, and so none may have a far narrower range.
_NARROWEST = 2.0**-8
_TASK = np.dtype(
    [
        (name, np.int64)
        for name in ("node", "start", "end", "depth", "table", "inherits", "subtracts", "frame")
    ]
    + [("budget", np.float64)]  # a subtree that costs more than this gets one of its ancestors pruned
)
_MAX_TABLES = 24
_MAX_TABLE_CELLS = 1 << 24


@entry
def grow(
    coded: CodedTable, growth: Growth, given_rows: UInt32s, given_weights: Float32s
) -> tuple[Nodes, Float64s, UInt32s, Float64s]:
    """The nodes, their statistics end to end, their routes, and each column's merit at the root."""
    classes, columns, slots, size = coded.classes, len(coded.starts) - 1, coded.starts[-1], len(given_rows)
    cells, wide, regresses = slots * classes, width(coded), len(coded.amounts) > 0
    depth_of_tables = min(_MAX_TABLES, 1 + _MAX_TABLE_CELLS // cells, 1 + size * columns // cells)
    table_cells, tables_cleared = np.empty(depth_of_tables * cells, np.float64), 0
    tables = table_cells.reshape((depth_of_tables * slots, classes))
    sorter = new_sorter(coded, size)
    work = _new_work(coded, sorter.cells)
    rows, weights = np.empty(2 * size, np.uint32), np.empty(2 * size, np.float32)
    copy(given_rows, 0, size, rows, 0)
    copy(given_weights, 0, size, weights, 0)
    nodes, counts, routes = np.empty(64, NODE), np.empty(64 * wide, np.float64), np.empty(256, np.uint32)
    merits, tasks, halves = np.empty(columns, np.float64), np.empty(64, _TASK), np.empty(2, np.float64)
    fill(merits, 0, columns, -np.inf)
    summarize(coded, rows[:size], weights[:size], counts[:wide])
    _set_task(tasks[0], 0, 0, size, 0, 0, False, False, 0)
    _set_leaf(nodes[0])
    tasks[0]["budget"] = np.inf
    pending, node_count, route_count = 1, 1, 0

    while pending and not coded.stop[0]:
        pending -= 1
        task = tasks[pending]
        index, start, end = task["node"], task["start"], task["end"]
        depth, level, framer = task["depth"], task["table"], task["frame"]
        here, here_weights = rows[start:end], weights[start:end]
        own = counts[index * wide : (index + 1) * wide]
        live = _live_classes(coded, own, work.live)
        budget = task["budget"]
        open_ = depth < growth.max_depth and budget > growth.floor and _may_split(coded, own, live, growth)
        if not (open_ or task["inherits"] or task["subtracts"]):
            continue
        if level == tables_cleared:
            fill(table_cells, level * cells, (level + 1) * cells, 0.0)
            tables_cleared += 1
        table = tables[level * slots : (level + 1) * slots]
        frame = frame_of(counts[framer * wide :]) if regresses else Frame(0.0, 1.0, 1.0)
        if not task["inherits"]:
            count(coded, frame, here, here_weights, table_cells[level * cells :])
        if task["subtracts"]:
            subtract(tables[(level - 1) * slots : level * slots], table)
        list_slots(coded, here, table, live, work)
        column = LEAF
        if open_:
            if regresses:
                _add_up(table, work.slots[: work.firsts[1]], halves)
                scan = scan_of(halves, live, frame, own[SQUARES], growth)
            else:
                scan = scan_of(own, live, frame, 0.0, growth)
            first = growth.first if index == 0 else -1
            column = choose(coded, here, here_weights, table, scan, first, index == 0, growth, work)
        if index == 0:
            for other in range(columns):
                merits[other] = work.candidates[other]["merit"]

        hands_down = False
        if column != LEAF:
            run = work.slots[work.firsts[column] : work.firsts[column + 1]]
            nodes = with_room(nodes, node_count, node_count + len(run) + 1)
            routes = with_room(routes, route_count, route_count + len(run))
            node = nodes[index]
            node["column"], node["child"], node["route"] = column, node_count, route_count
            _describe(coded, table, run, live, growth, work, node, routes)
            branches = node["branches"]
            counts = with_room(counts, node_count * wide, (node_count + branches) * wide)
            tasks = with_room(tasks, pending, pending + branches)
            rows, weights, finish, largest = partition(
                coded, node, routes, rows, weights, start, end, end, growth.min_fragment, sorter
            )
            below = counts[node_count * wide : (node_count + branches) * wide]
            _count_branches(coded, rows, weights, start, end, growth.min_fragment == np.inf, sorter, below)
            saved = 2 * (sorter.ends[largest] - sorter.starts[largest]) - (finish - end) // 2
            hands_down = (
                finish - end == end - start
                and saved * columns > 4 * cells
                and level + 1 < depth_of_tables
                and depth + 1 < growth.max_depth
                and not (regresses and _has_narrow(below, frame))
            )
            copy(rows, end, finish, rows, start)
            copy(weights, end, finish, weights, start)
            # Spans are taken from the top down, so that the space above the current one is always free.
            for turn in range(branches):
                branch = largest if turn == 0 else turn - (turn <= largest)
                child = node_count + branch
                low, high = sorter.starts[branch] - (end - start), sorter.ends[branch] - (end - start)
                inherits, subtracts = hands_down and turn == 0, hands_down and turn > 0
                place, framed_by = level + subtracts, framer if hands_down else child
                task = tasks[pending + turn]
                _set_task(task, child, low, high, depth + 1, place, inherits, subtracts, framed_by)
                _set_leaf(nodes[child])
                tasks[pending + turn]["budget"] = _budget(coded, own, below, branch, budget, growth)
            if node["missing"] < 0:
                node["missing"] = largest
            pending, node_count = pending + branches, node_count + branches
            route_count += node["routes"]
        if not hands_down:
            clear(table, work.slots[: work.firsts[columns]], live)
    return nodes[:node_count], counts[: node_count * wide], routes[:route_count], merits


@allocating_kernel
def _new_work(coded: CodedTable, cells: Array) -> Work:
    slots, columns, classes = coded.starts[-1], len(coded.starts) - 1, coded.classes
    marks = np.empty(slots // 32 + 1, np.int64)
    for i in range(len(marks)):
        marks[i] = 0
    return Work(
        np.empty(slots + 1, np.uint32),
        np.empty(columns + 1, np.int64),
        marks,
        np.empty(classes, np.uint32),
        np.empty(classes, np.float64),
        np.empty(classes, np.float64),
        np.empty(classes, np.float64),
        np.empty(classes, np.float64),
        np.empty(slots, np.float64),
        np.empty(slots, np.uint32),
        np.empty(slots, np.uint32),
        np.empty(slots, np.uint16),
        np.empty(columns, CANDIDATE),
        cells,
    )


@kernel
def _set_leaf(node: Any) -> None:
    """Every field gets a value, since the learners compute on whole columns of nodes."""
    node["column"] = LEAF
    node["child"] = node["branches"] = node["missing"] = node["route"] = node["routes"] = node["other"] = 0
    node["low"] = node["high"] = node["price"] = 0.0


@kernel
def _set_task(
    task: Any,
    node: int,
    start: int,
    end: int,
    depth: int,
    table: int,
    inherits: bool,
    subtracts: bool,
    frame: int,
) -> None:
    task["node"], task["start"], task["end"], task["depth"] = node, start, end, depth
    task["table"], task["inherits"], task["subtracts"], task["frame"] = table, inherits, subtracts, frame


@allocating_kernel
def _live_classes(coded: CodedTable, counts: Array, live: Array) -> Array:
    found = 0
    for label in range(coded.classes):
        if len(coded.amounts) or counts[label] > 0:
            live[found] = label
            found += 1
    return live[:found]


@kernel
def _may_split(coded: CodedTable, counts: Array, live: Array, growth: Growth) -> bool:
    loss = errors(coded, counts)
    if loss == 0 or total(coded, counts) < 2 * growth.min_leaf:
        return False
    entropy = loss / 2 if len(coded.amounts) else impurity(counts, live, False)
    return loss + growth.entropy_rate * entropy > growth.floor


@kernel
def _budget(coded: CodedTable, own: Array, below: Array, branch: int, budget: float, growth: Growth) -> float:
    """A branch's budget: its parent's, less the charge for the split and the least that its siblings cost."""
    if not growth.charged:
        return np.inf
    left, wide = min(budget, errors(coded, own)) - growth.floor, len(own)
    for other in range(len(below) // wide):
        if other != branch:
            left -= min(errors(coded, below[other * wide : (other + 1) * wide]), growth.floor)
    return left


@kernel
def _add_up(table: Array, slots: Array, counts: Array) -> None:
    for label in range(len(counts)):
        counts[label] = 0.0
        for slot in slots:
            counts[label] += table[slot, label]


@kernel
def _has_narrow(figures: Array, frame: Frame) -> bool:
    found = False
    for at in range(SPAN, len(figures), FIGURES):
        found |= 0 < figures[at] < _NARROWEST * frame.span
    return found


@kernel
def _count_branches(
    coded: CodedTable,
    rows: Array,
    weights: Array,
    start: int,
    end: int,
    whole_rows: bool,
    sorter: Sorter,
    counts: Array,
) -> None:
    """The statistics of each branch, end to end, just after partitioning."""
    wide, cells, taken, own = width(coded), sorter.cells, sorter.taken, weights[start:end]
    if whole_rows and not len(coded.amounts):  # their classes have been fetched
        fill(counts, 0, len(counts), 0.0)
        for i in range(len(own)):
            counts[np.uint64(np.int64(taken[i]) * wide + (cells[i] >> 16))] += own[i]
        return
    for branch in range(len(counts) // wide):
        low, high = sorter.starts[branch], sorter.ends[branch]
        summarize(coded, rows[low:high], weights[low:high], counts[branch * wide : (branch + 1) * wide])


@kernel
def _describe(
    coded: CodedTable,
    table: Array,
    slots: Array,
    live: Array,
    growth: Growth,
    work: Work,
    node: Any,
    routes: Array,
) -> None:
    """Write the chosen candidate into its node."""
    column = node["column"]
    found, start = work.candidates[column], coded.starts[column]
    gaps = slots[0] == start
    node["price"], node["branches"] = found["price"], 2
    if coded.ordered[column]:
        node["low"], node["high"], node["missing"] = found["low"], found["high"], found["missing"]
        return
    values = slots[int(gaps) :]
    if growth.multiway:
        # Categories that no row here has share a last branch, which answers as the node itself does.
        own_branch = gaps and not growth.c45
        absent = len(values) < coded.starts[column + 1] - start - 1
        node["branches"] = len(values) + own_branch + absent
        node["missing"], node["other"] = len(values) if own_branch else -1, node["branches"] - 1
        for i in range(len(values)):
            work.sides[values[i]] = i
    else:
        # Other categories join the side that has more of them, or else more rows, so the shorter is listed.
        lean = weight = 0.0
        for slot in values:
            sign = 1.0 if work.sides[slot] else -1.0
            lean, weight = lean + sign, weight + sign * weight_of(table[slot], live)
        node["other"] = lean > 0 or (lean == 0 and weight > 0)
        node["missing"] = np.int64(work.sides[start]) if gaps else -1
    for slot in values:
        if work.sides[slot] != node["other"]:
            routes[node["route"] + node["routes"]] = (slot - start) << 16 | np.int64(work.sides[slot])
            node["routes"] += 1
