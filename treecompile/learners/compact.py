"""The default learner: few rules, by looking ahead and charging for each rule and each cut."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from treecompile.data.table import Table
from treecompile.learners import Sizes, amounts
from treecompile.learners.causes import with_clean_causes
from treecompile.learners.coded_tree import CodedTree
from treecompile.learners.finish import finish
from treecompile.learners.grower import FEWEST_TO_VALIDATE, Grower
from treecompile.learners.kernels import GRAIN, Array, Growth
from treecompile.learners.kernels.pruning import pruning_path
from treecompile.learners.lookahead import GROWTH, Costs, chance_merit, is_large, search
from treecompile.learners.pruning import rate_costs
from treecompile.learners.rates import for_rates
from treecompile.learners.teacher import taught, taught_amounts
from treecompile.model import Tree
from treecompile.options import LearnOptions

_EXACT = GROWTH._replace(priced=False, min_merit=-np.inf)
# So small a tree is worth trying every column for, unless so many rows show which columns matter.
_FEW_RULES, _MANY_ROWS = 12, 10_000
_TELLING_ROWS = 1_000  # with fewer, a real but weak pattern looks like chance too

# How many errors a rule must put right to be worth reading, its penalty, comes from the table at hand.
_LEAST_PENALTY = 0.9  # a rule that puts one row right can just pay
_PRICE_RATE = 0.3  # errors for each nat of a cut's description length
_LADDER = 0.5 * 2 ** (np.arange(128) / 4)  # the penalties at which a tree's prunings are compared

# With L rules and E errors on new rows, a further rule must put right half a row, plus this share of
# the noise in one rule's errors, sqrt(E / L), ...
_NOISE_SHARE = 0.8
# ... plus its part of what e times as many rules must gain: a share of the rows, or of E if that is less.
_ROW_SHARE, _ERROR_SHARE = 0.006, 0.1
# Held-back rows overrule that penalty if it costs more than a standard error plus this share of them.
_TOLERATED = 0.01
_FOLDS = 5
# A segment clearly pays if it still does at this many standard errors, by this share of all errors a rule.
_CLEARLY, _SEGMENT_SHARE = 2, 0.001


class Prunings(NamedTuple):
    """One tree pruned at each step of the ladder."""

    rules: Array
    errors: Array
    held_back_errors: Array


class Estimate(NamedTuple):
    """What a first look at the table tells."""

    penalty: float
    errors: float  # to expect on as many new rows
    tree_at: Callable[[float], CodedTree]  # the best for any penalty


def learn(table: Table, options: LearnOptions, sizes: Sizes) -> list[Tree]:
    grower = Grower(table, options, coarse=options.prune)
    tree = grower.rooted(GROWTH, _grow)
    if options.class_weight is not None and options.prune and options.objective == "label":
        tree = _with_paying_segments(grower, tree)
    return finish(grower, tree, sizes, alternatives=_alternatives(grower))


def _grow(grower: Grower) -> CodedTree:
    if grower.regresses and not grower.options.prune:  # with a rule for each row, no search saves any
        return grower.grow_whole(grower.limited(_EXACT))
    if not grower.options.prune:
        return _exact(grower, 1e-4 * grower.lightest)
    if grower.options.objective == "probability":
        return taught(grower, for_rates(grower))
    if len(grower.table) < FEWEST_TO_VALIDATE:
        # So few rows cannot tell noise from a pattern, and are more likely a list of cases than a sample.
        return _exact(grower, grower.root.errors[0] / 100 if grower.regresses else 0.45 * grower.lightest)
    penalty, errors, at = (_by_own_errors if is_large(grower) else cross_validated)(grower)
    tree = at(penalty)
    # Looking ahead may find what greedy trees miss. Then the table is less noisy than they made it seem.
    lower, fewer, _ = judged_by_itself(grower, tree)
    if fewer < errors / 2:
        tree = at(penalty := min(penalty, lower))
    if errors > tree.errors[0] - np.sqrt(tree.errors[0]):
        tree = grower.root if _is_chance(grower, tree) else tree
    elif tree.leaves == 1:  # the majority guess can be beaten, so one rule is too few
        tree = at(penalty := max(penalty / 3, _LEAST_PENALTY))
    if grower.regresses:
        less = max(penalty - amounts.LUCK_SPARED * errors / grower.weight, penalty / 2)
        return taught_amounts(grower, tree, penalty, partial(_searched, penalty=less))
    return with_clean_causes(grower, tree, _costs(grower, penalty))


def _with_paying_segments(grower: Grower, tree: CodedTree) -> CodedTree:
    """Split off the parts of each leaf in which another label clearly costs less.

    Class weights state costs, but a segment of a rare class may save too little of them to pay a rule's
    penalty. Its rate shows it plainly, so it is sought as rates are, where weights are no evidence.
    """
    plain, penalty = grower.for_rates(), _SEGMENT_SHARE * float(tree.errors[0])
    subtrees, most = {}, grower.options.max_depth
    for index, rows, depth in grower.leaves(tree, tree.errors > penalty):
        if depth != most:
            rates = for_rates(plain.within(rows, most and most - depth))
            costs = CodedTree(rates.nodes, grower.tally(rates, rows), rates.routes)
            noise = np.sqrt((costs.counts**2 / np.maximum(plain.tally(rates, rows), GRAIN)).sum(axis=1))
            unchanged = costs.weights - costs.counts[:, costs.counts[0].argmax()]
            subtrees[index] = grower.pruned(
                costs, np.minimum(unchanged, costs.errors + _CLEARLY * noise), penalty
            )
    return tree.grafted(subtrees)


def _alternatives(grower: Grower) -> Callable[[CodedTree, int], list[CodedTree]]:
    """Gives trees to cut down to some number of rules. The best start for few is seldom the best for many."""
    rates = grower.options.objective == "probability"
    if is_large(grower) or rates or grower.options.first or len(grower.rows) < FEWEST_TO_VALIDATE:
        return lambda tree, most: []

    prunings = cache(partial(_prunings, grower))

    @cache
    def at_step(step: int, wide: bool) -> CodedTree:
        return _searched(grower, float(_LADDER[step]), wide)

    def near(tree: CodedTree, most: int) -> list[CodedTree]:
        if most == 1:
            return []
        # Every third step of the ladder is close enough, and lets neighbouring sizes share their searches.
        step = int(np.argmax(prunings(tree).rules <= most)) // 3 * 3
        wide = most <= _FEW_RULES and len(grower.rows) < _MANY_ROWS
        steps = [max(step - 3, 0), step]
        # An exact tree is mostly noise, so its prunings may point to a penalty that leaves rules unspent.
        while not grower.options.prune and steps[0] and at_step(steps[0], wide).leaves < most:
            steps.insert(0, steps[0] - 3)
        return [at_step(step, wide) for step in steps]

    return near


def _is_chance(grower: Grower, tree: CodedTree) -> bool:
    """Whether the tree takes longer to describe than what it tells about the labels."""
    gain = tree.entropy[0] - tree.entropy[~tree.splits].sum()
    rows = max(tree.weights[0], len(grower.rows))  # uneven weights add up to less
    return bool(rows >= _TELLING_ROWS and gain < rate_costs(grower, tree).sum())


def _growth(grower: Grower) -> Growth:
    return grower.limited(amounts.growth(grower) if grower.regresses else GROWTH)


def _costs(grower: Grower, penalty: float) -> Costs:
    return Costs(grower.losses, partial(_cut_prices, grower), penalty)


def _pruned(grower: Grower, tree: CodedTree, penalty: float) -> CodedTree:
    return _costs(grower, penalty).pruned(grower, tree)


def _searched(grower: Grower, penalty: float, wide: bool = False) -> CodedTree:
    growth = _growth(grower)._replace(floor=penalty, charged=True)
    return grower.pruned_and_raised(search(grower, growth, _costs(grower, penalty), wide), penalty)


def _exact(grower: Grower, rate: float) -> CodedTree:
    """The fewest errors, and then the fewest rules."""
    costs = Costs(grower.losses, lambda tree: np.zeros(len(tree.nodes)), rate)
    tree = search(grower, grower.limited(_EXACT), costs, wide=True)
    rates = grower.options.objective == "probability"
    return tree if rates or not grower.options.prune else grower.pruned_and_raised(tree, rate)


def _cut_prices(grower: Grower, tree: CodedTree) -> Array:
    if grower.regresses:
        return amounts.cut_prices(grower, tree)
    return _PRICE_RATE * np.where(tree.splits, tree.nodes["price"], 0.0)


def _prunings(grower: Grower, tree: CodedTree, held_back: Array | None = None) -> Prunings:
    tested = tree.errors if held_back is None else tree.errors_on(grower.tally(tree, held_back))
    figures = np.column_stack([np.ones(len(tested)), tree.errors, tested])
    return Prunings(*pruning_path(tree.nodes, tree.errors, _cut_prices(grower, tree), _LADDER, figures).T)


def _penalty(grower: Grower, own: Prunings, errors: float, weight: float) -> float:
    """The penalty at the size where the tree's errors, plus the sum of its rules' penalties, are least."""
    if grower.regresses:
        return amounts.penalty(grower, own.rules, own.errors, errors)
    worth = min(_ROW_SHARE * weight, _ERROR_SHARE * errors)
    total = own.rules / 2 + 2 * _NOISE_SHARE * np.sqrt(errors * own.rules) + worth * np.log(own.rules)
    rules = own.rules[np.argmin(own.errors + total)]
    return max(_LEAST_PENALTY, float(0.5 + _NOISE_SHARE * np.sqrt(errors / rules) + worth / rules))


def _expected_errors(own: Prunings) -> float:
    """A guess at the errors on new rows that needs none: each rule is taken to hide two."""
    return float((own.errors + 2 * (own.rules - 1)).min())


def judged_by_itself(grower: Grower, tree: CodedTree) -> Estimate:
    """What an overgrown tree's own errors suggest."""
    own = _prunings(grower, tree)
    errors = _expected_errors(own)
    return Estimate(
        _penalty(grower, own, errors, float(tree.weights[0])), errors, partial(_pruned, grower, tree)
    )


def _by_own_errors(grower: Grower) -> Estimate:
    """In a large table training errors are honest, and one search serves for every penalty."""
    weight = grower.weight

    def bounded(floor: float) -> Growth:
        # A split that gains far fewer nats than a rule must gain rows seldom leads to one that pays.
        chance = chance_merit(len(grower.features))
        return _growth(grower)._replace(floor=floor, min_merit=chance, min_gain=floor / 4)

    # No node with fewer errors than the penalty can be split. The first floor is about the penalty of
    # a noisy table with a hundred rules.
    floor = max(float(np.sqrt(weight)) / 20 + weight / 20_000, 0.5)
    floor = amounts.first_floor(grower) if grower.regresses else floor
    tree = grower.grow_whole(bounded(floor))
    while True:
        if (found := judged_by_itself(grower, tree)).penalty >= floor:
            tree = search(grower, bounded(floor), _costs(grower, floor), greedy=tree)
            if (found := judged_by_itself(grower, tree)).penalty >= floor:
                return found
        floor = max(found.penalty / 2, 0.5)
        tree = grower.grown_on(tree, bounded(floor))


def cross_validated(grower: Grower) -> Estimate:
    """Its errors are those of the best greedy tree on held-back rows."""
    growth = _growth(grower)._replace(refine=False, floor=0.5)
    greedy = grower.grow_whole(growth)

    def held_back_errors(fold: tuple[Array, Array]) -> Array:
        return _prunings(grower, grower.grow(growth, fold[0])[0], fold[1]).held_back_errors

    curve = np.sum(grower.each("Cross-validating", held_back_errors, grower.folds(_FOLDS)), axis=0)
    errors, weight = float(curve.min()), float(greedy.weights[0])
    penalty = _penalty(grower, _prunings(grower, greedy), errors, weight)
    tolerated = _TOLERATED * (greedy.errors[0] if grower.regresses else weight)
    tolerable = curve <= errors + grower.standard_error(errors) + tolerated
    step = int(np.abs(np.log(_LADDER / penalty)).argmin())
    if not tolerable[step] and step > curve.argmin():
        penalty = float(_LADDER[np.flatnonzero(tolerable[:step])[-1]])
    return Estimate(penalty, errors, partial(_searched, grower))
