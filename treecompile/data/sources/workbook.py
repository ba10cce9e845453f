"""One sheet of a workbook."""

import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from typing import IO

import fastexcel
import polars as pl

from treecompile.data.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from treecompile.data.names import quoted
from treecompile.data.options import ReadOptions
from treecompile.data.sources.furniture import without_furniture
from treecompile.data.sources.header import HEAD_ROWS, Row, find_heading
from treecompile.data.sources.source import Batch, Source
from treecompile.errors import InputError, suggestion

_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')


class Sheet(Source):
    def __init__(self, file: IO[bytes], options: ReadOptions, empty_rows: bool) -> None:
        try:
            _check_size(file)
            file.seek(0)
            book = fastexcel.read_excel(file.read())
            name = _chosen_sheet(book, options.sheet)
            grid = _grid(book, name)
        except (fastexcel.FastExcelError, zipfile.BadZipFile):
            raise InputError(
                "The file is no workbook that can be read. If it is an archive, unpack it."
            ) from None
        head = grid.head(HEAD_ROWS).fill_null("").rows()
        rows = [Row(place, list(cells)) for place, cells in enumerate(head, 1)]
        header, body, notices = find_heading(rows, options, self.unit)
        super().__init__(header)
        if options.sheet is None and len(book.sheet_names) > 1:
            others = quoted(other for other in book.sheet_names if other != name)
            self.notice(f"Read the sheet {name!r}. --sheet chooses another: {others}.")
        self.notices += notices
        first = body[0].place if body else len(grid) + 1
        cells = grid.slice(first - 1).get_columns()
        self._frame = pl.DataFrame(list(map(_typed, cells[: len(self.names)])))
        self._places = range(first, len(grid) + 1)
        self._empty_rows = empty_rows

    def batches(self, names: Sequence[str], numbers: Collection[str] = ()) -> Iterator[Batch]:
        yield without_furniture(self, self._frame, self._places, 1, self._empty_rows)


def _check_size(file: IO[bytes]) -> None:
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"The workbook unpacks to over {MAX_WORKBOOK_BYTES >> 30} GiB. Save the sheet as CSV."
            )
        for name in archive.namelist():
            with archive.open(name) as part:
                extent = _EXTENT.search(part.read(4096))
            if extent and _column_number(extent[1]) * int(extent[2]) > MAX_SHEET_CELLS:
                raise InputError(
                    f"A sheet reaches to cell {extent[1].decode()}{int(extent[2])}, past the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Delete stray cells, or save the sheet as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def _chosen_sheet(book: fastexcel.ExcelReader, asked: str | None) -> str:
    """By default the first visible sheet that could hold a table, unlike one of notes."""
    names = book.sheet_names
    if asked is not None:
        for name in names:
            if name.strip().casefold() == asked.strip().casefold():
                return name
        raise InputError(f"The workbook has no sheet {asked!r}. {suggestion(asked, names)}")
    if len(names) == 1:
        return names[0]
    for name in names:
        sheet = book.load_sheet(name, header_row=None, dtypes="string")
        if sheet.visible == "visible" and sheet.width > 1 and sheet.height > 1:
            return name
    return names[0]


def _grid(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """Every cell as text. fastexcel prints nine decimals at most, so numbers come from a second reading."""
    texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    exact = (
        pl.when(text.cast(pl.Float64, strict=False) != number)
        .then(number.cast(pl.String))
        .otherwise(text)
        .alias(text.name)
        for text, number in zip(texts, numbers, strict=True)
    )
    return pl.select(exact)


def _typed(cells: pl.Series) -> pl.Series:
    """A sheet's TRUE and FALSE are booleans, and its dates have no time of day."""
    if cells.count() and cells.is_in(["true", "false"]).all():
        return cells == "true"
    return cells.str.replace("^([0-9-]{10}) 00:00:00$", "$1")
