"""CART: binary splits by Gini impurity or squared error, and cost-complexity pruning by cross-validation."""

import numpy as np

from treecompile.data.table import Table
from treecompile.learners import Sizes
from treecompile.learners.coded_tree import CodedTree
from treecompile.learners.finish import finish
from treecompile.learners.grower import FEWEST_TO_VALIDATE, Grower
from treecompile.learners.kernels import GINI, GRAIN, Array, Growth
from treecompile.learners.kernels.pruning import pruning_path
from treecompile.model import Tree
from treecompile.options import LearnOptions

GROWTH = Growth(GINI, min_leaf=GRAIN)
_FOLDS, _FOLDS_IF_LARGE, _LARGE_ROWS = 10, 5, 20_000
_STEPS_A_DOUBLING = 4
_LEAST_ALPHA = 0.25  # errors a leaf
_STANDARD_ERRORS = 0.25


def learn(table: Table, options: LearnOptions, sizes: Sizes) -> list[Tree]:
    grower = Grower(table, options)
    return finish(grower, grower.rooted(GROWTH, _grow), sizes)


def _grow(grower: Grower) -> CodedTree:
    options, growth, rows = grower.options, grower.limited(GROWTH), len(grower.rows)
    if not options.prune:
        return grower.grow_whole(growth)
    rates = options.objective == "probability"
    # A node with no more errors than alpha cannot survive it, so large tables try large alphas first.
    least = max(_LEAST_ALPHA, float(np.sqrt(rows)) / 128) if rows > _LARGE_ROWS else _LEAST_ALPHA
    while True:
        bounded = growth._replace(floor=least / 2 if rates else least * 0.8)
        alpha = (
            _best_alpha(grower, bounded, least, rates) if len(grower.table) >= FEWEST_TO_VALIDATE else least
        )
        if alpha > least or least == _LEAST_ALPHA:
            tree = grower.grow_whole(growth._replace(floor=alpha / 2 if rates else alpha))
            return grower.pruned(tree, _risk(tree, tree.counts, rates), alpha)
        least = max(_LEAST_ALPHA, least / 8)


def _best_alpha(grower: Grower, growth: Growth, least: float, rates: bool) -> float:
    """The highest price of a leaf whose pruned trees do nearly best on held-back rows."""
    count = _FOLDS if len(grower.rows) <= _LARGE_ROWS else _FOLDS_IF_LARGE
    most = max(grower.weight, grower.root.errors[0])
    alphas = least * 2 ** np.arange(0, np.log2(most / least), 1 / _STEPS_A_DOUBLING)

    def losses(fold: tuple[Array, Array]) -> Array:
        tree, _ = grower.grow(growth, fold[0])
        own, held_back = _risk(tree, tree.counts, rates), _risk(tree, grower.tally(tree, fold[1]), rates)
        prices = np.zeros(len(own))
        return pruning_path(tree.nodes, own, prices, alphas * (count - 1) / count, held_back[:, None])[:, 0]

    total = np.sum(grower.each("Cross-validating", losses, grower.folds(count)), axis=0)
    noise = 0.0 if rates else grower.standard_error(total.min())
    return float(alphas[np.flatnonzero(total <= total.min() + _STANDARD_ERRORS * noise + 1e-9)[-1]])


def _risk(tree: CodedTree, counts: Array, rates: bool) -> Array:
    """What each node, as a leaf, loses on some rows: their errors, or the squared error of its shares."""
    if not rates:
        return tree.errors_on(counts)
    rows = counts.sum(axis=1)
    shares = tree.counts / np.maximum(tree.weights, GRAIN)[:, None]
    return np.asarray(rows * (1 + (shares**2).sum(axis=1)) - 2 * (counts * shares).sum(axis=1))
