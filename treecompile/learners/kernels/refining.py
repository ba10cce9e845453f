"""Move a cut from the edge of a bin to the best place between the numbers themselves."""

import numpy as np

from treecompile.learners.kernels.arrays import fill, sort_by
from treecompile.learners.kernels.records import Array, Coded, Recipe, Work
from treecompile.learners.kernels.runtime import allocating_kernel, double_at
from treecompile.learners.kernels.scanning import Scan, scan_ordered


@allocating_kernel
def refine(
    coded: Coded,
    rows: Array,
    weights: Array,
    table: Array,
    column: int,
    bins: Array,
    scan: Scan,
    recipe: Recipe,
    work: Work,
) -> None:
    """Scan a fetched column again, with a slot for each number in one or two neighbouring bins."""
    start, classes, found, fetched = coded.starts[column], coded.classes, work.candidates[column], work.cells
    lower, upper, size = bins[0], bins[-1], 0
    least, most = lower - start, upper - start
    for i in range(len(rows)):
        size += int(least <= fetched[i] & 0xFFFF) & int(fetched[i] & 0xFFFF <= most)
    inside, order, spare = (
        np.empty(size + 1, np.uint32),
        np.empty(size, np.uint32),
        np.empty(size + 1, np.uint32),
    )
    numbers, taken = np.empty(size, np.float64), 0
    for i in range(len(rows)):
        inside[np.uint64(taken)] = i
        taken += int(least <= fetched[i] & 0xFFFF) & int(fetched[i] & 0xFFFF <= most)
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
        fine[last, fetched[inside[at]] >> 16] += weights[inside[at]]
    slots = work.slots[work.firsts[column] : work.firsts[column + 1]]
    for slot in slots:
        if slot < lower or slot > upper:
            for label in scan.live:
                fine[0 if slot == start else 1 if slot < lower else last, label] += table[slot, label]

    gaps = slots[0] == start
    first = 1 - int(gaps)
    for i in range(distinct + 1):
        spare[i] = i
    scan_ordered(fine, spare[first : distinct + 1], gaps, 1.0, scan, recipe, work, found)
    if found["merit"] > -np.inf:
        below = found["position"] + first
        found["low"], found["high"] = (values[below], values[below + 1]) if below else (np.inf, np.inf)
