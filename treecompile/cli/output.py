"""Where a command's result goes: standard output, or the file of `-o`. Always UTF-8."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from treecompile.errors import InputError
from treecompile.files import replacing

Inputs = Iterable[str | Path | None]

_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1")


def check(output: Path | None, inputs: Inputs = ()) -> None:
    """Refuse an output that would replace an input, or has no folder. Call it before long work."""
    if output is None or str(output) in _STANDARD_OUTPUT:
        return
    if output.is_dir():
        raise InputError(f"Cannot write {str(output)!r}: it is a folder. Give -o a file's name.")
    if not output.parent.is_dir():
        raise InputError(f"Cannot write {str(output)!r}: there is no folder {str(output.parent)!r}.")
    if output.is_file() and any(_is_read(output, str(source)) for source in inputs if source):
        raise InputError(f"{str(output)!r} is an input, and is never replaced. Give -o another name.")


def _is_read(output: Path, source: str) -> bool:
    return os.path.exists(source) and output.samefile(source)


@contextmanager
def stream(output: Path | None, inputs: Inputs = ()) -> Iterator[BinaryIO]:
    """A stream of bytes for a long result. A file is replaced only if the block ends well."""
    check(output, inputs)
    if output is None or str(output) in _STANDARD_OUTPUT:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with replacing(output) as file:
            yield file


def write(text: str, output: Path | None = None, inputs: Inputs = ()) -> None:
    with stream(output, inputs) as file:
        file.write(text.encode())
