"""orbital's side of generated_sql.py. It runs in an environment of its own, since orbital pins packages.

    python orbital_sql.py TRAIN.parquet TEST.parquet ACCURACY

It prints, as JSON, the SQL of the smallest scikit-learn tree that is as accurate, or else the most accurate.
"""

import json
import sys

import orbital
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

SIZES = sorted({round(2 * 1.25**power) for power in range(25)})


def encoder(rows, names):
    texts = [name for name in names if not pd.api.types.is_numeric_dtype(rows[name])]
    gapped = [name for name in names if name not in texts and rows[name].isna().any()]
    parts = [
        ("texts", OneHotEncoder(handle_unknown="ignore", sparse_output=False), texts),
        ("gapped", SimpleImputer(strategy="median"), gapped),
        ("numbers", "passthrough", [name for name in names if name not in texts + gapped]),
    ]
    return ColumnTransformer([part for part in parts if part[2]])


def main():
    train, test = (pd.read_parquet(path) for path in sys.argv[1:3])
    *names, target = train.columns
    texts = [name for name in names if not pd.api.types.is_numeric_dtype(train[name])]
    for rows in (train, test):
        rows[texts] = rows[texts].fillna("").astype(object)
    encode = encoder(train, names)
    x_train, x_test = encode.fit_transform(train[names]), encode.transform(test[names])
    best = (-1.0, None)
    for size in SIZES:
        tree = DecisionTreeClassifier(max_leaf_nodes=size, random_state=0).fit(x_train, train[target])
        best = max(best, (tree.score(x_test, test[target]), tree), key=lambda pair: pair[0])
        if best[0] >= float(sys.argv[3]):
            break
    accuracy, tree = best
    types = {
        n: orbital.types.StringColumnType() if n in texts else orbital.types.DoubleColumnType() for n in names
    }
    parsed = orbital.parse_pipeline(Pipeline([("encode", encode), ("tree", tree)]), features=types)
    sql = {d: orbital.export_sql("data", parsed, dialect=d) for d in ("sqlite", "duckdb", "postgres")}
    json.dump({"leaves": int(tree.get_n_leaves()), "accuracy": accuracy, "sql": sql}, sys.stdout)


if __name__ == "__main__":
    main()
