"""Find each column's best split of a node from its counts, and choose among the columns."""

import math
from typing import Any, NamedTuple

import numpy as np

from treecompile.learners.kernels import (
    GAIN_RATIO,
    GINI,
    GRAIN,
    LEAF,
    SQUARES,
    Array,
    CodedTable,
    Growth,
    Work,
)
from treecompile.learners.kernels.histograms import (
    fetch_once,
    from_terms,
    impurity,
    log_of,
    term,
    weight_of,
    x_log_x,
)
from treecompile.learners.kernels.runtime import allocating_kernel, double_at, fill, kernel, sort_by
from treecompile.learners.kernels.statistics import Frame, upper_part

# C4.5 lets a gain fall this many nats a row short of the average, and leaves out of that average the
# columns with this many categories a row.
_AVERAGE_SLACK = 0.001 * math.log(2)
_MANY_CATEGORIES = 0.3

# With more than two classes no one order of the categories is sure to hold the best subset.
_EVERY_SUBSET_UP_TO = 10
_STARTING_CLASSES = 3
_REORDERINGS = 2
# A priced search ranks each category as if it had this many more rows, in the node's own proportions.
_PRIOR_ROWS = 4.0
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
    needed: float,
    scan: Scan,
    growth: Growth,
    work: Work,
    found: Any,
) -> None:
    """The best cut between ascending slots. If the node has `gaps`, the first slot holds them."""
    unknown = _set_total(table, slots, gaps and growth.c45, scan, work)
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
    unknown = _set_total(table, slots, skip == 1, scan, work)
    after, spread, large = 0.0, x_log_x(scan.weight) - x_log_x(unknown), 0
    for slot in slots[skip:]:
        weight = weight_of(table[slot], scan.live)
        after += impurity(table[slot], scan.live, gini)
        spread -= x_log_x(weight)
        large += weight >= growth.min_leaf
    if large >= 2:
        found["merit"] = (impurity(work.total, scan.live, gini) - after) * scan.scale
        found["price"], found["spread"] = 0.0, spread


@kernel
def scan_subsets(
    table: Array, slots: Array, needed: float, scan: Scan, growth: Growth, work: Work, found: Any
) -> None:
    """Two subsets of the categories, missing being one of them. The sides go into `work.sides`."""
    size, live = len(slots), scan.live
    _set_total(table, slots, False, scan, work)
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
        weight = np.float64(weights[inside[at]])
        if len(coded.amounts):
            part = upper_part(scan.frame, coded.amounts[rows[inside[at]]], weight)
            fine[last, 1] += part
            weight -= part
        fine[last, fetched[inside[at]] >> 16] += weight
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
