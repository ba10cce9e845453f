"""Count a model's rules again, on labelled rows."""

from dataclasses import replace

import numpy as np

from treecompile.data.table import Table
from treecompile.tree import Tree
from treecompile.tree.routing import route, with_counts


def recount(tree: Tree, table: Table) -> Tree:
    """The same rules and outcomes, with the table's counts. It may hold classes that the tree lacked."""
    shape = len(tree.rules), len(table.classes)
    cells = route(tree, table.values, len(table)).astype(np.intp) * shape[1] + table.labels.astype(np.intp)
    counts, weights = (
        np.bincount(cells, by, shape[0] * shape[1]).reshape(shape) for by in (None, table.weights)
    )
    # A new class can turn integer labels into text.
    labels = dict(zip(tree.classes, table.classes, strict=False))
    rules = tuple(replace(rule, label=labels[rule.label]) for rule in tree.rules)
    target = replace(table.target, name=tree.target.name)
    return with_counts(replace(tree, target=target, classes=table.classes, rules=rules), counts, weights)
