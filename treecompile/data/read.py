"""Any source as a typed table."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from treecompile.data.options import ReadOptions
from treecompile.data.table import Table
from treecompile.tree import Column, Kind, Tree
from treecompile.tree.columns import is_plain_integer
from treecompile.tree.routing import Values

_DEFAULTS = ReadOptions()


def _frame(source: Any) -> pl.DataFrame:
    if isinstance(source, str | Path):
        return pl.read_csv(source, infer_schema=False)
    return pl.DataFrame(source)


def _values(cells: pl.Series, column: Column) -> Values:
    read = [column.read(cell) for cell in cells]
    if column.kind.is_ordered:
        return np.array(read, float)
    codes: dict[Any, int] = {text: i for i, text in enumerate((*column.categories, None))}
    return np.array([codes.get(value, len(codes)) for value in read], np.uint32)


def _column(cells: pl.Series, text: bool) -> Column:
    numbers = cells.cast(pl.Float64, strict=False)
    if not text and cells.dtype != pl.Boolean and numbers.null_count() == cells.null_count():
        return Column(cells.name, Kind.NUMBER, whole=bool((numbers % 1 == 0).all()))
    words = tuple(sorted(map(str, cells.drop_nulls().unique())))
    boolean = tuple(map(str.lower, words)) in [("no", "yes"), ("n", "y"), ("f", "t"), ("false", "true")]
    return Column(cells.name, Kind.BOOLEAN if boolean else Kind.CATEGORY, words)


def read_table(source: object, options: ReadOptions = _DEFAULTS) -> Table:
    frame = _frame(source)
    name = options.target or frame.columns[-1]
    target = _column(frame[name], True)
    kept = [cells for cells in frame if cells.name not in (name, *options.ignore)]
    columns = tuple(_column(cells, cells.name in options.categorical) for cells in kept)
    values = {column.name: _values(frame[column.name], column) for column in columns}
    classes = tuple(map(int, target.categories)) if all(map(is_plain_integer, target.categories)) else None
    return Table(columns, values, target, classes or target.categories, _values(frame[name], target))


def read_values(
    source: object, columns: Sequence[Column], options: ReadOptions = _DEFAULTS
) -> tuple[dict[str, Values], int]:
    frame = _frame(source)
    return {column.name: _values(frame[column.name], column) for column in columns}, len(frame)


def read_labelled(source: object, tree: Tree, options: ReadOptions = _DEFAULTS) -> Table:
    values, _ = read_values(source, (*tree.columns, tree.target), options)
    labels = values.pop(tree.target.name)
    return Table(tree.columns, values, tree.target, tree.classes, labels)


def read_rows(source: object, options: ReadOptions = _DEFAULTS) -> Iterator[dict[str, object]]:
    return _frame(source).iter_rows(named=True)
