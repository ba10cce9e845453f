"""The fast split search against a slow, obvious one, and against scikit-learn."""

import math
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from tests.learners.helpers import learned, mixed_columns, table_of
from treecompile.learners import cart, learn_ruleset
from treecompile.learners.grower import Grower
from treecompile.learners.kernels import GAIN, GINI, GRAIN, Growth, coding, pruning, runtime
from treecompile.model.routing import route
from treecompile.options import LearnOptions


def impurity(rows, criterion):
    weights = Counter()
    for _, label, weight in rows:
        weights[label] += weight
    total = weights.total()
    if criterion == GINI:
        return total * (1 - sum((weight / total) ** 2 for weight in weights.values()))
    return -sum(weight * math.log(weight / total) for weight in weights.values())


def every_split(values, ordered, multiway):
    """Each way to part the values, as lists of sets. None is missing."""
    if multiway and not ordered:
        return [[{value} for value in values]]
    known = sorted(values - {None})
    if ordered:
        lower = [set(known[:size]) for size in range(len(known) + 1)]
        sides = lower + [side | ({None} & values) for side in lower]
    else:
        sides = [set(side) for size in range(len(values)) for side in combinations(values, size)]
    return [[side, values - side] for side in sides if side and side != values]


def slow_best_gain(table, rows, column, growth):
    raw = table.values[column.name][rows].tolist()
    gap = len(column.categories) if column.categories else None
    values = [None if value != value or value == gap else value for value in raw]
    cases = list(zip(values, table.labels[rows].tolist(), table.weights[rows].tolist(), strict=True))
    gains = [
        impurity(cases, growth.criterion)
        - sum(impurity([case for case in cases if case[0] in part], growth.criterion) for part in parts)
        for parts in every_split(set(values), column.kind.is_ordered, growth.multiway)
        if len(parts) > 1
    ]
    return max(gains, default=-math.inf)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("criterion", [GAIN, GINI])
@pytest.mark.parametrize("multiway", [False, True])
def test_every_node_takes_the_best_split_that_a_slow_search_finds(seed, criterion, multiway):
    columns = mixed_columns(seed, 120, classes=2 + seed % 3)
    table = table_of({"w": np.arange(120) % 3 + 1} | columns, weight="w")
    growth, fast = Growth(criterion, multiway, min_leaf=GRAIN), Grower(table, LearnOptions("cart"))
    tree, merits = fast.grow(growth, fast.rows)
    assert merits == pytest.approx([slow_best_gain(table, fast.rows, c, growth) for c in table.columns])

    pending = [(0, fast.rows)]
    while pending:
        index, rows = pending.pop()
        best = (
            max(slow_best_gain(table, rows, column, growth) for column in table.columns) if len(rows) else 0
        )
        parts = fast.divide(tree, index, rows)
        own, *below = (
            impurity(list(zip(part, table.labels[part], table.weights[part], strict=True)), criterion)
            if len(part)
            else 0
            for part in (rows, *parts.values())
        )
        if parts:
            assert own - sum(below) == pytest.approx(best, abs=1e-7)
        else:
            assert own == 0 or best == -math.inf
        pending += parts.items()


@pytest.mark.parametrize(("seed", "rows", "classes"), [(0, 500, 2), (1, 3000, 3), (2, 20_000, 5)])
@pytest.mark.parametrize("criterion", ["gini", "gain"])
def test_unpruned_cart_agrees_with_scikit_learn(seed, rows, classes, criterion):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.permutation(rows) for _ in range(4)]) / 4
    y = ((x[:, 0] + x[:, 1] * x[:, 2] / rows * 8) / rows * 4 + rng.normal(size=rows) / 2).astype(
        int
    ) % classes
    table = table_of({f"x{i}": x[:, i] for i in range(4)} | {"y": y})
    # Large leaves keep ties between columns away, which scikit-learn breaks at random.
    theirs = DecisionTreeClassifier(
        criterion=criterion.replace("gain", "entropy"), min_samples_leaf=25, max_depth=6
    )
    tree = learn_ruleset(table, LearnOptions("cart", criterion, prune=False, min_leaf=25, max_depth=6))
    ours = np.array([rule.label for rule in tree.rules])[route(tree, table.values, rows)]
    assert (ours == theirs.fit(x, y).predict(x)).all()


def test_subtracting_counts_gives_what_counting_gives():
    table = table_of(mixed_columns(0, 70_000))
    fast = Grower(table, LearnOptions("cart"))
    tree, _ = fast.grow(cart.GROWTH._replace(max_depth=5), fast.rows)
    pending = [(0, fast.rows)]
    while pending:
        index, rows = pending.pop()
        if tree.splits[index]:
            alone, _ = fast.grow(cart.GROWTH._replace(max_depth=1), rows)
            assert (alone.counts[1:] == tree.counts[tree.children(index)]).all()
            pending += fast.divide(tree, index, rows).items()


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("criterion", [GAIN, GINI])
def test_passing_by_hopeless_cuts_changes_no_split(classes, criterion):
    """At a root every column gets its best cut, so each node is grown again as one."""
    grower = Grower(table_of(mixed_columns(1, 5000, classes=classes)), LearnOptions(), coarse=True)
    growth = Growth(criterion, priced=True, min_leaf=GRAIN, min_merit=-3.0)
    tree, _ = grower.grow(growth, grower.rows)
    assert tree.leaves > 50
    pending = [(0, grower.rows)]
    while pending:
        index, rows = pending.pop()
        alone, _ = grower.grow(growth._replace(max_depth=1), rows)
        assert alone.counts[1:].tolist() == tree.counts[tree.children(index)].tolist()
        pending += grower.divide(tree, index, rows).items()


def test_trees_that_share_their_roots_counts_are_as_those_that_do_not():
    grower = Grower(table_of(mixed_columns(2, 3000)), LearnOptions(), coarse=True)
    root = grower.shared_root(grower.rows)
    for first in range(len(grower.features)):
        growth = Growth(max_depth=4, first=first)
        shared, own = grower.grow(growth, grower.rows, root=root)[0], grower.grow(growth, grower.rows)[0]
        assert shared.counts.tolist() == own.counts.tolist()
    assert root.sum() == 3000 * len(grower.features)


@pytest.mark.parametrize("multiway", [False, True])
def test_a_tree_that_threads_count_and_grow_is_as_one_thread_gives(multiway):
    grower = Grower(table_of(mixed_columns(2, 70_000)), LearnOptions())
    growth = Growth(max_depth=4, multiway=multiway)
    together, alone = grower.grow_whole(growth), grower.grow(growth, grower.rows)[0]
    assert sorted(together.counts.tolist()) == sorted(alone.counts.tolist())
    assert together.leaves > 8


def test_the_pruning_path_has_each_penaltys_cheapest_pruning():
    grower = Grower(table_of(mixed_columns(0, 2000)), LearnOptions())
    tree, penalties = grower.grow(cart.GROWTH, grower.rows)[0], 0.25 * 2.0 ** np.arange(14)
    figures = np.column_stack([np.ones(len(tree.nodes)), tree.errors])
    path = pruning.pruning_path(tree.nodes, tree.errors, np.zeros(len(tree.nodes)), penalties, figures)
    pruned = [grower.pruned(tree, tree.errors, penalty) for penalty in penalties]
    assert path.tolist() == [[own.leaves, own.errors[~own.splits].sum()] for own in pruned]
    assert path[0, 0] > path[-1, 0] == 1


def spread_numbers(shape, size):
    normal = np.random.default_rng(size).standard_normal(size)
    return {
        "normal": normal,
        "skewed": np.exp(30 * normal),
        "tied": normal.round(),
        "equal": np.zeros(size),
        "endless": np.where(np.abs(normal) > 1, normal * np.inf, normal),
        "vast": normal.clip(-1, 1) * 1.7e308,
        "minute": normal * 1e-310,
    }[shape]


SPREADS = ["normal", "skewed", "tied", "equal", "endless", "vast", "minute"]


@pytest.mark.parametrize("shape", SPREADS)
@pytest.mark.parametrize("size", [1, 2, 7, 300])
def test_the_kernels_sort_is_stable(shape, size):
    keys, order = spread_numbers(shape, size), np.empty(size, np.uint32)
    with np.errstate(all="ignore"):
        runtime.sort_by(keys, order, np.empty(size, np.uint32), size)
    assert order.tolist() == np.argsort(keys, kind="stable").tolist()


@pytest.mark.parametrize("shape", SPREADS)
@pytest.mark.parametrize("bins", [1, 2, 255, 5000])
def test_a_number_gets_the_bin_that_a_search_finds(shape, bins):
    numbers, codes = np.append(spread_numbers(shape, 6000), np.nan), np.empty(6001, np.uint16)
    highs = np.append(np.unique(numbers[:bins])[:-1], np.inf)
    coding.assign_bins(numbers, highs, codes)
    assert codes.tolist() == [*(highs.searchsorted(numbers[:-1]) + 1), 0]


@pytest.mark.parametrize("algorithm", ["compact", "id3", "c45", "cart"])
def test_the_kernels_give_one_tree_compiled_or_not(algorithm, monkeypatch):
    columns = {"w": np.linspace(0.5, 2, 90)} | mixed_columns(3, 90)
    compiled = learned(columns, algorithm, weight="w")
    monkeypatch.setattr(runtime, "INTERPRETED", True)
    assert learned(columns, algorithm, weight="w") == compiled


@pytest.mark.parametrize(("counts", "expected"), [([6, 0], 1.2378), ([15, 1], 2.4757), ([0, 0], 0)])
def test_the_error_estimate_of_c45(counts, expected):
    coded = Grower(table_of({"x": [1, 2], "y": ["a", "b"]}), LearnOptions()).coded
    assert pruning._estimate(coded, np.array(counts, float), 0.0) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_charged_tree_is_smaller_and_has_the_same_cheapest_prunings(seed):
    grower = Grower(table_of(mixed_columns(seed, 3000)), LearnOptions(), coarse=True)
    growth = Growth(priced=True, min_leaf=GRAIN, floor=4.0)
    whole, charged = (grower.grow(growth._replace(charged=on), grower.rows)[0] for on in (False, True))
    assert charged.leaves < whole.leaves
    for penalty in (4.0, 5.5, 30.0):
        one, other = (grower.pruned(tree, tree.errors, penalty) for tree in (whole, charged))
        assert sorted(one.counts.tolist()) == sorted(other.counts.tolist())
