"""Where rows come from. A source offers its table, its batches and its counts by rule.

`source_of` chooses between memory and an engine. All other work is written once, over those three.
"""

import logging
import os
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from treecompile.audit.origin import Origin, file_stamp
from treecompile.audit.summary import reading_notes
from treecompile.data.readers import bytes_in_memory, input_files, is_glob, open_reader
from treecompile.engines import engine_of, source_name, url_of
from treecompile.engines.connections import dialect_of
from treecompile.model import Column, RuleSet
from treecompile.model.columns import by_cell
from treecompile.options import DecideOptions, EngineOptions, LearnOptions, ReadOptions
from treecompile.util.errors import InputError
from treecompile.util.text import counted, printable
from treecompile.util.threads import importing, polars_is_stranded
from treecompile.util.urls import redact

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from treecompile.audit.diff import Diff
    from treecompile.audit.results import ModelScores
    from treecompile.data.readers.reader import TableReader
    from treecompile.data.table import RuleCounts, Table
    from treecompile.engines.relation import Dataset

CHECKED_ROWS = 10_000  # `verify` takes them all

_log = logging.getLogger(__name__)


def source_of(data: object, reading: ReadOptions, engine: EngineOptions | None = None) -> "Source":
    engine = engine or EngineOptions()
    path = os.fspath(data) if isinstance(data, str | os.PathLike) else None
    if url := url_of(data):
        return EngineSource(data, reading, source_name(data, engine), url, dialect_of(url), engine)
    if data is not None and (engine.from_table is not None or engine.query is not None):
        if path is not None and not input_files(data):
            raise InputError(f"There is no database file {redact(path)!r}.")
        raise InputError(
            "--from-table and --query need a database: a SQLite or DuckDB file, "
            "or a URL such as postgresql://USER@HOST/DATABASE."
        )
    if engine_of(data) or is_glob(data) or (path and bytes_in_memory(Path(path)) > engine.bytes):
        return EngineSource(data, reading, source_name(data, engine), None, engine_of(data), engine)
    return MemorySource(data, reading, path)


def reads(source: object, path: str | os.PathLike[str]) -> bool:
    """Whether a source reads this file: by any name, as standard input, in a glob or by a database's URL."""
    is_stdin = isinstance(source, str) and source == "-"  # a frame would compare each cell
    files = input_files("/dev/stdin" if is_stdin else source) if os.path.isfile(path) else ()
    return any(file.samefile(path) for file in files)


@dataclass(frozen=True)
class Source(ABC):
    data: Any = field(repr=False)
    reading: ReadOptions
    name: str | None  # a path, or a description that holds no password
    url: str | None = field(default=None, repr=False)
    dialect: str | None = None  # of the engine that holds the rows. Plain files have none
    _kept: list["TableReader"] = field(default_factory=list, init=False, repr=False, compare=False)

    @abstractmethod
    def sample(self) -> tuple["Table", float | None]:
        """All rows and None, or a weighted sample and the greatest share of a label's rows that it has."""

    @abstractmethod
    def reader(self, columns: Sequence[Column], whole: bool = False) -> AbstractContextManager["TableReader"]:
        """The rows in batches, with cells in a model's columns at least, or if `whole` in all."""

    @abstractmethod
    def count(self, ruleset: RuleSet) -> "RuleCounts":
        """All labelled rows, by rule and class."""

    def as_pipe(self) -> "Source | None":
        """This source, if it names a pipe. Another of that name would find the pipe used up."""
        return self if self.name and os.path.exists(self.name) and Path(self.name).is_fifo() else None

    def _rereadable(self, columns: Sequence[Column] = ()) -> object:
        """The data. A stream gives its rows only once, so its reader, which has a copy, is kept instead."""
        if not (self.as_pipe() or isinstance(self.data, Iterator)):
            return self.data
        if not self._kept:
            stack = ExitStack()
            weakref.finalize(self, stack.close)
            self._kept.append(stack.enter_context(open_reader(self.data, self.reading, columns)))
        return self._kept[0]

    def origin(self) -> Origin:
        return Origin(self.name, dialect=self.dialect, stamp=file_stamp(self.name), reading=self.reading)

    def _with_types(self, origin: Origin, ruleset: RuleSet) -> Origin:
        return origin

    def noted_table(self) -> "Table":
        """The table, for work that prints no summary: the notes on its reading are logged."""
        table, _ = self.sample()
        for note in reading_notes(table):
            _log.warning(note)
        return table

    def learn(self, settings: LearnOptions) -> tuple[RuleSet, Origin]:
        origin = self.origin()
        ruleset, table = self._learned(settings)
        return ruleset, self._with_types(origin, ruleset)._replace(table=table, settings=settings)

    def _learned(self, settings: LearnOptions) -> tuple[RuleSet, "Table"]:
        from treecompile.learners import learn_ruleset

        table, _ = self.sample()
        with importing("jinja2"):
            return learn_ruleset(table, settings), table

    def score(self, ruleset: RuleSet, deciding: DecideOptions) -> "ModelScores":
        from treecompile.audit.evaluate import score

        found = self.count(ruleset)
        _log_notes(found)
        return score(ruleset, found, deciding)

    def recount(self, ruleset: RuleSet) -> tuple[RuleSet, Origin]:
        from treecompile.learners.monotone import keeps_order
        from treecompile.model.counting import recounted

        origin, found = self.origin(), self.count(ruleset)
        if found.target.name != ruleset.outcome.name:
            raise InputError(
                f"The rules give {ruleset.outcome.name!r}, and {found.target.name!r} holds other values. "
                "For its rate under each answer, use: treecompile evaluate MODEL DATA --target COLUMN"
            )
        if found.table is None:  # else the summary has the table's notes
            _log_notes(found)
        old = ruleset
        ruleset = recounted(old, found.target, found.classes, found.counts, found.weights, found.measures)
        # A regression answers with its values, which stay.
        if "monotone" in ruleset.settings and not found.measures and not keeps_order(old, ruleset):
            _log.warning("Counted on these rows, the rates may break --monotone. Only learning keeps to it.")
            ruleset = replace(ruleset, settings={k: v for k, v in old.settings.items() if k != "monotone"})
        return ruleset, self._with_types(origin, ruleset)._replace(table=found.table, before=old)

    def rows(self, ruleset: RuleSet) -> Iterator[dict[str, object]]:
        """The cells of the model's columns, as they arrive."""
        from treecompile.data.read import read_rows

        with self.reader(ruleset.columns) as reader:
            yield from read_rows(reader, ruleset.columns, self.reading)

    def cells(self, ruleset: RuleSet) -> dict[str, str]:
        """Where a spreadsheet that opens this table has each input's first value, such as B2."""
        from xlsxwriter.utility import xl_col_to_name

        from treecompile.data.conversion import names_in

        with self.reader(ruleset.inputs, whole=True) as reader:
            first = next((batch.places[0] for batch in reader.batches(reader.names) if len(batch.places)), 2)
            row = first if reader.is_untyped else 2
            return {
                column.cell: f"{xl_col_to_name(reader.first_column + reader.positions[name])}{row}"
                for column, name in zip(ruleset.inputs, names_in(reader, ruleset.inputs), strict=True)
            }

    def rows_to_check(self, ruleset: RuleSet) -> Iterator[dict[str, object]] | None:
        """Those that --check runs beside its probe rows."""
        return islice(self.rows(ruleset), CHECKED_ROWS)

    def diff(self, old: RuleSet, new: RuleSet) -> "Diff":
        from treecompile.audit.diff import diff

        return diff(old, new, self._rereadable(old.columns), self.reading)

    def route(self, ruleset: RuleSet, strict: bool = False) -> "NDArray[np.int32]":
        """For each row, the index of its rule. If strict, a missing or unseen value on the way fails."""
        from treecompile.data.predicting import routed

        with self.reader(ruleset.columns) as reader:
            return routed(ruleset, reader, self.reading, strict)

    def write_predictions(
        self,
        ruleset: RuleSet,
        answers: Mapping[str, Sequence[object]],
        file: IO[bytes],
        *,
        strict: bool,
        extension: str,
    ) -> None:
        """The rows, each followed by its rule's `answers`."""
        from treecompile.data.writers.predictions import write_predictions

        with self.reader(ruleset.columns, whole=True) as rows:
            write_predictions(ruleset, answers, rows, self.reading, file, strict=strict, extension=extension)


class MemorySource(Source):
    """A file, a data frame or an array that is read whole."""

    def sample(self) -> tuple["Table", None]:
        from treecompile.data.read import read_table

        with importing("treecompile.learners.compact", "llvmlite.binding"):
            return read_table(self._rereadable(), self.reading), None

    def reader(self, columns: Sequence[Column], whole: bool = False) -> AbstractContextManager["TableReader"]:
        return open_reader(self._rereadable(columns), self.reading, columns)

    def count(self, ruleset: RuleSet) -> "RuleCounts":
        from treecompile.data.read import read_labelled
        from treecompile.data.table import RuleCounts

        table = read_labelled(self._rereadable(ruleset.columns), ruleset, self.reading)
        return RuleCounts.of(ruleset, table)

    def route(self, ruleset: RuleSet, strict: bool = False) -> "NDArray[np.int32]":
        from treecompile.data.predicting import routed, without_threads

        if not polars_is_stranded():
            return super().route(ruleset, strict)
        return routed(
            ruleset, without_threads(self.data, ruleset.columns, self.reading), self.reading, strict
        )


@dataclass(frozen=True)
class EngineSource(Source):
    """Rows that an engine scans. Each call connects anew, since servers end connections that sit idle."""

    engine: EngineOptions = field(default_factory=EngineOptions)

    @property
    def _is_one_file(self) -> bool:
        """A reader streams a single file of any size, with no engine."""
        return bool(not self.url and file_stamp(self.name))

    def opened(self) -> AbstractContextManager["Dataset"]:
        from treecompile.engines.opening import open_dataset

        return open_dataset(self.data, self.reading, self.engine)

    def column_types(self, columns: Mapping[str, Column]) -> dict[str, str]:
        """The type of each of the table's columns. `columns` are a model's, by their names in the table."""
        with self.opened() as dataset:
            return dataset.relation.types(columns)

    def _with_types(self, origin: Origin, ruleset: RuleSet) -> Origin:
        types = self.column_types(by_cell(ruleset.columns)) if self.dialect else None
        return origin._replace(engine=self.engine, types=types)

    def sample(self) -> tuple["Table", float | None]:
        from treecompile.engines.sampling import fetch_table

        with self.opened() as dataset:
            return fetch_table(dataset, self.engine.bytes)

    def _learned(self, settings: LearnOptions) -> tuple[RuleSet, "Table"]:
        from treecompile.learners import learn_ruleset
        from treecompile.learners.windowing import learn_in_rounds

        table, rate = self.sample()
        if rate is None:
            return learn_ruleset(table, settings), table
        ruleset, table = learn_in_rounds(table, rate, settings, self._count_again, self._sample_with_errors)
        drawn, *notices = table.notices
        drawn += " The sample chose the tests; the rules' labels and counts are from all rows."
        return ruleset, replace(table, notices=(drawn, *notices))

    def _count_again(self, ruleset: RuleSet) -> "RuleCounts":
        if (found := self.count(ruleset)).truth.labels != ruleset.outcome.labels:
            raise InputError(
                f"A new class, {found.classes[-1]!r}, turned up in {self.name} "
                "while it was read. Learn from rows that stay the same from one scan to the next."
            )
        return found

    def _sample_with_errors(self, rulesets: Sequence[RuleSet], errors: int) -> "Table | None":
        from treecompile.engines.sampling import Extra, fetch_table
        from treecompile.engines.tallying import errors_sql, needs_reader

        with self.opened() as dataset:
            if any(needs_reader(ruleset, dataset) for ruleset in rulesets):
                return None
            extra = Extra(partial(errors_sql, rulesets, dataset), errors)
            return fetch_table(dataset, self.engine.bytes, extra)[0]

    @contextmanager
    def reader(self, columns: Sequence[Column], whole: bool = False) -> Iterator["TableReader"]:
        if self._is_one_file:
            with open_reader(self.data, self.reading, columns) as reader:
                yield reader
        else:
            with self.opened() as dataset:
                yield dataset.relation.files or dataset.reader(columns, whole)

    def count(self, ruleset: RuleSet) -> "RuleCounts":
        from treecompile.engines.tallying import count_in_engine

        with self.opened() as dataset:
            return count_in_engine(ruleset, dataset)

    def rows_to_check(self, ruleset: RuleSet) -> None:
        """None, since an engine would send all its rows before the first could be read."""

    def diff(self, old: RuleSet, new: RuleSet) -> "Diff":
        if not self._is_one_file:
            raise InputError(f"diff counts the rows of one file or data frame, and cannot read {self.name}.")
        return super().diff(old, new)


def _log_notes(found: "RuleCounts") -> None:
    if found.unlabelled:
        _log.warning("Left out %s with no label.", counted(found.unlabelled, "row"))
    for notice in found.notices:
        _log.warning("%s", printable(notice))
