"""Find the cells in a block of delimited text whose spelling tells more than their number does.

polars parses `007`, `2.10` and a lone space without a word, so their columns must reach us as text.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

Letters = NDArray[np.uint8]  # whole lines, after the end of the line before
Spelling = Callable[[Letters, int], NDArray[np.bool_]]  # by the separator: whether each place has it

_LF, _TAB, _SPACE, _QUOTE, _POINT, _ZERO = b'\n\t ".0'
_CACHED_BYTES = 1 << 20


def leading_zero(letters: Letters, separator: int) -> NDArray[np.bool_]:
    """As in the code `007`."""
    starts_cell = (letters[:-2] <= _QUOTE) | (letters[:-2] == separator)
    return np.asarray(starts_cell & (letters[1:-1] == _ZERO) & _is_digit(letters[2:]))


def padded_tenths(letters: Letters, separator: int) -> NDArray[np.bool_]:
    """As in the version `2.10`."""
    ends_in_zero = (letters[3:-1] == _ZERO) & ~_is_digit(letters[4:])
    return np.asarray((letters[1:-3] == _POINT) & (letters[2:-2] != _ZERO) & ends_in_zero)


def final_blank(letters: Letters, separator: int) -> NDArray[np.bool_]:
    """As in a cell of spaces, for which loaders store a whole column as text."""
    is_edge, own = (letters <= _QUOTE) | (letters == separator), letters[1:-1]
    is_blank = ((own == _SPACE) | (own == _TAB)) & (own != separator)
    return np.asarray(is_edge[:-2] & is_blank & is_edge[2:])


def columns_with(spelling: Spelling, block: bytes, separator: int, fields: int) -> set[int]:
    """They may be any, where a line has other than the usual number of separators."""
    columns = set[int]()
    for letters in _cached_parts(block):
        if (found := spelling(letters, separator)).any():
            ends = np.flatnonzero((letters[1:] == separator) | (letters[1:] == _LF))
            if not np.array_equal(ends[fields - 1 :: fields], np.flatnonzero(letters[1:] == _LF)):
                return set(range(fields))
            columns.update(
                np.flatnonzero(np.bincount(ends.searchsorted(found.nonzero()[0]) % fields)).tolist()
            )
    return columns


def count(block: bytes, byte: int) -> int:
    """Several times as fast as `bytes.count`, and without the interpreter's lock."""
    return sum(int(np.count_nonzero(letters[1:] == byte)) for letters in _cached_parts(block))


def _cached_parts(block: bytes) -> Iterator[Letters]:
    letters, start = np.frombuffer(block, np.uint8), 0
    while start < len(block):
        end = block.find(b"\n", start + _CACHED_BYTES) + 1 or len(block)
        yield letters[start - 1 : end] if start else np.insert(letters[:end], 0, _LF)
        start = end


def _is_digit(letters: Letters) -> NDArray[np.bool_]:
    return letters - _ZERO < 10  # bytes wrap around
