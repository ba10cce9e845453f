"""Code numbers by their bins, and hash rows."""

from typing import Annotated

import numpy as np

from treecompile.learners.kernels import Array, Float64s, UInt16s
from treecompile.learners.kernels.runtime import bucket_of, entry, kernel

_SEARCHES = 256  # in one block
_CELLS = 1024  # of the grid that tells where a search starts

ODD = np.uint64(0x9E3779B97F4A7C15)
_INFINITY, _UNSIGNED = np.uint64(0x7FF << 52), np.uint64(2**63 - 1)

UInt64s = Annotated[Array, np.uint64]


@entry
def assign_bins(numbers: Float64s, highs: Float64s, codes: UInt16s) -> None:
    """Code each number as 1 plus the highs below it. The last high is not below any.

    A grid leaves few highs to search among. A block of binary searches then moves in step, with no branches.
    """
    firsts, places, last = np.empty(_CELLS + 1, np.int64), np.empty(_SEARCHES, np.int64), len(highs) - 1
    low, scale = highs[0], _CELLS / max(highs[max(last - 1, 0)] - highs[0], 1e-300)
    first_step = _fill_grid(highs, low, scale, firsts)
    for start in range(0, len(numbers), _SEARCHES):
        block, out = numbers[start : start + _SEARCHES], codes[start : start + _SEARCHES]
        for i in range(len(block)):
            places[i] = firsts[bucket_of((block[i] - low) * scale, _CELLS)]
        step = first_step
        while step:
            for i in range(len(block)):
                places[i] += step * (highs[np.uint64(min(places[i] + step - 1, last))] < block[i])
            step //= 2
        for i in range(len(block)):
            out[i] = places[i] + (block[i] == block[i])  # NaN stays at 0, the code for missing


@kernel
def _fill_grid(highs: Array, low: float, scale: float, firsts: Array) -> int:
    """Note each cell's first high. Gives the first step of a search that spans the fullest cell."""
    at, step = 0, 1
    for cell in range(_CELLS):
        firsts[cell] = at
        while at < len(highs) and bucket_of((highs[at] - low) * scale, _CELLS) <= cell:
            at += 1
        while 2 * step <= at - firsts[cell]:
            step *= 2
    return step


@entry
def mix_in(doubles: UInt64s, hashes: UInt64s) -> None:
    """Mix the bits of a number into each hash. Both zeros count as one, and NaN as infinity."""
    for i in range(len(hashes)):
        size = doubles[i] & _UNSIGNED
        bits = hashes[i] ^ (_INFINITY if size > _INFINITY else doubles[i] if size else size)
        hashes[i] = (bits ^ bits >> np.uint64(32)) * ODD


@entry
def hash_rows(codes: Annotated[Array, np.uint16, 2], factors: UInt64s, hashes: UInt64s) -> None:
    for row in range(len(codes)):
        own, bits = codes[row], np.uint64(0)
        for column in range(len(factors)):
            bits += np.uint64(own[column]) * factors[column]
        hashes[row] = bits
