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
from treecompile.learners.kernels.scanning import scan_of
from treecompile.learners.kernels.splitter import choose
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
    _set_task(tasks[0], 0, 0, np.inf, 0, size)
    _set_leaf(nodes[0])
    pending, node_count, route_count = 1, 1, 0

    while pending and not coded.stop[0]:
        pending -= 1
        task = tasks[pending]
        index, start, end = task["node"], task["start"], task["end"]
        depth, level, framer, budget = task["depth"], task["table"], task["frame"], task["budget"]
        here, here_weights = rows[start:end], weights[start:end]
        own = counts[index * wide : (index + 1) * wide]
        is_open = _is_open(coded, own, depth, budget, growth)
        if not (is_open or task["subtracts"]):
            continue
        if level == tables_cleared:
            fill(tables[level], 0, cells, 0.0)
            tables_cleared += 1
        frame = frame_of(counts[framer * wide :]) if regresses else Frame(0.0, 1.0, 1.0)
        if index == 0 and len(root):
            if np.isnan(root[0]):
                fill(root, 0, cells, 0.0)
                count(coded, frame, here, here_weights, root)
            copy(root, 0, cells, tables[0], 0)
        elif not task["inherits"]:
            count(coded, frame, here, here_weights, tables[level])
        if task["subtracts"]:
            subtract(tables[level - 1], tables[level])
        if not is_open:
            fill(tables[level], 0, cells, 0.0)
            continue

        table, live = tables[level].reshape((slots, classes)), _live_classes(coded, own, work.live)
        list_slots(coded, here, table, live, work)
        scan = scan_of(coded, own, table, live, frame, growth, work)
        column = choose(coded, here, here_weights, table, scan, index == 0, growth, work)
        if index == 0:
            for other in range(columns):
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
        branches, first = node["branches"], node_count
        node_count, route_count = node_count + branches, route_count + node["routes"]
        counts = with_room(counts, first * wide, node_count * wide)
        below = counts[first * wide : node_count * wide].reshape((branches, wide))
        for child in range(first, node_count):
            _set_leaf(nodes[child])
        # The table has the classes of whole rows. Then rows need parting only for a branch that is open.
        is_tabled = not regresses and growth.min_fragment == np.inf
        if is_tabled:
            count_branches(coded, node, routes, here, here_weights, table, run, work, sorter, below)
        hands_down = False
        if not is_tabled or _is_any_open(coded, own, below, depth + 1, budget, growth):
            fetch_once(coded, column, here, work)
            rows, weights, finish, largest = partition(
                coded, node, routes, rows, weights, start, end, end, growth.min_fragment, sorter
            )
            if not is_tabled:
                for branch in range(branches):
                    low, high = sorter.starts[branch], sorter.ends[branch]
                    summarize(coded, rows[low:high], weights[low:high], below[branch])
            copy(rows, end, finish, rows, start)
            copy(weights, end, finish, weights, start)
            saved = 2 * (sorter.ends[largest] - sorter.starts[largest]) - (finish - end) // 2
            left = _budget(coded, own, below, largest, budget, growth)
            hands_down = (
                finish - end == end - start
                and saved * columns > cells
                and level + 1 < depth_of_tables
                and _is_open(coded, below[largest], depth + 1, left, growth)
                and not (regresses and _has_narrow(below, frame))
            )
            # Spans are taken from the top down, so that the space above the current one is always free.
            tasks = with_room(tasks, pending, pending + branches)
            for turn in range(branches):
                branch, task = largest if turn == 0 else turn - (turn <= largest), tasks[pending + turn]
                left = _budget(coded, own, below, branch, budget, growth)
                low, high = sorter.starts[branch] - (end - start), sorter.ends[branch] - (end - start)
                _set_task(task, first + branch, depth + 1, left, low, high)
                task["table"] = level + (hands_down and turn > 0)
                if hands_down:
                    task["inherits"], task["subtracts"], task["frame"] = turn == 0, turn > 0, framer
            pending += branches
        if node["missing"] < 0:
            node["missing"] = _heaviest(coded, below)
        if not hands_down:
            clear(table, work.slots[: work.firsts[columns]], live)
    return nodes[:node_count], counts[: node_count * wide], routes[:route_count], merits


@entry
def tabulate(coded: CodedTable, rows: UInt32s, weights: Float32s) -> Float64s:
    """The table of counts of rows that have classes."""
    table = np.empty(coded.starts[-1] * coded.classes, np.float64)
    fill(table, 0, len(table), 0.0)
    count(coded, Frame(0.0, 1.0, 1.0), rows, weights, table)
    return table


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
def _set_task(task: Any, node: int, depth: int, budget: float, start: int, end: int) -> None:
    """It counts its own rows, into the first table."""
    task["node"], task["depth"], task["budget"], task["start"], task["end"] = node, depth, budget, start, end
    task["table"], task["inherits"], task["subtracts"], task["frame"] = 0, False, False, node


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
def _is_any_open(
    coded: CodedTable, own: Array, below: Array, depth: int, budget: float, growth: Growth
) -> bool:
    found = False
    for branch in range(len(below)):
        left = _budget(coded, own, below, branch, budget, growth)
        found |= _is_open(coded, below[branch], depth, left, growth)
    return found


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
