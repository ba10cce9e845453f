"""Choose among a node's columns, and move a cut from a bin's edge to the best number within."""

import math

import numpy as np

from treecompile.learners.kernels import GAIN_RATIO, LEAF, Array, CodedTable, Growth, Work
from treecompile.learners.kernels.histograms import fetch_once
from treecompile.learners.kernels.runtime import allocating_kernel, double_at, fill, kernel, sort_by
from treecompile.learners.kernels.scanning import Scan, scan_each_value, scan_ordered
from treecompile.learners.kernels.statistics import upper_part
from treecompile.learners.kernels.subsets import scan_subsets

# C4.5 lets a gain fall this many nats a row short of the average, and leaves out of that average the
# columns with this many categories a row.
_AVERAGE_SLACK = 0.001 * math.log(2)
_MANY_CATEGORIES = 0.3


@kernel
def choose(
    coded: CodedTable,
    rows: Array,
    weights: Array,
    table: Array,
    scan: Scan,
    is_root: bool,
    growth: Growth,
    work: Work,
) -> int:
    """The column to split on, or LEAF. A column's best is left in `work.candidates` if it may win.

    At the root every column's is, since learners rank them.
    """
    needed, first, work.fetched[0] = -np.inf, growth.first if is_root else -1, LEAF
    for column in range(len(work.candidates)):
        found = work.candidates[column]
        if not is_root and growth.criterion != GAIN_RATIO:
            needed = max(needed, work.candidates[column - 1]["merit"] if column else scan.min_merit)
        found["merit"] = -np.inf
        if first >= 0 and column != first:
            continue
        slots = work.slots[work.firsts[column] : work.firsts[column + 1]]
        gaps = slots[0] == coded.starts[column]
        if not coded.ordered[column]:
            if len(slots) > 1 and growth.multiway:
                scan_each_value(table, slots, gaps, scan, growth, work, found)
            elif len(slots) > 1:
                scan_subsets(table, slots, needed, scan, growth, work, found)
            continue
        if len(slots) - gaps == 1 and coded.lows[slots[-1]] < coded.highs[slots[-1]]:
            # All the node's numbers share a bin, so only the numbers themselves can part them.
            refine(coded, rows, weights, table, column, slots[-1:], scan, growth, work)
        elif len(slots) > 1:
            scan_ordered(table, slots, gaps, coded.fineness[column], needed, scan, growth, work, found)
            if found["merit"] > -np.inf:
                below, above = slots[found["position"]], slots[found["position"] + 1]
                only_missing = below == coded.starts[column]
                found["low"] = np.inf if only_missing else coded.highs[below]
                found["high"] = np.inf if only_missing else coded.lows[above]
        if growth.c45 and found["merit"] <= scan.tolerance and first < 0:
            found["merit"] = -np.inf

    forced = first >= 0 and work.candidates[first]["merit"] > -np.inf
    best = first if forced else _best(coded, scan, growth, work)
    if best == LEAF:
        return LEAF
    found, slots = work.candidates[best], work.slots[work.firsts[best] : work.firsts[best + 1]]
    gaps = slots[0] == coded.starts[best]
    if growth.refine and coded.addresses[best] and len(slots) - gaps > 1 and found["position"] >= gaps:
        price, beside = found["price"], slots[found["position"] : found["position"] + 2]
        refine(coded, rows, weights, table, best, beside, scan, growth, work)
        found["price"] = price
    return best


@kernel
def _best(coded: CodedTable, scan: Scan, growth: Growth, work: Work) -> int:
    """The column of most merit or, by gain ratio, the best of those with about the average merit or more."""
    by_ratio = growth.criterion == GAIN_RATIO
    enough = _average_merit(coded, work) - _AVERAGE_SLACK * scan.weight if by_ratio else -np.inf
    best, best_score = LEAF, -np.inf
    for column in range(len(work.candidates)):
        found = work.candidates[column]
        if found["merit"] > scan.min_merit + scan.tolerance and found["merit"] >= enough:
            score = found["merit"] * scan.weight / found["spread"] if by_ratio else found["merit"]
            if score > best_score + scan.tolerance:
                best, best_score = column, score
    return best


@kernel
def _average_merit(coded: CodedTable, work: Work) -> float:
    few = every = 0.0
    few_count = every_count = 0
    for column in range(len(work.candidates)):
        merit = work.candidates[column]["merit"]
        if merit > -np.inf:
            every, every_count = every + merit, every_count + 1
            categories = coded.starts[column + 1] - coded.starts[column] - 1
            if coded.ordered[column] or categories < _MANY_CATEGORIES * len(coded.codes):
                few, few_count = few + merit, few_count + 1
    return few / few_count if few_count else every / max(every_count, 1)


@allocating_kernel
def refine(
    coded: CodedTable,
    rows: Array,
    weights: Array,
    table: Array,
    column: int,
    bins: Array,
    scan: Scan,
    growth: Growth,
    work: Work,
) -> None:
    """Move a cut off a bin's edge: scan the column with a slot for each number in one or two bins."""
    fetch_once(coded, column, rows, work)
    start, classes, found, fetched = coded.starts[column], coded.classes, work.candidates[column], work.cells
    lower, upper, size = bins[0], bins[-1], 0
    least, most = lower - start, upper - start
    for i in range(len(rows)):
        size += int(least <= fetched[i]) & int(fetched[i] <= most)
    inside, order, spare = (
        np.empty(size + 1, np.uint32),
        np.empty(size, np.uint32),
        np.empty(size + 1, np.uint32),
    )
    numbers, taken = np.empty(size, np.float64), 0
    for i in range(len(rows)):
        inside[np.uint64(taken)] = i
        taken += int(least <= fetched[i]) & int(fetched[i] <= most)
    for i in range(size):
        numbers[i] = double_at(coded.addresses[column] + 8 * np.int64(rows[inside[i]]))
    sort_by(numbers, order, spare, size)
    distinct = 1
    for i in range(1, size):
        distinct += numbers[order[i]] != numbers[order[i - 1]]

    # Slot 0 is for missing values. The bins further out join the first and last numbers.
    cells, values = np.empty((distinct + 1) * classes, np.float64), np.empty(distinct + 1, np.float64)
    fill(cells, 0, len(cells), 0.0)
    fine, last = cells.reshape((distinct + 1, classes)), 0
    for at in order:
        last += last == 0 or numbers[at] != values[last]
        values[last] = numbers[at]
        weight = np.float64(weights[inside[at]])
        if len(coded.amounts):
            part = upper_part(scan.frame, coded.amounts[rows[inside[at]]], weight)
            fine[last, 1] += part
            weight -= part
        fine[last, coded.codes[rows[inside[at]], -1]] += weight
    slots = work.slots[work.firsts[column] : work.firsts[column + 1]]
    for slot in slots:
        if slot < lower or slot > upper:
            for label in scan.live:
                fine[0 if slot == start else 1 if slot < lower else last, label] += table[slot, label]

    gaps = slots[0] == start
    first = 1 - int(gaps)
    for i in range(distinct + 1):
        spare[i] = i
    scan_ordered(fine, spare[first : distinct + 1], gaps, 1.0, -np.inf, scan, growth, work, found)
    if found["merit"] > -np.inf:
        below = found["position"] + first
        found["low"], found["high"] = (values[below], values[below + 1]) if below else (np.inf, np.inf)
