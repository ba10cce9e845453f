"""Work on threads, and what becomes of them at a fork: the child has none.

polars, NumPy and the kernels let go of the interpreter's lock while they compute.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import TypeVar

from treecompile.util.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

FORKED = (
    "This process was forked from one that had read a table, and polars, which reads tables, would hang "
    'here. Start the workers afresh, as with multiprocessing.get_context("spawn").Pool(), or fork them '
    "before the first table is read."
)

_thread = threading.local()
_polars_process: int | None = None  # the one that holds polars' threads


def thread_count() -> int:
    if (asked := os.environ.get("TREECOMPILE_THREADS", "")).isdecimal():
        return max(1, int(asked))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], large: bool = True
) -> Iterator[Result]:
    """Each item's result, in order.

    It is done on this thread if it is not `large`, or is part of work that keeps all threads busy.
    """
    if not large or getattr(_thread, "has_busy_peers", False):
        yield from map(work, items)
        return
    from concurrent.futures import ThreadPoolExecutor

    items, threads = list(items), thread_count()
    mark = partial(setattr, _thread, "has_busy_peers", len(items) > 2 * threads)
    pool = ThreadPoolExecutor(threads, initializer=mark)
    try:
        yield from pool.map(work, items)
    finally:  # after Ctrl-C or a fault, the caller does not wait for the rest
        pool.shutdown(wait=False, cancel_futures=True)


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, each made while the caller is busy with the one before."""
    if thread_count() == 1:
        yield from items
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


@contextmanager
def importing(*modules: str) -> Iterator[None]:
    """Import these on another thread, while this one waits for polars or a kernel.

    The two must not start on the same package, since Python may then find their locks in a deadlock.
    """
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        for name in modules:
            if name not in sys.modules and thread_count() > 1:
                pool.submit(import_module, name)  # if it fails, so will the import that needs it
        yield


def polars_is_stranded() -> bool:
    """Whether polars' threads stayed behind in a parent process. It cannot start others."""
    return _polars_process not in (None, os.getpid())


def claim_polars() -> None:
    """Call this before reading a table. It fails where polars would hang."""
    global _polars_process
    if polars_is_stranded():
        raise InputError(FORKED)
    _polars_process = os.getpid()
