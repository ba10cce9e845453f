"""Folds and samples, drawn from the rows' content so that the order of the rows never matters."""

from collections.abc import Iterator
from dataclasses import replace
from heapq import heapreplace

import numpy as np

from treecompile.data.table import Table
from treecompile.learners.kernels import Array
from treecompile.learners.kernels.coding import ODD, hash_rows, mix_in
from treecompile.learners.kernels.runtime import run_all
from treecompile.model import Column, Kind

_BLOCK = 1 << 16  # small enough to stay in the processor's cache
_MARK_SHIFT = np.uint64(44)
_CHANCE_COPIES = 0.25  # a row that is expected to have this many copies may well have some by chance
_KEY_ROWS = 5  # with so many rows to a category, a column names kinds of case, and not single records


def _keys(table: Table, columns_only: bool = False) -> Array:
    """Numbers that sort the rows by class, then by a hash. Every nth row so sorted is a stratified sample.

    With `columns_only`, rows that differ only in label or weight have the same key.
    """
    columns = [table.values[column.name] for column in table.columns]
    if table.weights is not None and not columns_only:
        columns.append((table.weights / (table.weights.max() or 1)).astype(np.float32))
    if table.amounts is not None and not columns_only:
        columns.append(table.amounts)
    class_bits = np.uint64(max(len(table.classes) - 1, 1).bit_length())
    keys = np.empty(len(table), np.uint64)

    def hash_block(start: int) -> None:
        labels = table.labels[start : start + _BLOCK].astype(np.uint64)
        if columns_only:
            labels[:] = 0
        bits = labels + ODD
        for column in columns:
            mix_in(np.ascontiguousarray(column[start : start + _BLOCK], float).view(np.uint64), bits)
        keys[start : start + _BLOCK] = labels << (np.uint64(64) - class_bits) | bits >> class_bits

    starts = range(0, len(table), _BLOCK)
    run_all("Shuffling", hash_block, starts, large=len(starts) > 1)
    return keys


def row_hashes(codes: Array) -> Array:
    """A number for each row of codes, which only equal rows share."""
    factors = mixed(mixed(np.arange(1, codes.shape[1] + 1, dtype=np.uint64))) | np.uint64(1)
    hashes = np.empty(len(codes), np.uint64)

    def hash_block(start: int) -> None:
        hash_rows(codes[start : start + _BLOCK], factors, own := hashes[start : start + _BLOCK])
        own[:] = mixed(own)

    run_all("Shuffling", hash_block, range(0, len(codes), _BLOCK), large=len(codes) > _BLOCK)
    return hashes


def mixed(bits: Array) -> Array:
    return np.asarray((bits ^ bits >> np.uint64(29)) * ODD)


def evenly_drawn(hashes: Array, size: int) -> Array:
    """The places of `size` hashes at even steps in their order. One may stand in for its copies."""
    size = min(size, len(hashes))
    # Sorting the hashes is ten times as fast as sorting the rows by them, so the rows are found afterwards.
    chosen, marked = np.sort(hashes)[np.arange(size) * len(hashes) // size], np.zeros(1 << 20, bool)
    marked[chosen >> _MARK_SHIFT] = True
    near = np.flatnonzero(marked.take((hashes >> _MARK_SHIFT).view(np.int64)))
    near = near[np.argsort(hashes[near])]
    return np.asarray(near[np.searchsorted(hashes[near], chosen)])


def thinned(table: Table, most: int) -> tuple[Table, Array]:
    """At most about so many rows, in an order of their own, and how many of the table's each stands for.

    The largest classes are thinned first, and weighted to make up for it.
    """
    order, sizes = np.argsort(_keys(table)), np.bincount(table.labels)
    ascending = np.sort(sizes)
    quota = ((most - np.cumsum(ascending) + ascending) // np.arange(len(sizes), 0, -1)).max()
    kept = np.minimum(sizes, max(quota, 1))
    parts = np.split(order, np.cumsum(sizes)[:-1])
    rows = [part[np.arange(n) * len(part) // max(n, 1)] for part, n in zip(parts, kept, strict=True)]
    sample = table.take(np.concatenate(rows))
    stands_for = (sizes / np.maximum(kept, 1))[sample.labels]
    if len(sample) < len(table):
        weights = stands_for if sample.weights is None else stands_for * sample.weights
        sample = replace(sample, weights=weights / len(table))  # relative, and so no count of rows
    return sample, stands_for


def deal_folds(table: Table, count: int) -> Array:
    """Each row's fold. Labels and chance likenesses are spread evenly. A record's copies stay together."""
    folds = np.empty(len(table), np.min_scalar_type(count))
    order = np.argsort(_keys(table)) if table.amounts is None else np.lexsort((_keys(table), table.amounts))
    for fold in range(count):
        folds[order[fold::count]] = fold
    rows, records = _repeated_records(table, len(table))
    folds[rows] = _deal_groups(records, table.labels[rows], count)
    return folds


def folds_by(table: Table, column: Column, count: int) -> Array:
    """Each row's fold, which is the same for equal values. Dates make one more, and are in order of time."""
    values = table.values[column.name]
    if column.kind is not Kind.DATE:
        return _deal_groups(values, table.labels, count)
    ordered = np.sort(values)
    ends = ordered[np.arange(1, count + 1) * (len(values) - 1) // (count + 1)]
    # The last day ends no period, so that there are always rows to test.
    return np.unique(np.minimum(ends, ordered[ordered < ordered[-1]][-1])).searchsorted(values)


def _deal_groups(groups: Array, labels: Array, count: int) -> Array:
    """Each row's fold, which is the same for a whole group. The largest go first, to the emptiest fold."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.lexsort((np.bincount(group_of, labels) / sizes, -sizes))
    folds, filled = np.empty(len(sizes), np.intp), [(0, fold) for fold in range(count)]
    for group, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        rows, folds[group] = filled[0]
        heapreplace(filled, (rows + size, filled[0][1]))
    return np.asarray(folds[group_of])


def distinct_share(table: Table, whole: int) -> float:
    """The share of the rows that are left if each record is there once. The table is part of `whole` rows."""
    rows, records = _repeated_records(table, whole)
    return 1 - (len(rows) - len(np.unique(records))) / len(table)


def _repeated_records(table: Table, whole: int) -> tuple[Array, Array]:
    """The rows that agree in more than chance explains, and for each a key that its copies share.

    New rows will be like the others as often as these are, so chance likeness is no leak. Labels play no
    part: keeping together only the rows that agree on them would make a tree look worse than guessing.
    """
    keys = _keys(table, columns_only=True)
    _, first, group_of, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    # So many copies that the table could hold fewer such groups are a common case, and not one record.
    groups = np.flatnonzero((sizes > 1) & (sizes**2 < whole))
    expected = np.full(len(groups), float(whole))
    for values in _free_columns(table):
        if not (expected >= _CHANCE_COPIES).any():
            break
        ordered, own = np.sort(values), values[first[groups]]
        expected *= (ordered.searchsorted(own, "right") - ordered.searchsorted(own)) / len(table)
    rows = np.flatnonzero(np.isin(group_of, groups[expected < _CHANCE_COPIES]))
    return rows, keys[rows]


def _free_columns(table: Table) -> Iterator[Array]:
    """The columns' values, but not those that follow from the finest categories, as a price does."""
    keys = [column for column in table.columns if 0 < len(column.categories) * _KEY_ROWS <= len(table)]
    key = max(keys, key=lambda column: len(column.categories), default=None)
    codes = table.values[key.name] if key else np.zeros(len(table), np.uint8)
    _, first, code_of = np.unique(codes, return_index=True, return_inverse=True)
    for column in table.columns:
        values = table.values[column.name]
        if column is key or not np.array_equal(values, values[first][code_of], equal_nan=True):
            yield values
