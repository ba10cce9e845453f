"""CSV and its kin, read a block at a time."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import polars as pl

from treecompile.data.names import MAX_COLUMNS
from treecompile.data.notations import may_be_versions, shows_decimal_point
from treecompile.data.readers.csv_blocks import OpenQuote, Parser, split_lines
from treecompile.data.readers.layout import HEAD_ROWS, data_rows, text_layout
from treecompile.data.readers.reader import Batch, TableReader
from treecompile.data.readers.text import (
    HEAD_BYTES,
    MAX_ROW_BYTES,
    MOST_LINES_IN_A_CELL,
    DecodedFile,
    line_blocks,
)
from treecompile.model.columns import is_plain_integer
from treecompile.options import ReadOptions
from treecompile.util.errors import InputError
from treecompile.util.threads import ahead

_TYPED_BYTES = 1 << 20  # from here on it pays to parse numbers while splitting
_LIKE_A_DOUBLE = re.compile("[-+.0-9eE]+")
_BLOCK_BYTES = 16 << 20
# Each column of a block costs a few calls, so a wide table takes longer blocks.
_BLOCK_BYTES_PER_COLUMN = 32 << 10


class Delimited(TableReader):
    unit = "line"
    is_untyped = True

    def __init__(self, text: DecodedFile, options: ReadOptions, needed: Collection[str]) -> None:
        self._text = text
        lines = self._head()
        self._separation, (header, self._sample, notices) = text_layout(lines, options, needed)
        self.decimal = None if self._separation.mark == ";" else "."
        super().__init__(header)
        self.notices += notices
        # The lines before the first row of data.
        self.skip_lines = self._sample[0].place - 1 if self._sample else len(lines)

    def _head(self) -> list[str]:
        """Enough of the first lines to tell the layout."""
        head = b""
        for block in line_blocks(self._text.chunks(HEAD_BYTES)):
            head += block
            if len(head) > _BLOCK_BYTES or max(head.count(b"\n"), head.count(b"\r")) > HEAD_ROWS:
                break
        lines = head.splitlines(keepends=True)
        text = b"".join(islice(lines, HEAD_ROWS + MOST_LINES_IN_A_CELL)).decode(errors="replace")
        if len(re.findall("[\0-\x08]", text[:1000])) > 10:
            raise InputError("The file is not a table: it is neither text, Parquet nor a workbook.")
        return split_lines(text)

    def batches(self, names: Sequence[str], numbers: Collection[str] = ()) -> Iterator[Batch]:
        return ahead(self._batches(numbers))

    def _batches(self, numbers: Collection[str]) -> Iterator[Batch]:
        widths = Counter(len(row.cells) for row in self._sample)
        fields = max([len(self.names), *(width for width, _ in widths.most_common(1))])
        parser = Parser(self._separation.mark, len(self.names), min(fields, MAX_COLUMNS), {})
        size = max(_BLOCK_BYTES, min(len(self.names) * _BLOCK_BYTES_PER_COLUMN, MAX_ROW_BYTES))
        blocks = _after_lines(line_blocks(self._text.chunks(size)), self.skip_lines)
        line, block = self.skip_lines + 1, next(blocks, None)
        if block and len(block) > _TYPED_BYTES:
            self._find_numbers(numbers, parser)
        while block is not None:
            share, following = self._text.share, next(blocks, None)
            if following and not following.endswith((b"\n", b"\r")):  # a last line that has no end
                block, following = block + following, None
            if following is None:
                share = 1
                # Empty lines at the end would keep polars from the block. In a single column they are rows.
                block = block.rstrip(b"\r\n") if parser.width > 1 else block
                block += b"" if block.endswith(b"\n") else b"\n"
            try:
                frame, places, line = parser.parse(self._separation.marked(block, line), line)
            except OpenQuote:
                if following is None:
                    raise
                following = block + following
            except UnicodeDecodeError as error:
                raise self._text.misread(
                    f"Line {line + len(block[: error.start + 1].splitlines()) - 1}"
                ) from None
            else:
                if parser.first_empty_line and len(places) and parser.first_empty_line < places[-1]:
                    self.notice(f"Empty lines, such as line {parser.first_empty_line}, are left out.")
                yield data_rows(self, frame, places, share)._replace(is_parsed=True)
            block = following
        for notice in self._text.notices:
            self.notice(notice)

    def _find_numbers(self, names: Collection[str], parser: Parser) -> None:
        """Tell the parser of the columns that start with plain numbers."""
        rows = [row.cells for row in self._sample if len(row.cells) >= len(self.names)]
        numbers, versions = dict[int, type[pl.DataType]](), set()
        for at, (name, cells) in enumerate(zip(self.names, zip(*rows, strict=False), strict=False)):
            if name not in names or not (present := list(filter(None, cells))):
                continue
            texts = pl.Series(present)
            if all(map(is_plain_integer, present)):
                numbers[at] = pl.Int64
            elif all(map(_LIKE_A_DOUBLE.fullmatch, present)) and shows_decimal_point(texts):
                numbers[at] = pl.Float64
                if may_be_versions(texts):
                    versions.add(at)
        parser.numbers, parser.versions = numbers, versions


def _after_lines(blocks: Iterator[bytes], skipped: int) -> Iterator[bytes]:
    for block in blocks:
        start = 0
        for match in islice(re.finditer(rb"\r\n?|\n|\Z", block), skipped):
            skipped -= match.end() > start
            start = match.end()
        if start < len(block):
            yield block[start:]
