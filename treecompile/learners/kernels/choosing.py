"""Score every column of a node, and choose among them."""

import math

import numpy as np

from treecompile.learners.kernels.counting import fetch
from treecompile.learners.kernels.impurity import impurity, weight_of
from treecompile.learners.kernels.records import GAIN_RATIO, GINI, LEAF, Array, Coded, Recipe, Work
from treecompile.learners.kernels.refining import refine
from treecompile.learners.kernels.runtime import kernel
from treecompile.learners.kernels.scanning import Scan, scan_each_value, scan_ordered, scan_subsets

# C4.5 lets a gain fall this many nats a row short of the average, and leaves out of that average the
# columns with this many categories a row.
_AVERAGE_SLACK = 0.001 * math.log(2)
_MANY_CATEGORIES = 0.3


@kernel
def choose(
    coded: Coded,
    rows: Array,
    weights: Array,
    table: Array,
    counts: Array,
    live: Array,
    first: int,
    recipe: Recipe,
    work: Work,
) -> int:
    """The column to split on, already fetched, or LEAF. Each column's best is left in `work.candidates`."""
    weight, gini, scale = weight_of(counts, live), recipe.criterion == GINI, 1.0
    if gini and (recipe.priced or recipe.c45):
        # The fall in Gini impurity, so scaled, is half of chi-squared, which is near the gain in nats.
        scale = (len(live) - 1) * weight / (2 * impurity(counts, live, True))
    rounding = 1e-13 * scale * impurity(counts, live, True) if gini else 1e-12 * weight
    scan = Scan(counts, live, weight, scale, rounding)

    for column in range(len(work.candidates)):
        found = work.candidates[column]
        found["merit"] = -np.inf
        if first >= 0 and column != first:
            continue
        slots = work.slots[work.firsts[column] : work.firsts[column + 1]]
        gaps = slots[0] == coded.starts[column]
        if not coded.ordered[column]:
            if len(slots) > 1 and recipe.multiway:
                scan_each_value(table, slots, gaps, scan, recipe, work, found)
            elif len(slots) > 1:
                scan_subsets(table, slots, scan, recipe, work, found)
            continue
        if len(slots) - gaps == 1 and coded.lows[slots[-1]] < coded.highs[slots[-1]]:
            # All the node's numbers share a bin, so only the numbers themselves can part them.
            fetch(coded, column, rows, work.cells)
            refine(coded, rows, weights, table, column, slots[-1:], scan, recipe, work)
        elif len(slots) > 1:
            scan_ordered(table, slots, gaps, coded.fineness[column], scan, recipe, work, found)
            if found["merit"] > -np.inf:
                below, above = slots[found["position"]], slots[found["position"] + 1]
                only_missing = below == coded.starts[column]
                found["low"] = np.inf if only_missing else coded.highs[below]
                found["high"] = np.inf if only_missing else coded.lows[above]
        if recipe.c45 and found["merit"] <= scan.tolerance and first < 0:
            found["merit"] = -np.inf

    forced = first >= 0 and work.candidates[first]["merit"] > -np.inf
    best = first if forced else _best(coded, scan, recipe, work)
    if best == LEAF:
        return LEAF
    fetch(coded, best, rows, work.cells)
    found, slots = work.candidates[best], work.slots[work.firsts[best] : work.firsts[best + 1]]
    gaps = slots[0] == coded.starts[best]
    if recipe.refine and coded.addresses[best] and len(slots) - gaps > 1 and found["position"] >= gaps:
        price, beside = found["price"], slots[found["position"] : found["position"] + 2]
        refine(coded, rows, weights, table, best, beside, scan, recipe, work)
        found["price"] = price
    return best


@kernel
def _best(coded: Coded, scan: Scan, recipe: Recipe, work: Work) -> int:
    """The column of most merit or, by gain ratio, the best of those with about the average merit or more."""
    by_ratio = recipe.criterion == GAIN_RATIO
    enough = _average_merit(coded, work) - _AVERAGE_SLACK * scan.weight if by_ratio else -np.inf
    best, best_score = LEAF, -np.inf
    for column in range(len(work.candidates)):
        found = work.candidates[column]
        if found["merit"] > recipe.min_merit + scan.tolerance and found["merit"] >= enough:
            score = found["merit"] * scan.weight / found["spread"] if by_ratio else found["merit"]
            if score > best_score + scan.tolerance:
                best, best_score = column, score
    return best


@kernel
def _average_merit(coded: Coded, work: Work) -> float:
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
