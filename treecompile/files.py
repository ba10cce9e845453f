"""Write a file whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from treecompile.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose bytes take the file's place only if the block ends well.

    A link is followed, and an existing file keeps its permissions. A device or a pipe is written in place.
    """
    old = os.stat(path) if os.path.exists(path) else None
    if old and not stat.S_ISREG(old.st_mode):
        with _opened(path, "wb", path) as stream:
            yield stream
        return
    if old and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {os.fspath(path)!r}: it is read-only.")
    final = Path(os.path.realpath(path))
    draft = final.with_name(f".treecompile-{os.urandom(6).hex()}.tmp")
    try:
        with _opened(draft, "xb", path) as stream:
            if old:
                with suppress(PermissionError, AttributeError):  # not ours to give away, or Windows
                    os.chown(draft, old.st_uid, old.st_gid)
                os.chmod(draft, stat.S_IMODE(old.st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, final)
    finally:
        with suppress(OSError):
            draft.unlink()


def _opened(path: str | os.PathLike[str], mode: str, shown: str | os.PathLike[str]) -> BinaryIO:
    try:
        return open(path, mode)  # type: ignore[return-value]
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(shown)!r}: {error.strerror}.") from None
