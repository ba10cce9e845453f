"""polars parses the numbers of a large file as it splits it, and that must change nothing."""

import numpy as np
import pytest

from tests.data.tables import read
from treecompile.util.errors import InputError


def same_however_read(text, request):
    """The table of a file, which must not depend on whether polars parses its numbers."""
    as_small = read(text)
    request.getfixturevalue("small_blocks")
    as_large = read(text)
    assert (as_large.columns, as_large.notices) == (as_small.columns, as_small.notices)
    for name, own in as_small.values.items():
        np.testing.assert_array_equal(as_large.values[name], own)
    return as_large


@pytest.mark.parametrize(
    "odd", ["007", " 07", '"07"', " ", "  ", '" "', "\t", "NA", "2.5", "+5", "1e3", "9" * 25]
)
@pytest.mark.parametrize("usual", ["{}", "{}.25"])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_late_odd_cell_among_numbers_is_read_as_in_a_small_file(odd, usual, place, request):
    rows = [[usual.format(at % 30 + 1)] * 3 + ["pq"[at % 2]] for at in range(400)]
    rows[-3][place] = odd
    table = same_however_read("a,b,c,y\n" + "".join(",".join(row) + "\n" for row in rows), request)
    if odd == "007" and usual == "{}":
        assert "007" in table.columns[place].categories
    if odd == " ":
        assert table.columns[place].markers == (" ",)


def test_a_large_file_shows_its_decimal_point_as_a_small_one_does(request):
    lines = (f"{at % 9}.5;{1 + at % 7}.125;{'pq'[at % 2]}\n" for at in range(400))
    table = same_however_read("a;b;y\n" + "".join(lines), request)
    assert table.values["b"][0] == 1.125


def test_dotted_thousands_after_many_whole_numbers_are_refused(small_blocks):
    with pytest.raises(InputError, match="--decimal"):
        read("a,y\n" + "850,p\n900,q\n" * 300 + "1.500,q\n")
