"""Check that trees imported from scikit-learn answer as the estimator does, on a folder of tables.

    python benchmarks/imported.py FOLDER

Each table is a CSV, perhaps gzipped, with the class last. Exits with status 1 on any disagreement.
"""

import sys
from collections import Counter
from pathlib import Path

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.sklearn.agreement import blanked, disagreements, near_thresholds
from treecompile.sklearn import from_sklearn


def pipelines(frame):
    """Missing numbers routed by the tree or imputed; categories one-hot or ordinal."""
    numbers = frame.select_dtypes("number").columns.tolist()
    texts = [name for name in frame if name not in numbers]
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    for for_numbers, for_texts in (
        ("passthrough", one_hot),
        ("passthrough", OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)),
        (
            SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True),
            make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot),
        ),
    ):
        columns = ColumnTransformer([("numbers", for_numbers, numbers), ("texts", for_texts, texts)])
        yield make_pipeline(columns, DecisionTreeClassifier(max_leaf_nodes=500, random_state=0))


def main(folder):
    print(f"{'table':<20}{'leaves':>8}{'rows run':>12}  disagreements")
    total, wrong = 0, Counter()
    for path in sorted(Path(folder).glob("*.csv*")):
        if path.name == "peers.csv":
            continue
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
        labels = frame.pop(frame.columns[-1]).astype(str)
        frame = frame.astype(dict.fromkeys(frame.select_dtypes("bool"), str))
        leaves, run, here = 0, 0, Counter()
        for pipeline in pipelines(frame):
            model = from_sklearn(pipeline.fit(frame, labels))
            leaves = max(leaves, len(model.rules))
            for rows in (frame, blanked(frame, seed=0), near_thresholds(pipeline, model, frame)):
                run += len(rows)
                here.update(disagreements(pipeline, model, rows))
        print(f"{path.name.partition('.')[0]:<20}{leaves:>8,}{run:>12,}  {dict(here)}", flush=True)
        total += run
        wrong.update(here)
    print(f"{'all':<28}{total:>12,}  {dict(wrong)}")
    return 1 if wrong.total() or not total else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
