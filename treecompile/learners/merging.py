"""Merge branches that give the same answers, and drop those that no value can reach."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from treecompile.learners.kernels.records import Array
from treecompile.tree import Among, Branch, Column, Condition, Leaf, Node, Range, Split

# Two leaves' rates differ clearly if keeping them apart gains this many nats: p < 0.01 for two classes.
_CLEAR_GAIN = 3.3


@dataclass(eq=False)
class _Twig:
    """A subtree. Those that give the same answers by the same tests have the same `shape`."""

    shape: int
    rules: list[int] = field(default_factory=list)  # the old rules that a leaf stands for
    column: Column | None = None
    branches: list[tuple[Condition, "_Twig"]] = field(default_factory=list)


def merged(
    nodes: Sequence[Node], labels: list[int], counts: Array | None
) -> tuple[list[Node], dict[int, list[int]]]:
    """New nodes, and the old rules in each new leaf. Given `counts`, leaves of unlike rates stay apart."""
    shapes: dict[Hashable, int] = {}
    twigs: dict[int, _Twig] = {}
    for index, open_branches in reversed(_reachable(nodes)):
        node = nodes[index]
        if isinstance(node, Leaf):
            twigs[index] = _Twig(shapes.setdefault(labels[node.rule], len(shapes)), [node.rule])
            continue
        branches = _joined([(condition, twigs.pop(child)) for condition, child in open_branches], counts)
        # A split on the same column just below may hold a twin too: x <= 5 is A, and else x <= 7 is A.
        flat = _flattened(node.column, branches)
        if len(flat) > len(branches) and len(_joined(flat, counts, trial=True)) < len(flat):
            branches = _joined(flat, counts)
        if len(branches) == 1:
            twigs[index] = branches[0][1]
            continue
        branches.sort(key=_place)
        key = node.column.name, tuple((condition, twig.shape) for condition, twig in branches)
        twigs[index] = _Twig(shapes.setdefault(key, len(shapes)), [], node.column, branches)

    order, new_nodes, groups = [twigs[0]], list[Node](), dict[int, list[int]]()
    for index, twig in enumerate(order):
        if twig.column is None:
            new_nodes.append(Leaf(0))
            groups[index] = twig.rules
        else:
            children = (Branch(condition, len(order) + i) for i, (condition, _) in enumerate(twig.branches))
            new_nodes.append(Split(twig.column, tuple(children)))
            order += [child for _, child in twig.branches]
    return new_nodes, groups


def _reachable(nodes: Sequence[Node]) -> list[tuple[int, list[Branch]]]:
    """Each node that some value reaches, parents first. A closed branch's condition joins a neighbour's."""
    found: list[tuple[int, list[Branch]]] = []
    pending: list[tuple[int, dict[str, Condition]]] = [(0, {})]
    while pending:
        index, path = pending.pop()
        node, kept = nodes[index], list[Branch]()
        found.append((index, kept))
        if isinstance(node, Leaf):
            continue
        closed: Condition | None = None
        for condition, child in node.branches:
            within = path.get(node.column.name, condition) & condition
            if not (within.missing or within.has_values):
                closed = condition if closed is None else _union(closed, condition)
                continue
            kept.append(Branch(condition if closed is None else _union(closed, condition), child))
            closed = None
            pending.append((child, {**path, node.column.name: within}))
        if closed is not None:
            kept[-1] = Branch(_union(kept[-1].condition, closed), kept[-1].child)
    return found


def _joined(
    branches: list[tuple[Condition, _Twig]], counts: Array | None, trial: bool = False
) -> list[tuple[Condition, _Twig]]:
    """The branches with twins joined. Ranges join only if they touch."""
    kept: list[tuple[Condition, _Twig]] = []
    places: dict[int, list[int]] = {}
    for condition, twig in branches:
        anywhere = isinstance(condition, Among) or not condition.has_values
        for place in places.setdefault(twig.shape, []):
            earlier, twin = kept[place]
            if (anywhere or place == len(kept) - 1) and (counts is None or _alike(twin, twig, counts)):
                kept[place] = _union(earlier, condition), twin
                if not trial:
                    _pool(twin, twig)
                break
        else:
            places[twig.shape] = [*(places[twig.shape] if anywhere else []), len(kept)]
            kept.append((condition, twig))
    return kept


def _flattened(column: Column, branches: list[tuple[Condition, _Twig]]) -> list[tuple[Condition, _Twig]]:
    flat: list[tuple[Condition, _Twig]] = []
    for condition, twig in branches:
        if twig.column is column:
            flat += [(condition & inner, below) for inner, below in twig.branches]
        else:
            flat.append((condition, twig))
    return sorted(flat, key=_place)


def _place(branch: tuple[Condition, _Twig]) -> tuple[object, ...]:
    """Ranges ascend. Lists go by their first category, then "all others", and missing alone comes last."""
    condition = branch[0]
    if isinstance(condition, Range):
        return not condition.has_values, condition.low
    return not condition.has_values, condition.negated, min(condition.values, default="")


def _union(a: Condition, b: Condition) -> Condition:
    missing = a.missing or b.missing
    if isinstance(a, Range) and isinstance(b, Range):
        spans = [span for span in (a, b) if span.has_values] or [a]
        return Range(min(span.low for span in spans), max(span.high for span in spans), missing)
    assert isinstance(a, Among) and isinstance(b, Among)
    if a.negated or b.negated:
        return Among(a.values - b.values if a.negated else b.values - a.values, True, missing)
    return Among(a.values | b.values, False, missing)


def _alike(a: _Twig, b: _Twig, counts: Array) -> bool:
    if a.column is not None:
        return False
    parts = np.array([counts[a.rules].sum(axis=0), counts[b.rules].sum(axis=0)], float)
    expected = np.outer(parts.sum(axis=1), parts.sum(axis=0)) / max(parts.sum(), 1)
    return bool((parts[parts > 0] * np.log(parts[parts > 0] / expected[parts > 0])).sum() < _CLEAR_GAIN)


def _pool(kept: _Twig, twin: _Twig) -> None:
    pending = [(kept, twin)]
    while pending:
        kept, twin = pending.pop()
        kept.rules += twin.rules
        pending += [(a, b) for (_, a), (_, b) in zip(kept.branches, twin.branches, strict=True)]
