"""More rows never give a worse model, in memory or through an engine's sample."""

from itertools import product

import duckdb
import numpy as np
import polars as pl
import pytest

import treecompile
from tests.learners.helpers import accuracy, depth, learned, table_of
from treecompile.learners import learn_ruleset
from treecompile.learners.grower import LARGE_ROWS
from treecompile.model.routing import route
from treecompile.options import LearnOptions

LARGE = LARGE_ROWS + 1000


def noise(rng, rows, columns):
    return {f"n{i}": rng.integers(0, 50, rows) for i in range(columns)}


def balanced_parity(rng, bits):
    """Every case is there equally often, so no column gains anything even by chance."""
    cells = np.tile(np.array(list(product([0, 1], repeat=bits))), (LARGE // 2**bits, 1))
    return {f"b{i}": column for i, column in enumerate(cells.T)} | {"y": cells.sum(axis=1) % 2}


def xor(rng):
    return balanced_parity(rng, 2)


def bare_parity(rng):
    return balanced_parity(rng, 3)


def parity(rng):
    a, b, c = rng.integers(0, 2, (3, LARGE))
    return noise(rng, LARGE, 6) | {"a": a, "b": b, "c": c, "y": a ^ b ^ c}


def xor_in_a_corner(rng):
    columns, (a, b) = noise(rng, LARGE, 4), rng.integers(0, 2, (2, LARGE))
    corner = (columns["n0"] < 2) & (columns["n1"] < 4)
    return columns | {"a": a, "b": b, "y": np.where(corner, a ^ b, columns["n0"] >= 30)}


def policy(rng):
    """A dozen cases are excepted."""
    age, term, branch, plan = np.array(list(product(range(20, 70), range(24), range(15), range(4)))).T
    excepted = (branch == 3) & (plan == 1) & (abs(age - 40) <= 1) & (term >= 12) & (term < 16)
    granted = (age >= 26) & (term >= 5) & ~excepted
    return {"age": age, "term": term, "branch": [f"b{i}" for i in branch], "plan": plan == 1, "y": granted}


def postcodes(rng):
    code = rng.integers(0, 2500, LARGE)
    return {"code": [f"p{i}" for i in code]} | noise(rng, LARGE, 2) | {"y": rng.integers(0, 2, 2500)[code]}


def in_memory(frame, **settings):
    return treecompile.learn(frame, keep=frame.columns[:-1], **settings)


def through_a_sample(frame, **settings):
    model = treecompile.learn(
        duckdb.connect().from_arrow(frame.to_arrow()), keep=frame.columns[:-1], memory="1200KB", **settings
    )
    assert "Took a sample" in model.summary()
    return model


@pytest.mark.parametrize("learn", [in_memory, through_a_sample])
@pytest.mark.parametrize("objective", ["label", "probability"])
@pytest.mark.parametrize(
    ("concept", "rules"), [(xor, 4), (parity, 8), (xor_in_a_corner, 7), (policy, 9), (postcodes, 2)]
)
def test_a_clean_table_is_learned_exactly(concept, rules, objective, learn):
    frame = pl.DataFrame(concept(np.random.default_rng(0)))
    model = learn(frame, objective=objective)
    assert (np.asarray(model.predict(frame)) == frame["y"].to_numpy()).all()
    assert len(model.rules) <= rules


def test_columns_that_gain_nothing_alone_are_found():
    assert len(learned(bare_parity(None)).rules) == 8


def with_a_rare_class(rows):
    rng = np.random.default_rng(0)
    columns = noise(rng, rows, 4) | {"shop": rng.choice(list("ABCDEFGH"), rows)}
    common = np.where(rng.random(rows) < np.where(columns["n0"] > 24, 0.75, 0.25), "leaves", "stays")
    return columns | {"y": np.where((columns["n1"] == 49) & (columns["shop"] == "D"), "fraud", common)}


@pytest.mark.parametrize(
    ("rows", "learn"), [(10_000, in_memory), (LARGE, in_memory), (LARGE, through_a_sample)]
)
def test_a_rare_class_with_a_clean_cause_gets_its_rule(rows, learn):
    frame = pl.DataFrame(with_a_rare_class(rows))
    model = learn(frame)
    assert [rule.counts for rule in model.rules if rule.label == "fraud"] == [
        ((frame["y"] == "fraud").sum(), 0, 0)
    ]
    assert len(model.rules) <= 5


def test_a_clean_cause_keeps_to_the_limit_on_depth():
    assert depth(learned(with_a_rare_class(10_000), max_depth=2)) <= 2


def test_a_boundary_that_the_sample_lacks_is_found_exactly():
    x = np.random.default_rng(0).random(LARGE)
    frame = pl.DataFrame({"x": x, "y": x > 0.3141592})
    model = through_a_sample(frame)
    assert [min(rule.counts) for rule in model.rules] == [0, 0]


def test_looking_ahead_pays_in_a_large_table():
    """The labels come from a tree of 64 leaves, and greed takes its tests in the wrong order."""
    rng, node = np.random.default_rng(0), np.ones(LARGE, int)
    x, columns, cuts = rng.integers(0, 100, (8, LARGE)), rng.integers(0, 8, 64), rng.integers(30, 70, 64)
    for _ in range(6):
        node = 2 * node + (x[columns[node], np.arange(LARGE)] > cuts[node])
    table = table_of({f"x{i}": column for i, column in enumerate(x)} | {"y": rng.integers(0, 3, 128)[node]})
    tree, greedy = (learn_ruleset(table, LearnOptions(algorithm)) for algorithm in ("compact", "cart"))
    assert accuracy(tree, table) == 1
    assert len(tree.rules) <= 64 < len(greedy.rules)


def test_copies_of_noise_are_no_evidence():
    rng = np.random.default_rng(0)
    records = {name: rng.random(LARGE // 10) for name in "abcd"} | {"y": rng.random(LARGE // 10) < 0.5}
    assert len(learned({name: np.tile(cells, 10) for name, cells in records.items()}).rules) <= 2


@pytest.mark.parametrize("noise_share", [0.1, 0])
def test_a_large_table_has_true_counts_and_one_tree_in_any_order(noise_share):
    rng = np.random.default_rng(0)
    x, z, luck = rng.random((3, 210_000))
    table = table_of({"x": x, "z": z, "y": ((x > 0.31415) & (z > 0.4)) ^ (luck < noise_share)})
    tree = learn_ruleset(table, LearnOptions())
    assert len(tree.rules) == 3
    reached = route(tree, table.values, len(table))
    counts = np.bincount(2 * reached + table.labels, minlength=6).reshape(-1, 2)
    assert [list(rule.counts) for rule in tree.rules] == counts.tolist()
    assert accuracy(tree, table) >= 1 - 1.02 * noise_share
    assert learn_ruleset(table.take(rng.permutation(len(table))), LearnOptions()) == tree
