"""The pipelines that speed.py races against. As a command: python peers.py lightgbm|m2cgen TABLE.csv

Each imports only what it needs, since whole processes are timed.
"""

import sys

DEPTH = 8


def lightgbm_matrix(frame):
    """The features as numbers, with the indices of the categories among them."""
    import polars as pl

    features = frame.drop("label")
    texts = [name for name, kind in features.schema.items() if kind in (pl.String, pl.Categorical)]
    coded = features.with_columns(pl.col(texts).cast(pl.Categorical).to_physical())
    return coded.cast(pl.Float32).to_numpy(), [features.columns.index(name) for name in texts]


def lightgbm_fit(matrix, categories, labels):
    """One round on all cores: a whole tree of depth 8 or, with more than two classes, one for each."""
    import lightgbm

    objective = "binary" if labels.dtype == bool else "regression"
    options = {"objective": objective, "max_depth": DEPTH, "num_leaves": 2**DEPTH, "learning_rate": 1}
    if labels.dtype.kind == "u":
        options |= {"objective": "multiclass", "num_class": int(labels.max()) + 1}
    rows = lightgbm.Dataset(matrix, labels, categorical_feature=categories)
    return lightgbm.train(options | {"verbose": -1}, rows, num_boost_round=1)


def sklearn_pipeline(frame, depth):
    """An unfitted tree behind the encoder that a pandas frame's text needs."""
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OrdinalEncoder
    from sklearn.tree import DecisionTreeClassifier

    texts = list(frame.select_dtypes(exclude="number"))
    encoder = make_column_transformer((OrdinalEncoder(), texts), remainder="passthrough")
    return make_pipeline(encoder, DecisionTreeClassifier(max_depth=depth, random_state=0))


def run_lightgbm(path):
    # LightGBM imports these if they are installed, and this pipeline is faster without them.
    sys.modules.update(dict.fromkeys(["sklearn", "pandas", "pyarrow", "matplotlib", "dask"]))
    import polars as pl

    frame = pl.read_csv(path)
    labels = frame["label"]
    if not labels.dtype.is_float():
        labels = labels == "yes" if labels[0] in ("yes", "no") else labels.rank("dense") - 1
    lightgbm_fit(*lightgbm_matrix(frame), labels.to_numpy())


def run_m2cgen(path):
    sys.modules["pyarrow"] = None  # pandas starts sooner without it
    import m2cgen
    import pandas as pd
    from sklearn.tree import DecisionTreeClassifier

    frame = pd.read_csv(path)
    # Identifiers and dates would become thousands of columns, and a whole tree takes m2cgen long to write.
    features = frame.iloc[:, :-1].drop(columns=["customer_id", "joined"], errors="ignore")
    tree = DecisionTreeClassifier(max_depth=DEPTH).fit(pd.get_dummies(features), frame.iloc[:, -1])
    print(m2cgen.export_to_python(tree))


if __name__ == "__main__":
    {"lightgbm": run_lightgbm, "m2cgen": run_m2cgen}[sys.argv[1]](sys.argv[2])
