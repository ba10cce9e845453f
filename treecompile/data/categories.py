"""A column's texts as its categories, with the spellings of each made one."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from treecompile.data.names import excerpts
from treecompile.model import Column, Kind
from treecompile.model.columns import USUAL_MARKERS, code_text, is_plain_integer
from treecompile.util.errors import InputError
from treecompile.util.text import normalized

_PAIRS = (("false", "true"), ("no", "yes"))  # or their first letters
_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--", "\u200b\ufeff")
_FINAL_PERIOD = re.compile(r"(?<=\w)\.$")
# In so short a text, case may be the meaning (the genotypes Aa and aa), unless one spelling is rare.
_SHORT = 2
_RARE_SHARE = 0.05


def category_column(
    name: str, counts: Mapping[str, int], markers: Iterable[str], *, keep_case: bool, codes: bool = True
) -> tuple[Column, list[str]]:
    """A column of these texts, each with its number of rows, and notices. With `codes`, `1.0` is `1`."""
    markers = tuple(markers)
    if boolean := _boolean(name, counts, markers):
        return boolean, []
    if all(text[-1].isdigit() and text.lstrip("-")[0].isdigit() for text in counts):
        plain = set(map(code_text, counts))
        order = sorted(plain, key=Decimal) if all(map(is_plain_integer, plain)) else sorted(plain)
        coded = Column(name, Kind.CATEGORY, tuple(order), markers=markers)
        if coded.is_coded and (codes or len(plain) < len(counts) or plain == counts.keys()):
            return coded, []
    category_of, merged, apart = dict(zip(counts, map(_clean, counts), strict=True)), [], []
    keys = list(category_of.values() if keep_case else map(_likeness, counts))
    for key, texts in _sharing(keys, counts).items():
        rows: Counter[str] = Counter()
        for text in texts:
            rows[_clean(text)] += counts[text]
        usual, *others = sorted(rows, key=lambda text: (-rows[text], text))
        is_code = len(key) <= _SHORT and key != "no"
        own = [
            text
            for text in others
            if is_code and text.lower() == key and rows[text] > max(1, _RARE_SHARE * rows[usual])
        ]
        category_of |= {text: _clean(text) if _clean(text) in own else usual for text in texts}
        merged += [(text, usual) for text in others if text not in own]
        apart += [(text, usual) for text in own]
    spellings = dict(sorted((text, category) for text, category in category_of.items() if text != category))
    categories = sorted(dict.fromkeys(category_of.values()))  # which are nearly in order, unlike a set's
    column = Column(name, Kind.CATEGORY, tuple(categories), spellings, markers)
    return column, _spelling_notices(name, sorted(merged), sorted(apart))


def ordinal_column(
    name: str, counts: Mapping[str, int], markers: Iterable[str], order: Sequence[str], *, keep_case: bool
) -> Column:
    """A column whose categories are those of `order`. Each text must be one of them, or mean missing."""
    markers = {*markers, *(text for text in counts if text in USUAL_MARKERS and text not in order)}
    listed = dict.fromkeys(
        text for text in (text.strip(" ") for text in order) if text and text not in markers
    )
    column = Column(name, Kind.CATEGORY, tuple(listed), markers=tuple(sorted(markers)), ordinal=True)
    likeness = _clean if keep_case else _likeness
    alike = Counter(map(likeness, listed))
    meant = {likeness(text): text for text in listed if alike[likeness(text)] == 1}
    others = [text for text in counts if (value := column.read(text)) is not None and value not in listed]
    if unlisted := [text for text in others if likeness(text) not in meant]:
        raise InputError(
            f"Column {name!r} has {excerpts(unlisted)}, which its order does not list. List every value in "
            "--order or, if one means a missing value, pass it to --missing."
        )
    return replace(column, spellings={text: meant[likeness(text)] for text in others})


def _sharing(keys: Sequence[str], texts: Iterable[str]) -> dict[str, list[str]]:
    """The texts of each key that has several."""
    groups: dict[str, list[str]] = {key: [] for key, times in Counter(keys).items() if times > 1}
    for key, text in zip(keys, texts, strict=True) if groups else ():
        groups.get(key, []).append(text)
    return groups


def _clean(text: str) -> str:
    """The text without differences that cannot be seen."""
    return text.strip() if text.isascii() else normalized("NFC", text.replace("\xa0", " ").strip())


def _likeness(text: str) -> str:
    """What the spellings of one value have in common."""
    if not text.isascii():
        text = normalized("NFKC", text).translate(_TYPOGRAPHY)
    text = " ".join(text.casefold().split())
    return _FINAL_PERIOD.sub("", text) if text.endswith(".") else text


def _boolean(name: str, counts: Mapping[str, int], markers: tuple[str, ...]) -> Column | None:
    if len(counts) > 30:
        return None
    texts = sorted(
        (text for text in counts if text not in USUAL_MARKERS), key=lambda text: (-counts[text], text)
    )
    words = {text.lower() for text in texts}
    for false, true in _PAIRS:
        sides = [[text for text in texts if text.lower() in (word, word[0])] for word in (false, true)]
        # A lone f or n is more likely a code than half of a pair.
        if sum(map(len, sides)) == len(texts) and (all(sides) or words & {false, true}):
            pair = [
                side[0] if side else _in_case_of(texts[0], word)
                for side, word in zip(sides, (false, true), strict=True)
            ]
            # True, TRUE and a typed boolean must give the same tree.
            categories = (false, true) if "true" in words or "false" in words else tuple(pair)
            met = {*markers, *(text for text in counts if text in USUAL_MARKERS)}
            return Column(name, Kind.BOOLEAN, categories, markers=tuple(sorted(met)))
    return None


def _in_case_of(sample: str, word: str) -> str:
    return word.upper() if sample.isupper() else word.title() if sample.istitle() else word


def _spelling_notices(name: str, merged: list[tuple[str, str]], apart: list[tuple[str, str]]) -> list[str]:
    notices = []
    if merged:
        more = f", and {len(merged) - 3:,} more" if len(merged) > 3 else ""
        pairs = ", ".join(f"{excerpts([text])} as {excerpts([usual])}" for text, usual in merged[:3])
        notices.append(f"Column {name!r}: read {pairs}{more}. To tell them apart, pass it to --keep.")
    if apart:
        notices.append(
            f"Column {name!r}: {apart[0][0]!r} and {apart[0][1]!r} are both common, and are kept apart."
        )
    return notices
