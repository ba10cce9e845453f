"""Grow a tree greedily, depth first."""

from typing import Any

import numpy as np

from treecompile.learners.kernels import (
    CANDIDATE,
    LEAF,
    NODE,
    SPAN,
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
    fetch_once,
    list_slots,
    subtract,
    weight_of,
    x_log_x,
)
from treecompile.learners.kernels.partitioning import count_branches, new_sorter, partition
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
    coded: CodedTable, growth: Growth, given_rows: UInt32s, given_weights: Float32s, root: Float64s
) -> tuple[Nodes, Float64s, UInt32s, Float64s]:
    """The nodes, their statistics end to end, their routes, and each column's merit at the root.

    Trees of the same rows may share `root`, their table of counts. The first finds NaN there, and fills it.
    """
    classes, columns, slots, size = coded.classes, len(coded.starts) - 1, coded.starts[-1], len(given_rows)
    cells, wide, regresses = slots * classes, width(coded), len(coded.amounts) > 0
    depth_of_tables = min(_MAX_TABLES, 1 + _MAX_TABLE_CELLS // cells, 1 + size * columns // cells)
    tables, tables_cleared = np.empty((depth_of_tables, cells), np.float64), 0
    sorter = new_sorter(coded, size)
    work = _new_work(coded, sorter.cells)
    rows, weights = np.empty(2 * size, np.uint32), np.empty(2 * size, np.float32)
    copy(given_rows, 0, size, rows, 0)
    copy(given_weights, 0, size, weights, 0)
    nodes, counts, routes = np.empty(64, NODE), np.empty(64 * wide, np.float64), np.empty(256, np.uint32)
    merits, tasks = np.empty(columns, np.float64), np.empty(64, _TASK)
    fill(merits, 0, columns, -np.inf)
    summarize(coded, rows[:size], weights[:size], counts[:wide])
    tasks[0]["node"], tasks[0]["depth"], tasks[0]["budget"] = 0, 0, np.inf
    _set_task(tasks[0], 0, size, 0, False, False, 0)
    _set_leaf(nodes[0])
    pending, node_count, route_count = 1, 1, 0

    while pending and not coded.stop[0]:
        pending -= 1
        task = tasks[pending]
        index, start, end = task["node"], task["start"], task["end"]
        depth, level, framer, budget = task["depth"], task["table"], task["frame"], task["budget"]
        here, here_weights, own = (
            rows[start:end],
            weights[start:end],
            counts[index * wide : (index + 1) * wide],
        )
        is_open = _is_open(coded, own, depth, budget, growth)
        if not (is_open or task["subtracts"]):
            continue
        if level == tables_cleared:
            fill(tables[level], 0, cells, 0.0)
            tables_cleared += 1
        frame = frame_of(counts[framer * wide :]) if regresses else Frame(0.0, 1.0, 1.0)
        if index == 0 and len(root) and not np.isnan(root[0]):
            copy(root, 0, cells, tables[0], 0)
        elif not task["inherits"]:
            count(coded, frame, here, here_weights, tables[level])
            copy(tables[0], 0, len(root) * (index == 0), root, 0)
        if task["subtracts"]:
            subtract(tables[level - 1], tables[level])
        if not is_open:
            fill(tables[level], 0, cells, 0.0)
            continue

        table, live = tables[level].reshape((slots, classes)), _live_classes(coded, own, work.live)
        list_slots(coded, here, table, live, work)
        scan = scan_of(coded, own, table, live, frame, growth, work)
        column = choose(coded, here, here_weights, table, scan, index == 0, growth, work)
        for other in range(columns * (index == 0)):
            merits[other] = work.candidates[other]["merit"]
        if column == LEAF:
            clear(table, work.slots[: work.firsts[columns]], live)
            continue

        run = work.slots[work.firsts[column] : work.firsts[column + 1]]
        nodes = with_room(nodes, node_count, node_count + len(run) + 1)
        routes = with_room(routes, route_count, route_count + len(run))
        node = nodes[index]
        node["column"], node["child"], node["route"] = column, node_count, route_count
        _describe(coded, table, run, live, growth, work, node, routes)
        branches, finish = node["branches"], end
        counts = with_room(counts, node_count * wide, (node_count + branches) * wide)
        below = counts[node_count * wide : (node_count + branches) * wide].reshape((branches, wide))
        tasks = with_room(tasks, pending, pending + branches)
        # Whole rows' classes are in the table, so rows need only be parted for a branch that may split again.
        is_tabled = not regresses and growth.min_fragment == np.inf
        if is_tabled:
            count_branches(coded, node, routes, here, here_weights, table, run, work, sorter, below)
        largest, goes_on = 0, not is_tabled
        for branch in range(branches * is_tabled):
            left = _budget(coded, own, below, branch, budget, growth)
            goes_on |= _is_open(coded, below[branch], depth + 1, left, growth)
        if goes_on:
            fetch_once(coded, column, here, work)
            rows, weights, finish, largest = partition(
                coded, node, routes, rows, weights, start, end, end, growth.min_fragment, sorter
            )
        for branch in range(branches * (not is_tabled)):
            low, high = sorter.starts[branch], sorter.ends[branch]
            summarize(coded, rows[low:high], weights[low:high], below[branch])
        copy(rows, end, finish, rows, start)
        copy(weights, end, finish, weights, start)

        saved = 2 * (sorter.ends[largest] - sorter.starts[largest]) - (finish - end) // 2
        hands_down = (
            finish - end == end - start
            and saved * columns > cells
            and level + 1 < depth_of_tables
            and not (regresses and _has_narrow(below, frame))
        )
        # Spans are taken from the top down, so that the space above the current one is always free.
        for turn in range(branches):
            branch, task = largest if turn == 0 else turn - (turn <= largest), tasks[pending + turn]
            child, left = node_count + branch, _budget(coded, own, below, branch, budget, growth)
            _set_leaf(nodes[child])
            task["node"], task["depth"], task["budget"] = child, depth + 1, left
            hands_down &= turn > 0 or _is_open(coded, below[branch], depth + 1, left, growth)
            low, high = sorter.starts[branch] - (end - start), sorter.ends[branch] - (end - start)
            inherits, subtracts = hands_down and turn == 0, hands_down and turn > 0
            _set_task(
                task, low, high, level + subtracts, inherits, subtracts, framer if hands_down else child
            )
        if node["missing"] < 0:
            node["missing"] = _heaviest(coded, below)
        pending, node_count, route_count = (
            pending + branches,
            node_count + branches,
            route_count + node["routes"],
        )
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
        np.empty(1, np.int64),
        np.empty(2, np.float64),
    )


@kernel
def _set_leaf(node: Any) -> None:
    """Every field gets a value, since the learners compute on whole columns of nodes."""
    node["column"] = LEAF
    node["child"] = node["branches"] = node["missing"] = node["route"] = node["routes"] = node["other"] = 0
    node["low"] = node["high"] = node["price"] = 0.0


@kernel
def _set_task(
    task: Any, start: int, end: int, table: int, inherits: bool, subtracts: bool, frame: int
) -> None:
    task["start"], task["end"], task["table"] = start, end, table
    task["inherits"], task["subtracts"], task["frame"] = inherits, subtracts, frame


@allocating_kernel
def _live_classes(coded: CodedTable, counts: Array, live: Array) -> Array:
    found = 0
    for label in range(coded.classes):
        if len(coded.amounts) or counts[label] > 0:
            live[found] = label
            found += 1
    return live[:found]


@kernel
def _is_open(coded: CodedTable, counts: Array, depth: int, budget: float, growth: Growth) -> bool:
    """Whether a node may be split."""
    loss, weight = errors(coded, counts), total(coded, counts)
    if depth >= growth.max_depth or budget <= growth.floor or loss == 0 or weight < 2 * growth.min_leaf:
        return False
    if not growth.entropy_rate or len(coded.amounts):
        return loss + growth.entropy_rate * (loss / 2) > growth.floor
    terms = 0.0
    for own in counts:
        terms += x_log_x(own)
    return loss + growth.entropy_rate * (x_log_x(weight) - terms) > growth.floor


@kernel
def _budget(coded: CodedTable, own: Array, below: Array, branch: int, budget: float, growth: Growth) -> float:
    """A branch's budget: its parent's, less the charge for the split and the least that its siblings cost."""
    if not growth.charged:
        return np.inf
    left = min(budget, errors(coded, own)) - growth.floor
    for other in range(len(below)):
        if other != branch:
            left -= min(errors(coded, below[other]), growth.floor)
    return left


@kernel
def _heaviest(coded: CodedTable, below: Array) -> int:
    found = 0
    for branch in range(len(below)):
        if total(coded, below[branch]) > total(coded, below[found]):
            found = branch
    return found


@kernel
def _has_narrow(below: Array, frame: Frame) -> bool:
    found = False
    for branch in range(len(below)):
        found |= 0 < below[branch, SPAN] < _NARROWEST * frame.span
    return found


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
