"""Time generated Python against m2cgen's, from a raw row to a label, at equal held-out accuracy.

    python benchmarks/generated_python.py [TABLE_OR_FOLDER ...]

m2cgen exports the smallest scikit-learn tree that is as accurate as ours on a held-out third (or else the
most accurate). Its code takes a vector, so each row is encoded first, by straight-line Python written for
that tree. The "whole" encoder fills the vector, as a pipeline does. The "lean" one fills only the places
that the tree reads, and checks nothing. Figures are m2cgen's time over ours: above 1, ours is faster.
"""

import csv
import gzip
import random
import sys
import time
from pathlib import Path
from statistics import geometric_mean, median

import m2cgen
import numpy as np
from sklearn.tree import DecisionTreeClassifier

import treecompile

SIZES = sorted({round(2 * 1.25**power) for power in range(28)})


def read(path):
    """The rows as csv.DictReader gives them, the same rows typed as JSON gives them, and the labels."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        texts = list(csv.DictReader(file))
    random.Random(0).shuffle(texts)
    *names, target = texts[0]
    labels = [row.pop(target) for row in texts]
    numeric = {name for name in names if all(is_number(row[name] or "0") for row in texts)}
    typed = [{k: (float(v) if k in numeric else v) if v else None for k, v in row.items()} for row in texts]
    return texts, typed, labels, numeric


def is_number(text):
    try:
        float(text)
    except ValueError:
        return False
    return True


def features(rows, numeric):
    """An expression for each place in the vector: a number with its median for gaps, or a one-hot flag."""
    for name in rows[0]:
        values = [row[name] for row in rows if row[name] is not None]
        if name in numeric:
            usual = median(values or [0.0])
            yield (
                f"float(v) if (v := row[{name!r}]) else {usual}",
                f"{usual} if (v := row[{name!r}]) is None else v",
            )
        elif len(categories := sorted(set(values))) <= 200:
            yield from ((f"row[{name!r}] == {category!r}",) * 2 for category in categories)


def define(source, name):
    names = {}
    exec(source, names)
    return names[name]


def peer(estimator, expressions, places):
    """m2cgen's code behind an encoder that fills these places."""
    vector = ", ".join(f"({code})" if i in places else "0" for i, code in enumerate(expressions))
    if len(places) * 4 < len(expressions):  # quicker than a long list of zeros
        vector = "{" + ", ".join(f"{i}: ({expressions[i]})" for i in sorted(places)) + "}"
    else:
        vector = f"[{vector}]"
    source = f"""{m2cgen.export_to_python(estimator)}
CLASSES = {estimator.classes_.tolist()!r}
def classify(row):
    scores = score({vector})
    return CLASSES[scores.index(max(scores))]
"""
    return define(source, "classify")


def nanoseconds(functions, rows):
    """Each function's best time for a row, over rounds that take them in turn."""
    rows = (rows * (5000 // len(rows) + 1))[:5000]
    best = [float("inf")] * len(functions)
    for _ in range(9):
        for i, function in enumerate(functions):
            start = time.thread_time_ns()
            for row in rows:
                function(row)
            best[i] = min(best[i], (time.thread_time_ns() - start) / len(rows))
    return best


def measure(path):
    texts, typed, labels, numeric = read(path)
    cut = len(labels) * 2 // 3
    model = treecompile.learn(
        [{**row, "(label)": label} for row, label in zip(typed[:cut], labels, strict=False)]
    )
    ours = define(model.compile("python"), "classify")

    def accuracy(function):
        return np.mean(
            [str(function(row)) == label for row, label in zip(texts[cut:], labels[cut:], strict=True)]
        )

    for_text, for_typed = zip(*features(typed[:cut], numeric), strict=True)
    encode = define(f"def encode(row): return [{', '.join(f'({code})' for code in for_text)}]", "encode")
    matrix = np.array([encode(row) for row in texts], float)
    trees = [
        DecisionTreeClassifier(max_leaf_nodes=n, random_state=0).fit(matrix[:cut], labels[:cut])
        for n in SIZES
    ]
    goal = accuracy(ours)
    estimator = max(trees, key=lambda tree: min(tree.score(matrix[cut:], labels[cut:]), goal))
    used = {int(place) for place in estimator.tree_.feature if place >= 0}

    ratios = []
    for rows, expressions in ((texts, for_text), (typed, for_typed)):
        peers = [peer(estimator, expressions, places) for places in (range(len(expressions)), used)]
        own, whole, lean = nanoseconds([ours, *peers], rows[cut:])
        ratios += [whole / own, lean / own]
    theirs = accuracy(peer(estimator, for_text, used))
    sizes = f"{len(model.rules):>5} {estimator.get_n_leaves():>6} {goal:>7.1%} {theirs:>7.1%}"
    print(f"{path.name:<24}{sizes} {own:>6.0f}", *(f"{ratio:>6.2f}" for ratio in ratios), flush=True)
    return ratios


def main():
    given = [Path(name) for name in sys.argv[1:]] or [Path(__file__).parent.parent / "examples" / "churn.csv"]
    paths = [
        path for place in given for path in (sorted(place.glob("*.csv*")) if place.is_dir() else [place])
    ]
    print(f"{'':<24}{'leaves':^12} {'accuracy':^15} {'ns':>6} {'text rows':^13} {'typed rows':^13}")
    print(f"{'':<24} ours m2cgen    ours  m2cgen  typed  whole   lean  whole   lean")
    results = [measure(path) for path in paths if path.name != "peers.csv"]
    print(
        f"{'geometric mean':<59}",
        *(f"{geometric_mean(ratios):>6.2f}" for ratios in zip(*results, strict=True)),
    )


if __name__ == "__main__":
    main()
