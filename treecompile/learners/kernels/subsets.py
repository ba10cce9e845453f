"""Find the best two subsets of a column's categories, by ranking them and cutting the rank."""

import math
from typing import Any

import numpy as np

from treecompile.learners.kernels import Array, Growth, Work
from treecompile.learners.kernels.histograms import x_log_x
from treecompile.learners.kernels.runtime import fill, kernel, sort_by
from treecompile.learners.kernels.scanning import Scan, best_prefix, set_total

# With more than two classes no one order of the categories is sure to hold the best subset.
_EVERY_SUBSET_UP_TO = 10
_STARTING_CLASSES = 3
_REORDERINGS = 2
# A priced search ranks each category as if it had this many more rows, in the node's own proportions.
_PRIOR_ROWS = 4.0


@kernel
def scan_subsets(
    table: Array, slots: Array, needed: float, scan: Scan, growth: Growth, work: Work, found: Any
) -> None:
    """Two subsets of the categories, missing being one of them. The sides go into `work.sides`."""
    size, live = len(slots), scan.live
    set_total(table, slots, False, scan, work)
    every_subset = size == 2 or (len(live) > 2 and size <= _EVERY_SUBSET_UP_TO and not growth.priced)
    starts = 1 if len(live) == 2 else min(len(live), _STARTING_CLASSES)
    tries = (1 << (size - 1)) - 1 if every_subset else starts + _REORDERINGS * (len(live) > 2)
    order = work.order[:size]
    # The size of the shorter side has to be named too. Of two categories, either names the same split.
    sizes = math.log(size // 2 if size > 2 else 0.5) if growth.priced else 0.0
    for attempt in range(tries):
        if every_subset:
            for i in range(size):
                work.keys[i] = 1 - ((attempt + 1) >> i & 1)
        else:
            if attempt < starts:
                _aim_at_class(attempt, scan, work)
            elif found["merit"] > -np.inf:
                _aim_across_sides(table, slots, scan, work)
            _rank(table, slots, _PRIOR_ROWS if growth.priced else 0.0, scan, work)
        sort_by(work.keys, order, work.spare, size)
        for i in range(size):
            order[i] = slots[order[i]]
        # One try leads to the next, even if it cannot win.
        to_beat = (needed if tries == 1 else found["merit"]) + sizes
        merit, price, position, lower, _ = best_prefix(
            table, order, size - 1, growth.min_leaf, growth.priced, to_beat, scan, growth, work
        )
        if merit - sizes > found["merit"] + scan.tolerance:
            found["merit"], found["price"] = merit - sizes, price + sizes
            found["spread"] = x_log_x(scan.weight) - x_log_x(lower) - x_log_x(scan.weight - lower)
            for i in range(size):
                work.sides[order[i]] = i > position
        elif attempt >= starts and not every_subset:
            break


@kernel
def _aim_at_class(rank: int, scan: Scan, work: Work) -> None:
    """Rank categories by the share of one class: the heaviest, the second heaviest, and so on."""
    for label in scan.live:
        heavier = 0
        for other in scan.live:
            heavier += scan.counts[other] > scan.counts[label] or (
                scan.counts[other] == scan.counts[label] and other < label
            )
        work.direction[label] = heavier == rank


@kernel
def _aim_across_sides(table: Array, slots: Array, scan: Scan, work: Work) -> None:
    """Rank categories by how much likelier their rows are on one side of the best subset so far."""
    fill(work.left, 0, len(work.left), 0.0)
    for slot in slots:
        if work.sides[slot] == 0:
            for label in scan.live:
                work.left[label] += table[slot, label]
    for label in scan.live:
        work.direction[label] = math.log(
            (scan.counts[label] - work.left[label] + 0.5) / (work.left[label] + 0.5)
        )


@kernel
def _rank(table: Array, slots: Array, prior_rows: float, scan: Scan, work: Work) -> None:
    prior = 0.0
    for label in scan.live:
        prior += work.direction[label] * scan.counts[label] / scan.weight
    for i in range(len(slots)):
        along, weight = prior * prior_rows, prior_rows
        for label in scan.live:
            along += work.direction[label] * table[slots[i], label]
            weight += table[slots[i], label]
        work.keys[i] = along / weight
