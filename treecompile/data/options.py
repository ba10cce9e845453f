"""What users steer in reading a table. Each field mirrors an option."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    target: str | None = None  # None: the last column
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()  # columns to learn from although they look like identifiers
    categorical: Sequence[str] = ()
    missing: Sequence[str] = ()
    names: Sequence[str] | None = None  # for a source with no header
    encoding: str | None = None
    sheet: str | None = None
    weight: str | None = None
