"""What every reader offers: its column names, and its rows in batches."""

import logging
import signal
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from functools import cached_property
from types import UnionType
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treecompile.data.names import column_names
from treecompile.options import DecimalMark
from treecompile.util import progress
from treecompile.util.errors import InputError

# Importing polars has system calls restart after Ctrl-C, which then could not end a wait for input.
if sys.platform != "win32":
    signal.siginterrupt(signal.SIGINT, True)

# For each row, where a user finds it: its line in a file, or its number in a frame.
Places = range | NDArray[Any]
# For each cell of text, whether its source holds it as a number, which is in no notation. None if none.
Typed = NDArray[np.bool_] | None

MAX_CELL_BYTES = 1 << 20
# Below this, handing a column to a thread costs more than the work.
THREADED_ROWS = 20_000
_log = logging.getLogger(__name__)


class Batch(NamedTuple):
    # By name. The series itself has another, since polars takes names such as `*` for patterns.
    column: Callable[[str], pl.Series]
    places: Places
    share: float  # about how much of the source is read with this batch, up to 1
    typed: Callable[[str], Typed] = lambda name: None
    is_parsed: bool = False  # whether its source holds as text even the columns that arrive as numbers

    def after(self, rows: int) -> "Batch":
        def typed(name: str) -> Typed:
            return None if (whole := self.typed(name)) is None else whole[rows:]

        return self._replace(
            column=lambda name: self.column(name)[rows:], places=self.places[rows:], typed=typed
        )


class Census(NamedTuple):
    """A column's texts, each with its number of rows. Some may be equal, and some may have no rows."""

    texts: pl.Series
    counts: NDArray[Any]


class TableReader(ABC):
    unit = "row"  # what its places count
    # The decimal mark to assume where no cell shows one.
    decimal: DecimalMark | None = "."
    categorical: frozenset[str] = frozenset()  # columns of numbers that it declares to be codes
    is_untyped = False  # its numbers and dates arrive as text
    first_column = 0  # how many empty columns a sheet has before the table
    nested: frozenset[str] = frozenset()  # columns whose text stands for lists or objects
    sampled_from = 0  # the rows of the whole table, if this is a sample

    def __init__(self, header: Sequence[str]) -> None:
        self.header = tuple(header)  # as written
        self.names = column_names(header)
        self.notices: list[str] = []
        self._logged = 0

    @cached_property
    def positions(self) -> Mapping[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @abstractmethod
    def batches(self, names: Sequence[str], numbers: Collection[str] = ()) -> Iterator[Batch]:
        """These columns, from the first row. Text may arrive parsed in those among `numbers`."""

    def order(self, name: str) -> Sequence[str]:
        """The order that it declares for a column's categories, if any."""
        return ()

    def census(self, names: Sequence[str]) -> Mapping[str, Census]:
        """If this is a sample, the texts that these columns have in the whole table."""
        return {}

    def notice(self, text: str) -> None:
        """Say something once, however often the source is read."""
        if text not in self.notices:
            self.notices.append(text)

    def log_notices(self) -> None:
        for notice in self.notices[self._logged :]:
            _log.warning("%s", notice)
        self._logged = len(self.notices)

    def place(self, number: int) -> str:
        """Where a user finds a row, to start a message with."""
        return f"{self.unit.capitalize()} {number}"


class CellError(InputError):
    """A fault in one row. Whoever knows where the rows came from turns it into a message with the place."""

    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row

    def placed(self, reader: TableReader, places: Sequence[Places]) -> InputError:
        """The error for a row that is counted through these batches' places."""
        row = self.row
        for batch in places:
            if row < len(batch):
                return InputError(f"{reader.place(batch[row])}: {self}")
            row -= len(batch)
        return self


def typed_among(cells: Sequence[object], numbers: type | UnionType) -> Typed:
    """Which of these objects are of the types that stand for numbers."""
    kinds = set(map(type, cells)) - {type(None)}
    if not (typed := {kind for kind in kinds - {bool} if issubclass(kind, numbers)}):
        return None
    return np.ones(len(cells), bool) if typed == kinds else np.array([type(cell) in typed for cell in cells])


def reported(batches: Iterator[Batch]) -> Generator[Batch, None, None]:
    """The same batches, with a progress bar."""
    with progress.task("Reading", 1) as advance:
        done = 0.0
        for batch in batches:
            yield batch
            advance(batch.share - done)
            done = batch.share
