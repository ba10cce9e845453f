"""Column kinds, and how a value that arrives is read. Generated code mirrors `Column.read`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from enum import StrEnum
from functools import cached_property

from treecompile.errors import InputError

Label = str | int | bool
# A number, a date as days since 1970, a category's text, or None for missing.
Value = float | str | None

TRUE_WORDS = ("true", "t", "yes", "y", "1", "1.0")
FALSE_WORDS = ("false", "f", "no", "n", "0", "0.0")
# These mean "missing" in every column but a category, where NA may be Namibia.
USUAL_MARKERS = ("NA", "N/A", "n/a", "#N/A", "?", "NULL", "null", "None", "NaN", "nan")
# How None and the gaps of NumPy, pandas and Decimal print.
PRINTED_GAPS = ("None", "nan", "NaN", "<NA>", "NaT")
# The one notation whose text also parses as a plain number, but as another one.
DOTTED_THOUSANDS = "1.234,5"

_EPOCH = date(1970, 1, 1)
_ISO_DAY = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ].*)?", re.ASCII | re.DOTALL)
_PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d*", re.ASCII)


class Kind(StrEnum):
    NUMBER = "number"
    DATE = "date"
    CATEGORY = "category"
    BOOLEAN = "boolean"

    @property
    def is_ordered(self) -> bool:
        return self in (Kind.NUMBER, Kind.DATE)


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    # The vocabulary. A boolean has its false word, then its true word.
    categories: tuple[str, ...] = ()
    # Other spellings that training took for a category, each with that category.
    spellings: Mapping[str, str] = field(default_factory=dict)
    # Texts that mean "missing" here: those of --missing, and the usual ones that training met.
    markers: tuple[str, ...] = ()
    # How the training file wrote numbers ("1.234,5") or dates ("%d/%m/%Y"), if not plainly.
    notation: str = ""
    # Whether every training value was a whole number.
    whole: bool = False
    # The median or commonest training value. Where every split sends missing or unseen values the
    # way it sends this one, the rules say so once instead of in each test.
    stand_in: Value = None

    def __hash__(self) -> int:
        return hash(self.name)

    @cached_property
    def vocabulary(self) -> Mapping[str, str]:
        """Every known spelling, with its category."""
        return {**self.spellings, **{category: category for category in self.categories}}

    @cached_property
    def is_coded(self) -> bool:
        """Whether the categories are whole numbers, which may arrive as `1.0` or `1.000`."""
        return self.kind is Kind.CATEGORY and all(map(is_plain_integer, self.categories))

    def read(self, raw: object) -> Value:
        """The value that a tree sees. An unseen category is its own text."""
        text = str(raw).strip(" ")
        if self._is_missing(raw, text):
            return None
        match self.kind:
            case Kind.NUMBER:
                return self._number(raw)
            case Kind.DATE:
                return self._day(text)
            case Kind.BOOLEAN:
                word = text.lower()
                return self.categories[word in TRUE_WORDS] if word in TRUE_WORDS + FALSE_WORDS else text
            case Kind.CATEGORY:
                return self._category(text)

    def _is_missing(self, raw: object, text: str) -> bool:
        return (
            not text
            or text in self.markers
            or (text in PRINTED_GAPS and not isinstance(raw, str))
            or (text in USUAL_MARKERS and self.kind is not Kind.CATEGORY)
        )

    def _number(self, raw: object) -> float | None:
        if self.notation == DOTTED_THOUSANDS and isinstance(raw, str):
            raise InputError(f"Column {self.name!r} must arrive as a number, not as the text {raw!r}.")
        try:
            number = float(raw)  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"Column {self.name!r} needs a number, not {raw!r}.") from None
        return number if number == number else None

    def _day(self, text: str) -> float:
        match = _ISO_DAY.fullmatch(text)
        try:
            return day_number(match[1] if match else "")
        except ValueError:
            raise InputError(f"Column {self.name!r} needs a date as YYYY-MM-DD, not {text!r}.") from None

    def _category(self, text: str) -> str:
        if self.is_coded and "." in text and text not in self.vocabulary:
            code = text.rstrip("0").removesuffix(".")
            return self.vocabulary.get(code, text)
        return self.vocabulary.get(text, text)


def is_plain_integer(text: str) -> bool:
    return _PLAIN_INTEGER.fullmatch(text) is not None


def day_number(iso_day: str) -> float:
    return float((date.fromisoformat(iso_day) - _EPOCH).days)


def day_text(day: float) -> str:
    return (_EPOCH + timedelta(days=day)).isoformat()


def number_text(number: float) -> str:
    """The shortest text that reads back as this double: `35`, `2.45`, `1e-07`."""
    return repr(float(number) + 0.0).removesuffix(".0")
