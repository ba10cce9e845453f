"""Send whole columns through a tree at once. `Tree.rule_for` does the same for one row."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.tree.conditions import Among, Range
from treecompile.tree.nodes import Leaf, Split, Tree

# One column's values. Numbers and dates: any numeric type, NaN for missing. Categories and booleans:
# unsigned codes, which are an index into `categories`, then one for missing, then one for unseen.
Values = NDArray[Any]


def route(tree: Tree, values: Mapping[str, Values], rows: int) -> NDArray[np.int32]:
    """For each row, the index of its rule."""
    reached = np.empty(rows, np.int32)
    codes = {column.name: {text: i for i, text in enumerate(column.categories)} for column in tree.columns}
    pending = [(0, np.arange(rows))]
    while pending:
        index, here = pending.pop()
        node = tree.nodes[index]
        if isinstance(node, Leaf):
            reached[here] = node.rule
        elif len(here):
            name = node.column.name
            taken = _branches_taken(node, values[name].take(here), codes[name])
            pending += [(branch.child, here.compress(taken == i)) for i, branch in enumerate(node.branches)]
    return reached


def _branches_taken(split: Split, values: Values, codes: Mapping[str, int]) -> NDArray[np.integer]:
    conditions = [branch.condition for branch in split.branches]
    missing = next(i for i, condition in enumerate(conditions) if condition.missing)
    narrow = np.min_scalar_type(len(conditions))
    if split.column.kind.is_ordered:
        taken = np.zeros(len(values), narrow)
        for condition in conditions[1:]:
            if isinstance(condition, Range) and condition.has_values:
                taken += values > np.float64(condition.low.last_below)
        if missing:
            taken[np.isnan(values)] = missing
        return taken
    lists = [condition for condition in conditions if isinstance(condition, Among)]
    branch_of = np.full(len(codes) + 2, next(i for i, among in enumerate(lists) if among.negated), narrow)
    for i, among in enumerate(lists):
        if not among.negated:
            branch_of[[codes[text] for text in among.values]] = i
    branch_of[len(codes)] = missing
    return branch_of.take(values)


def with_counts(tree: Tree, counts: NDArray[np.integer], weights: NDArray[Any]) -> Tree:
    """The tree with new counts and weights (rule by class). A rule with no weight takes its parent's."""
    below = np.zeros((len(tree.nodes), len(tree.classes)))
    for index in reversed(range(len(tree.nodes))):
        node = tree.nodes[index]
        if isinstance(node, Leaf):
            below[index] = weights[node.rule]
        else:
            below[index] = below[[branch.child for branch in node.branches]].sum(axis=0)
    filled = weights.astype(float)
    for index, node in enumerate(tree.nodes):
        if isinstance(node, Leaf):
            filled[node.rule] = below[index]
        else:
            below[[branch.child for branch in node.branches if not below[branch.child].any()]] = below[index]
    rules = tuple(
        replace(rule, counts=tuple(rule_counts), weights=tuple(rule_weights))
        for rule, rule_counts, rule_weights in zip(tree.rules, counts.tolist(), filled.tolist(), strict=True)
    )
    return replace(tree, rules=rules)
