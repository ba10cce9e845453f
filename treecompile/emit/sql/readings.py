"""`Column.read` in SQL: how each kind of column is read and tested.

A test is true exactly where its condition holds, and false or NULL elsewhere. So none is ever negated.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from treecompile.emit.sql import quoting
from treecompile.emit.sql.dialect import Dialect
from treecompile.tree import HIGHEST, LOWEST, Among, Column, Condition, Cut, Kind, Range
from treecompile.tree.columns import FALSE_WORDS, TRUE_WORDS, USUAL_MARKERS, day_text

# Gives an expression a name that starts with a column's, and returns that name.
Bind = Callable[[Column, str], str]
ALWAYS, NEVER = "1 = 1", "1 = 0"
# From here on, some engine prints a float with an exponent.
_LONG_CODE = 7


class Either(str):
    """A test with OR at its top, which needs brackets inside an AND."""


def either(*tests: str) -> str:
    kept = [test for test in tests if test != NEVER] or [NEVER]
    return ALWAYS if ALWAYS in kept else Either(" OR ".join(kept)) if kept[1:] else kept[0]


def both(*tests: str) -> str:
    kept = [test for test in tests if test != ALWAYS] or [ALWAYS]
    if NEVER in kept or not kept[1:]:
        return NEVER if NEVER in kept else kept[0]
    return " AND ".join(f"({test})" if isinstance(test, Either) else test for test in kept)


def among(value: str, literals: Sequence[str], negated: bool = False) -> str:
    if not literals:
        return ALWAYS if negated else NEVER
    if len(literals) == 1:
        return f"{value} {'<>' if negated else '='} {literals[0]}"
    return f"{value} {'NOT IN' if negated else 'IN'} ({', '.join(literals)})"


class Reading:
    """One column in one query. With `bind`, its value is worked out once and tests use that name."""

    def __init__(self, column: Column, source: str, dialect: Dialect, bind: Bind | None) -> None:
        self.column, self.source, self.dialect, self.bind = column, source, dialect, bind
        self.text = dialect.text(source)

    def test(self, condition: Condition, is_present: bool) -> str:
        """`is_present` says that earlier tests have ruled out the missing value."""
        raise NotImplementedError

    def unknown(self) -> str:
        """The test for a value that is missing or unseen."""
        raise NotImplementedError

    def unreadable(self) -> str:
        """The test for a value that is not of the column's kind. Other tests count on it being false."""
        return NEVER

    def _among(self, value: str, texts: Iterable[str], negated: bool = False) -> str:
        return among(value, [self.dialect.string(text) for text in dict.fromkeys(texts)], negated)


class OrderedReading(Reading):
    def test(self, condition: Condition, is_present: bool) -> str:
        assert isinstance(condition, Range)
        bounds = [] if condition.has_values else [NEVER]
        if condition.has_values and condition.low != LOWEST:
            bounds.append(
                f"{self._value} {'>' if condition.low.after else '>='} {self._literal(condition.low)}"
            )
        if condition.has_values and condition.high != HIGHEST:
            bounds.append(
                f"{self._value} {'<=' if condition.high.after else '<'} {self._literal(condition.high)}"
            )
        if is_present:
            return both(*bounds)
        if condition.missing:
            return either(self.unknown(), both(*bounds))
        if self.bind or self._gate() == ALWAYS:
            return both(*bounds) if bounds else f"{self._value} IS NOT NULL"
        return both(self._gate(), *bounds)

    def unknown(self) -> str:
        if self.bind or self._gate() == ALWAYS:
            return f"{self._value} IS NULL"
        return either(f"{self.source} IS NULL", self._gate(negated=True))

    @cached_property
    def _value(self) -> str:
        return self.bind(self.column, self._value_or_null()) if self.bind else self._cast()

    def _value_or_null(self) -> str:
        return self._cast() if self._gate() == ALWAYS else f"CASE WHEN {self._gate()} THEN {self._cast()} END"

    def _cast(self) -> str:
        """The value, where `_gate` holds."""
        raise NotImplementedError

    def _gate(self, negated: bool = False) -> str:
        """Whether there is a value."""
        raise NotImplementedError

    def _literal(self, cut: Cut) -> str:
        raise NotImplementedError


class NumberReading(OrderedReading):
    def unreadable(self) -> str:
        test = self._format(self.dialect.not_number)
        if self.column.must_arrive_typed:
            return both(self._format(self.dialect.is_text), self._present())
        return both(f"NOT ({self._surely})", test) if self._surely else test

    @cached_property
    def _surely(self) -> str | None:
        """A cheap test that most numbers pass, which spares printing them."""
        template = self.dialect.surely_number
        return self._format(template) if template and self.bind and not self._words else None

    @cached_property
    def _words(self) -> list[str]:
        """The markers that are not numbers."""
        return [text for text in self.column.markers if not _is_in(text, self.column.marker_numbers)]

    def _present(self, negated: bool = False) -> str:
        return self._among(self.text, ["", *self.dialect.nan_texts, *self._words], not negated)

    def _format(self, template: str, negated: bool = False) -> str:
        fields = {"x": self.source, "text": self.text, "present": self._present(negated)}
        return template.format(**fields, number=self.dialect.number.format(**fields))

    def _cast(self) -> str:
        value = self._format("{number}")
        for number in self.column.marker_numbers if self.dialect.has_number is None else ():
            value = f"NULLIF({value}, {quoting.threshold(number)})"
        return value

    def _gate(self, negated: bool = False) -> str:
        if (template := self.dialect.has_number) is None:
            return ALWAYS
        gate = self._format(template, negated)
        if negated and template != "{present}":
            gate = f"NOT ({gate})"
        marked = among(self._cast(), list(map(quoting.threshold, self.column.marker_numbers)), not negated)
        return either(gate, marked) if negated else both(gate, marked)

    def _value_or_null(self) -> str:
        if not self._surely or self._gate() == ALWAYS or self.column.marker_numbers:
            return super()._value_or_null()
        return f"CASE WHEN {self._surely} OR {self._gate()} THEN NULLIF({self._cast()}, 'NaN') END"

    def _literal(self, cut: Cut) -> str:
        return quoting.threshold(cut.value)


class DateReading(OrderedReading):
    """Dates are compared as text, so that a time or a time zone after the day changes nothing."""

    def unreadable(self) -> str:
        day = self.dialect.day_part.format(text=self._cast())
        again = self.dialect.day_again.format(x=day)
        return both(self._gate(), either(f"COALESCE({again}, '-') <> {day}", f"{self._cast()} < '0001'"))

    def _cast(self) -> str:
        return (self.dialect.date_text or self.dialect.exact_text).format(x=self.source)

    def _gate(self, negated: bool = False) -> str:
        return self._among(self._cast(), ["", *self.column.markers], not negated)

    def _literal(self, cut: Cut) -> str:
        return f"'{day_text(cut.value)}'"


class CategoryReading(Reading):
    def test(self, condition: Condition, is_present: bool) -> str:
        assert isinstance(condition, Among)
        # The missing value is listed if it goes the other way from the values that are not listed.
        lists_missing = condition.missing != condition.negated and not is_present
        test = self._listed(sorted(condition.values), lists_missing, condition.negated)
        return either(f"{self._null_source} IS NULL", test) if condition.missing and not is_present else test

    def unknown(self) -> str:
        return self.test(Among(frozenset(self.column.categories), negated=True, missing=True), False)

    def unreadable(self) -> str:
        if not may_print_exponent(self.column):
            return NEVER
        return either(*(f"{self._lowered(self.text)} LIKE '{pattern}'" for pattern in ("%_e+%", "%_.%e_%")))

    def _listed(self, values: Sequence[str], lists_missing: bool, negated: bool) -> str:
        texts = [text for value in [*values, *[None] * lists_missing] for text in self._texts[value]]
        tests = [self._among(self._value, texts, negated)]
        if self.column.is_coded:  # 7 may arrive as 7.0 or 7.000
            dotted = [f"{text}." for text in texts if text and "." not in text]
            tests.append(self._among(self.dialect.without_zeros.format(x=self._value), dotted, negated))
        return both(*tests) if negated else either(*tests)

    @cached_property
    def _texts(self) -> dict[str | None, list[str]]:
        return texts_by_value(self.column)

    @cached_property
    def _value(self) -> str:
        return self.bind(self.column, self._quick_text) if self.bind else self.text

    @property
    def _null_source(self) -> str:
        return self._value if self.bind else self.source

    @property
    def _quick_text(self) -> str:
        return (self.dialect.quick_text or "{text}").format(x=self.source, text=self.text)

    def _lowered(self, text: str) -> str:
        return self.dialect.lower_text.format(x=self.source, text=text)


class BooleanReading(CategoryReading):
    def _listed(self, values: Sequence[str], lists_missing: bool, negated: bool) -> str:
        spellings = dict(zip(self.column.categories, (FALSE_WORDS, TRUE_WORDS), strict=True))
        words = [word for value in values for word in spellings[value]]
        test = self._among(self._word, words, negated)
        # Markers keep their case, and win over a word: with --missing N, only `n` means no.
        if lists_missing:
            gaps = self._among(self._value, ["", *self.column.markers, *USUAL_MARKERS], negated)
            return both(test, gaps) if negated else either(test, gaps)
        if taken := [text for text in self.column.markers if text.lower() in words]:
            marked = self._among(self._value, taken, not negated)
            return either(test, marked) if negated else both(test, marked)
        return test

    @cached_property
    def _word(self) -> str:
        return (
            self.bind(self.column, self._lowered(self._quick_text)) if self.bind else self._lowered(self.text)
        )

    @property
    def _null_source(self) -> str:
        return self._word if self.bind else self.source


def may_print_exponent(column: Column) -> bool:
    """Whether a float that holds one of the column's codes may print as `1.0E7`, which is no code."""
    return column.is_coded and max(map(len, column.categories)) >= _LONG_CODE


def _is_in(text: str, numbers: Sequence[float]) -> bool:
    try:
        return float(text) in numbers
    except ValueError:
        return False


def texts_by_value(column: Column) -> dict[str | None, list[str]]:
    texts: dict[str | None, list[str]] = defaultdict(list)
    for text, value in sorted(column.readings.items(), key=lambda item: (item[0] != item[1], item[0])):
        texts[value].append(text)
    return texts


READINGS: dict[Kind, type[Reading]] = {
    Kind.NUMBER: NumberReading,
    Kind.DATE: DateReading,
    Kind.CATEGORY: CategoryReading,
    Kind.BOOLEAN: BooleanReading,
}
