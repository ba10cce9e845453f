"""What users steer in learning. Each field mirrors an option."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Algorithm = Literal["compact", "id3", "c45", "cart"]
Criterion = Literal["gain", "gain-ratio", "gini"]
Objective = Literal["label", "probability"]


@dataclass(frozen=True)
class Settings:
    algorithm: Algorithm = "compact"
    criterion: Criterion | None = None  # None: the algorithm's own
    max_depth: int | None = None
    max_rules: int | None = None
    min_leaf: int | None = None  # None: the algorithm's own
    prune: bool = True
    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None  # by label, or by its text
    objective: Objective = "label"
