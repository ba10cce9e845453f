"""Overlapping work. polars and NumPy let go of the interpreter's lock while they compute."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this, handing a column to a thread costs more than the work.
_THREADED_ROWS = 20_000


def map_columns(work: Callable[[Item], Result], columns: Iterable[Item], rows: int) -> list[Result]:
    """Each column's result, in order."""
    if rows < _THREADED_ROWS:
        return list(map(work, columns))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, columns))


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, each made while the caller is busy with the one before."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
