"""The form that follows a typed row through the tree."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from treecompile.emit import compile_tree
from treecompile.emit.options import Options
from treecompile.tree import Among, Leaf, Rule, Split, Tree
from treecompile.tree.wording import printable

# A column with more categories is typed, not picked. They may be people's names, so the page then
# holds only those that the rules name anyway.
MOST_CHOICES = 30


class Field(NamedTuple):
    label: str
    kind: str
    choices: list[str] | None  # None: any text may be typed
    hints: list[str]


def fields(tree: Tree) -> list[Field]:
    named = defaultdict(set[str])
    for node in tree.nodes:
        if isinstance(node, Split):
            lists = (branch.condition for branch in node.branches if isinstance(branch.condition, Among))
            named[node.column.name].update(*(among.values for among in lists))
    found = []
    for column, (_, values) in zip(tree.columns, inputs(tree), strict=True):
        choices = values and ["(missing)", *map(printable, values[1:-1]), "(any other value)"]
        hints = [] if choices else sorted(filter(str.isprintable, named[column.name]))
        found.append(Field(printable(column.name), column.kind, choices, hints))
    return found


def inputs(tree: Tree) -> list[tuple[str, list[str] | None]]:
    """Each field's column and, if it is picked, the exact values: missing first, an unseen one last."""
    found: list[tuple[str, list[str] | None]] = []
    for column in tree.columns:
        unseen = "unseen"
        while unseen in column.vocabulary or unseen in column.markers:
            unseen += "!"
        is_picked = 0 < len(column.categories) <= MOST_CHOICES
        found.append((column.name, ["", *column.categories, unseen] if is_picked else None))
    return found


def classifier(tree: Tree, options: Options) -> str:
    """The `javascript` target for a twin of the tree in which each leaf is a rule of its own.

    An edited rule may have several leaves, and only the leaf tells the path.
    """
    nodes, rules = list(tree.nodes), list[Rule]()
    for index, node in enumerate(nodes):
        if isinstance(node, Leaf):
            nodes[index] = Leaf(len(rules))
            rules.append(Rule(len(rules) + 1, (), tree.rules[node.rule].label))
    twin = replace(tree, nodes=tuple(nodes), rules=tuple(rules))
    return compile_tree(twin, "javascript", Options(returns="rule", unknown=options.unknown))
