"""A source of rows with the options for reading it. Chooses between memory and a database's engine."""

import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from treecompile import remote
from treecompile.data.options import ReadOptions
from treecompile.keywords import gathered
from treecompile.learners.settings import Settings
from treecompile.remote.options import RemoteOptions
from treecompile.tree import Tree

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from treecompile.audit.evaluate import ModelScores
    from treecompile.data.table import Table

# A file this large needs the compiled kernels, which can load while it is read.
_LARGE_FILE = 1 << 20


class Origin(NamedTuple):
    """Where a tree's counts come from, for the summary and the report. It is never saved."""

    name: str | None = None  # a path, or a description that holds no password
    table: "Table | None" = None
    settings: Settings | None = None  # None: the tree was not learned from this table
    dialect: str | None = None  # of the database that the rows live in


@dataclass(frozen=True)
class Source:
    data: Any = field(repr=False)
    reading: ReadOptions = field(default_factory=ReadOptions)
    database: RemoteOptions = field(default_factory=RemoteOptions)

    @classmethod
    def of(cls, data: object, keywords: dict[str, Any]) -> "Source":
        return cls(data, gathered(ReadOptions, keywords), gathered(RemoteOptions, keywords))

    @property
    def is_remote(self) -> bool:
        return remote.is_remote(self.data, self.database)

    @property
    def name(self) -> str | None:
        if self.is_remote:
            return remote.source_name(self.data, self.database)
        return os.fspath(self.data) if isinstance(self.data, str | os.PathLike) else None

    def table(self) -> "Table":
        """All rows, or a weighted sample of more than memory holds."""
        if self.is_remote:
            return remote.read_remote(self.data, self.reading, self.database)
        from treecompile.data.read import read_table

        return read_table(self.data, self.reading)

    def learn(self, settings: Settings) -> tuple[Tree, Origin]:
        from treecompile import learners

        if self.is_remote:
            learned = remote.learn_remote(self.data, self.reading, settings, self.database)
            return learned.tree, Origin(self.name, learned.table, settings, remote.source_dialect(self.data))
        if self.name and os.path.isfile(self.name) and os.path.getsize(self.name) > _LARGE_FILE:
            threading.Thread(target=learners.warm_up, daemon=True).start()
        table = self.table()
        return learners.learn_tree(table, settings), Origin(self.name, table, settings)

    def labelled(self, tree: Tree) -> "Table":
        from treecompile.data.read import read_labelled

        return read_labelled(self.data, tree, self.reading)

    def rows(self) -> Iterator[dict[str, object]]:
        """The cells as they arrive."""
        from treecompile.data.read import read_rows

        return read_rows(self.data, self.reading)

    def route(self, tree: Tree) -> "NDArray[np.int32]":
        """For each row, the index of its rule."""
        from treecompile.data.read import read_values
        from treecompile.tree.routing import route

        return route(tree, *read_values(self.data, tree.columns, self.reading))

    def score(self, tree: Tree) -> "ModelScores":
        from treecompile.audit.evaluate import score_table

        return score_table(tree, self.labelled(tree))

    def recount(self, tree: Tree) -> tuple[Tree, Origin]:
        from treecompile.audit.recount import recount

        table = self.labelled(tree)
        return recount(tree, table), Origin(self.name, table)
