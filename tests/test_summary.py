import numpy as np

import treecompile


def test_the_weather():
    assert treecompile.learn("examples/weather.csv", algorithm="id3").summary().splitlines() == [
        "Read       14 rows from examples/weather.csv",
        "Target     play: no (5), yes (9)",
        "Booleans   windy",
        "Categories outlook (3), temperature (3), humidity (2)",
        "Rules      5 on 3 columns, learned by id3",
        "Accuracy   100.0% on the training rows; always guessing yes gives 64.3%",
    ]


def test_what_is_left_out_is_named_once(tmp_path, caplog):
    rows = "".join(f"K{i},{i % 2},{'xy'[i % 2] if i > 2 else ''}\n" for i in range(200))
    (tmp_path / "t.csv").write_text("id,a,b\n" + rows)
    summary = treecompile.learn(tmp_path / "t.csv").summary()
    assert "197 rows" in summary
    for told in (summary, caplog.text):
        assert [told.count(words) for words in ("3 rows with no label", "--keep", "leak")] == [1, 1, 1]


def test_it_stays_short_and_harmless():
    rng = np.random.default_rng(0)
    columns = {f"\x1b[31m\n{i}{'long' * 50}": rng.integers(0, 5, 30) for i in range(2000)}
    summary = treecompile.learn({**columns, "y\x07": ["\x1b]0;a", "b"] * 15}, max_depth=1).summary()
    lines = summary.split("\n")
    assert len(lines) < 12
    assert all(line.isprintable() and len(line) < 250 for line in lines)
    assert "1,997 more" in summary


def test_keep_is_offered_only_where_it_helps():
    summary = treecompile.learn({"blank": [None] * 4, "x": [1, 2, 1, 2], "y": list("abab")}).summary()
    assert summary.endswith("Note: Left out blank: no values.")
