"""Open a saved model or a rules file."""

import json
from pathlib import Path

from treecompile.errors import InputError
from treecompile.tree.limits import MAX_FILE_BYTES, check_limit
from treecompile.tree.nodes import Tree
from treecompile.tree.wording import printable


def read_model(path: str | Path) -> Tree:
    """The tree in a file. Its content says which format it has."""
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        check_limit(len(content), MAX_FILE_BYTES, "bytes")
        return parse_model(decoded(content), is_json=Path(path).suffix.lower() == ".json")
    except OSError as error:
        raise InputError(f"Cannot read the model {printable(str(path))}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{printable(str(path))}: {error}") from None


def parse_model(text: str, is_json: bool = False) -> Tree:
    from treecompile.tree import rulefile, saved

    return (
        saved.loads(text) if is_json or text.lstrip("\ufeff \t\r\n").startswith("{") else rulefile.parse(text)
    )


def decoded(content: bytes) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise InputError("This is not Unicode text. Save it as plain text in UTF-8.") from None
