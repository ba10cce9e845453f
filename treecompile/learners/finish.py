"""Turn a grown tree into the user's: within their limits, with short thresholds and like branches merged."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from treecompile.data.table import count_rules, measured
from treecompile.learners.coded_tree import CodedTree
from treecompile.learners.decoding import conditions_of
from treecompile.learners.grower import Grower
from treecompile.learners.kernels import Array
from treecompile.learners.merging import simplified
from treecompile.learners.monotone import Monotony, Shape, for_amounts, for_classes, in_order
from treecompile.learners.outliers import set_apart
from treecompile.learners.pruning import within_budget, without_thin_leaves
from treecompile.learners.regrowing import regrown
from treecompile.learners.weights import class_factors
from treecompile.model import Rule, RuleSet
from treecompile.model.counting import with_counts
from treecompile.model.rules import merged
from treecompile.model.tree import Branch, Leaf, Node, Split, Tree
from treecompile.model.valuing import valued
from treecompile.options import DECIDING, LearnOptions


def finish(
    grower: Grower,
    grown: CodedTree,
    sizes: Sequence[int | None],
    multiway: bool = False,
    alternatives: Callable[[CodedTree, int], list[CodedTree]] = lambda tree, most: [],
) -> list[Tree]:
    """The tree within each size. `alternatives` gives further trees to cut down to a number of rules."""
    options = replace(grower.options, monotone=None)

    def thinned(tree: CodedTree) -> CodedTree:
        return without_thin_leaves(grower, tree, grower.min_leaf) if grower.min_leaf else tree

    grown = thinned(set_apart(grower, grown) if grower.regresses and options.prune else grown)
    whole = _decoded(grower, grown, options, multiway)

    def within(most: int | None) -> Tree:
        if most is None or len(whole.rules) <= most:
            return whole
        starts = [grown, *map(thinned, alternatives(grown, most))]
        losses = grower.losses
        if options.first is not None:  # the root is never worth pruning
            most = max(most, len(grown.children(0)))
            losses = lambda tree: np.append(np.inf, grower.losses(tree)[1:])  # noqa: E731
        # Counting on sibling leaves to merge leaves room for more, but the final counts may part them again.
        for merging in (options.first is None, False):
            cut = [within_budget(grower, tree, losses(tree), most, merging) for tree in starts]
            best = min(cut, key=lambda tree: (grower.losses(tree)[~tree.splits].sum(), tree.leaves))
            tree = _decoded(grower, best, replace(options, max_rules=most), multiway)
            if len(tree.rules) <= most:
                break
        return tree

    trees = list(map(within, sizes[::-1]))[::-1]  # the searches for a large size serve for smaller ones
    if not grower.options.monotone:
        return trees
    table = grower.table
    if grower.regresses:
        order = for_amounts(grower.options.monotone, float(np.ptp(grower.coded.amounts)))
    else:
        order = _monotony(whole, count_rules(whole, table, table.weights)[1], grower.options)

    def ordered(shape: Shape, free: Tree) -> Tree:
        like = replace(free, settings={**free.settings, "monotone": dict(order.directions)})
        tree, counts, weights = shape.as_tree(like)
        if grower.regresses:
            return with_values(measured(tree, table), grower.options)
        return _settled(tree, counts, weights, grower.options)

    shapes = regrown(grower, order, whole, trees, sizes, partial(conditions_of, multiway=False))
    return list(map(ordered, shapes, trees))


def _monotony(tree: Tree, weights: Array, options: LearnOptions) -> Monotony:
    classes = tree.outcome.classes()
    event = classes.index(classes.find(options.class_))
    factors = class_factors(classes, options.class_weight, weights.sum(axis=0))
    return for_classes(options.monotone or {}, event, factors, options.objective == "probability")


def _bare_tree(grower: Grower, grown: CodedTree, options: LearnOptions, multiway: bool = False) -> Tree:
    """The same nodes, with conditions for codes. Its rules have no tests, labels or counts yet."""
    table, features = grower.table, grower.features
    nodes: list[Node] = []
    rules: list[Rule] = []
    for index, is_split in enumerate(grown.splits.tolist()):
        if is_split:
            feature = features[grown.nodes[index]["column"]]
            conditions = conditions_of(grown, index, feature, multiway)
            nodes.append(Split(feature.column, tuple(map(Branch, conditions, grown.children(index)))))
        else:
            nodes.append(Leaf(len(rules)))
            rules.append(Rule(len(rules) + 1, (), table.classes[0]))
    return Tree(table.outcome, tuple(rules), tuple(nodes), settings=as_settings(options))


def _decoded(grower: Grower, grown: CodedTree, options: LearnOptions, multiway: bool) -> Tree:
    """The counts are those of the printed tests."""
    tree, table = _bare_tree(grower, grown, options, multiway), grower.table
    if grower.regresses:
        return with_values(measured(tree, table), options)
    if grown.counted:
        counts = grown.counts[~grown.splits].astype(np.int64)
        return _settled(tree, counts, counts, options)
    return _settled(tree, *count_rules(tree, table, table.weights), options)


def settle(ruleset: RuleSet, counts: Array, weights: Array, options: LearnOptions) -> RuleSet:
    """The model with its labels taken from these counts and row weights, by rule and class."""
    if isinstance(ruleset, Tree):
        return _settled(ruleset, counts, weights, options)
    counted, labels = with_counts(ruleset, counts, weights), ruleset.outcome.labels
    best = _best_classes(ruleset, counts, weights, options)
    rules = (replace(rule, label=labels[place]) for rule, place in zip(counted.rules, best, strict=True))
    return replace(counted, rules=tuple(rules))


def _best_classes(ruleset: RuleSet, counts: Array, weights: Array, options: LearnOptions) -> list[int]:
    """Each rule's heaviest class. Class weights count here, and stay out of the rule's probabilities."""
    costs = weights * class_factors(ruleset.outcome, options.class_weight, weights.sum(axis=0))
    return [int(np.argmax(rule.weights or 0)) for rule in with_counts(ruleset, counts, costs).rules]


def _settled(tree: Tree, counts: Array, weights: Array, options: LearnOptions) -> Tree:
    """Under --monotone, what these counts put out of order is pruned, and merging must keep the order."""
    if not options.monotone:
        return _labelled(tree, counts, weights, options)[0]
    order = _monotony(tree, weights, options)
    shape = order.shape(tree, counts, weights)
    mended = order.mended(shape, shape.leaves()).as_tree(tree)
    merged = _labelled(*mended, options)
    return (merged if order.holds(order.shape(*merged)) else _labelled(*mended, options, merging=False))[0]


def _labelled(
    tree: Tree, counts: Array, weights: Array, options: LearnOptions, merging: bool = True
) -> tuple[Tree, Array, Array]:
    """Label each leaf from counts by rule and class, merge branches that agree, and number the rules."""
    best = _best_classes(tree, counts, weights, options)
    answers, rates = best if merging else range(len(best)), options.objective == "probability"
    shaped, order = simplified(tree, answers, counts if rates else None, options.first is not None)
    labels = (tree.outcome.classes().labels[best[group[0]]] for group in order)
    rules = [replace(rule, label=label) for rule, label in zip(shaped.rules, labels, strict=True)]
    old = np.concatenate(order)
    starts = np.cumsum([0] + [len(group) for group in order[:-1]])
    settled = replace(shaped, rules=tuple(rules))
    counts, weights = np.add.reduceat(counts[old], starts), np.add.reduceat(weights[old], starts)
    return with_counts(settled, counts, weights), counts, weights


def with_values(tree: Tree, options: LearnOptions) -> Tree:
    """As `settle`, for a regression whose rules have been measured. Only equal means agree."""
    tree = in_order(tree, options.monotone) if options.monotone else tree
    means = [rule.spread and rule.spread.mean for rule in tree.rules]
    shaped, groups = simplified(tree, means, None, options.first is not None)
    rules = (
        replace(merged([tree.rules[old] for old in group]), number=rule.number, tests=rule.tests)
        for rule, group in zip(shaped.rules, groups, strict=True)
    )
    return valued(replace(shaped, rules=tuple(rules)))


def as_settings(options: LearnOptions) -> dict[str, object]:
    recorded = {
        name: value for name, value in asdict(options).items() if value is not None and name not in DECIDING
    }
    if isinstance(weights := options.class_weight, dict):
        recorded["class_weight"] = {str(label): float(factor) for label, factor in weights.items()}
    return recorded
