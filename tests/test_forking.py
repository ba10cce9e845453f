"""A forked worker gives its parent's answer, or fails at once. Each parent is a new process."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

PRELUDE = """
import multiprocessing
import numpy as np, pandas as pd, polars as pl, treecompile
from tests.learners.helpers import mixed_columns

WEATHER = "examples/weather.csv"

def outcome(code):
    try:
        return eval(code)
    except treecompile.InputError as error:
        return str(error)

def forked(code):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(outcome, [code]).get(90)

def works(*codes):
    for code in codes:
        assert forked(code) == eval(code), code

def is_refused(*codes):
    for code in codes:
        assert 'get_context("spawn")' in forked(code), code
"""


def run(script):
    command = [sys.executable, "-c", PRELUDE + dedent(script)]
    done = subprocess.run(command, cwd=Path(__file__).parent.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("first", ["treecompile.learn(WEATHER)", "model.predict(WEATHER)"])
def test_what_needs_polars_is_refused_once_the_parent_has_read_a_table(first):
    run(f"""
        import duckdb, pyarrow.csv
        model = treecompile.load("examples/outputs/weather.json")
        {first}
        is_refused(
            *(f"treecompile.{{call}}(WEATHER)" for call in ("learn", "evaluate", "splits")),
            *(f"model.{{call}}(WEATHER)" for call in ("predict", "probabilities", "evaluate", "recount")),
            "treecompile.learn(pd.read_csv(WEATHER))",
            "model.diff(model, WEATHER)",
            "model.verify(data=WEATHER)",
            "model.predict(pl.scan_csv(WEATHER))",
            "model.predict(pyarrow.csv.read_csv(WEATHER))",
            "model.predict(duckdb.connect().read_csv(WEATHER))",
        )
    """)


def test_a_worker_predicts_for_tables_in_memory():
    run("""
        def table(rows):
            columns = mixed_columns(0, rows)
            return pl.DataFrame(columns).with_columns(code=pl.col("n"), label=pl.concat_str("label", "n"))

        model = treecompile.learn(table(300).drop("n"), target="label", categorical=["code"], algorithm="id3")
        assert len(model.columns) == 5
        frame = table(3_000)
        frame = frame.with_columns(frame["colour"].scatter(range(2_000), list(map(str, range(2_000)))))
        pandas, rows = frame.to_pandas(), frame.to_dicts()
        nullable, objects = pandas.convert_dtypes(), pandas.astype(object)
        texts = frame.cast(pl.String).to_dict(as_series=False)
        complete = table(300).drop_nulls()
        works(
            *map("model.predict({}).tolist()".format, "frame pandas nullable objects rows texts".split()),
            "model.probabilities(pandas).tolist()",
            "model.predict(complete, unknown='error').tolist()",
            "model.predict([]).tolist()",
        )
        strict = "model.predict(rows, unknown='error')"
        assert forked(strict) == outcome(strict)
        constant = treecompile.learn(WEATHER, max_rules=1)
        works("constant.predict(rows).tolist()")
        is_refused("model.predict(texts, decimal=',')")
    """)


def test_a_worker_does_all_that_reads_no_table():
    run("""
        model, row = treecompile.learn(WEATHER), {"outlook": "sunny", "humidity": "high", "windy": True}
        works(
            "model.classify(row)",
            "str(model.explain(row))",
            "[model.compile(to) for to in ('rules', 'python', 'sql', 'json', 'svg')]",
            "model.compile('html')[:100]",
            "model.verify('sql').passed",
            "model.diff(model).equivalent",
        )
    """)


def test_a_worker_learns_if_its_parent_has_read_no_table():
    run("""
        import treecompile.sklearn
        treecompile.load("examples/outputs/weather.json").verify("sql")
        works("treecompile.learn(WEATHER)")
    """)


def test_the_estimator_predicts_in_a_worker_and_refuses_to_fit():
    run("""
        from sklearn.tree import DecisionTreeClassifier
        from treecompile.sklearn import TreeClassifier, from_sklearn
        days = pd.read_csv(WEATHER)
        X, y = days.drop(columns="play"), days["play"]
        estimator = TreeClassifier().fit(X, y)
        is_refused("TreeClassifier().fit(X, y)")
        works("estimator.predict(X).tolist()", "estimator.predict_proba(X).tolist()")
        works("from_sklearn(DecisionTreeClassifier().fit([[0], [1]], ['a', 'b']))")
    """)


def test_a_fork_waits_for_the_kernels_that_another_thread_loads():
    run("""
        import os, threading
        from treecompile.learners.kernels import loading

        started, forking, find = threading.Event(), threading.Event(), loading._found

        def find_slowly(name):
            started.set()
            forking.wait()
            threading.Event().wait(0.1)
            return find(name)

        BIN = "coding.assign_bins(np.ones(1), np.ones(1), np.zeros(1, np.uint16))"
        from treecompile.learners.kernels import coding
        loading._found = find_slowly
        threading.Thread(target=outcome, args=[BIN]).start()
        started.wait()
        os.register_at_fork(before=forking.set)
        assert forked(BIN) is None
    """)
