"""Cross-validated accuracy and size of our learners on a folder of tables, beside the peers in its peers.csv.

    python benchmarks/accuracy.py FOLDER [--algorithm compact c45 cart] [--max-rules N] [--plot FILE]

Each table has its class last. Row i is in test fold i % 5, and every figure is a mean over the folds.
"""

import argparse
import csv
import logging
import time
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import NamedTuple

import numpy as np

from treecompile.data.read import read_table
from treecompile.learners import learn_tree
from treecompile.learners.settings import Settings
from treecompile.tree.routing import route

FOLDS = 5
BEST_PEER = "sklearn-ccp"


class Score(NamedTuple):
    accuracy: float
    balanced: float
    leaves: float
    seconds: float


def tables_in(folder):
    paths = sorted(path for path in Path(folder).glob("*.csv*") if path.name != "peers.csv")
    return {path.name.split(".csv")[0]: path for path in paths}


def score_of(truth, predicted, leaves, seconds):
    right = predicted == truth
    return Score(right.mean(), fmean(right[truth == label].mean() for label in np.unique(truth)), leaves, seconds)


def cross_validate(table, settings):
    scores = []
    for fold in range(FOLDS):
        held_back = np.arange(len(table)) % FOLDS == fold
        train, test = table.take(~held_back), table.take(held_back)
        start = time.perf_counter()
        tree = learn_tree(train, settings)
        seconds = time.perf_counter() - start
        labels = np.array([tree.classes.index(rule.label) for rule in tree.rules])
        scores.append(score_of(test.labels, labels[route(tree, test.values, len(test))], len(labels), seconds))
    return Score(*map(fmean, zip(*scores, strict=True)))


def overall(scores):
    accuracy, balanced, leaves, seconds = zip(*scores, strict=True)
    return Score(fmean(accuracy), fmean(balanced), geometric_mean(leaves), sum(seconds))


def read_peers(folder):
    peers = {}
    if (path := Path(folder, "peers.csv")).exists():
        for row in csv.DictReader(path.read_text().splitlines()):
            if row["leaves"]:
                figures = (row[name] for name in ("accuracy", "balanced_accuracy", "leaves", "fit_seconds"))
                peers.setdefault(row["peer"], {})[row["dataset"]] = Score(*map(float, figures))
    return peers


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--algorithm", nargs="+", default=["compact", "c45", "cart"])
    parser.add_argument("--max-rules", type=int)
    arguments = parser.parse_args()
    logging.disable()

    peers = read_peers(arguments.folder)
    ours = {algorithm: {} for algorithm in arguments.algorithm}
    shown = ours | {name: scores for name, scores in peers.items() if name == BEST_PEER}
    print("| Table |", *(f"{name} | rules |" for name in shown))
    print("| --- |" + " --: | --: |" * len(shown))
    for name, path in tables_in(arguments.folder).items():
        table = read_table(path)
        for algorithm, scores in ours.items():
            scores[name] = cross_validate(table, Settings(algorithm, max_rules=arguments.max_rules))
        print(f"| {name} |", *(f"{s[name].accuracy:.2%} | {s[name].leaves:.1f} |" for s in shown.values()))

    print("\n| Learner | Accuracy | Balanced accuracy | Rules (geometric mean) | Seconds a fold |")
    print("| --- | --: | --: | --: | --: |")
    for name, scores in (ours | peers).items():
        mean = overall(scores.values())
        print(f"| {name} | {mean.accuracy:.2%} | {mean.balanced:.2%} | {mean.leaves:.1f} | {mean.seconds:.1f} |")


if __name__ == "__main__":
    main()
