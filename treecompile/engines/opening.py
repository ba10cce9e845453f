"""Whatever a user passes, as a `Dataset`. Nothing is written to the source, or left behind in it."""

import glob
import re
from collections import defaultdict
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

import polars as pl
from polars.io.plugins import register_io_source

from treecompile.data.dates import own_zone
from treecompile.data.names import excerpts, find_column
from treecompile.data.readers import file_format, input_files, is_glob, open_reader
from treecompile.data.readers.frames import plain_column
from treecompile.data.readers.reader import Batch, TableReader, reported
from treecompile.emit.sql.dialects import find_dialect
from treecompile.engines import engine_of, source_name, url_of
from treecompile.engines.connections import Database, connect
from treecompile.engines.relation import Dataset, EngineColumn, Relation, Schema
from treecompile.engines.vendors import Duckdb, DuckdbRelation, Mysql, Postgres, Spark, Sqlite
from treecompile.model import Column, Kind
from treecompile.options import EngineOptions, ReadOptions, SqlType
from treecompile.util.errors import InputError
from treecompile.util.files import temporary_folder
from treecompile.util.threads import claim_polars, thread_count

_RELATIONS: dict[str, type[Relation]] = {
    "sqlite": Sqlite,
    "duckdb": Duckdb,
    "postgres": Postgres,
    "mysql": Mysql,
    "spark": Spark,
}
_COMMENT = re.compile(r"[;\s]--")
# Embedded DuckDB gets a quarter of --memory, and spills what is more. It needs some for each thread.
_DUCKDB_SHARE = 4
_BYTES_PER_THREAD = 128 << 20


@contextmanager
def open_dataset(source: object, reading: ReadOptions, options: EngineOptions) -> Iterator[Dataset]:
    claim_polars()
    with temporary_folder() as folder, ExitStack() as stack:
        yield Dataset(_open_relation(source, reading, options, folder, stack), reading)


def _open_relation(
    source: Any, reading: ReadOptions, options: EngineOptions, folder: Path, stack: ExitStack
) -> Relation:
    name, engine, url = source_name(source, options), engine_of(source), url_of(source)
    view = f"treecompile_{uuid4().hex}"
    if engine == "spark":
        database = Database(engine, source.sparkSession, name)
        with database.errors():
            # Dropping a view of the frame itself would drop the frame from Spark's cache.
            source.where("TRUE").createTempView(view)
        stack.callback(source.sparkSession.catalog.dropTempView, view)
        return Spark(database, view)
    if engine == "duckdb":
        stack.callback(source.query, view, f"DROP VIEW {view}")
        return DuckdbRelation(Database(engine, source, name), view, folder)
    database = connect(url, read_only=True) if url else replace(connect("duckdb://"), name=name)
    stack.enter_context(database)
    if database.dialect != "duckdb":
        return _RELATIONS[database.dialect](database, _from(database, options))
    _confine(database, folder, options.bytes)
    if url:
        return Duckdb(database, _from(database, options), folder)
    return _open_files(source, database, folder, reading)


def _confine(database: Database, folder: Path, memory: int) -> None:
    """Hold DuckDB to its share of memory, and to the same results on every machine."""
    share = max(memory // _DUCKDB_SHARE, 2 * _BYTES_PER_THREAD)
    settings = {
        "memory_limit": f"'{share}B'",
        "threads": min(thread_count(), share // _BYTES_PER_THREAD),
        "temp_directory": find_dialect("duckdb").string(str(folder / "spill")),
        "enable_external_file_cache": "false",
        "TimeZone": "'UTC'",
    }
    for name, value in settings.items():
        database.query(f"SET {name} = {value}")


def _from(database: Database, options: EngineOptions) -> str:
    """What follows FROM. As a subquery, a query cannot be a statement that writes."""
    if options.query is None:
        return find_dialect(database.dialect).table(options.from_table or _refuse_no_table(database))
    query = _without_semicolon(options.query)
    if not query or (database.dialect == "duckdb" and not _is_one_select(database, query)):
        raise InputError("--query takes a single SELECT statement.")
    return f"(\n{query}\n) AS source"


def _without_semicolon(query: str) -> str:
    """A comment may follow it."""
    query = query.rstrip()
    last_line = max(query.rfind("\n"), query.rfind("'")) + 1
    comment = _COMMENT.search(query, max(last_line - 1, 0))
    return query[: comment.start() if comment else None].rstrip("; \t\r\n")


def _is_one_select(database: Database, query: str) -> bool:
    """DuckDB would run every statement in a text, and COPY writes files even on a read-only connection."""
    with database.errors():
        return [statement.type.name for statement in database.raw.extract_statements(query)] == ["SELECT"]


def _refuse_no_table(database: Database) -> str:
    at = 1 if database.dialect == "spark" else 0
    tables = sorted(row[at] for row in database.query(_RELATIONS[database.dialect].list_tables))
    found = f" It has {excerpts(tables, 12)}." if tables else ""
    raise InputError(
        f"Say which rows of {database.name} to read, with --from-table NAME or --query SQL.{found}"
    )


def _open_files(source: object, database: Database, folder: Path, reading: ReadOptions) -> Relation:
    # Spark and Hadoop leave an empty _SUCCESS beside their output.
    paths = [path for path in input_files(source) if path.stat().st_size]
    if not paths:
        raise InputError(f"No file with rows matches {database.name!r}.")
    parquet = [path for path in paths if file_format(path) == "parquet"]
    if 0 < len(parquet) < len(paths):
        other = next(path for path in paths if path not in set(parquet))
        raise InputError(f"{database.name!r} matches Parquet files and others, such as {other}. Narrow it.")
    relation = (
        Duckdb(database, _read_parquet(paths, is_glob(source)), folder)
        if parquet
        else TextFiles(database, folder, JoinedFiles(paths, reading, alike=True))
    )
    relation.paths = paths
    if any(field.is_instant for field in relation.fields):
        relation.zones = _zones(paths)
    return relation


def _zones(paths: Sequence[Path]) -> dict[str, str]:
    """The time zone of each column for which Parquet files name just one. DuckDB does not read them."""
    named = defaultdict(set)
    for path in paths:
        for name, dtype in (
            pl.scan_parquet(path, glob=False, hive_partitioning=False).collect_schema().items()
        ):
            named[name].add(own_zone(dtype))
    return {name: zone for name, (zone, *others) in named.items() if zone and not others}


def _read_parquet(paths: Sequence[Path], is_pattern: bool) -> str:
    names = ", ".join(find_dialect("duckdb").string(glob.escape(str(path.absolute()))) for path in paths)
    # Folders such as year=2024 become a column only where they tell the files apart.
    is_split = is_pattern and len({path.parent for path in paths}) > 1
    return f"read_parquet([{names}], union_by_name = true{'' if is_split else ', hive_partitioning = false'})"


class JoinedFiles(TableReader):
    """Files read one after another, as one table. Unless `alike`, they need only the columns asked for."""

    def __init__(self, paths: Sequence[Path], options: ReadOptions, *, alike: bool) -> None:
        self._paths, self._options, self._alike = paths, options, alike
        with self._opened(paths[0]) as first:
            super().__init__(first.header)
            self.is_untyped = first.is_untyped
            self.categorical, self.nested = first.categorical, first.nested

    def batches(self, names: Sequence[str], numbers: Collection[str] = ()) -> Iterator[Batch]:
        for done, path in enumerate(self._paths):
            with self._opened(path, self.names) as reader:
                if self._alike and (different := sorted(set(reader.names) ^ set(self.names))):
                    raise InputError(
                        f"Its columns differ from those of {self._paths[0]}, in {excerpts(different)}."
                    )
                own = {name: find_column(name, reader.names, "The model needs") for name in names}
                for batch in reader.batches(list(own.values()), {own[name] for name in numbers}):
                    cells = {name: batch.column(own[name]) for name in names}
                    typed = {name: batch.typed(own[name]) for name in names}
                    share = (done + batch.share) / len(self._paths)
                    yield batch._replace(column=cells.__getitem__, share=share, typed=typed.get)
            for notice in reader.notices:
                self.notice(self._prefix + notice)

    def place(self, number: int) -> str:
        return self._prefix + super().place(number)

    @contextmanager
    def _opened(self, path: Path, names: Sequence[str] = ()) -> Iterator[TableReader]:
        """Messages say which of several files they are about. Known names help to find a header."""
        self._prefix = f"{path}: " if len(self._paths) > 1 else ""
        try:
            with open_reader(path, self._options, [Column(name, Kind.CATEGORY) for name in names]) as reader:
                self.unit, self.decimal = reader.unit, reader.decimal
                yield reader
        except InputError as error:
            raise InputError(f"{self._prefix}{error}") from None


class TextFiles(Duckdb):
    """To draw a sample, DuckDB scans the cells that the ordinary reader streams to it.

    Its own CSV reader would settle encodings, title rows and ragged lines differently.
    """

    files: JoinedFiles

    def __init__(self, database: Database, folder: Path, files: JoinedFiles) -> None:
        self.files = files
        self._fault: InputError | None = None
        super().__init__(database, "cells", folder)

    def _describe(self, sql: str) -> Iterator[EngineColumn]:
        places = range(len(self.files.names))
        return (EngineColumn(f"cell{place}", pl.String(), type=SqlType.UNKNOWN) for place in places)

    def mixed(self, field: EngineColumn) -> str:
        return f"STRUCT_PACK(text := {field.name}, is_number := typed_{field.name})"

    def _fetch(self, sql: str, schema: Schema) -> pl.LazyFrame:
        streamed = {f.name: f.dtype for f in self.fields} | {
            f"typed_{f.name}": pl.Boolean() for f in self.fields
        }
        with closing(_Stream(streamed, self._frames())) as stream:
            self.database.raw.register(self.sql, stream)
            result = super()._fetch(sql, schema)
        if self._fault:
            raise self._fault
        return result

    def _frames(self) -> Generator[pl.DataFrame, None, None]:
        named = list(zip(self.files.names, self.fields, strict=True))
        try:
            for batch in reported(self.files.batches(self.files.names)):
                cells, typed, none = {}, {}, pl.repeat(False, len(batch.places), eager=True)
                for name, field in named:
                    own, are_numbers = plain_column(batch, name)
                    cells[field.name] = own.cast(pl.String)
                    typed[f"typed_{field.name}"] = none if are_numbers is None else pl.Series(are_numbers)
                yield pl.DataFrame(cells | typed)
        except InputError as error:  # it would not come through polars and DuckDB intact
            self._fault = error


class _Stream:
    """Frames as an Arrow stream, with no need of pyarrow. polars pulls them on a thread of its own."""

    def __init__(self, schema: Schema, frames: Generator[pl.DataFrame, None, None]) -> None:
        self._schema = pl.Schema(schema)
        self._frames = frames
        self._lock = Lock()

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        scan = register_io_source(lambda *_: self._pulled(), schema=self._schema)
        return scan.collect_batches(lazy=True).__arrow_c_stream__()

    def _pulled(self) -> Iterator[pl.DataFrame]:
        while True:
            with self._lock:
                frame = next(self._frames, None)
            if frame is None:
                return
            yield frame

    def close(self) -> None:
        """A query may end before the frames do."""
        with self._lock:
            self._frames.close()
