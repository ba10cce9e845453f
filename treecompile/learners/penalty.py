"""How many errors a rule must put right to be worth reading. The answer comes from the table at hand."""

from typing import NamedTuple

import numpy as np

from treecompile.learners.grower import Grower
from treecompile.learners.kernels.records import Array, Recipe
from treecompile.learners.sapling import Sapling

LEAST = 0.9  # a rule that puts one row right can just pay
PRICE_RATE = 0.3  # errors for each nat of a cut's description length
LADDER = 0.5 * 2 ** (np.arange(128) / 4)  # the penalties at which a tree's prunings are compared

# With L rules and E errors on new rows, a further rule must put right half a row, plus this share of
# the noise in one rule's errors, sqrt(E / L), ...
_NOISE_SHARE = 0.8
# ... plus its part of what e times as many rules must gain: a share of the rows, or of E if that is less.
_ROW_SHARE, _ERROR_SHARE = 0.006, 0.1
# Held-back rows overrule that penalty if it costs more than a standard error plus this share of them.
_TOLERATED = 0.01
_FOLDS = 5


class Prunings(NamedTuple):
    """One tree pruned at each step of the ladder."""

    rules: Array
    errors: Array
    held_back_errors: Array


def prices(tree: Sapling) -> Array:
    return PRICE_RATE * np.where(tree.splits, tree.nodes["price"], 0.0)


def prunings(grower: Grower, tree: Sapling, held_back: Array | None = None) -> Prunings:
    tested = tree.errors if held_back is None else tree.errors_on(grower.tally(tree, held_back))
    found, own_prices = np.tile([1.0, tree.errors[0], tested[0]], (len(LADDER), 1)), prices(tree)
    for step, penalty in enumerate(LADDER):
        splits = grower.cheapest(tree, tree.errors, own_prices + penalty)[1]
        if not splits[0]:
            break
        leaves = tree.leaves_under(splits)
        found[step] = np.count_nonzero(leaves), tree.errors[leaves].sum(), tested[leaves].sum()
    return Prunings(*found.T)


def from_errors(own: Prunings, errors: float, weight: float) -> float:
    """The penalty at the size where the tree's errors, plus the sum of its rules' penalties, are least."""
    worth = min(_ROW_SHARE * weight, _ERROR_SHARE * errors)
    total = own.rules / 2 + 2 * _NOISE_SHARE * np.sqrt(errors * own.rules) + worth * np.log(own.rules)
    rules = own.rules[np.argmin(own.errors + total)]
    return max(LEAST, float(0.5 + _NOISE_SHARE * np.sqrt(errors / rules) + worth / rules))


def expected_errors(own: Prunings) -> float:
    """A guess at the errors on new rows that needs none: each rule is taken to hide two."""
    return float((own.errors + 2 * (own.rules - 1)).min())


def cross_validated(grower: Grower, recipe: Recipe, greedy: Sapling) -> tuple[float, float]:
    """The penalty, and the errors of the best greedy tree on held-back rows."""

    def held_back_errors(fold: tuple[Array, Array]) -> Array:
        return prunings(grower, grower.grow(recipe, fold[0])[0], fold[1]).held_back_errors

    curve = np.sum(grower.each("Cross-validating", held_back_errors, grower.folds(_FOLDS)), axis=0)
    errors, weight = float(curve.min()), float(greedy.weights[0])
    penalty = from_errors(prunings(grower, greedy), errors, weight)
    tolerable = curve <= errors + np.sqrt(errors * max(1 - errors / weight, 0)) + _TOLERATED * weight
    step = int(np.abs(np.log(LADDER / penalty)).argmin())
    if tolerable[step] or step <= curve.argmin():
        return penalty, errors
    return float(LADDER[np.flatnonzero(tolerable[:step])[-1]]), errors
