"""A column's cells as NumPy arrays, as narrow as they go."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treecompile.model.routing import Values

_PROBED_ROWS = 256
_INT32 = 2**31
_FEW_TEXTS = 2048
_STRIDE = 1 << 16


class Stack:
    """An array that grows by batches. It is sized ahead, since joining them would double the memory."""

    def __init__(self) -> None:
        self._array: NDArray[Any] = np.empty(0, np.uint8)
        self._rows = 0

    def append(self, values: NDArray[Any], share: float) -> None:
        """`share` is about how much of the whole has come, with these values."""
        start, self._rows = self._rows, self._rows + len(values)
        if not start and share == 1:
            self._array = values
            return
        dtype = np.promote_types(self._array.dtype, values.dtype) if start else values.dtype
        if self._rows > len(self._array) or dtype != self._array.dtype:
            # Pages that are never written cost nothing.
            earlier, self._array = self._array, np.empty(int(1.1 * self._rows / max(share, 0.002)), dtype)
            self._array[:start] = earlier[:start]
        self._array[start : self._rows] = values

    @property
    def array(self) -> NDArray[Any]:
        return self._array[: self._rows]


def number_array(cells: pl.Series) -> Values:
    """Typed numbers, with NaN for null. Doubles and integers with no gaps are not copied."""
    if cells.dtype.is_decimal():
        cells = cells.cast(pl.String)  # so that it is rounded once, as its text would be
    is_native = (
        cells.dtype.is_integer() and cells.dtype not in (pl.Int128, pl.UInt128) and not cells.has_nulls()
    )
    return (cells if is_native else cells.cast(pl.Float64)).to_numpy()


def is_whole(numbers: Values) -> bool:
    """Whether no number has a fraction."""
    if numbers.dtype.kind != "f":
        return True
    return not any((np.floor(part) < part).any() for part in (numbers[:_PROBED_ROWS], numbers))


def narrowed(numbers: Values) -> Values:
    """Small whole numbers as small integers, and all others as doubles."""
    if len(numbers) and is_whole(numbers[:_PROBED_ROWS]):
        low, high = numbers.min(), numbers.max()
        if low > -_INT32 and high < _INT32:  # not so with a NaN
            small = numbers.astype(np.min_scalar_type(min(int(low), -int(high) - 1)), copy=False)
            if numbers.dtype.kind != "f" or (small == numbers).all():
                return small
    return numbers.astype(np.float64, copy=False)


def look_up(table: NDArray[Any], codes: NDArray[Any]) -> NDArray[Any]:
    """`table[codes]`. NumPy widens the codes to eight bytes first, so it gets a few at a time."""
    found = np.empty(len(codes), table.dtype)
    for start in range(0, len(codes), _STRIDE):
        table.take(codes[start : start + _STRIDE], out=found[start : start + _STRIDE], mode="clip")
    return found


def code_type(categories: int) -> np.dtype[Any]:
    """Wide enough for the categories, then missing, then unseen."""
    return np.min_scalar_type(categories + 1)


def _filled(codes: pl.Series, null: int) -> NDArray[Any]:
    return (codes.cast(pl.UInt32).fill_null(null) if codes.has_nulls() else codes).to_numpy()


class Matcher:
    """A guess from 16 bits of a text's hash, checked by comparing, is twice as fast as a hash table."""

    def __init__(self, known: pl.Series) -> None:
        self.known, self._guesses = known, np.zeros(1 << 16, np.min_scalar_type(len(known)))
        self._guesses[_slots(known)] = np.arange(len(known))

    def match(self, texts: pl.Series) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """Each text's index among the known ones, and the rows where that index is wrong."""
        guesses = look_up(self._guesses, _slots(texts))
        is_right = self.known.gather(pl.Series(guesses.astype(np.uint32))).eq_missing(texts)
        return guesses, np.flatnonzero([] if is_right.all() else ~is_right.to_numpy())


def _slots(texts: pl.Series) -> NDArray[np.uint16]:
    return texts.hash().to_numpy().view(np.uint16)[::4]


class Vocabulary:
    """Gives each text a code that holds across batches. Null has the code 0, as the empty text has."""

    def __init__(self) -> None:
        self._dtype = pl.Categorical(pl.Categories.random())
        self._seed = pl.Series([""], dtype=self._dtype)
        self._size = 1
        self._matcher: Matcher | None = None

    def codes(self, texts: pl.Series) -> NDArray[Any]:
        is_long = len(texts) >= 4 * _FEW_TEXTS
        if is_long and not self._matcher:
            self._added(texts[:_FEW_TEXTS])
        if not is_long or self._size > _FEW_TEXTS // 2:
            return self._added(texts)
        if not self._matcher or len(self._matcher.known) < self._size:
            self._matcher = Matcher(self.texts.scatter(0, None))
        codes, rest = self._matcher.match(texts)
        if len(rest):
            added = self._added(texts.gather(rest))
            codes = codes.astype(np.promote_types(codes.dtype, added.dtype), copy=False)
            codes[rest] = added
        return codes

    def _added(self, texts: pl.Series) -> NDArray[Any]:
        codes = _filled(texts.cast(self._dtype).to_physical(), 0)
        self._size = max(self._size, (last := int(codes.max(initial=0))) + 1)
        return codes.astype(np.min_scalar_type(last))

    @property
    def texts(self) -> pl.Series:
        return pl.Series(np.arange(self._size, dtype=np.uint32)).cat.to(self._dtype).cast(pl.String)


def factorize(cells: pl.Series) -> tuple[pl.Series, NDArray[Any]]:
    """The distinct cells, which may include null and values that no row has, and each row's index there."""
    dtype = cells.dtype
    if dtype == pl.String or dtype == pl.Categorical:
        vocabulary = Vocabulary()
        codes = vocabulary.codes(cells.cast(pl.String))
        return vocabulary.texts, codes
    if dtype == pl.Object or dtype == pl.Null or dtype.is_nested():
        return cells, np.arange(len(cells))
    if isinstance(dtype, pl.Enum):
        distinct, indices = dtype.categories, cells.to_physical()
    elif dtype == pl.Boolean:
        distinct, indices = pl.Series([False, True]), cells.cast(pl.UInt8)
    else:
        distinct = cells.unique().drop_nulls().sort()
        indices = distinct.search_sorted(cells).set(cells.is_null(), None)
    return distinct.extend_constant(None, 1), _filled(indices, len(distinct))
