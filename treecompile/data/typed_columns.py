"""Gathered cells as the typed columns to learn from."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treecompile.data.categories import category_column, ordinal_column
from treecompile.data.conversion import Encoder
from treecompile.data.date_inference import infer_dates, serial_dates
from treecompile.data.dates import own_zone
from treecompile.data.gathering import Cells, Numbers, Texts
from treecompile.data.identifiers import among_numbers, among_texts, counting_doubts, is_named_so
from treecompile.data.inference import (
    EXACT_INTEGERS,
    Entries,
    Inferred,
    OpenMarkError,
    StrayError,
    decimal_mark,
    forced_numbers,
    infer_kind,
)
from treecompile.data.markers import Markers, markers_of
from treecompile.data.names import Roles, excerpts
from treecompile.data.notations import notation_parts
from treecompile.data.readers.reader import THREADED_ROWS, CellError, Census
from treecompile.data.vectors import code_type, is_whole, look_up, narrowed
from treecompile.model import Column, Kind
from treecompile.model.columns import USUAL_MARKERS
from treecompile.model.routing import Values
from treecompile.options import DecimalMark, ReadOptions
from treecompile.util.errors import InputError
from treecompile.util.threads import in_parallel

EMPTY = "no values"
NESTED = "not single values"
_NAN = re.compile("[-+]?nan", re.IGNORECASE)
_MAYBE_GAP = rf"(?i)^([\s\x1c-\x1f]*|{_NAN.pattern}|{'|'.join(map(pl.escape_regex, USUAL_MARKERS))})$"


class TypedColumn(NamedTuple):
    column: Column
    values: Values
    notices: tuple[str, ...] = ()


class ColumnTexts(NamedTuple):
    """A column's texts. Whether the usual markers mean "missing" depends on its kind."""

    entries: Entries  # with the usual markers
    present: Entries  # without them
    markers: tuple[str, ...]  # those given, and any odd blanks that occur, such as a tab
    all_markers: tuple[str, ...]  # with the usual ones that occur


def column_texts(name: str, census: Census, markers: Markers) -> ColumnTexts:
    used = np.flatnonzero(census.counts)
    order = used[census.texts.gather(used).arg_sort().to_numpy()]
    texts, counts = census.texts.gather(order), census.counts[order]
    if texts.n_unique() < len(texts):  # some differed in their outer spaces
        firsts = np.flatnonzero(texts.is_first_distinct())
        texts, counts = texts.gather(firsts), np.add.reduceat(counts, firsts)
    suspects = texts.str.contains(_MAYBE_GAP) | texts.is_in(markers.texts)
    found = {texts[at]: at for at in suspects.to_numpy().nonzero()[0].tolist()}
    gaps = {text for text in found if not text.strip() or text in markers.texts}
    usual = {text for text in found if text in USUAL_MARKERS or _NAN.fullmatch(text)}

    def without(dropped: set[str]) -> Entries:
        kept = np.delete(np.arange(len(texts)), [found[text] for text in dropped])
        return Entries(name, texts.gather(kept), counts[kept]) if dropped else Entries(name, texts, counts)

    met = {*markers.given, *gaps} - {""}
    return ColumnTexts(without(gaps), without(gaps | usual), tuple(sorted(met)), tuple(sorted(met | usual)))


def absences(cells: Cells, markers: Markers) -> NDArray[np.bool_]:
    """Whether each row has no value, whatever the column's kind."""
    if isinstance(cells, Numbers):
        return np.asarray(np.isnan(cells.values) | np.isin(cells.values, markers.numbers))
    return look_up(cells.distinct.is_in(markers.with_usual).to_numpy(), cells.codes)


def coded_values(column: Column, cells: Texts) -> Values:
    """Each row's value."""
    unread = np.flatnonzero(cells.counts)
    if column.kind.is_ordered:
        values = np.zeros(len(cells.distinct))
    else:  # most texts are the categories that they gave
        own = cells.distinct.cast(pl.Enum(column.categories), strict=False).to_physical()
        values = own.fill_null(0).to_numpy().astype(code_type(len(column.categories)))
        unread = unread[own.is_null().to_numpy()[unread]]
    values[unread] = Encoder(column).coded(cells.distinct.gather(unread), np.arange(len(unread)))
    return look_up(narrowed(values) if column.kind.is_ordered else values, cells.codes)


class ColumnTyper:
    """Types the columns of one table."""

    def __init__(
        self,
        options: ReadOptions,
        roles: Roles,
        names: Sequence[str],
        decimal: DecimalMark | None,
        all_rows: int,
    ) -> None:
        self._options, self._roles = options, roles
        self._markers = partial(markers_of, names=names, options=options)
        self._unscreened = {*roles.keep, *roles.categorical, *roles.numeric, *roles.orders}
        self._orders = {**roles.declared_orders, **roles.orders}
        self._usual_decimal = decimal
        self._all_rows = all_rows  # with those that have no label

    def columns(self, gathered: Mapping[str, Cells], *, screen: bool = True) -> dict[str, TypedColumn | str]:
        """Each column, or the reason to leave it out. Unless screened, identifiers stay in."""

        def attempt(name: str) -> TypedColumn | str | OpenMarkError:
            try:
                return self._column(name, gathered[name], self._options.decimal, screen)
            except OpenMarkError as doubt:
                return doubt

        def settled(name: str, done: TypedColumn | str | OpenMarkError) -> TypedColumn | str:
            if not isinstance(done, OpenMarkError):
                return done
            usual = None if done.is_odd else self._usual_decimal
            return self._with_decimal(name, gathered[name], min(shown) if len(shown) == 1 else usual, screen)

        first = dict(
            zip(gathered, in_parallel(attempt, gathered, self._all_rows >= THREADED_ROWS), strict=True)
        )
        typed = (done for done in first.values() if isinstance(done, TypedColumn))
        written = (done for done in typed if done.column.notation or not gathered[done.column.name].has_typed)
        shown = set(filter(None, map(_decimal_shown, written)))
        return {name: settled(name, done) for name, done in first.items()}

    def _with_decimal(
        self, name: str, cells: Cells, decimal: DecimalMark | None, screen: bool
    ) -> TypedColumn | str:
        done = self._column(name, cells, decimal, screen)
        if isinstance(done, str) or not done.column.notation:
            return done
        other = "," if decimal == "." else "."
        notice = (
            f"Column {name!r} is read as written like {done.column.notation}. If not, pass --decimal {other}"
        )
        return done._replace(notices=(*done.notices, notice))

    def _column(
        self, name: str, cells: Cells, decimal: DecimalMark | None, screen: bool
    ) -> TypedColumn | str:
        screen = screen and name not in self._unscreened
        if isinstance(cells, Numbers):
            if name in self._roles.numeric and cells.kind is not Kind.NUMBER:
                raise InputError(f"--numeric names {name!r}, which holds dates.")
            markers = tuple(sorted(cells.markers.union(self._markers(name).given)))
            column = Column(name, cells.kind, markers=markers, notation=cells.notation, zone=cells.zone)
            done: TypedColumn | str = TypedColumn(column, Encoder(column).unmarked(cells.values))
        else:
            done = self._texts(name, cells, decimal, screen)
        if isinstance(done, str) or not done.column.kind.is_ordered:
            return done
        if np.isnan(done.values[0]) and np.isnan(done.values).all():
            return EMPTY
        column = replace(done.column, whole=done.column.kind is Kind.NUMBER and is_whole(done.values))
        reason = screen and column.whole and among_numbers(name, done.values, self._all_rows)
        doubts = (*serial_dates(column, done.values), *_long_codes(column, done.values))
        if screen and column.whole and not reason:
            doubts += tuple(counting_doubts(name, done.values))
        return reason or TypedColumn(column, done.values, (*done.notices, *doubts))

    def _texts(self, name: str, cells: Texts, decimal: DecimalMark | None, screen: bool) -> TypedColumn | str:
        if cells.dtype.is_nested() or cells.dtype == pl.Binary:
            return NESTED
        texts = column_texts(name, cells.census, self._markers(name))
        entries, present, _, all_markers = texts
        is_categorical = name in self._roles.categorical or name in self._orders
        is_numeric = name in self._roles.numeric
        if not len((entries if is_categorical else present).texts):
            return EMPTY
        reason = among_texts(present) if screen else None
        inferred, numerals = Inferred(Kind.CATEGORY), cells
        try:
            # A duration's 1:30:00 is no time of day.
            if is_numeric or not (is_categorical or cells.dtype == pl.Duration):
                numerals, decimal = self._with_one_mark(name, cells, decimal)
                entries = present if numerals is cells else self.present(name, numerals)
                if is_numeric:
                    inferred = forced_numbers(entries, decimal)
                else:
                    inferred = infer_dates(entries, self._options) or infer_kind(entries, decimal)
        except StrayError as stray:
            if reason and is_named_so(name):
                return reason
            raise _at_first_stray(name, numerals, stray) from None
        notices = [inferred.notice] if inferred.notice else []
        if inferred.kind.is_ordered:
            cells, zone = numerals, inferred.zone or own_zone(cells.dtype)
            column = Column(name, inferred.kind, markers=all_markers, notation=inferred.notation, zone=zone)
        elif reason:
            return reason
        else:
            column, more = self._categories(texts)
            notices += more
        return TypedColumn(column, coded_values(column, cells), tuple(notices))

    def present(self, name: str, cells: Texts) -> Entries:
        return column_texts(name, cells.census, self._markers(name)).present

    def _with_one_mark(
        self, name: str, cells: Texts, decimal: DecimalMark | None
    ) -> tuple[Texts, DecimalMark | None]:
        """A typed number means itself. So the other cells settle the decimal mark, and it is written so."""
        if cells.typed is None:
            return cells, decimal
        has_point = cells.typed & look_up(
            cells.distinct.str.contains(".", literal=True).to_numpy(), cells.codes
        )
        if not has_point.any():
            return cells, decimal
        if decimal_mark(self.present(name, cells.take(~has_point)), decimal) == ".":
            return cells, "."
        both = pl.concat([cells.distinct, cells.distinct.str.replace(".", ",", literal=True)])
        return Texts(both, cells.codes + has_point * len(cells.distinct), cells.dtype), ","

    def respelled(self, name: str, cells: Texts, whole: Census) -> TypedColumn:
        """A sample's column of categories, with the values and spellings that the whole table has."""
        column, notices = self._categories(column_texts(name, whole, self._markers(name)))
        return TypedColumn(column, coded_values(column, cells), tuple(notices))

    def _categories(self, texts: ColumnTexts) -> tuple[Column, list[str]]:
        name, roles = texts.entries.name, self._roles
        counts = dict(zip(texts.entries.texts.to_list(), texts.entries.counts.tolist(), strict=True))
        if name not in self._orders:
            column, notices = category_column(name, counts, texts.markers, keep_case=name in roles.keep)
            return column, notices if name in roles.categorical else notices + _wildcards(column)
        column = ordinal_column(name, counts, texts.markers, self._orders[name], keep_case=name in roles.keep)
        met = set(map(column.read, counts))
        absent = [text for text in column.categories if text not in met and name in roles.orders]
        return column, [f"--order lists {excerpts(absent)}, which no row has in {name!r}."] if absent else []


def _at_first_stray(name: str, cells: Texts, stray: StrayError) -> CellError:
    row = cells.first_row(cells.distinct.is_in(stray.texts))
    first = cells.distinct[int(cells.codes[row])]
    others = [text for text in stray.texts if text != first]
    also = f" (and elsewhere {excerpts(others)})" if others else ""
    units = "" if row or re.match(r"\W*\d", first) else " If the row holds units, remove it."
    return CellError(
        row,
        f"Column {name!r} holds {stray.kind}, but has {excerpts([first])} here{also}. Correct it or, if it "
        "means a missing value, pass it to --missing. "
        f"For categories, pass the column to --categorical.{units}",
    )


def _wildcards(column: Column) -> list[str]:
    """Decision tables write "any value" so. Beside `+`, they are signs."""
    found = [text for text in ("*", "-") if text in column.categories and "+" not in column.categories]
    return [
        f"Column {column.name!r}: {text!r} is read as a value of its own. If it means any value, write a "
        "row for each. If it means a missing value, pass it to --missing."
        for text in found[:1]
    ]


def _long_codes(column: Column, values: Values) -> list[str]:
    if not column.whole or values.itemsize < 8 or not EXACT_INTEGERS <= np.nanmax(np.abs(values)) < np.inf:
        return []
    return [
        f"Column {column.name!r} has numbers of 16 digits or more, whose last digits no rule can tell apart. "
        "If they are codes, pass it to --categorical."
    ]


def _decimal_shown(typed: TypedColumn) -> DecimalMark | None:
    """The decimal mark, if the column's numbers leave no doubt about it."""
    column, parts = typed.column, notation_parts(typed.column.notation)
    is_bare = is_whole(np.round(typed.values * 100.0, 9)) if parts.is_fraction else column.whole
    return parts.decimal if column.kind is Kind.NUMBER and (not is_bare or parts.digits[1] in ".,") else None
