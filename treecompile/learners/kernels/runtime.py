"""Mark functions as kernels, and run them. The array routines stand in for numba's, which compile slowly."""

import ctypes
import os
from collections.abc import Callable, Iterable
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numpy as np

from treecompile.learners.kernels import Array, Index, loading
from treecompile.util import progress
from treecompile.util.threads import Item, Result, in_parallel

Function = TypeVar("Function", bound=Callable[..., Any])

# For the compiler: what kernels call, with its source and whether it allocates, and what Python calls.
KERNELS: dict[Callable[..., Any], tuple[Callable[..., Any], bool]] = {}
ENTRIES: list[Callable[..., Any]] = []
INTERPRETED = os.environ.get("NUMBA_DISABLE_JIT") == "1"  # for a debugger
_DIGEST = loading.source_digest()


def kernel(function: Function) -> Function:
    """Mark a function that allocates no array, so that compiled calls need not count references."""
    KERNELS[function] = function, False
    return function


def allocating_kernel(function: Function) -> Function:
    KERNELS[function] = function, True
    return function


def entry(function: Function) -> Function:
    """Mark a kernel that Python calls. It is compiled for just the types in its annotations."""
    interpreted = np.errstate(all="ignore")(function)  # as silent as machine code
    machine_code = cache(lambda: loading.loaded(function, _DIGEST))

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return (interpreted if INTERPRETED else machine_code())(*arguments)

    KERNELS[call] = function, True
    ENTRIES.append(function)
    return cast(Function, call)


def double_at(address: int) -> float:
    """Read a column where it lies. Kernels cannot take a list of arrays cheaply, and a copy is large."""
    return ctypes.c_double.from_address(int(address)).value


def prefetch(array: Array) -> None:
    """In machine code, this has the processor start to fetch the array's first item from memory."""


def run_all(
    description: str,
    task: Callable[[Item], Result],
    items: Iterable[Item],
    large: bool,
    stop: Array | None = None,
) -> list[Result]:
    """Each item's result. For `large` work this thread only waits, so Ctrl-C reaches it and raises `stop`."""
    if not large:
        return list(map(task, items))
    items, results = list(items), []
    try:
        with progress.task(description, len(items)) as advance:
            for result in in_parallel(task, items):
                results.append(result)
                advance(1)
    except BaseException:
        if stop is not None:
            stop[0] = 1
        raise
    return results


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
    """Fill `order` with the indices that sort the keys. Ties keep their order.

    Buckets of equal width do most of it, and a merge sort that moves only what is out of place does the rest.
    """
    low, high = np.inf, -np.inf
    for i in range(size):
        low, high, spare[i] = min(low, keys[i]), max(high, keys[i]), 0
    scale, end = size / max(high - low, 1e-300), 0
    for i in range(size):
        spare[bucket_of((keys[i] - low) * scale, size)] += 1
    for i in range(size):
        spare[i], end = end, end + spare[i]
    for i in range(size):
        bucket = bucket_of((keys[i] - low) * scale, size)
        order[spare[bucket]] = i
        spare[bucket] += 1
    width = 1
    while width < size:
        for middle in range(width, size, 2 * width):
            if keys[order[np.uint64(middle)]] < keys[order[np.uint64(middle - 1)]]:
                _merge(keys, order[middle - width : min(middle + width, size)], width, spare)
        width *= 2


@kernel
def bucket_of(place: float, buckets: int) -> Index:
    """It never falls as the place rises. Infinite numbers may give a place of NaN."""
    return np.uint64(np.int64(np.fmin(np.fmax(place, 0.0), buckets - 1.0)))


@kernel
def _merge(keys: Array, runs: Array, middle: int, spare: Array) -> None:
    at, upper = middle, middle
    while at and keys[runs[at - 1]] > keys[runs[middle]]:
        at -= 1
    copy(runs, at, middle, spare, 0)
    for lower in spare[: middle - at]:
        while upper < len(runs) and keys[runs[upper]] < keys[lower]:
            runs[at] = runs[upper]
            at, upper = at + 1, upper + 1
        runs[at] = lower
        at += 1
