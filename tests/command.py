"""Run the command line inside the test's own process."""

import io
import sys
from typing import NamedTuple
from unittest import mock

from treecompile.cli import app


class Result(NamedTuple):
    status: int
    out: str
    err: str


def run(*arguments, stdin=b""):
    streams = {
        name: io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", write_through=True)
        for name, content in {"stdin": stdin, "stdout": b"", "stderr": b""}.items()
    }
    with mock.patch.multiple(sys, argv=["treecompile", *map(str, arguments)], **streams):
        try:
            app.run()
        except SystemExit as end:
            status = end.code or 0
    return Result(status, *(streams[name].buffer.getvalue().decode() for name in ("stdout", "stderr")))
