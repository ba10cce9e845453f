"""`treecompile splits`."""

import logging

from treecompile.cli import output as out
from treecompile.cli.options import Data, Database, Learning, Output, Reading
from treecompile.sources import Source

_log = logging.getLogger(__name__)


def command(
    data: Data, *, output: Output = None, settings: Learning, reading: Reading, database: Database
) -> None:
    """Show each column's gain, gain ratio and Gini at every split.

    Gains are in bits, and Gini is the weighted impurity after the split.

    Example: treecompile splits weather.csv --algorithm id3
    """
    from treecompile.audit.splits import score_splits
    from treecompile.summary import reading_notes

    out.check(output, [data])
    table = Source(data, reading, database).table()
    for note in reading_notes(table):
        _log.warning(note)
    out.write(f"{score_splits(table, settings)}\n", output, [data])
