"""A file of text, unpacked and as UTF-8, in chunks and in blocks of whole lines."""

import codecs
import importlib
import os
from collections.abc import Iterator
from functools import cached_property
from typing import IO

from treecompile.data.readers.byte_patterns import count
from treecompile.util.charset import detect
from treecompile.util.errors import InputError

MAX_ROW_BYTES = 64 << 20
HEAD_BYTES = 1 << 20
MOST_LINES_IN_A_CELL = 1_000


class DecodedFile:
    """A file's bytes, unpacked by the module that `packer` names and as UTF-8, in chunks."""

    def __init__(self, file: IO[bytes], encoding: str | None, packer: str | None) -> None:
        self._file, self._packer = file, packer
        self._size = file.seek(0, os.SEEK_END)
        self.encoding = encoding and _codec(encoding)  # None while all has been ASCII
        self._is_guessed = encoding is None

    @cached_property
    def start(self) -> str:
        """Enough to tell the format by."""
        return next(self.chunks(HEAD_BYTES), b"")[: 1 << 16].decode(errors="replace")

    @property
    def notices(self) -> list[str]:
        if not self._is_guessed or (self.encoding or "utf").startswith("utf"):
            return []
        return [f"The file was read as {self.encoding}. If letters look wrong, pass --encoding."]

    @property
    def share(self) -> float:
        """How much of the file has been read. It stays under 1, since rows may still be to come."""
        return min(self._file.tell() / max(self._size, 1), 0.999)

    def chunks(self, size: int) -> Iterator[bytes]:
        """Bytes that do not decode come out as invalid UTF-8, for the parser to name by their line."""
        decoder = None
        for index, chunk in enumerate(self._unpacked(size)):
            self.encoding = self.encoding or detect(chunk)
            if self.encoding and self.encoding != "utf-8":
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)("surrogateescape")
                try:
                    chunk = decoder.decode(chunk, len(chunk) < size).encode(errors="surrogatepass")
                except UnicodeError:
                    raise self.misread("The file") from None
            yield chunk if index else chunk.removeprefix(codecs.BOM_UTF8)

    def texts(self, size: int) -> Iterator[str]:
        try:
            yield from codecs.iterdecode(self.chunks(size), "utf-8")
        except UnicodeDecodeError:
            raise self.misread("The file") from None

    def lines(self, size: int) -> Iterator[str]:
        try:
            for block in line_blocks(self.chunks(size)):
                yield from map(bytes.decode, block.splitlines())
        except UnicodeDecodeError:
            raise self.misread("The file") from None

    def misread(self, place: str) -> InputError:
        return InputError(f"{place} is not {self.encoding} text. Name the file's encoding with --encoding.")

    def _unpacked(self, size: int) -> Iterator[bytes]:
        self._file.seek(0)
        stream = importlib.import_module(self._packer).open(self._file) if self._packer else self._file
        try:
            while chunk := stream.read(size if self._packer else self._to_line_end(size)):
                place = self._file.tell()
                yield chunk
                self._file.seek(place)  # another reading may have moved it
        except Exception as error:  # each packer has errors of its own
            raise InputError(f"The file is damaged or cut short: {error}.") from None

    def _to_line_end(self, size: int) -> int:
        """A chunk that ends with a line is a block as it stands, and need not be copied."""
        place = self._file.tell()
        self._file.seek(min(place + size, self._size))
        size += len(self._file.readline(HEAD_BYTES))
        self._file.seek(place)
        return size


def _codec(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise InputError(f"--encoding takes a name such as utf-8, cp1252 or gbk, not {name!r}.") from None
    return codecs.lookup(name).name.removesuffix("-sig")


def line_blocks(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The same bytes, cut at the ends of lines, and outside quotes as far as counting them can tell."""
    rest = b""
    for chunk in chunks:
        end = _line_start(chunk, len(chunk) - chunk.endswith(b"\r"))
        if not end:
            rest += chunk
            if len(rest) > MAX_ROW_BYTES:
                raise InputError(
                    f"The file has a line of over {MAX_ROW_BYTES >> 20} MiB, which is the limit."
                )
            continue
        block = rest + chunk[:end]
        cut = _outside_quotes(block)
        rest = block[cut:] + chunk[end:]
        yield _single_returns(block[:cut])
    if rest:
        yield _single_returns(rest)


def _single_returns(block: bytes) -> bytes:
    """CRLF that is written in text mode on Windows gains a CR, which would pass for an empty line."""
    return block.replace(b"\r\r\n", b"\r\n") if block.endswith(b"\r\r\n", 0, block.find(b"\n") + 1) else block


def _line_start(block: bytes, before: int) -> int:
    return block.rfind(b"\n", 0, before) + 1 or block.rfind(b"\r", 0, before) + 1


def _outside_quotes(block: bytes) -> int:
    cut = len(block)
    inside = b'"' in block and count(block, ord('"')) % 2
    for _ in range(MOST_LINES_IN_A_CELL):
        if not inside or not (start := _line_start(block, cut - 2)):
            break
        inside, cut = (inside + block.count(b'"', start, cut)) % 2, start
    return len(block) if inside else cut
