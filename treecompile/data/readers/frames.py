"""Tables that arrive typed: data frames, arrays, rows of dicts, and Parquet."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import cached_property, partial
from numbers import Integral, Number, Real
from typing import Any

import numpy as np
import polars as pl

from treecompile.data.readers.orders import order_of
from treecompile.data.readers.reader import Batch, TableReader, Typed, typed_among
from treecompile.model import Column
from treecompile.model.columns import cell_text
from treecompile.options import ReadOptions
from treecompile.util.errors import InputError

_BATCH_CELLS = 4_000_000


class Columns(TableReader):
    """Columns in memory, each converted only if it is asked for."""

    def __init__(
        self, header: Iterable[object], column: Callable[[int], Any], rows: int, options: ReadOptions
    ):
        super().__init__(given_header(header, options))
        self._column = column
        self._rows = rows

    def batches(self, names: Sequence[str], numbers: Collection[str] = ()) -> Iterator[Batch]:
        yield Batch(lambda name: as_series(self._column(self.positions[name])), range(1, self._rows + 1), 1)


class _Declaring(Columns):
    """Columns that stand ready, each with a type of its own."""

    def order(self, name: str) -> Sequence[str]:
        return order_of(self._column(self.positions[name]))


class Scanned(TableReader):
    """A query or a file that polars streams."""

    def __init__(
        self, scan: pl.LazyFrame, options: ReadOptions, orders: Callable[[int], Sequence[str]] | None = None
    ) -> None:
        try:
            written = scan.collect_schema().names()
            self._rows = int(scan.select(pl.len()).collect().item())
        except (pl.exceptions.PolarsError, OSError) as error:
            raise _unreadable(error) from None
        super().__init__(given_header(written, options))
        self._scan, self._orders = scan, orders

    def order(self, name: str) -> Sequence[str]:
        dtype = self._dtypes[place := self.positions[name]]
        return (
            self._orders(place)
            if self._orders and dtype == pl.Categorical
            else order_of(pl.Series(dtype=dtype))
        )

    @cached_property
    def _dtypes(self) -> list[pl.DataType]:
        return self._scan.collect_schema().dtypes()

    def batches(self, names: Sequence[str], numbers: Collection[str] = ()) -> Iterator[Batch]:
        scan = self._scan.select(
            [pl.nth(at).alias(str(at)) for at in [self.positions[n] for n in names] or [0]]
        )
        done = 0
        try:
            for frame in scan.collect_batches(chunk_size=max(_BATCH_CELLS // max(len(names), 8), 5_000)):
                start, done = done, done + len(frame)
                columns = dict(zip(names, frame, strict=False))
                yield Batch(columns.__getitem__, range(start + 1, done + 1), done / max(self._rows, 1))
        except (pl.exceptions.PolarsError, OSError) as error:
            raise _unreadable(error) from None


def _unreadable(error: Exception) -> InputError:
    return InputError(f"The table cannot be read: {str(error).splitlines()[0]}")


def given_header(written: Iterable[object], options: ReadOptions) -> Sequence[str]:
    header = list(map(str, written))
    if options.names and len(options.names) != len(header):
        raise InputError(
            f"--names gives {len(options.names)} names, but the table has {len(header)} columns."
        )
    return options.names or header


def in_memory(table: Any, options: ReadOptions, needed: Sequence[Column] = ()) -> TableReader:
    if isinstance(table, list) and not table:  # with no row to name its columns, it has any that are needed
        table = {column.name: [] for column in needed}
    if isinstance(table, pl.LazyFrame):
        return Scanned(table, options)
    if isinstance(table, pl.DataFrame):
        return _Declaring(table.columns, table.to_series, len(table), options)
    if _is_pandas(table, "DataFrame"):
        return _pandas_frame(table, options)
    if isinstance(table, np.ndarray):
        return _array(np.asarray(table) if isinstance(table, np.matrix) else table, options)
    if isinstance(table, Mapping):
        return _mapping(table, options)
    if type(table).__module__ == "pyarrow.lib" and hasattr(table, "column_names"):
        return _Declaring(table.column_names, table.column, len(table), options)
    if hasattr(table, "__arrow_c_stream__") and not _is_pandas(table, "Series"):
        return in_memory(pl.DataFrame(table), options)
    if isinstance(table, Iterable) and not isinstance(table, bytes):
        return _records(list(table), options)
    raise InputError(
        f"A table is a path, a data frame, an array or a list of dicts; not {type(table).__name__}."
    )


def _is_pandas(thing: object, kind: str) -> bool:
    return isinstance(thing, getattr(sys.modules.get("pandas"), kind, ()))


def _pandas_frame(frame: Any, options: ReadOptions) -> TableReader:
    columns = [cells for _, cells in frame.items()]
    reader = _Declaring(frame.columns, columns.__getitem__, len(frame), options)
    reader.categorical = frozenset(
        name
        for name, cells in zip(reader.names, columns, strict=True)
        if cells.dtype == "category" and cells.dtype.categories.dtype.kind in "iu"
    )
    return reader


def _array(array: Any, options: ReadOptions) -> TableReader:
    if fields := array.dtype.names:
        return _mapping({name: array[name] for name in fields}, options)
    if array.ndim != 2:
        raise InputError(f"An array needs two dimensions, rows and columns. This one has {array.ndim}.")
    header = (f"x{place}" for place in range(array.shape[1]))
    return Columns(header, lambda place: array[:, place], len(array), options)


def _mapping(table: Mapping[Any, Any], options: ReadOptions) -> TableReader:
    columns = list(table.values())
    if any(isinstance(cells, str) or not hasattr(cells, "__len__") for cells in columns):
        raise InputError("A dict is read as columns, each a sequence. Put a single row in a list: [row].")
    if len(lengths := set(map(len, columns))) > 1:
        raise InputError(f"The columns differ in length, from {min(lengths):,} to {max(lengths):,} rows.")
    return _Declaring(table, columns.__getitem__, max(lengths, default=0), options)


def _records(rows: list[Any], options: ReadOptions) -> TableReader:
    kinds = set(map(type, rows))
    if all(issubclass(kind, Mapping) for kind in kinds):
        keys = list({key: None for shape in dict.fromkeys(map(tuple, rows)) for key in shape})
        return Columns(keys, lambda place: [row.get(keys[place]) for row in rows], len(rows), options)
    if all(issubclass(kind, list | tuple | np.ndarray) for kind in kinds) and len(set(map(len, rows))) == 1:
        header = getattr(rows[0], "_fields", [f"x{place}" for place in range(len(rows[0]))])
        return Columns(header, lambda place: [row[place] for row in rows], len(rows), options)
    raise InputError("Each row must be a dict, or a sequence as long as the others.")


def as_series(cells: Any) -> pl.Series:
    """One column of any library as a polars Series, with no copy of plain numbers."""
    if isinstance(cells, pl.Series):
        return cells.alias("")
    if _is_pandas(cells, "Series") or _is_pandas(cells, "Index"):
        return _from_pandas(cells)
    if isinstance(cells, np.ndarray):
        return _from_numpy(cells)
    if hasattr(cells, "__arrow_c_stream__") or hasattr(cells, "__arrow_c_array__"):
        return pl.Series(cells).alias("")
    return _from_objects(list(cells))


def _from_numpy(cells: Any) -> pl.Series:
    if cells.ndim != 1:
        raise InputError(f"A column needs one dimension. This one has the shape {cells.shape}.")
    if isinstance(cells, np.ma.MaskedArray):
        return _from_objects(cells.tolist())
    if cells.dtype.kind == "M":
        return pl.Series(cells.astype("datetime64[us]"))
    if cells.dtype.kind in "biuf":
        is_usual = cells.dtype.kind != "f" or cells.dtype == np.float32
        return pl.Series(cells.astype(cells.dtype.newbyteorder("=") if is_usual else np.float64, copy=False))
    return _from_objects((cells.astype(str) if cells.dtype.kind == "S" else cells).tolist())


def _from_pandas(cells: Any) -> pl.Series:
    """Unlike `polars.from_pandas`, this needs pyarrow only where pandas has used it."""
    dtype = cells.dtype
    if getattr(dtype, "storage", None) == "pyarrow":
        return as_series(cells.array.__arrow_array__())
    if dtype.kind == "M" and getattr(dtype, "tz", None):
        instants = _from_numpy(cells.array.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
        try:
            return instants.dt.convert_time_zone(str(dtype.tz).removeprefix("UTC") or "UTC")
        except pl.exceptions.PolarsError:  # a zone with no name, whose offsets only text can keep
            return _from_objects([cell_text(moment) or None for moment in cells])
    if isinstance(dtype, np.dtype) and dtype.kind in "biufM":
        return _from_numpy(cells.to_numpy())
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        filled = _from_numpy(cells.to_numpy(dtype.numpy_dtype, na_value=0))
        return filled.clone().scatter(np.flatnonzero(cells.isna()), None)
    try:
        codes, distinct = (cells.array.codes, dtype.categories) if dtype == "category" else cells.factorize()
    except (TypeError, NotImplementedError):  # lists or dicts in cells
        return _from_objects(cells.tolist())
    texts = _from_objects([*distinct.tolist(), None])
    if texts.dtype == pl.String:
        texts = texts.cast(pl.Enum(texts[:-1]))
    elif dtype != "category":  # factorizing took 1, 1.0 and True for one value
        return _from_objects(cells.tolist())
    return texts.gather(codes)  # the code of a gap is -1


def _from_objects(cells: list[Any]) -> pl.Series:
    """Typed if all cells that are no gaps have one type, else as they are."""
    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) > 1:
        cells = [cell if isinstance(cell, str) or cell_text(cell) else None for cell in cells]
        kinds = set(map(type, cells)) - {type(None)}
    typed = partial(pl.Series, values=cells)
    try:
        if all(issubclass(kind, str) for kind in kinds):
            return typed(dtype=pl.String) if kinds <= {str} else _from_objects([c and str(c) for c in cells])
        if all(issubclass(kind, np.integer | np.float64 | np.bool_) for kind in kinds):
            return _from_objects([None if cell is None else cell.item() for cell in cells])
        if kinds in ({bool}, {int}, {float}, {date}):
            return typed()
    except (OverflowError, TypeError, UnicodeError):
        pass
    return typed(dtype=pl.Object)


def plain_column(batch: Batch, name: str) -> tuple[pl.Series, Typed]:
    """A column with one type, and which of its cells are numbers, even if that type is text."""
    cells = batch.column(name)
    if cells.dtype == pl.Object:
        return plain_series(cells), typed_among(cells.to_list(), Number)
    is_typed = cells.dtype.is_numeric() and not batch.is_parsed
    return cells, np.broadcast_to(True, len(cells)) if is_typed else batch.typed(name)


def plain_series(cells: pl.Series) -> pl.Series:
    """Cells of mixed types as numbers, if all are, and otherwise as text."""
    if cells.dtype != pl.Object:
        return cells
    values = cells.to_list()
    texts = pl.Series(
        [cell_text(cell).encode(errors="replace").decode() or None for cell in values], dtype=pl.String
    )
    present = [cell for cell in values if cell is not None]
    # Integers stay text, which keeps every digit of a long code.
    if all(isinstance(cell, Real) for cell in present) and not all(
        isinstance(cell, Integral) for cell in present
    ):
        numbers = texts.cast(pl.Float64, strict=False)
        return numbers if numbers.null_count() == texts.null_count() else texts
    return texts
