"""Race treecompile against its peers on generated tables, and print median ratios.

    python benchmarks/speed.py [--only PART ...] [--rows N] [--runs N] [--tables CSV ...]

Contestants take turns within each run. Whole processes also report their peak memory.
"""

import argparse
import logging
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np
import peers
import polars as pl
from tables import SHAPES, standard_table, wide

import treecompile

HERE = Path(__file__).parent
GREEDY = {"algorithm": "cart", "max_depth": peers.DEPTH, "prune": False}
GREEDY_FLAGS = ["--algorithm", "cart", "--max-depth", peers.DEPTH, "--no-prune"]
ALGORITHMS = ["compact", "id3", "c45", "cart"]
COMMAND = [sys.executable, "-m", "treecompile"]
# A child's peak memory counts its parent's at the fork, so a small process starts and measures each one.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20)
"""


def process(*words, **environment):
    """A contestant that runs a command, and gives its seconds and peak GiB."""

    def run():
        command = [sys.executable, "-c", MEASURE, *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
        if done.returncode:
            raise SystemExit(done.stderr)
        return tuple(map(float, done.stdout.split()))

    return run


def call(function, *arguments, **keywords):
    def run():
        start = time.perf_counter()
        run.result = function(*arguments, **keywords)
        return time.perf_counter() - start, None

    return run


def race(runs, *contestants):
    """Each contestant's median seconds and memory."""
    results = zip(*([contestant() for contestant in contestants] for _ in range(runs)), strict=True)
    return [(median(s for s, _ in own), own[0][1] and median(m for _, m in own)) for own in results]


def cell(result):
    seconds, memory = result
    return f"{seconds:.2f} s" + (f", {memory:.2f} GiB" if memory else "")


def report(work, ours, peer, theirs, target, note=""):
    ratio = theirs[0] / ours[0]
    verdict = f"{target:g}" + (" (missed)" if ratio < target else "")
    print(
        f"| {work} | {cell(ours)} | {peer} | {cell(theirs)} | {ratio:.2f} | {verdict} | {note} |", flush=True
    )


def heading(*names):
    print(f"\n| {' | '.join(names)} |\n|{' --- |' * len(names)}")


def held_out(model, test):
    accuracy = (model.predict(test) == test["label"].to_numpy()).mean()
    return f"{accuracy:.2%}, {len(model.rules)} rules"


def write_table(folder, rows):
    """The standard table as CSV, written a million rows at a time."""
    path = folder / f"{rows}.csv"
    if not path.exists():
        with path.open("wb") as file:
            for start in range(0, rows, 10**6):
                standard_table(min(rows - start, 10**6), seed=start).write_csv(file, include_header=not start)
    return path


def installed(folder):
    """The command, from a new wheel, in an environment that borrows this one's libraries."""
    source, environment = folder / "source", folder / "venv"
    unbuilt = shutil.ignore_patterns(".*", "build", "compiled", "__pycache__")
    shutil.copytree(HERE.parent, source, ignore=unbuilt)
    venv.create(environment, symlinks=True)
    libraries = sysconfig.get_path("purelib", "venv", {"base": environment})
    Path(libraries, "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = [sys.executable, "-m", "pip", "--python", environment, "install", "--ignore-installed", "--no-deps"]
    subprocess.run([*pip, "--quiet", source], check=True)
    return environment / "bin" / "treecompile"


def first_run(folder, rows, runs, tables):
    """Each run has a new home folder, so nothing is kept from the one before."""
    command, examples = installed(folder), HERE.parent / "examples"

    def as_new_user(path):
        home = tempfile.mkdtemp(dir=folder)
        return process(command, path, "--to", "python", HOME=home, XDG_CACHE_HOME=home, PYTHONPATH="")()

    targets = {examples / "weather.csv": 2.5, examples / "churn.csv": 2} | dict.fromkeys(tables, 1.5)
    for path, target in targets.items():
        peer = process(sys.executable, HERE / "peers.py", "m2cgen", path)
        ours, theirs = race(2 * runs + 1, partial(as_new_user, path), peer)
        report(f"First run, {path.name} to Python", ours, "pandas, scikit-learn, m2cgen", theirs, target)


def fitting(folder, rows, runs):
    frame, test = standard_table(rows), standard_table(300_000, seed=1)
    pandas_frame, is_yes = frame.to_pandas(), (frame["label"] == "yes").to_numpy()
    features, labels = pandas_frame.drop(columns="label"), pandas_frame["label"]
    matrix, categories = peers.lightgbm_matrix(pl.concat([frame, test]))

    def lightgbm_from_frame():
        return peers.lightgbm_fit(*peers.lightgbm_matrix(frame), is_yes)

    greedy = call(treecompile.learn, frame, **GREEDY)
    greedy()
    ours, theirs = race(2 * runs + 1, greedy, call(lightgbm_from_frame))
    booster = peers.lightgbm_fit(matrix[:rows], categories, is_yes)
    their_accuracy = ((booster.predict(matrix[rows:]) > 0.5) == (test["label"] == "yes").to_numpy()).mean()
    note = f"{held_out(greedy.result, test)}; LightGBM {their_accuracy:.2%}"
    report("Greedy, from a data frame", ours, "LightGBM's fit", theirs, 3, note)

    pipeline = peers.sklearn_pipeline(features, peers.DEPTH)
    encoded = pipeline[0].fit_transform(features).astype(np.float32)
    [theirs] = race(1, call(pipeline[1].fit, encoded, is_yes))
    report("Greedy, from a data frame", ours, "scikit-learn's fit", theirs, 25)
    ours, theirs = race(runs, call(greedy.result.predict, pandas_frame), call(pipeline.predict, features))
    report("`Model.predict`, pandas frame", ours, "scikit-learn's pipeline", theirs, 5)

    [theirs] = race(1, call(peers.sklearn_pipeline(features, None)[1].fit, encoded, labels))
    for algorithm in ("c45", "cart"):
        [ours] = race(runs, learning := call(treecompile.learn, frame, algorithm=algorithm))
        report(
            f"`{algorithm}`, pruned",
            ours,
            "scikit-learn, unpruned",
            theirs,
            5,
            held_out(learning.result, test),
        )


def whole_process(folder, rows, runs):
    test = standard_table(300_000, seed=1)
    for size, targets in ((rows // 5, (1, 1)), (rows, (1.5, 1.5)), (10 * rows, (1.5, 2.5))):
        path, flags = write_table(folder, size), (GREEDY_FLAGS, [])
        notes = []
        for extra in flags:  # this also fills the file cache
            process(*COMMAND, path, *extra, "-o", folder / "model.json")()
            notes.append(held_out(treecompile.load(folder / "model.json"), test))
        *ours, theirs = race(
            runs,
            *(process(*COMMAND, path, *extra, "--to", "sql") for extra in flags),
            process(sys.executable, HERE / "peers.py", "lightgbm", path),
        )
        for name, result, target, note in zip(("Greedy", "Default"), ours, targets, notes, strict=True):
            report(f"{name}, CSV to SQL, {size:,} rows", result, "polars, LightGBM", theirs, target, note)


def regression(folder, rows, runs):
    frame, test = standard_table(rows, numeric=True), standard_table(300_000, seed=1, numeric=True)
    frame.write_csv(path := folder / "numeric.csv")
    matrix, categories = peers.lightgbm_matrix(pl.concat([frame, test]))
    booster, model = (
        peers.lightgbm_fit(matrix[:rows], categories, frame["label"].to_numpy()),
        treecompile.learn(path),
    )
    truth = test["label"].to_numpy()
    fits = [
        1 - np.square(own - truth).mean() / truth.var()
        for own in (model.predict(test), booster.predict(matrix[rows:]))
    ]
    ours, theirs = race(
        runs,
        process(*COMMAND, path, "--to", "sql"),
        process(sys.executable, HERE / "peers.py", "lightgbm", path),
    )
    note = f"R² {fits[0]:.4f}, {len(model.rules)} rules; LightGBM {fits[1]:.4f}"
    report(f"A number, CSV to SQL, {rows:,} rows", ours, "polars, LightGBM", theirs, 1, note)


def predicting(folder, rows, runs):
    model, out = folder / "greedy.json", folder / "out.csv"
    process(*COMMAND, write_table(folder, rows), *GREEDY_FLAGS, "-o", model)()
    copy = "import polars, sys; polars.read_csv(sys.argv[1]).write_csv(sys.argv[2])"
    for size in (rows, 10 * rows):
        path = write_table(folder, size)
        ours, theirs = race(
            runs,
            process(*COMMAND, "predict", model, path, "-o", out),
            process(sys.executable, "-c", copy, path, out),
        )
        report(f"`predict`, {size:,} rows", ours, "polars reads and writes", theirs, 0.5)


def scaling(folder, rows, runs):
    sizes = [
        size for size in (rows // 10_000, rows // 1000, rows // 100, rows // 10, rows, 10 * rows) if size
    ]
    heading("Learner", *(f"{size:,} rows" for size in sizes))
    for algorithm in ALGORITHMS:
        learn = partial(process, *COMMAND, "--algorithm", algorithm, "--to", "sql", "--dialect", "duckdb")
        # id3 never prunes, so ten million noisy rows would give it two million rules.
        own = sizes[:-1] if algorithm == "id3" else sizes
        cells = [cell(learn(write_table(folder, size))()) for size in own] + [""] * (len(sizes) - len(own))
        print(f"| {algorithm} | {' | '.join(cells)} |", flush=True)


def shapes(folder, rows, runs):
    for (size, target), (name, make) in product(((rows // 5, 1), (rows, 1.5)), SHAPES.items()):
        if make is wide and size == rows:  # that would take minutes
            continue
        frame = make(size)
        frame.write_csv(path := folder / "shape.csv")
        keep = ["--keep", "code"] if "code" in frame.columns else []
        ours, theirs = race(
            runs,
            process(*COMMAND, path, *keep, "--to", "sql"),
            process(sys.executable, HERE / "peers.py", "lightgbm", path),
        )
        report(f"{name}, {len(frame):,} rows", ours, "polars, LightGBM", theirs, target)


def write_large_tree(folder, rows):
    path, model = write_table(folder, rows // 10), folder / "large.json"
    process(*COMMAND, path, "--algorithm", "cart", "--no-prune", "--max-rules", 5000, "-o", model)()
    return model


def auditing(folder, rows, runs, tables):
    jobs = {}
    for path in tables or [write_table(folder, rows // 50)]:
        jobs[f"Learning {path.name}"] = [path]
        jobs[f"`evaluate` on {path.name}, with its menu"] = ["evaluate", path]
        jobs[f"Learning {path.name}, with the report"] = [path, "--to", "html"]
    codes = folder / "codes.rules"
    lines = (f"OVERRIDE IF id = {code} THEN y = block\n" for code in range(5000))
    codes.write_text("".join(lines) + "ELSE y = pass\n")
    models = {"a tree of 5,000 rules": write_large_tree(folder, rows), "a list of 5,000 codes": codes}
    for name, model in models.items():
        jobs[f"`verify` of {name}"] = ["verify", model]
        jobs[f"The report of {name}"] = [model, "--to", "html"]

    heading("Work", "Whole process", "Processor time")
    for name, words in jobs.items():
        before = os.times()
        [result], after = race(runs, process(*COMMAND, *words)), os.times()
        used = after.children_user + after.children_system - before.children_user - before.children_system
        print(f"| {name} | {cell(result)} | {used / runs:.1f} s |", flush=True)


def large_tree(folder, rows, runs):
    path, model = write_table(folder, rows // 10), write_large_tree(folder, rows)
    heading(f"On a tree of {len(treecompile.load(model).rules):,} rules", "Whole process")
    targets = "json", "rules", "python", "sql", "javascript", "java", "c", "svg", "mermaid", "dot"
    jobs = {f"--to {target}": [model, "--to", target] for target in targets}
    jobs[f"evaluate, {rows // 10:,} rows"] = ["evaluate", model, path]
    for name, words in jobs.items():
        print(f"| `{name}` | {cell(process(*COMMAND, *words)())} |", flush=True)


RACES = [first_run, fitting, whole_process, regression, shapes, predicting]
PARTS = {part.__name__: part for part in (*RACES, scaling, large_tree, auditing)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rows", type=int, default=10**6)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--tables", nargs="+", type=Path, default=[], help="tables for first_run and auditing"
    )
    arguments = parser.parse_args()
    logging.disable()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # users' imports are compiled once, so ours must be
    parts = [part for name, part in PARTS.items() if name in arguments.only]
    if parts[0] in RACES:
        heading("Work", "treecompile", "Peer", "Its time", "Times as fast", "Target", "Held-out accuracy")
    folder = Path(tempfile.mkdtemp())
    try:
        for part in parts:
            more = [arguments.tables] if part in (first_run, auditing) else []
            part(folder, arguments.rows, arguments.runs, *more)
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
