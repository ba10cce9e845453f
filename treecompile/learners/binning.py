"""Turn a table into the integer codes that the kernels count."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from treecompile.data.table import Table
from treecompile.learners.kernels import MISSING, Array, CodedTable
from treecompile.learners.kernels.coding import assign_bins
from treecompile.learners.kernels.runtime import run_all
from treecompile.model import Column, Kind

MOST_CODES = 65_000  # codes have 16 bits
_LARGE_CELLS = 200_000  # from here on, threads repay their start
_BLOCK = 30_000  # rows. At a power of two, the columns of a block would evict each other from the cache
_COARSE_BINS, _COARSE_CATEGORIES = 32, 255

_log = logging.getLogger(__name__)
_codings: dict[int, dict[tuple[int, int], tuple[list["CodedColumn"], CodedTable]]] = {}  # by a table's id


@dataclass(frozen=True)
class CodedColumn:
    """One column with what its codes stand for. Code 0 is missing."""

    column: Column  # with its stand-in
    has_gaps: bool
    lows: Array  # by code from 1: the least and greatest number, or twice the category's index
    highs: Array
    numbers: Array | None = None  # kept if a code holds several
    fineness: float = 1.0
    pooled: bool = False  # whether the last code stands for all the rarest categories

    @property
    def is_ordered(self) -> bool:
        """Whether its codes are cut in two, and not grouped at will."""
        return self.column.kind.is_ordered or self.column.ordinal


Coder = Callable[[slice, Array], None]  # writes the codes of some rows


@contextmanager
def coded_once(table: Table) -> Iterator[None]:
    """Let a second learner of this table have the codes of the first."""
    _codings[id(table)] = {}
    try:
        yield
    finally:
        _codings.pop(id(table), None)


def encode(
    table: Table, bins: int, categories: int, stop: Array, tops: Mapping[str, Array] = {}
) -> tuple[list[CodedColumn], CodedTable]:
    """Code each column, with at most about `bins` codes for numbers and `categories` for categories.

    `tops` has, for any column, further values of it that must end a bin.
    """
    large, codings = len(table) * len(table.columns) >= _LARGE_CELLS, _codings.get(id(table), {})
    if known := not tops and codings.get((bins, categories)):
        return known[0], known[1]._replace(stop=stop)

    def survey(column: Column) -> tuple[CodedColumn, Coder]:
        values = table.values[column.name]
        if column.kind is Kind.TIME and np.fmax.reduce(values) - np.fmin.reduce(values) > 3600:
            values = values // 60 * 60  # over hours, a cut between two seconds of a minute only fits noise
        if column.kind.is_ordered:
            return _bin_numbers(column, values, bins, tops.get(column.name, values[:0]), large)
        return _code_categories(column, values, MOST_CODES if column.ordinal else categories)

    surveys = run_all("Sorting columns", survey, table.columns, large=large)
    features = [feature for feature, _ in surveys]
    codes = np.empty((len(table), len(features) + 1), np.uint16)

    def write(start: int) -> None:
        # A block is coded column by column in the cache, and then turned on its side.
        rows = slice(start, min(start + _BLOCK, len(table)))
        block = np.empty((len(features) + 1, rows.stop - start), np.uint16)
        for (_, coder), out in zip(surveys, block, strict=False):
            coder(rows, out)
        block[-1] = table.labels[rows]
        codes[rows] = block.T

    run_all("Coding rows", write, range(0, len(table), _BLOCK), large=large)
    coding = features, coded_from(features, codes, len(table.classes), stop)
    return coding if tops else codings.setdefault((bins, categories), coding)


def coded_from(features: list[CodedColumn], codes: Array, classes: int, stop: Array) -> CodedTable:
    return CodedTable(
        codes=codes,
        starts=np.cumsum([0] + [1 + len(feature.highs) for feature in features]),
        ordered=np.array([feature.is_ordered for feature in features], bool),
        lows=np.concatenate([[], *(np.append(np.nan, feature.lows) for feature in features)]),
        highs=np.concatenate([[], *(np.append(np.nan, feature.highs) for feature in features)]),
        addresses=np.array([0 if f.numbers is None else f.numbers.ctypes.data for f in features], np.int64),
        fineness=np.array([feature.fineness for feature in features], float),
        classes=classes,
        stop=stop,
    )


def coarsened(coded: CodedTable, rows: Array) -> CodedTable:
    """Some rows, with neighbouring bins joined and late categories pooled. Their numbers play no part."""
    codes, sizes = coded.codes[rows], np.diff(coded.starts) - 1
    joined = np.where(coded.ordered, -(-sizes // _COARSE_BINS), 1).clip(1)
    tops = np.minimum(-(-sizes // joined), _COARSE_CATEGORIES)
    codes[:, :-1] = np.minimum((codes[:, :-1] + (joined - 1)) // joined, tops)
    starts = np.append(0, np.cumsum(tops + 1))
    ranks = np.arange(starts[-1], dtype=float)
    return coded._replace(
        codes=codes,
        starts=starts,
        lows=ranks,
        highs=ranks,
        addresses=np.zeros_like(coded.addresses),
        amounts=coded.amounts[rows] if len(coded.amounts) else coded.amounts,
    )


def _bin_numbers(
    column: Column, values: Array, bins: int, tops: Array, large: bool
) -> tuple[CodedColumn, Coder]:
    ascending = np.sort(values, kind="stable" if values.itemsize <= 2 else None)  # a radix sort
    if ascending.dtype.kind == "f":
        ascending = ascending[: np.searchsorted(ascending, np.nan)]
    is_last = np.append(ascending[:-1] != ascending[1:], True)[: len(ascending)]
    distinct = int(np.count_nonzero(is_last))
    if distinct <= bins:
        lows = highs = ascending[is_last]
    else:
        highs = _bin_tops(ascending, is_last if 2 * distinct < len(ascending) else None, bins)
        highs = np.unique(np.append(highs, tops.astype(highs.dtype))) if len(tops) else highs
        lows = np.append(ascending[0], ascending[np.searchsorted(ascending, highs[:-1], "right")])
    lows, highs = lows.astype(float) + 0.0, highs.astype(float) + 0.0
    median = float(ascending[(len(ascending) - 1) // 2]) + 0.0 if len(ascending) else None
    numbers = None if distinct <= bins else np.ascontiguousarray(values, float)
    is_flag = column.kind is Kind.NUMBER and distinct == 2 and highs.tolist() == [0, 1]
    fineness = distinct / max(len(highs), 1)
    feature = CodedColumn(
        replace(column, stand_in=median, flag=is_flag),
        len(ascending) < len(values),
        lows,
        highs,
        numbers,
        fineness,
    )

    if values.dtype.kind in "iu" and values.itemsize <= 2 and large:  # a table of every value is quicker
        bits = values.view(f"u{values.itemsize}")
        every = np.arange(256**values.itemsize).astype(values.dtype)
        return feature, _by_table((np.searchsorted(highs, every) + 1).astype(np.uint16), bits)

    endless = np.append(highs[:-1], np.inf)

    def code(rows: slice, out: Array) -> None:
        assign_bins(np.ascontiguousarray(values[rows], float), endless, out)

    return feature, code


def _bin_tops(ascending: Array, is_last: Array | None, bins: int) -> Array:
    """Bins of equal numbers of rows. Where values repeat much, also bins of equal numbers of values."""
    steps = np.arange(1, bins + 1)
    tops = ascending[steps * len(ascending) // bins - 1]
    # A value that fills a bin gets one to itself.
    heavy = np.searchsorted(ascending, tops[1:][tops[1:] == tops[:-1]])
    tops = np.append(tops, ascending[heavy[heavy > 0] - 1])
    if is_last is not None:
        distinct = ascending[is_last]
        tops = np.append(tops, distinct[steps * len(distinct) // bins - 1])
    return np.array(sorted(set(tops.tolist())), tops.dtype)


def _code_categories(column: Column, values: Array, most: int) -> tuple[CodedColumn, Coder]:
    size = len(column.categories)
    rows = np.bincount(values, minlength=size + 2)
    present = np.flatnonzero(rows[:size])
    kept = present if len(present) <= most else np.sort(np.argsort(-rows[:size], kind="stable")[: most - 1])
    pooled = len(kept) < len(present)
    if pooled:
        _log.warning(
            f"Only the {len(kept):,} commonest values of {column.name!r} are told apart. "
            f"The other {len(present) - len(kept):,} count as one."
        )
    code_of = np.full(size + 2, len(kept) + 1 if pooled else MISSING, np.uint16)
    code_of[kept], code_of[size] = np.arange(1, len(kept) + 1), MISSING
    indices = np.append(kept, [-1] * pooled)
    usual = (
        np.searchsorted(rows[:size].cumsum(), rows[:size].sum() / 2)
        if column.ordinal
        else rows[:size].argmax()
    )
    stand_in = column.categories[usual] if len(present) else None
    feature = CodedColumn(
        replace(column, stand_in=stand_in), bool(rows[size]), indices, indices, pooled=pooled
    )
    return feature, _by_table(code_of, values)


def _by_table(code_of: Array, values: Array) -> Coder:
    def code(rows: slice, out: Array) -> None:
        code_of.take(values[rows], out=out, mode="clip")

    return code
