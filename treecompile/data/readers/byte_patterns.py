"""Find what polars would misread in a block of delimited text, several times as fast as `re` could."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

Letters = NDArray[np.uint8]  # whole lines, after the end of the line before
Pattern = Callable[[Letters, int], NDArray[np.bool_]]  # by the separator: whether each place has it

_CR, _LF, _TAB, _SPACE, _QUOTE, _POINT, _ZERO = b'\r\n\t ".0'
_CACHED_BYTES = 1 << 20


def bare_return(letters: Letters, separator: int) -> NDArray[np.bool_]:
    """A line that ends in CR alone."""
    return np.append((letters[1:-1] == _CR) & (letters[2:] != _LF), letters[-1] == _CR)


def padded_quote(letters: Letters, separator: int) -> NDArray[np.bool_]:
    """A space between a separator and a quote, which polars takes for text."""
    starts_cell = (letters[:-2] == separator) | (letters[:-2] == _LF)
    return np.asarray(starts_cell & (letters[1:-1] == _SPACE) & (letters[2:] == _QUOTE))


def leading_zero(letters: Letters, separator: int) -> NDArray[np.bool_]:
    """As in the code `007`."""
    starts_cell = (letters[:-2] <= _QUOTE) | (letters[:-2] == separator)
    return np.asarray(starts_cell & (letters[1:-1] == _ZERO) & _is_digit(letters[2:]))


def padded_tenths(letters: Letters, separator: int) -> NDArray[np.bool_]:
    """As in the version `2.10`."""
    ends_in_zero = (letters[3:-1] == _ZERO) & ~_is_digit(letters[4:])
    return np.asarray((letters[1:-3] == _POINT) & (letters[2:-2] != _ZERO) & ends_in_zero)


def only_blanks(letters: Letters, separator: int) -> NDArray[np.bool_]:
    """As in a cell of spaces, for which loaders store a whole column as text."""
    is_edge, own = (letters <= _QUOTE) | (letters == separator), letters[1:-1]
    is_blank = ((own == _SPACE) | (own == _TAB)) & (own != separator)
    return np.asarray(is_edge[:-2] & is_blank & is_edge[2:])


def has(pattern: Pattern, block: bytes, separator: int) -> bool:
    return any(pattern(letters, separator).any() for letters in _cached_parts(block))


def columns_with(pattern: Pattern, block: bytes, separator: int, fields: int) -> set[int]:
    """They may be any, where a line has other than the usual number of separators."""
    columns = set[int]()
    for letters in _cached_parts(block):
        if (found := pattern(letters, separator)).any():
            ends = np.flatnonzero((letters[1:] == separator) | (letters[1:] == _LF))
            if not np.array_equal(ends[fields - 1 :: fields], np.flatnonzero(letters[1:] == _LF)):
                return set(range(fields))
            hits = np.bincount(ends.searchsorted(np.flatnonzero(found)) % fields)
            columns.update(np.flatnonzero(hits).tolist())
    return columns


def count(block: bytes, byte: int) -> int:
    return sum(int(np.count_nonzero(letters[1:] == byte)) for letters in _cached_parts(block))


def _cached_parts(block: bytes) -> Iterator[Letters]:
    letters, start = np.frombuffer(block, np.uint8), 0
    while start < len(block):
        end = block.find(b"\n", start + _CACHED_BYTES) + 1 or len(block)
        yield letters[start - 1 : end] if start else np.insert(letters[:end], 0, _LF)
        start = end


def _is_digit(letters: Letters) -> NDArray[np.bool_]:
    return letters - _ZERO < 10  # bytes wrap around
