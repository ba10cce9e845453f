"""A file as people save it gives the clean file's tree, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
import random
import unicodedata
from datetime import date
from functools import cache

import pytest

import treecompile
from tests.data.tables import HEADER, as_text, clean_rows, content, read
from treecompile.data.readers.csv_blocks import Parser
from treecompile.util.errors import InputError

pytestmark = pytest.mark.usefixtures("any_blocks")

ROWS = clean_rows()
CLEAN = as_text([HEADER, *ROWS])
LINES = CLEAN.splitlines(keepends=True)


def changed(column, change, **dialect):
    at = HEADER.index(column)
    return as_text([HEADER, *([*row[:at], change(row[at]), *row[at + 1 :]] for row in ROWS)], **dialect)


def money(marks, pattern="{}", **dialect):
    swap = str.maketrans({",": marks[0], ".": marks[1]})
    return changed("income", lambda text: pattern.format(f"{float(text):,.2f}".translate(swap)), **dialect)


def dated(pattern):
    return changed("joined", lambda text: date.fromisoformat(text).strftime(pattern))


def inserted(at, *lines):
    return "".join([*LINES[:at], *lines, *LINES[at:]])


SAME = {
    "semicolons": as_text([HEADER, *ROWS], delimiter=";"),
    "tabs": as_text([HEADER, *ROWS], delimiter="\t"),
    "bars": as_text([HEADER, *ROWS], delimiter="|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 9).replace("no\n", "no\r", 3),
    "no final line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode("cp1252")),
    "xz": lzma.compress(CLEAN.encode()),
    "spaces around all": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "one decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "no-break spaces": CLEAN.replace(" ", "\xa0", 2),
    "all quoted": as_text([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "spaces around quotes": as_text([HEADER, *ROWS], quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "empty lines": "\n\n" + inserted(20, "\n", "   \n") + "\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the header": CLEAN.replace("\n", ",,\n", 1),
    "trailing separators in the rows": LINES[0] + "".join(LINES[1:]).replace("\n", ",\n"),
    "trailing separators in a few rows": CLEAN.replace("yes\n", "yes,\n", 3),
    "empty first column": "".join("," + line for line in LINES),
    "sep line": "sep=;\n" + as_text([HEADER, *ROWS], delimiter=";"),
    "decimal commas": money(("", ","), delimiter=";"),
    "quoted decimal commas": money(("", ",")),
    "thousands commas": money(",."),
    "thousands points": money(".,", delimiter=";"),
    "thousands spaces": money("\xa0,", delimiter=";"),
    "thousands apostrophes": money("'."),
    "dollars": money(",.", "${}"),
    "euros": money(".,", "{} €", delimiter=";"),
    "percent signs": changed("income", lambda text: text.replace(".", "") + "%"),
    "units": money(("", "."), "{} kg"),
    "minus signs": changed("income", lambda text: text.replace("-", "−")),
    "brackets": changed("income", lambda text: f"({text[1:]})" if "-" in text else text),
    "trailing minus": changed("income", lambda text: f"{text[1:]}-" if "-" in text else text),
    "exponents": changed("income", lambda text: f"{float(text):.8E}"),
    "whole numbers with a point": changed("visits", lambda text: text and text + ".0"),
    "capital booleans": changed("member", str.upper),
    **{
        f"{gap} among numbers": changed("visits", lambda text, gap=gap: text or gap)
        for gap in ("NA", "?", "NULL", "#N/A", "NaN")
    },
    **{
        f"dates as {pattern}": dated(pattern)
        for pattern in (
            *(
                "%d/%m/%Y",
                "%m/%d/%Y",
                "%d.%m.%Y",
                "%d-%m-%Y",
                "%Y/%m/%d",
                "%d %b %Y",
                "%d-%b-%y",
                "%B %d, %Y",
            ),
            *("%m/%d/%y", "%Y年%m月%d日", "%Y-%m-%dT23:30:00-05:00", "%Y-%m-%d 00:00", "%m/%d/%Y 3:04 PM"),
        )
    },
}
NAMED = {
    "title": ("Sales, by city\n\n" + CLEAN, "starts on line 3"),
    "padded title": ("Sales,,,,,\n,,,,,\n" + CLEAN, "'Sales'"),
    "export details": ("# Exported: 2024-01-31\nSource,shop,,,,\n" + CLEAN, "starts on line 3"),
    "group names": ("Who,,What,,,\n" + CLEAN, "'Who'"),
    "empty line": (inserted(20, "\n"), "such as line 21, are left out"),
    "line of dashes": (inserted(1, "-" * 40 + "\n"), "Line 2 only underlines"),
    "repeated header": (inserted(30, LINES[0]), "repeat the header"),
    "case of a label": (CLEAN.replace("yes\n", "YES\n", 1), "'YES'"),
    "period after a label": (CLEAN.replace("yes\n", "yes.\n", 1), "'yes.' as 'yes'"),
    "case of a category": (CLEAN.replace("Zürich", "zürich", 1), "'zürich' as 'Zürich'"),
}
UNLABELLED = {
    "rows of separators": (inserted(20, ",,,,,\n") + ",,,,,\n,,\n", 3),
    "totals and means": (CLEAN + "Total,250000.5,230,,,\nMean,4166.68,3.8,,,\n", 2),
    "units": (inserted(1, ",EUR,-,,,\n"), 1),
    "totals": (CLEAN + "Total,250000.5,230,,,\n\n", 1),
    "totals with no line end": (CLEAN + "Total,250000.5,230,,,", 1),
}
REFUSED = {
    "units with a label": (inserted(1, ",EUR,,,,-\n"), "Line 2: .*If the row holds units"),
    "empty": ("", "is empty"),
    "blank": ("\n , \n", "is empty"),
    "no rows": (LINES[0], "header but no rows"),
    "short row": (inserted(40, "Bern,1.5\n"), "Line 41 has 2 cells, but the header has 6"),
    "long row": (inserted(40, "Bern,1,5,2,2021-01-01,true,no\n"), "Line 41 has 7 cells"),
    "short header": (CLEAN.replace("city,", "", 1), "Line 2 has 6 cells, but the header has 5"),
    "repeated name": (CLEAN.replace("visits", "income ", 1), "'income' is repeated, in columns 2 and 3"),
    "unnamed target": (CLEAN.replace("bought", "", 1), "has no name.*--target"),
    "open quote": (inserted(40, '"Bern,1,2,2021-01-01,true,no\n'), "Line 41 opens a quote"),
    "stray word": (
        inserted(50, "\n", "Bern,n.a.,2,2021-01-01,true,no\n"),
        "Line 52: .*'income'.*'n.a.'.*--missing",
    ),
    "stray date": (inserted(50, "Bern,1,2,2021-02-30,true,no\n"), "Line 51: .*'joined'.*'2021-02-30'"),
    "mixed dates": (inserted(50, "Bern,1,2,31/01/2021,true,no\n"), "Line 51: .*'31/01/2021'"),
    "cut short": (gzip.compress(CLEAN.encode())[:-30], "damaged or cut short"),
    "binary": (random.Random(0).randbytes(5000), "not a table"),
    "archive": (b"PK\x03\x04" + bytes(100), "no workbook"),
    "damaged parquet": (b"PAR1\x15\x04" + bytes(100), "cannot be read"),
}


@cache
def rules(text):
    file = io.BytesIO(text.encode() if isinstance(text, str) else text)
    return [
        (rule.tests and [t.condition for t in rule.tests], rule.label, rule.counts)
        for rule in treecompile.learn(file, algorithm="id3").rules
    ]


@pytest.mark.parametrize("name", SAME)
def test_same_as_clean(name):
    table = read(SAME[name])
    assert content(table) == content(read(CLEAN))
    assert (table.unlabelled, table.left_out) == (0, {})
    assert rules(SAME[name]) == rules(CLEAN)


@pytest.mark.parametrize("name", NAMED)
def test_same_as_clean_and_named(name):
    text, notice = NAMED[name]
    table = read(text)
    assert content(table) == content(read(CLEAN))
    assert notice in " ".join(table.notices)
    assert rules(text) == rules(CLEAN)


@pytest.mark.parametrize("name", UNLABELLED)
def test_same_as_clean_and_counted(name):
    text, unlabelled = UNLABELLED[name]
    table = read(text)
    assert (content(table), table.unlabelled) == (content(read(CLEAN)), unlabelled)
    assert rules(text) == rules(CLEAN)


@pytest.mark.parametrize("name", REFUSED)
def test_refused_with_the_cause(name):
    text, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("name", ["decimal commas", "thousands points", "dollars", "dates as %d/%m/%Y"])
def test_generated_code_fails_loudly_on_a_local_notation(name):
    model, namespace = treecompile.learn(io.StringIO(SAME[name]), algorithm="id3", ignore=["city"]), {}
    exec(model.compile("python"), namespace)
    rows = csv.DictReader(io.StringIO(SAME[name]), delimiter=";" if "city;" in SAME[name] else ",")
    refused = 0
    for row, label in zip(rows, model.predict(io.StringIO(SAME[name])), strict=True):
        try:
            assert namespace["classify"](row) == label
        except ValueError:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    "text",
    [
        *(
            SAME[name]
            for name in ("one decomposed accent", "no-break spaces", "? among numbers", "capital booleans")
        ),
        LINES[0] + "".join(LINES[1:]).replace(",", " , "),
        NAMED["case of a category"][0],
    ],
    ids=range(6),
)
def test_generated_code_agrees_on_the_raw_file(text):
    model, namespace = treecompile.learn(io.StringIO(text), algorithm="id3"), {}
    exec(model.compile("python", unknown="route"), namespace)
    assert list(map(namespace["classify"], csv.DictReader(io.StringIO(text)))) == [row[-1] for row in ROWS]


def test_compiling_names_the_columns_that_must_arrive_typed(caplog):
    treecompile.learn(io.StringIO(SAME["dollars"]), algorithm="id3").compile("python")
    assert "income" in caplog.text and "typed" in caplog.text


def test_a_clean_file_needs_no_notice():
    table = read(CLEAN)
    assert [column.kind for column in table.columns] == ["category", "number", "number", "date", "boolean"]
    assert [column.whole for column in table.columns] == [False, False, True, False, False]
    assert (table.notices, table.classes) == ((), ("no", "yes"))


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("gbk", ("北京", "上海", "广州")),
        ("big5", ("台北", "高雄", "臺中")),
        ("shift_jis", ("東京", "おおさか", "サッポロ")),
        ("cp1251", ("Москва", "Казань", "Самара")),
    ],
)
def test_legacy_encodings(encoding, cities):
    text = as_text([HEADER, *clean_rows(cities=cities)])
    table = read(text.encode(encoding))
    assert content(table) == content(read(text))
    assert "--encoding" in table.notices[0]
    assert read(text.encode(encoding), encoding=encoding).notices == ()


def test_an_encoding_that_shows_late():
    text = as_text([HEADER, *clean_rows(cities="abc"), *clean_rows()])
    assert content(read(text.encode("cp1252"))) == content(read(text))


def test_one_accented_word_is_read_in_its_usual_encoding():
    text = "country,y\n" + "España,eu\n" * 8 + "Peru,other\n" * 8
    assert read(text.encode("cp1252")).columns[0].categories == ("España", "Peru")


def test_an_encoding_that_shows_after_many_lines():
    text = "city,y\n" + "Paris,a\nRome,b\n" * 30_000 + "Москва,a\nКазань,b\nСамара,a\n" * 20
    assert content(read(text.encode("cp1251"))) == content(read(text))


def test_a_wrong_or_unknown_encoding():
    with pytest.raises(InputError, match=r"Line 3 is not utf-8 text.*--encoding"):
        read("a,b\nx,y\né,z\n".encode("cp1252"), encoding="utf8")
    with pytest.raises(InputError, match="--encoding takes"):
        read(CLEAN, encoding="base64")


def test_quoted_separators_quotes_and_line_breaks():
    cities = ("a,b;c", 'say "x"', "two\nlines,\nor three")
    text = as_text([HEADER, *clean_rows(cities=cities)])
    assert read(text).columns[0].categories == cities
    with pytest.raises(InputError, match=f"Line {text.count(chr(10)) + 1}: "):
        read(text + "a,oops,1,2021-01-01,true,no\n")


def test_a_bare_inch_mark_beside_quoted_line_breaks():
    cities = ('5" pipe', "plain", "two\nlines")
    text = as_text([HEADER, *clean_rows(300, cities)])
    assert content(read(text.replace('"5"" pipe"', '5" pipe'))) == content(read(text))


def test_names_stand_in_for_a_header():
    assert content(read("".join(LINES[1:]), names=HEADER)) == content(read(CLEAN))
    assert content(read(CLEAN, names=HEADER)) == content(read(CLEAN))
    with pytest.raises(InputError, match="--names gives 2 names, but line 1 has 6"):
        read(CLEAN, names=["a", "b"])


@pytest.mark.parametrize("header", ["2019,2020,class", "0,1,2", "size,2020,class", "#,size,class"])
def test_headers_that_might_pass_for_data(header):
    assert len(read(header + "\n" + "1.5,7,1\n2.5,3,0\n" * 5)) == 10


def test_a_category_called_total_is_no_totals_row():
    assert len(read("kind,size,class\n" + "part,7,1\nnone,3,0\n" * 5 + "total,5,1\n")) == 11


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("Exported,2024-01-01\nBy,me\n\nx,class\n" + "1,a\n2,b\n" * 5, ["x"], 10),
        ("Report,weather\n\nx,class\n" + "p,a\nq,b\n" * 5, ["x"], 10),
        ("x,class\n\n" + "p,a\nq,b\n" * 5, ["x"], 10),
        ("x,class\np,a\n\nrare,odd\n" + "p,a\nq,b\n" * 5, ["x"], 12),
        ("x,,class\n1,2,a\n3,4,b\n", ["x"], 2),
        ("x,,class\nu,v,a\nr,s,b\nt,s,b\nr,q,a\n", ["x"], 4),
        ("A,B,class\nA,B,x\nB,A,y\nA,A,x\nB,B,y\n", ["A", "B"], 4),
        ("doors,seats,class\n5more,more,best\n2,2,u\n3,4,u\n4,2,a\n2,4,a\n", ["doors", "seats"], 5),
    ],
)
def test_no_row_of_data_is_taken_for_a_heading(text, names, rows):
    table = read(text)
    assert (list(table.values), table.target.name, len(table)) == (names, "class", rows)


def test_data_that_equals_the_header_stays():
    assert len(read("x,y\nx,n\no,y\nx,y\n", names=["x", "y"])) == 3


def test_one_column():
    table = read("class\nyes\n\nno\nyes\n")
    assert (table.columns, table.labels.tolist()) == ((), [1, 0, 1])


def test_polars_and_the_csv_module_agree():
    rng, taken = random.Random(0), 0
    cells = ["a", "b c", "", " ", "1", '"x"', '""', '"a,b"', '"l\nm"', '"l\r\nm"', '"q""r"'] * 6
    cells += ['5"', ' "p"', '"p" ', '"', "\r", ",", "\n", '"a"b', "\0", 'a""b', '","']
    for _ in range(700):
        lines = [
            ",".join(rng.choices(cells, k=3)) + rng.choice(["\n", "\r\n"]) for _ in range(rng.randint(1, 3))
        ]
        block, parser = "".join(lines).encode(), Parser(",", 3, 3, {})
        if fast := parser.regular(block, 1):
            slow = parser.irregular(block, 1)
            assert (fast.frame.rows(), list(fast.places)) == (slow.frame.rows(), list(slow.places)), block
            assert fast.next_line == slow.next_line
            taken += 1
    assert taken > 200


def test_damaged_text_gives_a_table_or_a_message():
    rng, outcomes = random.Random(0), set()
    for _ in range(150):
        text = bytearray("".join(LINES[: rng.choice([1, 2, 4, 30])]).encode())
        for _ in range(rng.randint(1, 6)):
            at = rng.randrange(len(text) + 1)
            text[at : at + rng.choice([0, 1, 9])] = rng.choice(
                [b'"', b",", b";", b"\n", b"\r", b"\0", b"\xff", b"", b"*"]
            )
        try:
            outcomes.add(type(read(bytes(text))).__name__)
        except InputError:
            outcomes.add("InputError")
    assert outcomes == {"Table", "InputError"}


def test_a_header_that_may_be_data_is_named():
    rows = "Ann,Oslo,gold\nBo,Rome,none\nCy,Bern,gold\nDi,Riga,none\n"
    assert "Line 1 is taken as the header, though 'gold'" in read(rows).notices[0]
    assert read("name,city,member\n" + rows).notices == ()
    assert read("size,spam\n1,spam\n2,ham\n3,spam\n").notices == ()


@pytest.mark.parametrize(
    "text", ["a | y\n--+--\n1 | p\n2 | q\n", "| a | y |\n|--:|:--|\n| 1 | p |\n| 2 | q |\n"]
)
def test_a_ruling_under_the_header_is_no_row(text):
    table = read(text)
    assert (table.classes, table.values["a"].tolist()) == (("p", "q"), [1, 2])


def test_full_width_separators_are_named():
    with pytest.raises(InputError, match="separated by the full-width"):
        read("年龄，结果\n18，是\n20，否\n")
