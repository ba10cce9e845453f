"""Numbers as files write them. A notation is named by a sample, such as `1.234,5 €`."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import polars as pl

from treecompile.model.columns import DOTTED_THOUSANDS
from treecompile.options import DecimalMark

PLAIN = ""
_DECIMAL_COMMA = "1234,5"
# In such a notation 7.5% is 0.075, as in a spreadsheet. In that of an older model, with a bare %, it is 7.5.
_FRACTION = " as a fraction"
PERCENT = f"1234.5%{_FRACTION}"
_FULL_WIDTH = dict(zip("０１２３４５６７８９．，＋－％", "0123456789.,+-%", strict=True))
_TO_ASCII = str.maketrans(_FULL_WIDTH)

_SPACE = "[ \xa0\u202f\u2009]"
_SIGN = "[-−+]"
# For each way to write the digits: its decimal mark, and a pattern for what comes before that mark.
_DIGITS: dict[str, tuple[DecimalMark, str]] = {
    "1234.5": (".", "[0-9]*"),
    "1,234.5": (".", "[0-9]*|[1-9][0-9]{0,2}(?:,[0-9]{3})+|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"),
    "1 234.5": (".", f"[0-9]*|[1-9][0-9]{{0,2}}(?:{_SPACE}[0-9]{{3}})+"),
    "1'234.5": (".", "[0-9]*|[1-9][0-9]{0,2}(?:['’][0-9]{3})+"),
    "1234,5": (",", "[0-9]*"),
    "1.234,5": (",", r"[0-9]*|[1-9][0-9]{0,2}(?:\.[0-9]{3})+"),
    "1 234,5": (",", f"[0-9]*|[1-9][0-9]{{0,2}}(?:{_SPACE}[0-9]{{3}})+"),
}
_SAMPLE = re.compile(rf"(.*?)({'|'.join(map(re.escape, _DIGITS))})(.*)", re.DOTALL)
_CURRENCY = "(?:[A-Z]{0,2}[$€£¥￥₹₩₽₺₪₫฿]|USD|EUR|GBP|CHF|JPY|CNY)"
_UNIT = r"[%‰$€£¥₽]|°?[^\W\d_]{1,8}(?:/[^\W\d_]{1,3})?[²³]?|°"
_WITH_UNIT = re.compile(
    rf"\(?{_SIGN}?(?:({_CURRENCY}{_SPACE}?){_SPACE}*\(?)?{_SIGN}?[.,]?\d"
    rf"(?:[\d.,'’]|{_SPACE}(?=\d)|[eE]{_SIGN}?(?=\d))*({_SPACE}?(?:{_UNIT}))?[-)]?"
)
# Zero, as a spreadsheet's accounting format prints it.
_NIL = rf"^\s*(?:{_CURRENCY}\s*-|-\s+{_CURRENCY})\s*$"
# As likely a thousand and more as one and a fraction.
_TWO_WAYS = r"^[^0-9]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9]*$"
# The hidden digits of a code, as in 750xx. 2x and 10x are multiples.
_MASKED = re.compile(r"\d+[xX]{2,}|\d{4,}[xX]")
_VERSION = r"^\s*(-?[0-9]+|[0-9]+\.(0|[1-9][0-9]?)|[^0-9]*)\s*$"  # or a marker, such as -999 or NA
_MOST_VERSIONS = 100


class Notation(NamedTuple):
    before: str
    digits: str
    after: str

    @property
    def unit(self) -> str:
        """What the cells have after their digits."""
        return self.after.removesuffix(_FRACTION)

    @property
    def is_fraction(self) -> bool:
        return self.after.endswith(_FRACTION)

    @property
    def decimal(self) -> DecimalMark:
        return _DIGITS[self.digits][0]

    @property
    def has_word(self) -> bool:
        """Whether the unit is letters, so that `36 months` may as well be a category."""
        return any(map(str.isalpha, self.unit))


def notation_parts(notation: str) -> Notation:
    match = _SAMPLE.fullmatch(notation)
    return Notation(*match.groups()) if match else Notation("", "1234.5", "")


def with_decimal(notation: str, decimal: DecimalMark) -> list[str]:
    """The notations that have this one's unit, and this decimal mark."""
    before, _, after = notation_parts(notation)
    return [before + digits + after for digits, (mark, _) in _DIGITS.items() if mark == decimal]


def with_other_digits(notation: str) -> list[str]:
    """Those that a new file's numbers may be in. Another unit, such as `k` or `lb`, may be another scale."""
    before, _, after = notation_parts(notation)
    units = [(before, after), ("", "")]
    if not (before or after):
        units.append(("", f"%{_FRACTION}"))
    return [PLAIN, *(start + digits + end for start, end in dict.fromkeys(units) for digits in _DIGITS)]


def may_be_number(text: str) -> bool:
    """A quick test, which passes every number and few other texts."""
    return bool(_with_unit(text)) or text.strip(" +-").lower() in ("inf", "infinity")


def _with_unit(text: str) -> re.Match[str] | None:
    text = text.strip().translate(_TO_ASCII)
    return None if _MASKED.fullmatch(text) else _WITH_UNIT.fullmatch(text)


def number_notations(text: str) -> Iterator[str]:
    """The notations that a column with this cell may be in, the simplest first."""
    if match := _with_unit(text):
        before, after = (re.sub(_SPACE, " ", unit) for unit in match.groups(""))
        after += _FRACTION if after.endswith("%") else ""
        yield from (before + digits + after for digits in _DIGITS)


def fitting_notations(texts: pl.Series) -> list[str]:
    """The simplest notation that all these texts are in; or one for each decimal mark, if both fit."""
    if not may_be_number(texts[0]) and not re.fullmatch(_NIL, texts[0]):
        return []
    if not parse_numbers(texts, PLAIN).has_nulls():
        has_two_ways = texts.str.contains(".", literal=True).any() and not shows_decimal_point(texts)
        is_dotted = has_two_ways and not parse_numbers(texts, DOTTED_THOUSANDS).has_nulls()
        return [PLAIN, DOTTED_THOUSANDS] if is_dotted else [PLAIN]
    by_mark: dict[str, str] = {}
    sample = next((text for text in texts if text != "0" and not re.fullmatch(_NIL, text)), "")
    marks, parts = 1 + texts.str.contains("[.,．，]").any(), [texts[:99]] * (len(texts) > 999) + [texts]
    for notation in number_notations(sample):
        mark = notation_parts(notation).decimal
        is_sought = len(by_mark) < marks and mark not in by_mark
        if is_sought and not any(parse_numbers(part, notation).has_nulls() for part in parts):
            by_mark[mark] = notation
    return list(by_mark.values())


def parse_numbers(texts: pl.Series, notation: str) -> pl.Series:
    """Each text as a double, or null where it is no number in this notation."""
    if (
        notation == _DECIMAL_COMMA and not texts.str.contains(".", literal=True).any()
    ):  # the usual case, quickly
        numbers = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if numbers.null_count() == texts.null_count() and numbers.is_finite().all():
            return numbers
    if notation:
        numbers = texts.to_frame("text").select(_parser(notation)).to_series()
        if numbers.null_count() > texts.null_count():
            failed = (numbers.is_null() & texts.is_not_null()).arg_true()
            narrow = texts.gather(failed).str.replace_many(_FULL_WIDTH)
            numbers.scatter(failed, narrow.to_frame("text").select(_parser(notation)).to_series())
        return numbers
    numbers = texts.cast(pl.Float64, strict=False)
    if numbers.null_count() > texts.null_count():
        rest = (numbers.is_null() & texts.is_not_null()).arg_true()
        if (padded := texts.gather(rest).str.strip_chars().cast(pl.Float64, strict=False)).count():
            numbers.scatter(rest, padded)
    return numbers


@cache
def _parser(notation: str) -> pl.Expr:
    parts = notation_parts(notation)
    before, after = (re.sub(r"([$/])", r"[\1]", unit.strip()) for unit in (parts.before, parts.unit))
    digits = f"(?:{_DIGITS[parts.digits][1]})(?:[{parts.decimal}][0-9]*)?(?:[eE][-+]?[0-9]+)?"
    before, after = before and f"{before}{_SPACE}*", after and f"{_SPACE}*{after}"
    amount = before + digits + after
    negatives = (rf"\({amount}\)", rf"{before}\({digits}\){after}", f"{amount}-")
    forms = (f"{_SIGN}?{amount}", f"{before}{_SIGN}{digits}{after}", *negatives, "0")
    text = pl.col("text").str.strip_chars()
    bare = text.str.strip_chars_start("(-−+")
    if parts.before or parts.after:
        bare = bare.str.strip_prefix(parts.before.strip()).str.strip_chars_start("(-−+ \xa0\u202f\u2009")
    bare = bare.str.strip_chars_end(")-")
    if parts.after:
        bare = bare.str.strip_suffix(parts.unit.strip()).str.strip_chars_end(") \xa0\u202f\u2009")
    if parts.digits[1] != "2":
        groups = {" ": _SPACE, "'": "['’]"}.get(parts.digits[1])
        bare = bare.str.replace_all(groups or parts.digits[1], "", literal=not groups)
    if parts.decimal == ",":
        bare = bare.str.replace(",", ".", literal=True)
    number = bare.cast(pl.Float64, strict=False)
    if parts.is_fraction:  # moving the point rounds once, where dividing would round twice
        number = (bare + "e-2").cast(pl.Float64, strict=False).fill_null(number / 100)
    size = pl.when(text.str.contains(f"^(?:{'|'.join(forms)})$")).then(number)
    signed = pl.when(text.str.contains(r"^[^0-9]*[-−(]|-$")).then(-size).otherwise(size)
    if re.fullmatch(_CURRENCY, (parts.before + parts.after).strip()):
        return pl.when(text.str.contains(f"^{before}-{after}$")).then(0.0).otherwise(signed)
    return signed


def has_open_point(texts: pl.Series) -> pl.Series:
    """For each text, whether its point may as well be between thousands."""
    return texts.str.contains(".", literal=True) & texts.str.contains(_TWO_WAYS)


def shows_decimal_point(texts: pl.Series) -> bool:
    """Whether some plain number has a point that cannot be between thousands."""
    return bool((texts.str.contains(".", literal=True) & ~texts.str.contains(_TWO_WAYS)).any())


def may_be_versions(texts: pl.Series) -> bool:
    """Whether nothing in these plain numbers, such as `2.05`, shows that they are no versions."""
    few = texts.head(2 * _MOST_VERSIONS).drop_nulls()
    return few.n_unique() <= _MOST_VERSIONS and few.str.contains(_VERSION).all()


def padded_versions(texts: pl.Series) -> pl.Series:
    """The texts such as `2.10`, whose last digit a number would lose."""
    suspects = texts.filter(texts.str.ends_with("0") | texts.str.ends_with(" "))
    return suspects.filter(suspects.str.contains(r"\.[1-9]0\s*$"))


def has_leading_zero(texts: pl.Series, *, is_ascii: bool = False) -> bool:
    """Whether some text is written like the code `007`."""
    # ":" follows "9", and comparing is far quicker than matching.
    suspects = (texts >= "00") & (texts < "0:")
    if not is_ascii:
        suspects |= texts >= "００"
    return suspects.any() and texts.filter(suspects).str.contains(r"^[0０]\d+\s*$").any()
