"""Past a limit comes a clear refusal, within bounded memory and CPU time."""

import gzip
import os
import re
import subprocess
import sys

import pytest
import xlsxwriter

resource = pytest.importorskip("resource")

START = b"a,b\n" + b"p,1\n" * 2_000
WIDE_HEADER = ",".join(f"c{n}" for n in range(2_000)).encode() + b"\n"
FILES = {
    "columns": (lambda: ",".join(f"c{n}" for n in range(300_000)).encode(), "the limit is 20,000"),
    "first cell": (lambda: b"a,b\n" + b"x" * 2_000_000 + b",1\n", "Line 2 has a cell of over"),
    "later cell": (lambda: START + b"x" * 2_000_000 + b",1\n", "Line 2002: Column 'a' has a cell of over"),
    "endless line": (lambda: gzip.compress(b"x" * 1_000_000) * 5_000, "a line of over 64 MiB"),
    "endless quote": (lambda: START + b'"' + b"p,1\n" * 3_000_000, "Line 2002 .* never closed"),
    "later columns": (lambda: START + b"1," * 10_000_000 + b"\n", "Line 2002 has 10,000,000 cells"),
    "empty lines": (lambda: WIDE_HEADER + b"p," * 1_999 + b"p" + b"\n" * 500_000 + b"q\n", "has 1 cell"),
}
READ = """
import resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
from treecompile.data.read import read_table
read_table(sys.argv[1])
"""


def refusal(path):
    environment = {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(
        [sys.executable, "-c", READ, path], capture_output=True, text=True, env=os.environ | environment
    ).stderr


@pytest.mark.parametrize("name", FILES)
def test_text(name, tmp_path):
    content, message = FILES[name]
    (tmp_path / "table").write_bytes(content())
    assert re.search(f"InputError: .*{message}", refusal(tmp_path / "table"))


def test_a_stray_cell_far_out_in_a_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "table.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"])
        sheet.write("XFD1048576", "x")
    assert "InputError: A sheet reaches to cell XFD1048576" in refusal(tmp_path / "table.xlsx")
