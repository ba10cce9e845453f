"""Small array routines. numba's own versions of these take seconds to compile."""

import numpy as np

from treecompile.learners.kernels.records import Array
from treecompile.learners.kernels.runtime import allocating_kernel, kernel


@allocating_kernel
def with_room(array: Array, used: int, needed: int) -> Array:
    """The array, or a longer one that starts with its first `used` items."""
    if needed <= len(array):
        return array
    longer = np.empty(needed + needed // 2, array.dtype)
    for i in range(used):
        longer[i] = array[i]
    return longer


@kernel
def fill(array: Array, start: int, end: int, value: float) -> None:
    for i in range(np.uint64(start), np.uint64(end)):
        array[i] = value


@kernel
def copy(source: Array, start: int, end: int, target: Array, at: int) -> None:
    """Copy forwards, so the two may overlap if `at` comes first."""
    source, target = source[start:end], target[at:]
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def sort_by(keys: Array, order: Array, spare: Array, size: int) -> None:
    """Fill `order` with the indices that sort the keys. A merge sort, so ties keep their order."""
    for i in range(size):
        order[i] = i
    width = 1
    while width < size:
        for start in range(0, size, 2 * width):
            middle, end = min(start + width, size), min(start + 2 * width, size)
            a, b = start, middle
            for i in range(start, end):
                if b == end or (a < middle and keys[order[a]] <= keys[order[b]]):
                    spare[i] = order[a]
                    a += 1
                else:
                    spare[i] = order[b]
                    b += 1
        for i in range(size):
            order[i] = spare[i]
        width *= 2
