"""Names, values and labels as single words, quoted where they could be misread."""

import re
import unicodedata
from functools import lru_cache

from treecompile.model.columns import Label, number_text

DOUBLE_QUOTES = '"“”„‟'

# A name or value that is one of these is quoted, so that it never reads as part of the sentence.
_KEYWORDS = frozenset(
    "always and anything between else equal fail if in is missing not null or otherwise override then".split()  # noqa: SIM905
)
_PLAIN = re.compile(r"-?\w+(?:[-./]\w+)*")
_LIKE_A_NUMBER = re.compile(r"[-\d]|inf(?:inity)?$", re.IGNORECASE)
_NEEDS_ESCAPE = re.compile(rf"\\(?=u\{{)|[{DOUBLE_QUOTES[1:]}]")


def quoted(text: str) -> str:
    """The text in double quotes, in a form that survives editors, mail and terminals."""
    # Editors may compose accents, so only escapes keep a decomposed text as it is.
    composed = unicodedata.is_normalized("NFC", text)
    text = _NEEDS_ESCAPE.sub(lambda match: _escaped(match[0]), text).replace('"', '""')
    if not (composed and text.isprintable()):
        text = "".join(c if c.isprintable() and (composed or c.isascii()) else _escaped(c) for c in text)
    return f'"{text}"'


def _escaped(letter: str) -> str:
    return f"\\u{{{ord(letter):X}}}"


@lru_cache(1 << 12)  # a large tree names each category thousands of times
def word(text: str) -> str:
    """A category or label: bare if it is one plain word, else quoted."""
    plain = _PLAIN.fullmatch(text) and text.casefold() not in _KEYWORDS
    return text if plain and unicodedata.is_normalized("NFC", text) else quoted(text)


def name_text(name: str) -> str:
    """A column's name: as `word`, but never to be taken for a number."""
    return quoted(name) if _LIKE_A_NUMBER.match(name) else word(name)


def label_text(label: Label) -> str:
    """A label as plain text, unquoted."""
    if isinstance(label, float):
        return number_text(label)
    return str(label).lower() if isinstance(label, bool) else str(label)
