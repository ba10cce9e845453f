"""Cells as the values of a known column: `Column.read`, for many cells at once.

polars settles the ordinary cells. Each distinct other one goes through `Column.read` itself.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treecompile.data.dates import (
    date_advice,
    is_typed,
    later_notations,
    parse_moments,
    typed_moments,
)
from treecompile.data.markers import has_figures, markers_of
from treecompile.data.names import column_and_text, excerpts, find_column
from treecompile.data.notations import (
    PERCENT,
    PLAIN,
    has_open_point,
    may_be_number,
    notation_parts,
    parse_numbers,
    with_decimal,
)
from treecompile.data.readers.reader import THREADED_ROWS, Batch, CellError, TableReader, reported
from treecompile.data.surveys import MARK_ADVICE, Survey, first_fit, may_be_in_notation
from treecompile.data.vectors import Matcher, code_type, factorize, look_up, number_array
from treecompile.model import Column, Kind
from treecompile.model.columns import cell_text
from treecompile.model.routing import Values
from treecompile.options import ReadOptions
from treecompile.util.errors import InputError
from treecompile.util.text import counted, enumerated, normalized
from treecompile.util.threads import in_parallel

_MOST_COLUMNS = 5


class Encoder:
    """Beyond `Column.read`, it types text in the column's notation, or in those that the options name."""

    def __init__(self, column: Column, options: ReadOptions | None = None, found: Sequence[str] = ()) -> None:
        """Notations that a survey has `found` take the place of both."""
        self._column = column
        self._notations = found or (notations(column, options) if options else [column.notation])
        self._zone = column.zone or (options and options.time_zone) or ""
        self._dtype = np.dtype(float) if column.kind.is_ordered else code_type(len(column.categories))
        self._has_figure_markers = has_figures(column.markers)

    def __call__(self, cells: pl.Series) -> Values:
        kind, dtype = self._column.kind, cells.dtype
        if dtype == pl.String:
            return self._texts(cells)
        if kind is Kind.NUMBER and dtype.is_numeric():
            return self.unmarked(number_array(cells))
        if self._column.scale and is_typed(dtype, kind) and not self._has_figure_markers:
            return number_array(typed_moments(cells, kind, self._zone))
        if self._column.scale and self._zone and isinstance(dtype, pl.Datetime) and dtype.time_zone:
            cells = cells.dt.convert_time_zone(self._zone)
        return self.by_distinct(cells)

    def unmarked(self, values: Values) -> Values:
        """The numbers with NaN for those that mean "missing"."""
        marked = self._column.marker_numbers
        return np.where(np.isin(values.astype(float), marked), np.nan, values) if marked else values

    def by_distinct(self, cells: pl.Series) -> Values:
        return self.coded(*factorize(cells))

    def coded(self, distinct: pl.Series, codes: NDArray[Any]) -> Values:
        """The values of `distinct[codes]`. A cell that no code points to may be anything."""
        if not self._column.kind.is_ordered or distinct.dtype != pl.String:
            values, faults = self._read(distinct)
        else:
            values, faults = self._ordered(distinct)
        if faults and (rows := np.flatnonzero(np.isin(codes, list(faults)))).size:
            raise CellError(int(rows[0]), faults[int(codes[rows[0]])])
        return look_up(values, codes)

    def _texts(self, cells: pl.Series) -> Values:
        if self._column.scale or self._has_figure_markers:
            return self.by_distinct(cells)
        if self._column.kind is Kind.NUMBER:
            parsed = self._parsed(cells)
            values = self.unmarked(parsed.to_numpy())
            if parsed.null_count() == cells.null_count():
                return values
            values, rest = values.copy(), np.flatnonzero((parsed.is_null() & cells.is_not_null()).to_numpy())
        else:
            known, codes = self._known
            guesses, rest = known.match(cells)
            values = look_up(codes, guesses)
        try:
            if len(rest):
                values[rest] = self.by_distinct(cells.gather(rest))
        except CellError as error:
            raise CellError(int(rest[error.row]), str(error)) from None
        return values

    @cached_property
    def _known(self) -> tuple[Matcher, Values]:
        texts = pl.Series([*self._column.categories, None], dtype=pl.String)
        return Matcher(texts), self._read(texts)[0]

    def _parsed(self, texts: pl.Series) -> pl.Series:
        moments = partial(parse_moments, kind=self._column.kind, zone=self._zone)
        parse = moments if self._column.scale else parse_numbers
        return first_fit(parse, texts, self._notations)

    def _ordered(self, texts: pl.Series) -> tuple[Values, dict[int, str]]:
        column, parsed = self._column, self._parsed(texts)
        if column.kind is Kind.NUMBER and not column.notation and parsed.has_nulls():
            # Training may have had a percentage typed, as the fraction that it is.
            parsed = parsed.fill_null(parse_numbers(texts, PERCENT))
        values = self.unmarked(parsed.to_numpy(writable=True))
        rest = (parsed.is_null() | texts.str.strip_chars(" ").is_in(column.markers)).arg_true().to_numpy()
        values[rest], faults = self._read(texts.gather(rest))
        return values, {int(rest[index]): message for index, message in faults.items()}

    def _read(self, cells: pl.Series) -> tuple[Values, dict[int, str]]:
        """Each cell's value, and the message for each that has none."""
        values, faults, column = [], {}, self._column
        for index, cell in enumerate(cells.to_list()):
            try:
                values.append(column.read(cell))
            except InputError as error:
                values.append(None)
                faults[index] = f"{error} {_advice(column, str(cell))}"
        if column.kind.is_ordered:
            return np.array(values, self._dtype), faults
        codes = column.codes
        for index, value in enumerate(values):
            if value not in codes and (known := normalized("NFC", str(value))) in column.vocabulary:
                faults[index] = (
                    f"Column {column.name!r} has {known!r} with its accents as separate characters. Training "
                    "never met that spelling, so generated code would take it for an unseen value. Save the "
                    "text composed (Unicode NFC), or learn from rows that have both spellings."
                )
        return np.array([codes.get(value, len(codes)) for value in values], self._dtype), faults


def _advice(column: Column, text: str) -> str:
    if advice := date_advice(column, text):
        return advice
    if column.kind is Kind.NUMBER and re.fullmatch(r"[^\w%.,]*+\d*+[.,][\d.,]*+\W*+", text):
        return "For numbers like it, name the decimal mark with --decimal , or --decimal ."
    written = f"The training file wrote them as {column.notation}. " if column.notation else ""
    if column.kind is Kind.NUMBER and may_be_number(text):
        return written.strip() or "The training table had plain numbers here, so remove the unit."
    return f"{written}If it means a missing value, pass it to --missing."


def notations(column: Column, options: ReadOptions) -> list[str]:
    """Those that a new file's cells are expected in."""
    own = column.notation
    if column.kind is Kind.NUMBER and options.decimal:
        return [*with_decimal(own, options.decimal), own]
    return later_notations(own, options) if column.scale else [own]


def names_in(reader: TableReader, columns: Sequence[Column]) -> list[str]:
    """What the source calls each of a model's columns."""
    exact = set(reader.names)
    return [
        c.cell if c.cell in exact else find_column(c.cell, reader.names, "The model needs") for c in columns
    ]


def encoded_batches(
    reader: TableReader,
    columns: Sequence[Column],
    options: ReadOptions,
    *,
    also: Sequence[str] = (),
    optional: Collection[Column] = (),
) -> Iterator[tuple[Batch, dict[str, Values]]]:
    """Each batch, with the values of a model's columns. The columns in `also` are wanted as they are.

    A batch has no values for an `optional` column in which a cell cannot be read.
    """
    names = dict(zip(columns, names_in(reader, columns), strict=True))
    for typed in options.missing:
        is_plain = column_and_text(typed, reader.names)[0] is None
        if "=" in typed[1:] and is_plain and not any(typed in column.markers for column in columns):
            reader.notice(f"--missing {typed!r} names no column, so it is taken as a cell's whole text.")
    plain = {name for c, name in names.items() if c.kind is Kind.NUMBER and not any(notations(c, options))}
    # Unseen categories, such as `Sunny` for `sunny`. A value that a list lacks may also have been withheld.
    listed = [column for column in columns if not (column.kind.is_ordered or column.withheld)]
    unseen, samples = Counter[str](), dict[str, str]()

    wanted = list(dict.fromkeys([*names.values(), *also]))
    for batch, values in _Encoding(reader, names, options).batches(wanted, plain - {*also}, optional):
        for column in listed:
            name, rows = names[column], np.flatnonzero(values[column.name] > len(column.categories))
            if len(rows):
                unseen[name] += len(rows)
                samples[name] = samples.get(name) or excerpts([cell_text(batch.column(name)[int(rows[0])])])
        yield batch, values
    if found := [
        f"{name!r} ({counted(n, 'row')}, such as {samples[name]})" for name, n in unseen.most_common()
    ]:
        reader.notice(f"Values that the model has not seen are in {enumerated(found, _MOST_COLUMNS)}.")


class _Encoding:
    """Columns are read in the notations of training. One with a cell that is not gets a survey."""

    def __init__(self, reader: TableReader, names: Mapping[Column, str], options: ReadOptions) -> None:
        self._reader, self._names, self._options = reader, names, options
        self._marked = {c: markers_of(name, reader.names, options).added_to(c) for c, name in names.items()}
        self._encoders = {column: Encoder(marked, options) for column, marked in self._marked.items()}
        self._unsurveyed = {column for column in names if column.kind.is_ordered}
        self._settled: set[Column] = set()

    def batches(
        self, names: Sequence[str], numbers: set[str], optional: Collection[Column]
    ) -> Iterator[tuple[Batch, dict[str, Values]]]:
        done, mark = 0, self._options.decimal
        # --decimal may be meant for other columns than these.
        numeric = [column for column in self._names if column.kind is Kind.NUMBER]
        if disputed := [c for c in numeric if mark not in (None, notation_parts(c.notation).decimal)]:
            self._survey({column: [] for column in disputed})
        while True:
            with closing(reported(self._reader.batches(names, numbers))) as batches:
                for batch in _after_rows(batches, done):
                    found = self._encoded(batch)
                    faults = {column: own for column, own in found.items() if isinstance(own, CellError)}
                    doubted = [column for column, own in faults.items() if self._may_mend(batch, column, own)]
                    if hopeless := [column for column in faults if column not in (*doubted, *optional)]:
                        raise faults[hopeless[0]].placed(self._reader, [batch.places])
                    if doubted:
                        break
                    done += len(batch.places)
                    yield batch, {c.name: own for c, own in found.items() if not isinstance(own, CellError)}
                else:
                    return
            self._survey({column: self._assumed(column) for column in doubted})

    def _may_mend(self, batch: Batch, column: Column, fault: CellError) -> bool:
        text = cell_text(batch.column(self._names[column])[fault.row])
        return column in self._unsurveyed and may_be_in_notation(column, text)

    def _assumed(self, column: Column) -> list[str]:
        """`Column.read` takes plain numbers, whatever the notation."""
        return [*notations(column, self._options), *([] if column.must_arrive_typed else [PLAIN])]

    def _cells(self, batch: Batch, column: Column) -> tuple[pl.Series, pl.Series | None]:
        """The cells less the typed numbers that a notation might misread, and those numbers."""
        cells = batch.column(name := self._names[column])
        if column.kind is not Kind.NUMBER:
            return cells, None
        if cells.dtype == pl.Object and any(notations(column, self._options)):
            texts = [cell if isinstance(cell, str) else None for cell in cells]
            others = [None if isinstance(cell, str) else cell for cell in cells]
            return (pl.Series(texts), pl.Series(others, dtype=pl.Object)) if any(texts) else (cells, None)
        if cells.dtype != pl.String or (typed := batch.typed(name)) is None:
            return cells, None
        is_typed = pl.Series(typed)
        return cells.set(is_typed, None), cells.set(~is_typed, None)

    def _encoded(self, batch: Batch) -> dict[Column, Values | CellError]:
        def encode(column: Column) -> tuple[Column, Values | CellError]:
            cells, typed = self._cells(batch, column)
            try:
                if not (self._reader.decimal or self._options.decimal or column in self._settled):
                    _check_points(column, cells)
                values = self._encoders[column](cells)
                if typed is not None:  # a sheet's percentages are typed too
                    forms = [PLAIN, with_decimal(column.notation, ".")[0], PERCENT]
                    values = np.fmax(values, Encoder(self._marked[column], found=forms)(typed))
            except CellError as error:
                return column, error
            return column, values

        return dict(in_parallel(encode, list(self._names), len(batch.places) >= THREADED_ROWS))

    def _survey(self, assumed: Mapping[Column, list[str]]) -> None:
        surveys = {c: Survey(self._marked[c], self._reader, self._options, own) for c, own in assumed.items()}
        for batch in reported(self._reader.batches(list({self._names[column] for column in surveys}))):
            for column, survey in surveys.items():
                if (cells := self._cells(batch, column)[0]).dtype in (pl.String, pl.Categorical, pl.Enum):
                    survey.add(cells.cast(pl.String), batch.places)
        self._unsurveyed -= surveys.keys()
        for column, survey in surveys.items():
            if found := survey.notations():
                self._encoders[column] = Encoder(self._marked[column], self._options, found)
                self._settled.add(column)


def _after_rows(batches: Iterator[Batch], skipped: int) -> Iterator[Batch]:
    for batch in batches:
        if not skipped:
            yield batch
        elif skipped < len(batch.places):
            yield batch.after(skipped)
        skipped = max(skipped - len(batch.places), 0)


def _check_points(column: Column, cells: pl.Series) -> None:
    """After training on `3000,5`, a semicolon file's `3.000` is as likely three thousand as three."""
    if column.kind is not Kind.NUMBER or column.must_arrive_typed or cells.dtype != pl.String:
        return
    if notation_parts(column.notation).decimal == "," and len(rows := has_open_point(cells).arg_true()):
        raise CellError(
            rows[0],
            f"Column {column.name!r} has {excerpts([cells[rows[0]]])}, where the point may be a decimal or a "
            f"thousands separator. {MARK_ADVICE}",
        )
