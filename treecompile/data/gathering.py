"""A source's columns in memory, compactly, before their kinds are known.

A column that starts out as numbers is parsed batch by batch. Any other is held as codes of its distinct
texts, and so is one whose numbers turn out to be in doubt, after a second pass.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treecompile.data.date_inference import sure_notation
from treecompile.data.dates import (
    are_utc,
    own_zone,
    parse_moments,
    stamp_notation,
    tidy_stamps,
    time_notation,
    typed_moments,
)
from treecompile.data.inference import EXACT_INTEGERS
from treecompile.data.markers import Markers, has_figures, markers_of
from treecompile.data.notations import (
    PLAIN,
    fitting_notations,
    has_leading_zero,
    may_be_versions,
    notation_parts,
    padded_versions,
    parse_numbers,
    shows_decimal_point,
)
from treecompile.data.readers.frames import plain_column, plain_series
from treecompile.data.readers.reader import (
    MAX_CELL_BYTES,
    THREADED_ROWS,
    Batch,
    CellError,
    Census,
    Places,
    TableReader,
    Typed,
    reported,
)
from treecompile.data.vectors import Stack, Vocabulary, factorize, is_whole, look_up, narrowed, number_array
from treecompile.model import Kind
from treecompile.model.columns import cell_text
from treecompile.model.routing import Values
from treecompile.model.times import UTC
from treecompile.options import DecimalMark, ReadOptions
from treecompile.util.threads import in_parallel

_PROBED_ROWS = 200
_FEW_LABELS = 50  # in those rows


@dataclass(frozen=True)
class Numbers:
    values: Values
    kind: Kind = Kind.NUMBER  # or dates, or times
    notation: str = PLAIN
    markers: frozenset[str] = frozenset()  # those that it met
    zone: str = ""
    times: "Numbers | None" = None  # of day, where the dates are timestamps
    has_typed: bool = False  # whether the source holds some as numbers

    def take(self, rows: NDArray[Any]) -> "Numbers":
        return replace(self, values=self.values[rows], times=self.times and self.times.take(rows))

    @property
    def is_blank(self) -> bool:
        return bool(np.isnan(self.values).all())

    @property
    def may_be_thousands(self) -> bool:
        """Whether 1.234 may have meant 1234 here."""
        if self.notation or self.values.dtype.kind != "f":
            return False
        for numbers in (self.values[:_PROBED_ROWS], self.values):
            sizes = np.abs(numbers)
            if ((sizes > 0) & (sizes < 1) | (sizes >= 1000) | (sizes.clip(0, 1000).round(3) < sizes)).any():
                return False
        return not is_whole(self.values)

    @property
    def may_be_merged(self) -> bool:
        """Whether equal numbers may have been different integers."""
        if self.values.itemsize < 8 or not is_whole(self.values[:_PROBED_ROWS]):
            return False
        long = pl.Series(self.values[np.abs(self.values) >= EXACT_INTEGERS])
        return long.n_unique() < len(long) and long.is_finite().any()

    @property
    def has_commas(self) -> bool:
        return notation_parts(self.notation).decimal == ","


@dataclass(frozen=True)
class Texts:
    distinct: pl.Series  # without outer spaces, so some may be equal; and some may have no rows
    codes: NDArray[Any]  # for each row, an index into `distinct`
    dtype: pl.DataType  # that the cells came in
    typed: Typed = None

    def take(self, rows: NDArray[Any]) -> "Texts":
        return replace(self, codes=self.codes[rows], typed=None if self.typed is None else self.typed[rows])

    @property
    def has_typed(self) -> bool:
        return self.typed is not None

    @property
    def is_blank(self) -> bool:
        return not any(self.distinct.filter(self.counts > 0))

    @property
    def has_commas(self) -> bool:
        return bool(self.distinct.str.contains("[0-9],[0-9]").any())

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """The rows of each distinct text."""
        # bincount widens its input, so it gets a little at a time.
        counts = np.zeros(len(self.distinct), np.int64)
        for part in np.array_split(self.codes, len(self.codes) // max(len(counts), 1 << 16) + 1):
            counts += np.bincount(part, minlength=len(counts))
        return counts

    @property
    def census(self) -> Census:
        return Census(self.distinct, self.counts)

    def first_row(self, is_wanted: pl.Series) -> int:
        """The first row that holds a wanted one of the distinct texts."""
        return int(is_wanted.to_numpy().take(self.codes).argmax())


Cells = Numbers | Texts


class TextGatherer:
    def __init__(self) -> None:
        self._vocabulary = Vocabulary()
        self._stack = Stack()
        self._dtype: pl.DataType | None = None
        self._typed: dict[int, NDArray[np.bool_]] = {}  # by the first row of each batch that has some

    def add(self, cells: pl.Series, typed: Typed, share: float) -> bool:
        """False if the cells were parsed on the way, so that their text is lost."""
        if self._dtype not in (None, cells.dtype):
            return False
        self._dtype = cells.dtype
        if cells.dtype == pl.String:
            codes = self._vocabulary.codes(cells)
        elif cells.dtype.is_nested() or cells.dtype == pl.Binary:
            codes = np.zeros(len(cells), np.uint8)
        else:
            distinct, own = factorize(cells)
            if distinct.dtype.is_integer():
                distinct = distinct.cast(pl.String)
            elif distinct.dtype != pl.String:
                distinct = pl.Series(list(map(cell_text, distinct.to_list())), dtype=pl.String)
            codes = look_up(self._vocabulary.codes(distinct), own)
        if typed is not None:
            self._typed[len(self._stack.array)] = typed
        self._stack.append(codes, share)
        return True

    def result(self, name: str) -> Texts:
        distinct = self._vocabulary.texts.str.strip_chars(" ")
        typed = np.zeros(len(self._stack.array), bool)
        for start, part in self._typed.items():
            typed[start : start + len(part)] = part
        texts = Texts(distinct, self._stack.array, self._dtype or pl.String(), typed if self._typed else None)
        if (is_too_long := distinct.str.len_bytes() > MAX_CELL_BYTES).any():
            raise CellError(
                texts.first_row(is_too_long),
                f"Column {name!r} has a cell of over {MAX_CELL_BYTES:,} bytes, which is the limit. "
                "Leave the column out with --ignore.",
            )
        return texts


class _Gaps:
    """The texts that failed to parse, all of which should mean "missing"."""

    def __init__(self, markers: Markers) -> None:
        self.allowed, self._met = {*markers.with_usual}, set[str]()

    def add(self, failed: pl.Series) -> bool:
        # Spaces alone are noted too, since loaders then store the column as text.
        self._met.update(text.strip(" ") or text[:1] for text in failed.unique().drop_nulls())
        return self._met <= self.allowed

    @property
    def met(self) -> frozenset[str]:
        return frozenset(self._met - {""})


class _NumberGatherer:
    def __init__(self, notation: str, markers: Markers, decimal: DecimalMark | None = ".") -> None:
        self._notation, self._gaps = notation, _Gaps(markers)
        self._trusts_points = decimal == "."
        # Each doubt lasts until some text settles it.
        self._doubts_points = self._doubts_versions = not notation
        self._has_fractions = self._has_points = self._has_integers = self._has_typed = False
        self._stack = Stack()

    def add(self, cells: pl.Series, typed: Typed, share: float) -> bool:
        """False if only the whole column's texts can tell what it is."""
        self._has_typed |= typed is not None
        self._has_integers |= typed is None and cells.dtype.is_integer()
        if self._has_typed and notation_parts(self._notation).decimal == ",":
            return False
        numbers = self._parse(cells) if cells.dtype == pl.String else number_array(cells)
        if numbers is not None:
            self._stack.append(
                numbers if share == 1 and cells.dtype == pl.Float64 else narrowed(numbers), share
            )
        return numbers is not None

    def _parse(self, texts: pl.Series) -> Values | None:
        if not (self._has_fractions or self._notation):
            integers = texts.cast(pl.Int64, strict=False)
            failed = texts.filter(integers.is_null()).drop_nulls() if integers.has_nulls() else texts.clear()
            if failed.is_in(self._gaps.allowed).all() and self._gaps.add(failed):
                self._has_integers = True
                return None if has_leading_zero(texts, is_ascii=True) else number_array(integers)
        numbers = parse_numbers(texts, self._notation).to_numpy()
        gaps = np.flatnonzero(np.isnan(numbers))
        if len(gaps) > texts.null_count() and not self._gaps.add(texts.gather(gaps)):
            return None
        if self._may_be_thousands(texts) or self._may_be_versions(texts):
            return None
        self._has_fractions = self._has_fractions or not is_whole(numbers)
        return None if not self._has_fractions and has_leading_zero(texts.str.strip_chars()) else numbers

    def _may_be_thousands(self, texts: pl.Series) -> bool:
        if not self._doubts_points or shows_decimal_point(texts.head(_PROBED_ROWS)):
            self._doubts_points = False
            return False
        has_point = texts.str.contains(".", literal=True)
        self._has_points |= has_point.any()
        self._has_integers |= texts.filter(~has_point).str.contains("[1-9]").any()
        if not self._has_points or (self._trusts_points and not self._has_integers):
            return False
        self._doubts_points = not shows_decimal_point(texts)
        return self._doubts_points

    def _may_be_versions(self, texts: pl.Series) -> bool:
        if self._doubts_versions:
            first = texts.head(_PROBED_ROWS)
            self._doubts_versions = may_be_versions(first.filter(~first.is_in(self._gaps.allowed)))
        return self._doubts_versions and len(padded_versions(texts)) > 0

    def result(self, name: str) -> Numbers:
        return Numbers(
            self._stack.array, Kind.NUMBER, self._notation, self._gaps.met, has_typed=self._has_typed
        )


class _StampGatherer:
    """Typed dates, or timestamps. Unlike days, these hardly repeat, so they are parsed batch by batch."""

    def __init__(self, notation: str, markers: Markers, zone: str | None) -> None:
        self._notation, self._zone, self._gaps = notation, zone or "", _Gaps(markers)
        self._stacks = {Kind.DATE: Stack(), Kind.TIME: Stack()}
        # Of each batch.
        self._zones, self._time_notations = set[str](), set[str]()

    def add(self, cells: pl.Series, typed: Typed, share: float) -> bool:
        """False if only the whole column's texts can tell what it is."""
        if cells.dtype == pl.Date:
            self._zone, self._stacks = "", {Kind.DATE: self._stacks[Kind.DATE]}
        elif (
            cells.dtype == pl.String and (tidy := tidy_stamps(cells, self._notation, self._zone)) is not None
        ):
            cells = tidy
        if cells.dtype != pl.String:
            self._zones.add(own_zone(cells.dtype))
            parsed = [typed_moments(cells, kind, self._zone) for kind in self._stacks]
        else:
            parsed = [parse_moments(cells, self._notation, kind=k, zone=self._zone) for k in self._stacks]
            if any(values.null_count() > cells.null_count() for values in parsed):
                is_gap = parsed[0].is_null() | parsed[1].is_null()
                if not self._gaps.add(cells.filter(is_gap)):
                    return False
                cells = cells.filter(~is_gap)
            if len(cells := cells.drop_nulls()):
                self._zones.add(UTC if are_utc(cells) else "")
                self._time_notations.add(self._notation or time_notation(cells))
        for stack, values in zip(self._stacks.values(), parsed, strict=True):
            stack.append(narrowed(number_array(values)), share)
        return True

    def result(self, name: str) -> Numbers:
        # No zone, or no notation, sorts first.
        zone, written = self._zone or min(self._zones, default=""), max(self._time_notations, default="")
        days, *seconds = (stack.array for stack in self._stacks.values())
        times = Numbers(seconds[0], Kind.TIME, stamp_notation(self._notation, written)) if seconds else None
        return Numbers(days, Kind.DATE, self._notation, self._gaps.met, zone, times)


_Gatherer = TextGatherer | _NumberGatherer | _StampGatherer


def gather(
    reader: TableReader,
    names: Sequence[str],
    as_text: Collection[str],
    options: ReadOptions,
    target: str = "",
) -> tuple[dict[str, Cells], list[Places]]:
    """These columns' cells, and where each batch's rows lie. A target is text if its first cells repeat."""
    gathered, places = _gather_once(reader, names, as_text, options, target)
    merged = {name for name, cells in gathered.items() if isinstance(cells, Numbers) and cells.may_be_merged}
    if in_doubt := [name for name in names if name not in gathered or name in merged]:
        gathered |= _gather_once(reader, in_doubt, in_doubt, options)[0]
    # Where points were trusted, a decimal comma in any column puts them in doubt.
    if not options.decimal and reader.decimal and any(cells.has_commas for cells in gathered.values()):
        in_doubt = [name for name, c in gathered.items() if isinstance(c, Numbers) and c.may_be_thousands]
        if in_doubt:
            gathered |= _gather_once(reader, in_doubt, in_doubt, options)[0]
    return gathered, places


def _gather_once(
    reader: TableReader,
    names: Sequence[str],
    as_text: Collection[str],
    options: ReadOptions,
    target: str = "",
) -> tuple[dict[str, Cells], list[Places]]:
    """Leaves out the columns that have to be read again as text."""
    gatherers: dict[str, _Gatherer] = {name: TextGatherer() for name in as_text}
    places = list[Places]()

    def add(batch: Batch, name: str) -> bool:
        cells, typed = plain_column(batch, name)
        if name == target and name not in gatherers and cells.head(_PROBED_ROWS).n_unique() <= _FEW_LABELS:
            gatherers[name] = TextGatherer()
        if name not in gatherers:
            gatherers[name] = _gatherer_for(
                cells, markers_of(name, reader.names, options), options, reader.decimal
            )
        return gatherers[name].add(cells, typed, batch.share)

    for batch in reported(reader.batches(names, set(names) - {*as_text, target})):
        if rows := len(batch.places):
            added = in_parallel(partial(add, batch), names, rows >= THREADED_ROWS)
            names = [name for name, went_well in zip(names, added, strict=True) if went_well]
            places.append(batch.places)
    try:
        return {name: gatherers.get(name, TextGatherer()).result(name) for name in names}, places
    except CellError as error:
        raise error.placed(reader, places) from None


def as_texts(cells: pl.Series, typed: Typed = None) -> Texts:
    gatherer = TextGatherer()
    gatherer.add(plain_series(cells), typed, 1)
    return gatherer.result(cells.name)


def as_cells(
    cells: pl.Series, typed: Typed, markers: Markers, options: ReadOptions, decimal: DecimalMark | None
) -> Cells:
    """`gather`, for a column that is at hand."""
    gatherer = _gatherer_for(cells, markers, options, decimal)
    return gatherer.result(cells.name) if gatherer.add(cells, typed, 1) else as_texts(cells, typed)


def _gatherer_for(
    cells: pl.Series, markers: Markers, options: ReadOptions, decimal: DecimalMark | None
) -> _Gatherer:
    """A guess from the first cells. A wrong one costs time, but changes no result."""
    has_figure_markers = has_figures(markers.given)
    if cells.dtype.is_numeric():
        return _NumberGatherer(PLAIN, markers)
    if cells.dtype in (pl.Date, pl.Datetime) and not has_figure_markers:
        return _StampGatherer(PLAIN, markers, options.time_zone)
    if cells.dtype != pl.String:
        return TextGatherer()
    gaps = (None, *markers.with_usual)
    probes = [text for text in cells.head(_PROBED_ROWS).to_list() if text not in gaps and text.strip()]
    # Days repeat, and are quicker to parse as distinct texts. Times of day do not.
    if not has_figure_markers and (stamps := sure_notation(probes, options.date_order)) is not None:
        return _StampGatherer(stamps, markers, options.time_zone)
    notations = fitting_notations(pl.Series(probes, dtype=pl.String)) if probes else [PLAIN]
    is_sure = len(notations) == 1 and not (has_figure_markers or options.decimal)
    if PLAIN in notations or (is_sure and not notation_parts(notations[0]).has_word):
        return _NumberGatherer(notations[0], markers, options.decimal or decimal)
    return TextGatherer()
