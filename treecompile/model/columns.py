"""Column kinds, and how a value that arrives is read. Generated code mirrors `Column.read`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from treecompile.model.times import DAY, TIME_OF, time_number, time_text, written_offset, zone_offsets
from treecompile.util.errors import InputError

Label = str | int | bool | float  # a class, or as a float the number that a regression answers
# A number, a date as days since 1970, a time as seconds since midnight, a category's text, or None: missing.
Value = float | str | None

TRUE_WORDS = ("true", "t", "yes", "y", "1", "1.0")
FALSE_WORDS = ("false", "f", "no", "n", "0", "0.0")
# These mean "missing" in every column but a category, where NA may be Namibia.
USUAL_MARKERS = ("NA", "N/A", "n/a", "#N/A", "?", "NULL", "null", "None", "NaN", "nan")
# How None and the gaps of NumPy, pandas and Decimal print.
PRINTED_GAPS = ("None", "nan", "NaN", "<NA>", "NaT")
# The one notation whose text also parses as a plain number, but as another one.
DOTTED_THOUSANDS = "1.234,5"
# In the notation of two-digit years, this comes before the first of their hundred: "%d/%m/%y from 1930".
CENTURY = " from "
# Of a column with more values, an artifact holds only those that its rules name.
FEW_VALUES = 30

_EPOCH = date(1970, 1, 1)
_ISO_DAY = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ].*)?", re.ASCII | re.DOTALL)
_NUMERAL = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf(inity)?)", re.ASCII | re.IGNORECASE)
_PLAIN_DECIMAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?", re.ASCII)
_PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d*", re.ASCII)


class Kind(StrEnum):
    NUMBER = "number"
    DATE = "date"
    TIME = "time"
    CATEGORY = "category"
    BOOLEAN = "boolean"

    @property
    def is_ordered(self) -> bool:
        return self in (Kind.NUMBER, Kind.DATE, Kind.TIME)


class Scale(NamedTuple):
    """The values of dates or of times: whole steps between two ends, each of which has a text."""

    first: float
    last: float
    text: Callable[[float], str]
    number: Callable[[str], float]  # of a cell. It raises ValueError
    needs: str  # for messages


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
    # How many categories were left out of the list. Such a column infers nothing from those that remain:
    # it states its spellings and markers in full, and in `coded` whether all categories were numbers.
    withheld: int = 0
    coded: bool = False
    # Whether the categories are listed from lowest to highest, so that learning groups only neighbours.
    ordinal: bool = False
    # Whether training had just 0 and 1. Every test cuts at 0, and is worded as `= 0` or `= 1`.
    flag: bool = False
    # The timestamp column of which this is the time of day. See `time_of`.
    source: str = ""
    # The time zone whose clock its dates or times are on, if one is known. Readers convert to it.
    zone: str = ""

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def cell(self) -> str:
        """Its name in a row or a table. A timestamp's day and its time of day share one."""
        return self.source or self.name

    @property
    def scale(self) -> Scale | None:
        return SCALES.get(self.kind)

    @property
    def needs_version_2(self) -> bool:
        has_times = self.kind is Kind.TIME or self.zone or CENTURY in self.notation
        return bool(self.withheld or self.flag or self.ordinal or has_times)

    @property
    def has_many_values(self) -> bool:
        return bool(self.withheld) or (len(self.categories) > FEW_VALUES and not self.ordinal)

    @cached_property
    def vocabulary(self) -> Mapping[str, str]:
        """Every known spelling, with its category."""
        return {**self.spellings, **{category: category for category in self.categories}}

    @cached_property
    def codes(self) -> Mapping[Value, int]:
        """Each category's number in an array of values, and then that of None. The next stands for unseen."""
        return {value: code for code, value in enumerate((*self.categories, None))}

    @cached_property
    def is_coded(self) -> bool:
        """Whether the categories are numbers. A loader may then turn `1` into `1.0`, or `2.0` into `2`."""
        if self.withheld:
            return self.coded
        are_numbers = self.kind is Kind.CATEGORY and all(map(_PLAIN_DECIMAL.fullmatch, self.categories))
        return are_numbers and 0 < len(set(map(code_text, self.categories))) == len(self.categories)

    @property
    def must_arrive_typed(self) -> bool:
        """Whether text such as `1.234` would be misread, since the training file meant 1234 by it."""
        return self.kind is Kind.NUMBER and DOTTED_THOUSANDS in self.notation

    @cached_property
    def marker_numbers(self) -> tuple[float, ...]:
        """A number column's markers that are numbers. `-999` is missing when it arrives as `-999.0` too."""
        if self.kind is not Kind.NUMBER:
            return ()
        return tuple(sorted({float(text) for text in self.markers if _NUMERAL.fullmatch(text)}))

    @cached_property
    def readings(self) -> Mapping[str, str | None]:
        """A category column's known texts, each with its category, or None for missing."""
        known = {**self.vocabulary, **dict.fromkeys(("", *self.markers))}
        # Numbers are often stored as doubles, whose NaN reaches SQL as text.
        nans = dict.fromkeys(("NaN", "nan"))
        if self.is_coded:
            return {code_text(text): value for text, value in known.items()} | nans
        if self.withheld:
            return known
        numerals = sorted(filter(_PLAIN_DECIMAL.fullmatch, self.vocabulary))
        return {**(nans if numerals else {}), **_typed_forms(self.vocabulary, numerals), **known}

    @cached_property
    def texts_by_value(self) -> Mapping[str | None, Sequence[str]]:
        """Each category's texts, its own first; and under None, the texts that mean missing."""
        texts: dict[str | None, list[str]] = defaultdict(list)
        for text, value in sorted(self.readings.items(), key=lambda item: (item[0] != item[1], item[0])):
            texts[value].append(text)
        return texts

    def is_known(self, value: Value) -> bool:
        """Whether a value that was read is neither missing nor unseen."""
        return value is not None and (self.kind.is_ordered or value in self.vocabulary)

    def read(self, raw: object) -> Value:
        """The value that a tree sees. An unseen category is its own text."""
        text = cell_text(raw)
        if self.kind is Kind.CATEGORY:
            text = code_text(text) if self.is_coded else text
            return self.readings.get(text, text)
        if not text or text in self.markers or text in USUAL_MARKERS:
            return None
        if self.kind is Kind.NUMBER:
            return self._number(raw)
        if self.scale:
            return self._step(self.scale, text)
        word = text.lower()
        return self.categories[word in TRUE_WORDS] if word in TRUE_WORDS + FALSE_WORDS else text

    def _number(self, raw: object) -> float | None:
        if self.must_arrive_typed and isinstance(raw, str):
            raise InputError(f"Column {self.name!r} must arrive as a number, not as the text {raw!r}.")
        try:
            number = float(raw)  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"Column {self.name!r} needs a number, not {raw!r}.") from None
        return number if number == number and number not in self.marker_numbers else None

    def _step(self, scale: Scale, text: str) -> float:
        if self.zone and written_offset(text) not in zone_offsets(self.zone):
            raise InputError(f"Column {self.cell!r} needs a time in the zone {self.zone}, not {text!r}.")
        try:
            return scale.number(text)
        except ValueError:
            raise InputError(f"Column {self.cell!r} needs {scale.needs}, not {text!r}.") from None


def time_of(stamps: Column) -> Column:
    """The time of day in a column of timestamps, which a model tests as a column of its own."""
    name, markers, notation = stamps.name, stamps.markers, stamps.notation
    return Column(
        TIME_OF + name, Kind.TIME, markers=markers, notation=notation, source=name, zone=stamps.zone
    )


def twins(columns: Sequence[Column]) -> list[tuple[Column, Column]]:
    """The day and the time of each timestamp that has both. They are missing together or not at all."""
    days = {column.name: column for column in columns if column.kind is Kind.DATE}
    return [(days[time.source], time) for time in columns if time.source and time.source in days]


def by_cell(columns: Iterable[Column]) -> dict[str, Column]:
    """What a row must hold for these columns: each cell's name, with the column that says most of it."""
    cells: dict[str, Column] = {}
    for column in columns:
        if column.source or column.cell not in cells:
            cells[column.cell] = column
    return cells


def cell_text(raw: object) -> str:
    """A cell as text without outer spaces. A typed gap is the empty text, but the text "None" is not."""
    if isinstance(raw, str):
        return raw.strip(" ")
    text = str(raw).strip(" ")
    return "" if text in PRINTED_GAPS else text


def _typed_forms(vocabulary: Mapping[str, str], numerals: Iterable[str]) -> dict[str, str]:
    """How categories may print once a loader has typed them.

    Of 1, 2 and 3+, a batch without 3+ becomes floats. Of yes, no and maybe, it may become booleans.
    """
    forms: dict[str, str] = {}
    words = sorted(text for text in vocabulary if text.isalpha())
    by_word = {word.lower(): vocabulary[word] for word in words}
    for pair in (("f", "t"), ("no", "yes"), ("false", "true")):
        if by_word.keys() >= set(pair):
            for word, printed in zip(pair, (("false", "False", "0"), ("true", "True", "1")), strict=True):
                forms |= dict.fromkeys(printed, by_word[word])
    for text in numerals:
        if is_plain_integer(whole := text.removesuffix(".0")):
            forms |= dict.fromkeys((whole, f"{whole}.0"), vocabulary[text])
    return forms


def code_text(text: str) -> str:
    """A whole-number code without the zeros that a decimal type gave it: `7` for `7.00`."""
    whole, _, fraction = text.partition(".")
    return whole if whole and not fraction.strip("0") else text


def is_plain_integer(text: str) -> bool:
    return _PLAIN_INTEGER.fullmatch(text) is not None


def day_number(iso_day: str) -> float:
    return float((date.fromisoformat(iso_day) - _EPOCH).days)


def day_text(day: float) -> str:
    return (_EPOCH + timedelta(days=day)).isoformat()


def number_text(number: float) -> str:
    """The shortest text that reads back as this double: `35`, `2.45`, `1e-07`."""
    return repr(float(number) + 0.0).removesuffix(".0")


def _day_in(text: str) -> float:
    match = _ISO_DAY.fullmatch(text)
    return day_number(match[1] if match else "")


SCALES = {
    Kind.DATE: Scale(_day_in("0001-01-01"), _day_in("9999-12-31"), day_text, _day_in, "a date as YYYY-MM-DD"),
    Kind.TIME: Scale(0.0, DAY - 1.0, time_text, time_number, "a time as HH:MM:SS or YYYY-MM-DD HH:MM:SS"),
}
