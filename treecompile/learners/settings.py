"""What users steer in learning. Each field mirrors an option."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, get_args

from treecompile.errors import InputError, suggestion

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

    def __post_init__(self) -> None:
        for name, choices in (("algorithm", Algorithm), ("criterion", Criterion), ("objective", Objective)):
            value = getattr(self, name)
            if value not in get_args(choices) and (name, value) != ("criterion", None):
                raise InputError(
                    f"There is no --{name} {value!r}. {suggestion(str(value), get_args(choices))}"
                )
        for name, least in (("max_depth", 0), ("max_rules", 1), ("min_leaf", 1)):
            if (value := getattr(self, name)) is None:
                continue
            if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
                raise InputError(
                    f"--{name.replace('_', '-')} takes a whole number from {least}, not {value!r}."
                )
            object.__setattr__(self, name, min(int(value), 1 << 30))
        if isinstance(self.class_weight, Mapping):
            for label, factor in self.class_weight.items():
                if not (isinstance(factor, Real) and 0 <= float(factor) < math.inf):
                    raise InputError(
                        f"The weight of class {label!r} must be a number from 0, not {factor!r}."
                    )
            object.__setattr__(self, "class_weight", dict(self.class_weight))
        elif self.class_weight not in (None, "balanced"):
            raise InputError(
                f"--class-weight takes 'balanced' or a weight by class, not {self.class_weight!r}."
            )
