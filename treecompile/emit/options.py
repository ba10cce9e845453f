"""What users steer in compiling. Each field mirrors an option."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from treecompile.tree import Label

Returns = Literal["label", "rule", "probability"]
Unknown = Literal["route", "error"]


@dataclass(frozen=True)
class Options:
    returns: Returns = "label"
    class_: Label | None = None  # whose probability; None: the predicted class's
    unknown: Unknown = "route"
    template: str | Path | None = None
    dialect: str | None = None  # None: the portable text
    table: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    monitor: bool = False
    name: str | None = None  # of the Java class, or the prefix of the C header's names
