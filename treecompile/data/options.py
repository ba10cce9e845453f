"""What users steer in reading a table. Each field mirrors an option."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class ReadOptions:
    target: str | None = None  # None: the last column
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()  # columns to take as they are: not as identifiers, and with no case merged
    categorical: Sequence[str] = ()
    missing: Sequence[str] = ()
    names: Sequence[str] | None = None  # for a source with no header
    encoding: str | None = None
    sheet: str | None = None
    weight: str | None = None
    # For files that leave it open whether 1,234 has decimals, and whether 01/02/2024 is in January.
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
