"""What users steer in learning where the data lives. Each field mirrors an option."""

import re
from dataclasses import dataclass

from treecompile.errors import InputError

# Fixed, and not a share of what is free, so that every machine learns the same tree.
DEFAULT_MEMORY = "2GiB"

_SIZE = re.compile(r"(?P<number>\d+(?:\.\d+)?)\s*(?:(?P<unit>[kmgt])(?P<binary>i)?)?b?", re.IGNORECASE)
_LEAST_MEMORY = 100_000


@dataclass(frozen=True)
class RemoteOptions:
    from_table: str | None = None
    query: str | None = None
    memory: str | int | None = None  # bytes, or text such as 500MB or 2GiB

    def __post_init__(self) -> None:
        if self.from_table is not None and self.query is not None:
            raise InputError("Give --from-table or --query, not both.")
        if self.bytes < _LEAST_MEMORY:
            raise InputError(f"--memory {self.memory} is too little. Give a size such as 500MB or 4GiB.")

    @property
    def bytes(self) -> int:
        size = _SIZE.fullmatch(str(DEFAULT_MEMORY if self.memory is None else self.memory).strip())
        if not size:
            raise InputError(f"--memory needs a size such as 500MB or 4GiB, not {self.memory!r}.")
        power = " kmgt".index((size["unit"] or " ").lower())
        return int(float(size["number"]) * (1024 if size["binary"] else 1000) ** power)
