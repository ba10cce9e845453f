"""Words, quoted texts and signs of a rules file, as typed in any editor."""

import re
import sys
import unicodedata
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from treecompile.errors import InputError
from treecompile.tree.limits import MAX_WORDS, check_limit
from treecompile.tree.wording import DOUBLE_QUOTES, printable

T = TypeVar("T")

_GAP = re.compile(r"(?:\s++|(?:#|//|--\s)[^\n]*+)*+")
_LINE_END = re.compile("\r\n?|[\v\f\x85\u2028\u2029]")
_INVISIBLE = re.compile("[\ufeff\u200b\u2060\xad\x1a]")
_HARD_SPACE = re.compile("[\xa0\u202f]")
# A quoted text may be wrapped, but never runs on into the next rule.
_WRAP = r"\n(?![ \t]*+(?:\n|\d+[.)]\s|(?i:if|else|override)\s))"
_DOUBLE_QUOTED = re.compile(
    rf"[{DOUBLE_QUOTES}]((?:[^{DOUBLE_QUOTES}\n]|[{DOUBLE_QUOTES}]{{2}}|{_WRAP})*+)[{DOUBLE_QUOTES}]"
)
_SINGLE_QUOTED = re.compile(r"['‘’‚]((?:[^'‘’\n]|['‘’](?=\w))*+)['‘’]")
_ESCAPE = re.compile(rf"\\u\{{([0-9A-Fa-f]{{1,6}})\}}|[{DOUBLE_QUOTES}]{{2}}|(?<![ \t])[ \t]*+\n\s*+")
_LETTER = rf"[^\s\x00-\x1f\x7f-\x9f(),;:.=<>!≤≥≠\[\]{{}}{DOUBLE_QUOTES}]"
BARE_WORD = rf"(?u:(?!['‘’‚#]|//|--\s)(?:{_LETTER}|!(?!=)|[.:](?=\w))++)"


def pattern(source: str) -> re.Pattern[str]:
    # Without ASCII, a value with a dotless i or a long s could pass for a keyword.
    return re.compile(source, re.IGNORECASE | re.ASCII)


def keyword(words: str) -> re.Pattern[str]:
    """Whole words in any case, with `|` between choices and any white space for a space."""
    return pattern("(?:" + words.replace(" ", r"\s++") + r")(?u:(?![\w/-]|\.\w))")


def phrase(stops: str, gap: str = r"\s++") -> re.Pattern[str]:
    """Bare words up to one of the stop words. The first word stops only at AND and THEN."""
    return pattern(rf"(?!(?:and|then)(?!\S)){BARE_WORD}(?:{gap}(?!(?:{stops})(?!{BARE_WORD})){BARE_WORD})*+")


OPEN, CLOSE, COMMA = pattern(r"[(\[{]"), pattern(r"[)\]}]"), pattern(",")
_ITEM = phrase("and|then")


class Word(NamedTuple):
    """A name or a value, and where it stands."""

    text: str
    quoted: bool
    at: int


class Scanner:
    """A place in the text, always at the start of something that is no space or comment."""

    def __init__(self, text: str) -> None:
        text = _LINE_END.sub("\n", text)
        if not text.isascii():
            text = unicodedata.normalize("NFC", _HARD_SPACE.sub(" ", _INVISIBLE.sub("", text)))
        self.text = text.removesuffix("\x1a")
        self._words = 0
        self.move_to(0)

    def move_to(self, end: int) -> None:
        gap = _GAP.match(self.text, end)
        assert gap
        self.end, self.at = end, gap.end()  # of the last thing taken, and of the next

    @property
    def done(self) -> bool:
        return self.at == len(self.text)

    @property
    def on_new_line(self) -> bool:
        return self.done or "\n" in self.text[self.end : self.at]

    def sees(self, wanted: re.Pattern[str]) -> bool:
        return wanted.match(self.text, self.at) is not None

    def take(self, wanted: re.Pattern[str]) -> re.Match[str] | None:
        if found := wanted.match(self.text, self.at):
            self.move_to(found.end())
        return found

    def need(self, wanted: re.Pattern[str], what: str, hint: str = "") -> re.Match[str]:
        if found := self.take(wanted):
            return found
        raise self.unexpected(what, hint)

    def word(self, what: str, bare: re.Pattern[str] = _ITEM, hint: str = "") -> Word:
        at = self.at
        self._words += 1
        check_limit(self._words, MAX_WORDS, "names and values")
        if found := self.take(_DOUBLE_QUOTED) or self.take(_SINGLE_QUOTED):
            word = Word(_ESCAPE.sub(_unescaped, found[1]), True, at)
        elif self.text.startswith(tuple(DOUBLE_QUOTES + "'‘’‚"), at):
            raise self.error("This quotation mark is never closed.")
        else:
            word = Word(" ".join(self.need(bare, what, hint)[0].split()), False, at)
        if not word.text.isascii() and re.search("[\ud800-\udfff]", word.text):
            raise self.error("This text holds a code that is no character.", at)
        return word

    def series(self, item: Callable[[], T]) -> list[T]:
        """One or more items with commas between them."""
        items = [item()]
        while self.take(COMMA):
            items.append(item())
        return items

    def bracketed(self, item: Callable[[], T]) -> list[T]:
        """`(a, b)` or `()`."""
        opening = self.need(OPEN, "a list in brackets, such as (a, b)")
        items = [] if self.sees(CLOSE) else self.series(item)
        hint = "Put a value with signs in it in double quotes."
        if opening[0] + self.need(CLOSE, "a comma or a closing bracket", hint)[0] not in ("()", "[]", "{}"):
            message = "These brackets do not match. They list values; a range reads 10 <= age < 20."
            raise self.error(message, opening.start())
        return items

    def words(self) -> list[Word]:
        return self.bracketed(lambda: self.word("a value"))

    def line(self, at: int) -> int:
        return self.text.count("\n", 0, at) + 1

    def unexpected(self, what: str, hint: str = "") -> InputError:
        if self.done:
            return self.error(f"Expected {what}, but the text ends.", self.end)
        found = self.text[self.at : self.at + 24].split(maxsplit=1)[0]
        return self.error(f"Expected {what}, not {found!r}. {hint}".rstrip())

    def error(self, message: str, at: int | None = None) -> InputError:
        """The message with its line and column, and that line with a mark beneath."""
        at = self.at if at is None else at
        start = self.text.rfind("\n", 0, at) + 1
        before = printable(self.text[max(start, at - 60) : at].replace("\t", " "))
        after = printable(self.text[at : at + 40].partition("\n")[0].replace("\t", " "))
        width = sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in before)
        place = f"Line {self.line(at)}, column {at - start + 1}"
        return InputError(f"{place}: {printable(message)}\n    {before}{after}\n    {' ' * width}^")


def _unescaped(match: re.Match[str]) -> str:
    if match[1]:
        code = int(match[1], 16)
        return chr(code) if code <= sys.maxunicode else match[0]
    return " " if "\n" in match[0] else '"'
