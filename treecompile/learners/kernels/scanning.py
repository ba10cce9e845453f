"""Score the ways to split one column of a node, from its counts."""

import math
from typing import Any, NamedTuple

import numpy as np

from treecompile.learners.kernels import GINI, GRAIN, SQUARES, Array, CodedTable, Growth, Work
from treecompile.learners.kernels.histograms import from_terms, impurity, log_of, term, weight_of, x_log_x
from treecompile.learners.kernels.runtime import allocating_kernel, kernel
from treecompile.learners.kernels.statistics import Frame

_SLACK = 1 + 1e-6  # so that no rounding takes a bound below what it bounds


class Scan(NamedTuple):
    """What the columns of one node share."""

    counts: Array  # by class
    live: Array
    weight: float
    scale: float  # turns a fall in impurity into nats, where it is set against a price
    tolerance: float  # scores this close are tied
    min_merit: float
    frame: Frame  # in which a regression's rows were counted


@allocating_kernel
def scan_of(
    coded: CodedTable, counts: Array, table: Array, live: Array, frame: Frame, growth: Growth, work: Work
) -> Scan:
    squares = 0.0
    if len(coded.amounts):
        squares, counts = counts[SQUARES], work.halves
        for label in live:
            counts[label] = 0.0
            for slot in work.slots[: work.firsts[1]]:
                counts[label] += table[slot, label]
    weight, gini, scale = weight_of(counts, live), growth.criterion == GINI, 1.0
    if gini and (growth.priced or growth.c45):
        # The fall in Gini impurity, so scaled, is half of chi-squared, which is near the gain in nats.
        spread = 2 * squares / frame.span / frame.span if squares else impurity(counts, live, True)
        scale = (len(live) - 1) * weight / (2 * spread)
    rounding = 1e-13 * scale * impurity(counts, live, True) if gini else 1e-12 * weight
    least = max(growth.min_merit, growth.min_gain * (weight / squares if squares else 1.0))
    return Scan(counts, live, weight, scale, rounding, least, frame)


@kernel
def best_prefix(
    table: Array,
    order: Array,
    ends: int,
    least: float,
    listed: bool,
    needed: float,
    scan: Scan,
    growth: Growth,
    work: Work,
) -> tuple[float, float, int, float, int]:
    """The best way to part `work.total` into the first few of `order`, at most `ends`, and the rest.

    Gives its merit, its price if the slots have to be listed, its last position, its weight, and how
    many ways left `least` on each side. A way that is sure to have less than the `needed` merit is passed by.
    """
    live, total, left, gini = scan.live, work.total, work.left, growth.criterion == GINI
    weight, before, rarities = weight_of(total, live), -1.0, work.rarities
    for label in live:
        left[label] = 0.0
        rarities[label] = _SLACK * scan.scale / (weight if gini else max(total[label], GRAIN))
    best, best_price, best_position, best_weight, ways = -np.inf, 0.0, -1, 0.0, 0
    price = left_weight = first_weight = 0.0
    for position in range(ends):
        slot = order[position]
        if len(left) == 2:  # the commonest case needs no loop
            first_weight += table[slot, 0]
            left_weight += table[slot, 0] + table[slot, 1]
            left[0], left[1] = first_weight, left_weight - first_weight
            bound = (first_weight * weight - total[0] * left_weight) ** 2 * (rarities[0] + rarities[1])
        else:
            left_weight, bound = left_weight + weight_of(table[slot], live), 0.0
            for label in live:
                left[label] += table[slot, label]
                bound += (left[label] * weight - total[label] * left_weight) ** 2 * rarities[label]
        if listed:  # the log of the number of subsets of this size
            price += log_of(len(order) - position) - log_of(position + 1)
        right_weight = weight - left_weight
        if right_weight < least:
            break
        ways += left_weight >= least
        # Over the sides' weights, the bound is the fall in Gini impurity, or else Pearson's chi-squared,
        # which the gain in nats never exceeds. Most ways fail here, and so take no logarithm.
        if bound < (needed + price - scan.tolerance) * left_weight * right_weight or left_weight < least:
            continue
        left_terms = right_terms = 0.0
        for label in live:
            left_terms += term(left[label], gini)
            right_terms += term(total[label] - left[label], gini)
        before = impurity(total, live, gini) if before < 0 else before
        after = from_terms(left_weight, left_terms, gini) + from_terms(right_weight, right_terms, gini)
        merit = (before - after) * scan.scale - price
        if merit > best + scan.tolerance:
            best, best_price, best_position, best_weight = merit, price, position, left_weight
            needed = max(needed, merit)
    return best, best_price, best_position, best_weight, ways


@kernel
def set_total(table: Array, slots: Array, known_only: bool, scan: Scan, work: Work) -> float:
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
    needed: float,
    scan: Scan,
    growth: Growth,
    work: Work,
    found: Any,
) -> None:
    """The best cut between ascending slots. If the node has `gaps`, the first slot holds them."""
    unknown = set_total(table, slots, gaps and growth.c45, scan, work)
    known, least, skip = scan.weight - unknown, growth.min_leaf, int(gaps)
    if known == 0:
        return
    if growth.c45:
        least = max(least, min(25.0, 0.1 * known / table.shape[1]))
    values = slots[skip:]
    if growth.priced and least <= GRAIN and len(values) > 1:  # then the cut is sure to cost this much
        needed += log_of(len(values) - 1)
    merit, _, position, lower, ways = best_prefix(
        table, values, len(values) - 1, least, False, needed, scan, growth, work
    )
    position, missing = position + skip, -1
    if gaps and not growth.c45:
        # Missing values went above the cut. Now they go below, and at first alone.
        missing = 1
        other, _, place, weight, more = best_prefix(
            table, slots, len(values), least, False, max(needed, merit), scan, growth, work
        )
        ways += more
        if other > merit + scan.tolerance:
            merit, position, lower, missing = other, place, weight, int(place == 0)
    if merit == -np.inf:
        return
    price = log_of(ways) if growth.priced else 0.0
    if growth.c45:
        price = math.log(max(ways, min(ways * fineness, known)))
    found["merit"], found["price"] = merit - price, price
    found["position"], found["missing"] = position, missing
    found["spread"] = x_log_x(scan.weight) - x_log_x(lower) - x_log_x(known - lower) - x_log_x(unknown)


@kernel
def scan_each_value(
    table: Array, slots: Array, gaps: bool, scan: Scan, growth: Growth, work: Work, found: Any
) -> None:
    """One branch per category. Missing values are one more, except in C4.5."""
    gini, skip = growth.criterion == GINI, int(gaps and growth.c45)
    unknown = set_total(table, slots, skip == 1, scan, work)
    after, spread, large = 0.0, x_log_x(scan.weight) - x_log_x(unknown), 0
    for slot in slots[skip:]:
        weight = weight_of(table[slot], scan.live)
        after += impurity(table[slot], scan.live, gini)
        spread -= x_log_x(weight)
        large += weight >= growth.min_leaf
    if large >= 2:
        found["merit"] = (impurity(work.total, scan.live, gini) - after) * scan.scale
        found["price"], found["spread"] = 0.0, spread
