"""Seeded synthetic tables for the benchmarks."""

import numpy as np
import polars as pl

CATEGORIES = {"flag": 2, "tier": 4, "channel": 8, "region": 20, "product": 60, "store": 200}


def standard_table(rows: int, seed: int = 0, numeric: bool = False) -> pl.DataFrame:
    """14 numeric columns (8 continuous, one with 5% missing), 6 text columns, and a noisy yes/no `label`.

    The seed draws the rows. What the label depends on is the same for every seed. A `numeric` label is the
    noisy score whose sign gives yes or no.
    """
    rng, world = np.random.default_rng(seed), np.random.default_rng(2024)
    x = rng.standard_normal((8, rows))
    whole = [rng.integers(0, top, rows) for top in (2, 5, 12, 50, 100, 1000)]
    codes = [(size * rng.random(rows) ** 1.5).astype(np.uint32) for size in CATEGORIES.values()]
    effects = [
        world.standard_normal(size)[code] for size, code in zip(CATEGORIES.values(), codes, strict=True)
    ]
    score = (
        1.5 * x[0] - x[1] + x[2] * x[3] + 1.2 * (x[4] > 0.8) + (whole[3] > 30) * x[5] + 0.2 * (whole[1] - 2)
    )
    score += 0.8 * effects[1] + 0.7 * effects[3] + 0.4 * effects[5]
    score += rng.logistic(size=rows)

    numbers = {f"x{i}": np.round(50 + 10 * column, 3) for i, column in enumerate(x)}
    numbers["x1"][rng.random(rows) < 0.05] = np.nan
    columns = [pl.Series(name, values, nan_to_null=True) for name, values in numbers.items()]
    columns += [pl.Series(f"n{i}", values) for i, values in enumerate(whole)]
    for (name, size), code in zip(CATEGORIES.items(), codes, strict=True):
        columns.append(pl.Series(name, [f"{name[:2]}{i}" for i in range(size)]).gather(code))
    if numeric:
        return pl.DataFrame([*columns, pl.Series("label", np.round(500 + 40 * score, 2))])
    return pl.DataFrame([*columns, pl.Series("label", ["no", "yes"]).gather((score > 0).astype(np.uint32))])


def wide(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((2000, rows // 10)).round(2)
    label = np.where(x[:5].sum(axis=0) + rng.logistic(size=x.shape[1]) > 0, "yes", "no")
    return pl.DataFrame({f"x{i}": column for i, column in enumerate(x)} | {"label": label})


def many_classes(rows: int) -> pl.DataFrame:
    frame, noise = standard_table(rows), np.random.default_rng(0).standard_normal((2, rows))
    tens, units = (np.clip((frame[f"x{2 * i}"] + noise[i] - 30) // 4, 0, 9).astype(int) for i in range(2))
    return frame.with_columns(label="c" + pl.Series(10 * tens + units).cast(pl.String))


def many_categories(rows: int) -> pl.DataFrame:
    code = np.random.default_rng(0).permutation(rows) % 100_000
    return standard_table(rows).insert_column(0, pl.Series("code", [f"k{value}" for value in code]))


def all_text(rows: int) -> pl.DataFrame:
    numbers = pl.selectors.numeric()
    return standard_table(rows).with_columns((numbers // 5).cast(pl.Int32).cast(pl.String) + "th")


def half_missing(rows: int) -> pl.DataFrame:
    frame, rng = standard_table(rows), np.random.default_rng(0)
    return frame.with_columns(
        pl.when(pl.Series(rng.random(rows) < 0.5)).then(name) for name in frame.columns[:-1]
    )


def sorted_and_constant(rows: int) -> pl.DataFrame:
    return standard_table(rows).sort("x0").with_columns(x6=1.0, x7=0, flag=pl.lit("same"))


def measurements(rows: int) -> pl.DataFrame:
    """40 skewed readings in full precision, and an event in about one row of 30."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((40, rows))
    label = np.where(2 * x[0] + x[1] * (x[2] > 0) - x[3] + rng.logistic(size=rows) > 5.5, "yes", "no")
    return pl.DataFrame({f"x{i}": np.exp(column) for i, column in enumerate(x)} | {"label": label})


def questionnaire(rows: int) -> pl.DataFrame:
    """30 answers from 1 to 5, and a label that follows from five of them with few mistakes."""
    rng = np.random.default_rng(0)
    answers = rng.integers(1, 6, (30, rows))
    passed = (answers[:3].sum(axis=0) > 9) | ((answers[3] == 5) & (answers[4] < 3))
    label = np.where(passed ^ (rng.random(rows) < 0.02), "yes", "no")
    return pl.DataFrame({f"q{i}": column for i, column in enumerate(answers)} | {"label": label})


def flags(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    has = (rng.random((60, rows)) < 0.4 * rng.random((60, 1))).astype(np.int8)
    score = 3.0 * has[0] * has[1] + 2 * has[2] - 2 * has[3] + has[4] + rng.logistic(size=rows)
    label = np.where(score > 0.5, "yes", "no")
    return pl.DataFrame({f"has{i}": column for i, column in enumerate(has)} | {"label": label})


def claims(rows: int) -> pl.DataFrame:
    """A narrow table as a business keeps one: amounts, a date, places with a comma, and a rare event."""
    rng = np.random.default_rng(0)
    amount, age = np.exp(rng.normal(7, 1.2, rows)).round(2), rng.integers(18, 90, rows)
    kind, earlier = rng.integers(0, 6, rows), rng.poisson(0.4, rows)
    score = np.log(amount) + 1.5 * earlier + 2 * (kind == 3) * (age < 30) + rng.logistic(size=rows)
    return pl.DataFrame(
        {
            "filed": pl.Series(rng.integers(19_000, 20_500, rows)).cast(pl.Date),
            "amount": amount,
            "age": age,
            "kind": np.array(["theft", "fire", "water damage", "glass", "storm", "other"])[kind],
            "office": pl.Series([f"Office {i}, north" for i in range(80)]).gather(rng.integers(0, 80, rows)),
            "earlier": earlier,
            "label": np.where(score > 11.5, "yes", "no"),
        }
    )


def grades(rows: int) -> pl.DataFrame:
    """25 correlated scores with one decimal, and four classes."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((25, rows)) + rng.standard_normal(rows)
    label = np.array(list("DCBA"))[np.digitize(x[:3].mean(axis=0) + rng.normal(0, 0.4, rows), [-1, 0, 1])]
    return pl.DataFrame({f"s{i}": (60 + 9 * own).round(1) for i, own in enumerate(x)} | {"label": label})


def visits(rows: int) -> pl.DataFrame:
    """Booleans, small counts, text with gaps, and three classes."""
    rng = np.random.default_rng(0)
    did, counts = rng.random((6, rows)) < 0.3, rng.poisson(3, (6, rows))
    codes = rng.zipf(1.6, (5, rows)).clip(1, 40)
    score = 2 * did[0] - did[1] + 0.5 * counts[0] + 1.5 * (codes[0] % 3 == 0) + rng.logistic(size=rows)
    names = pl.Series([*(f"source {chr(97 + i % 26)}{i // 26}" for i in range(40)), None])
    return pl.DataFrame(
        {f"did{i}": own for i, own in enumerate(did)}
        | {f"pages{i}": own for i, own in enumerate(counts)}
        | {f"from{i}": names.gather(own) for i, own in enumerate(codes)}
        | {"label": np.array(["left", "browsed", "bought"])[np.digitize(score, [1.5, 4])]}
    )


def sensors(rows: int) -> pl.DataFrame:
    """16 whole numbers that drift from row to row."""
    rng = np.random.default_rng(0)
    x = np.sin(rng.normal(0, 0.02, (16, rows)).cumsum(axis=1)) + rng.normal(0, 0.1, (16, rows))
    label = np.where(4 * x[0] * (x[1] > 0.3) - 2 * x[2] + rng.logistic(size=rows) > 0, "yes", "no")
    return pl.DataFrame({f"s{i}": (20_000 * own).astype(int) for i, own in enumerate(x)} | {"label": label})


SHAPES = {
    "40 measurements": measurements,
    "30 answers": questionnaire,
    "2,000 columns": wide,
    "100 classes": many_classes,
    "100,000 categories": many_categories,
    "all text": all_text,
    "half missing": half_missing,
    "sorted and constant": sorted_and_constant,
    "60 flags": flags,
    "claims": claims,
    "grades": grades,
    "visits": visits,
    "sensors": sensors,
}
