"""Folds and samples, drawn from the rows' content so that the order of the rows never matters."""

import numpy as np

from treecompile.data.table import Table
from treecompile.learners.kernels.records import Array

_BLOCK = 1 << 15  # small enough to stay in the processor's cache
_ODD = np.uint64(0x9E3779B97F4A7C15)


def shuffled_rows(table: Table) -> Array:
    """Row numbers sorted by class, then by a hash of the row. Every nth of them is a stratified sample."""
    columns = [table.values[column.name] for column in table.columns]
    columns += (
        [] if table.weights is None else [(table.weights / (table.weights.max() or 1)).astype(np.float32)]
    )
    class_bits = np.uint64(max(len(table.classes) - 1, 1).bit_length())
    keys = np.empty(len(table), np.uint64)
    for start in range(0, len(table), _BLOCK):
        labels = table.labels[start : start + _BLOCK].astype(np.uint64)
        mixed = labels + _ODD
        for column in columns:
            # Adding zero gives every type of number, and both zeros, the same bits.
            numbers = np.add(column[start : start + _BLOCK], 0.0, dtype=np.float64)
            numbers[np.isnan(numbers)] = np.inf
            mixed ^= numbers.view(np.uint64)
            mixed ^= mixed >> np.uint64(32)
            mixed *= _ODD
        keys[start : start + _BLOCK] = labels << (np.uint64(64) - class_bits) | mixed >> class_bits
    return np.argsort(keys)


def deal_folds(table: Table, count: int) -> Array:
    """Each row's fold. Classes, and copies of one row, are spread evenly."""
    folds = np.empty(len(table), np.min_scalar_type(count))
    order = shuffled_rows(table)
    for fold in range(count):
        folds[order[fold::count]] = fold
    return folds
