"""Find one column's best split from its counts. Results go into that column's candidate."""

import math
from typing import Any, NamedTuple

import numpy as np

from treecompile.learners.kernels.arrays import fill, sort_by
from treecompile.learners.kernels.impurity import from_terms, impurity, term, weight_of, x_log_x
from treecompile.learners.kernels.records import GINI, Array, Recipe, Work
from treecompile.learners.kernels.runtime import kernel

# With more than two classes no one order of the categories is sure to hold the best subset.
_EVERY_SUBSET_UP_TO = 10
_STARTING_CLASSES = 3
_REORDERINGS = 2
# A priced search ranks each category as if it had this many more rows, in the node's own proportions.
_PRIOR_ROWS = 4.0


class Scan(NamedTuple):
    """What the columns of one node share."""

    counts: Array  # by class
    live: Array
    weight: float
    scale: float  # turns a fall in impurity into nats, where it is set against a price
    tolerance: float  # scores this close are tied


@kernel
def best_prefix(
    table: Array, order: Array, ends: int, least: float, listed: bool, scan: Scan, recipe: Recipe, work: Work
) -> tuple[float, float, int, float, int]:
    """The best way to part `work.total` into the first few of `order`, at most `ends`, and the rest.

    Gives its merit, its price if the slots have to be listed, its last position, its weight, and how
    many ways left `least` on each side.
    """
    live, total, left, gini = scan.live, work.total, work.left, recipe.criterion == GINI
    weight, before = weight_of(total, live), impurity(total, live, gini)
    for label in live:
        left[label] = 0.0
    best, best_price, best_position, best_weight, ways = -np.inf, 0.0, -1, 0.0, 0
    price = left_weight = 0.0
    for position in range(ends):
        slot = order[position]
        left_terms = right_terms = 0.0
        for label in live:
            left[label] += table[slot, label]
            left_weight += table[slot, label]
            left_terms += term(left[label], gini)
            right_terms += term(total[label] - left[label], gini)
        if listed:  # the log of the number of subsets of this size
            price += math.log((len(order) - position) / (position + 1))
        if weight - left_weight < least:
            break
        if left_weight >= least:
            ways += 1
            after = from_terms(left_weight, left_terms, gini) + from_terms(
                weight - left_weight, right_terms, gini
            )
            merit = (before - after) * scan.scale - price
            if merit > best + scan.tolerance:
                best, best_price, best_position, best_weight = merit, price, position, left_weight
    return best, best_price, best_position, best_weight, ways


@kernel
def _set_total(table: Array, slots: Array, known_only: bool, scan: Scan, work: Work) -> float:
    """Fill `work.total`, less the first slot if only known values count. Gives the weight left out."""
    for label in scan.live:
        work.total[label] = scan.counts[label] - (table[slots[0], label] if known_only else 0.0)
    return scan.weight - weight_of(work.total, scan.live)


@kernel
def scan_ordered(
    table: Array,
    slots: Array,
    gaps: bool,
    fineness: float,
    scan: Scan,
    recipe: Recipe,
    work: Work,
    found: Any,
) -> None:
    """The best cut between ascending slots. If the node has `gaps`, the first slot holds them."""
    unknown = _set_total(table, slots, gaps and recipe.c45, scan, work)
    known, least, skip = scan.weight - unknown, recipe.min_leaf, int(gaps)
    if known == 0:
        return
    if recipe.c45:
        least = max(least, min(25.0, 0.1 * known / table.shape[1]))
    values = slots[skip:]
    merit, _, position, lower, ways = best_prefix(
        table, values, len(values) - 1, least, False, scan, recipe, work
    )
    position, missing = position + skip, -1
    if gaps and not recipe.c45:
        # Missing values went above the cut. Now they go below, and at first alone.
        missing = 1
        other, _, place, weight, more = best_prefix(
            table, slots, len(values), least, False, scan, recipe, work
        )
        ways += more
        if other > merit + scan.tolerance:
            merit, position, lower, missing = other, place, weight, int(place == 0)
    if ways == 0:
        return
    price = math.log(ways) if recipe.priced else 0.0
    if recipe.c45:
        price = math.log(max(ways, min(ways * fineness, known)))
    found["merit"], found["price"] = merit - price, price
    found["position"], found["missing"] = position, missing
    found["spread"] = x_log_x(scan.weight) - x_log_x(lower) - x_log_x(known - lower) - x_log_x(unknown)


@kernel
def scan_each_value(
    table: Array, slots: Array, gaps: bool, scan: Scan, recipe: Recipe, work: Work, found: Any
) -> None:
    """One branch per category. Missing values are one more, except in C4.5."""
    gini, skip = recipe.criterion == GINI, int(gaps and recipe.c45)
    unknown = _set_total(table, slots, skip == 1, scan, work)
    after, spread, large = 0.0, x_log_x(scan.weight) - x_log_x(unknown), 0
    for slot in slots[skip:]:
        weight = weight_of(table[slot], scan.live)
        after += impurity(table[slot], scan.live, gini)
        spread -= x_log_x(weight)
        large += weight >= recipe.min_leaf
    if large >= 2:
        found["merit"] = (impurity(work.total, scan.live, gini) - after) * scan.scale
        found["price"], found["spread"] = 0.0, spread


@kernel
def scan_subsets(table: Array, slots: Array, scan: Scan, recipe: Recipe, work: Work, found: Any) -> None:
    """Two subsets of the categories, missing being one of them. The sides go into `work.sides`."""
    size, live = len(slots), scan.live
    _set_total(table, slots, False, scan, work)
    every_subset = size == 2 or (len(live) > 2 and size <= _EVERY_SUBSET_UP_TO and not recipe.priced)
    starts = 1 if len(live) == 2 else min(len(live), _STARTING_CLASSES)
    tries = (1 << (size - 1)) - 1 if every_subset else starts + _REORDERINGS * (len(live) > 2)
    order = work.order[:size]
    for attempt in range(tries):
        if every_subset:
            for i in range(size):
                work.keys[i] = 1 - ((attempt + 1) >> i & 1)
        else:
            if attempt < starts:
                _aim_at_class(attempt, scan, work)
            elif found["merit"] > -np.inf:
                _aim_across_sides(table, slots, scan, work)
            _rank(table, slots, _PRIOR_ROWS if recipe.priced else 0.0, scan, work)
        sort_by(work.keys, order, work.spare, size)
        for i in range(size):
            order[i] = slots[order[i]]
        merit, price, position, lower, _ = best_prefix(
            table, order, size - 1, recipe.min_leaf, recipe.priced, scan, recipe, work
        )
        # The size of the shorter side has to be named too. Of two categories, either names the same split.
        sizes = math.log(size // 2 if size > 2 else 0.5) if recipe.priced else 0.0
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
