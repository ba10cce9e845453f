"""A block of delimited text as a frame.

polars parses a block if it is regular. The csv module, which is slower but knows each line, takes the others.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from treecompile.data.names import MAX_COLUMNS
from treecompile.data.readers import byte_patterns as patterns
from treecompile.data.readers.byte_patterns import count
from treecompile.data.readers.reader import MAX_CELL_BYTES, Places
from treecompile.util.errors import InputError
from treecompile.util.text import counted

_CR, _LF, _QUOTE = b'\r\n"'
_ROWS_AT_ONCE = 5_000


class Row(NamedTuple):
    place: int  # the line that it starts on
    cells: list[str]


class Separation(NamedTuple):
    mark: str  # a space stands for any run of spaces and tabs
    cuts: Sequence[int] = ()  # in aligned text, a blank place before each column but the first

    def marked(self, block: bytes, first_line: int) -> bytes:
        """The same lines, with one mark between cells."""
        if self.cuts:
            lines = enumerate(block.splitlines(), first_line)
            return "".join(self._cut(line.decode().expandtabs(), place) for place, line in lines).encode()
        if self.mark != " ":
            return block
        parts = block.split(b'"')
        outside = (b'"'.join(parts[::2]) + b'"' * (len(parts) % 2 == 0)).splitlines()
        squeezed = b"".join(b" ".join(line.split()) + b"\n" for line in outside)
        parts[::2] = squeezed.split(b'"')[: len(parts[::2])]
        return b'"'.join(parts)

    def _cut(self, text: str, line: int) -> str:
        if any(text[at : at + 1].strip() for at in self.cuts):
            raise InputError(f"Line {line} is not aligned with the columns above it. Line it up with spaces.")
        cells = (text[start:end].strip() for start, end in pairwise((0, *self.cuts, len(text))))
        return (self.mark.join(cells) if text.strip() else "") + "\n"


class Parsed(NamedTuple):
    frame: pl.DataFrame
    places: Places
    next_line: int


class OpenQuote(InputError):
    """The block ends inside quotes."""


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells, less the blank ones at the end."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def split_rows(lines: Sequence[str], separator: str, first_line: int) -> Iterator[tuple[Row, int]]:
    """Each row, with the line after it."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_BYTES))
    padded = any(f'{separator} "' in line or line.startswith(' "') for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded)
    line = first_line
    try:
        for cells in reader:
            yield Row(line, cells), (line := first_line + reader.line_num)
    except csv.Error:
        raise InputError(
            f"Line {line} has a cell of over {MAX_CELL_BYTES:,} characters, which is the limit, "
            "or a quote that is never closed."
        ) from None


def split_lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


@dataclass
class Parser:
    separator: str
    width: int  # of the header
    fields: int  # in a usual line: those past the header's are empty
    numbers: Mapping[int, type[pl.DataType]]  # the columns that polars may parse as it goes
    versions: Collection[int] = ()  # those of them that may be versions
    first_empty_line: int | None = None  # of those that were skipped

    def parse(self, block: bytes, first_line: int) -> Parsed:
        return self.regular(block, first_line) or self.irregular(block, first_line)

    def regular(self, block: bytes, first_line: int) -> Parsed | None:
        """None unless polars is sure to agree with the csv module."""
        quotes, separator = _QUOTE in block, ord(self.separator)
        if _CR in block and patterns.has(patterns.bare_return, block, separator):
            return None
        if quotes and (count(block, _QUOTE) % 2 or patterns.has(patterns.padded_quote, block, separator)):
            return None
        lines, first = count(block, _LF), block.find(_LF)
        # Many empty lines, or an absurdly wide first one, would take polars gigabytes.
        if lines * self.fields > len(block) or block.count(separator, 0, first) > 2 * MAX_COLUMNS:
            return None
        if (frame := self._with_numbers(block, quotes)) is None:
            return None
        # polars fills a short line with nulls.
        if frame[:, -1].has_nulls() and not self._has_all_separators(block, frame, quotes):
            return None
        if any(frame[:, extra].count() for extra in range(self.width, self.fields)):
            return None
        places: Places = range(first_line, first_line + len(frame))
        if lines != len(frame):
            spans = _inside_cells(frame, "\n").to_numpy().astype(np.int64) + 1
            places = first_line + spans.cumsum() - spans
            if spans.sum() != lines:
                return None
        if self.fields > self.width:
            frame = frame[:, : self.width]
        return Parsed(frame, places, first_line + lines)

    def _with_numbers(self, block: bytes, quotes: bool) -> pl.DataFrame | None:
        """A column stays text from its first block with a cell whose spelling tells more than its number."""

        def spelt(pattern: patterns.Pattern, doubted: Collection[int]) -> set[int]:
            if not (parsed := self.numbers.keys() & doubted):
                return set()
            return parsed & patterns.columns_with(pattern, block, ord(self.separator), self.fields)

        has_blanks = any(blank in block for blank in {b" ", b"\t"} - {self.separator.encode()})
        whole = {at for at, dtype in self.numbers.items() if dtype == pl.Int64}
        texts = spelt(patterns.leading_zero, whole) | spelt(patterns.padded_tenths, self.versions)
        while True:
            self.numbers = {at: dtype for at, dtype in self.numbers.items() if at not in texts}
            frame = self._read(block, quotes)
            if frame is None:  # polars does not say which column failed. Whole numbers are the likelier to
                texts = self.numbers.keys() & whole or {*self.numbers}
            else:
                texts = {at for at in self.numbers.keys() - whole if frame.to_series(at).is_nan().any()}
                gapped = [at for at in self.numbers if has_blanks and frame.to_series(at).has_nulls()]
                texts |= spelt(patterns.only_blanks, gapped)
            if not texts:
                return frame

    def _read(self, block: bytes, quotes: bool) -> pl.DataFrame | None:
        try:
            return pl.read_csv(
                block,
                has_header=False,
                separator=self.separator,
                quote_char='"' if quotes else None,
                null_values="" if quotes else None,
                schema={str(at): self.numbers.get(at, pl.String) for at in range(self.fields)},
            )
        except (pl.exceptions.PolarsError, OSError):
            return None

    def _has_all_separators(self, block: bytes, frame: pl.DataFrame, quotes: bool) -> bool:
        quoted = int(_inside_cells(frame, self.separator).sum()) if quotes else 0
        return self.fields > 1 and count(block, ord(self.separator)) - quoted == len(frame) * (
            self.fields - 1
        )

    def irregular(self, block: bytes, first_line: int) -> Parsed:
        lines = split_lines(block.decode())
        width, end = self.width, first_line + len(lines)
        frames, rows, places = [], [], []
        for (line, cells), after in split_rows(lines, self.separator, first_line):
            if after > line + 1 or after == end:
                self._check_quotes(lines[line - first_line : after - first_line], line, after == end)
            if len(cells) != width:
                filled = filled_width(cells)
                if filled > width or (filled and len(cells) < width):
                    raise self._ragged(line, max(filled, min(len(cells), width)))
                # In a single column, an empty line is how a missing value is written.
                if len(cells) <= 1 < width:
                    self.first_empty_line = self.first_empty_line or line
                    continue
                cells.extend([""] * (width - len(cells)))
            rows.append(cells[:width])
            places.append(line)
            if len(rows) == _ROWS_AT_ONCE:
                frames.append(self._frame(rows))
                rows.clear()
        return Parsed(pl.concat([*frames, self._frame(rows)]), np.array(places, np.int64), end)

    def _frame(self, rows: list[list[str]]) -> pl.DataFrame:
        frame = pl.DataFrame(rows, schema={str(at): pl.String for at in range(self.width)}, orient="row")
        return frame.select(pl.when(pl.all() != "").then(pl.all()))

    def _check_quotes(self, lines: Sequence[str], line: int, is_last: bool) -> None:
        """A quote that is not closed would swallow the rows after it."""
        tight = [re.sub(f'" +(?=[{self.separator}\r\n])', '"', text) for text in lines]
        message = f'Line {line} opens a quote that does not close with its cell. Write a quote in one as "".'
        try:
            next(csv.reader(tight, delimiter=self.separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            if is_last and "end of data" in str(error):
                raise OpenQuote(message) from None
            if len(lines) > 1:
                raise InputError(message) from None

    def _ragged(self, line: int, cells: int) -> InputError:
        fix = f"Put quotes around a cell that holds {self.separator!r}"
        if cells == self.width + 1:
            fix += ", or if the header lacks a name, add it"
        return InputError(
            f"Line {line} has {counted(cells, 'cell')}, but the header has {self.width}. "
            f"{fix if cells > self.width else 'Complete the line or remove it'}."
        )


def _inside_cells(frame: pl.DataFrame, text: str) -> pl.Series:
    """For each row, how often its cells hold this text."""
    matches = pl.col(pl.String).str.count_matches(text, literal=True)
    return frame.select(pl.sum_horizontal(matches, pl.repeat(0, pl.len()))).to_series()
