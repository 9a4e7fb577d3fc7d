"""Opens a file as people save it: compressed or not, in any common encoding, with any line ends."""

import codecs
import hashlib
import importlib
import io
import math
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from workloads.errors import InputError

MAX_LINE = 10_000_000
"""Characters. PBS and LSF list every host of a job on one line."""
MAX_TEXT = 8 * 2**30
"""Characters of one log, decompressed."""
MAX_WHOLE = 2**30
"""Characters of a log that has to be held whole: JSON, or anything from a pipe."""
MAX_SMALL_FILE = 16 * 2**20
"""Characters of a config or another small file."""
MAX_EXPANSION = {"gzip": 150, "bz2": 1000, "lzma": 1000}
"""How many times its own size a compressed file may hold. Real logs hold far less."""

_BLOCK = 2**18
_EXPANSION_CHECKED_FROM = 16 * 2**20
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ\x00": "lzma"}
_OTHER_FILES = {
    b"PK\x03\x04": "a ZIP archive or a spreadsheet. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "a spreadsheet. Save the sheet as CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it, or use gzip, bzip2 or xz",
}
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def _as_windows_text(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("schedsim-cp1252", _as_windows_text)


class Source:
    """One input file, which can be read any number of times. Every failure is an InputError that names it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.ends_mid_line = False
        """Whether the last line has no line end. It is known once `blocks` has run out."""
        self._piped: bytes | None = None
        with self._clean_errors():
            if self.path.is_dir():
                raise InputError(f"{self} is a folder. Name a file in it.")
            if self.path.is_fifo():
                self._piped = self._drain_pipe()
            elif self.path.exists() and not self.path.is_file():
                raise InputError(f"{self} is not a file. Name a file or a pipe.")
            with self.raw() as stream:
                self.magic = stream.read(8)
                stored_size = stream.seek(0, os.SEEK_END)
        self._compression = next((name for magic, name in _COMPRESSIONS.items() if self.magic.startswith(magic)), "")
        self._check("", stored_size, stored_size, MAX_TEXT)

    def __str__(self) -> str:
        return str(self.path)

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self}, line {line}: {problem}")

    def raw(self) -> BinaryIO:
        """The bytes as they are stored."""
        return self.path.open("rb") if self._piped is None else io.BytesIO(self._piped)

    def sha256(self) -> str:
        with self._clean_errors(), self.raw() as stream:
            return hashlib.file_digest(cast("io.BufferedReader", stream), "sha256").hexdigest()

    @cached_property
    def head(self) -> str:
        """The start of the text, enough to tell its format. The last line may be cut."""
        with self._text() as (stream, _):
            text = stream.read(_BLOCK)
        if len(text) < _BLOCK and not text.strip():
            raise InputError(f"{self} is empty.")
        return _with_plain_line_ends(text)

    def check_expansion(self) -> None:
        """Refuse a file that expands too far from its very start, before time is spent on parsing it."""
        enough = _EXPANSION_CHECKED_FROM / MAX_EXPANSION.get(self._compression, math.inf)
        size = 0
        with self._text() as (stream, raw):
            while raw.tell() < enough and (part := stream.read(_BLOCK)):
                size += len(part)
                self._check(part, size, raw.tell(), MAX_TEXT)

    def whole(self, limit: int) -> str:
        """All the text, whatever the length of its lines."""
        parts: list[str] = []
        size = 0
        with self._text() as (stream, raw):
            while part := stream.read(_BLOCK):
                size += len(part)
                self._check(part, size, raw.tell(), limit)
                parts.append(part)
        return _with_plain_line_ends("".join(parts))

    def blocks(self) -> Iterator[str]:
        """The text in pieces of whole lines, with their line ends as written."""
        size = 0
        with self._text() as (stream, raw):
            while block := stream.read(_BLOCK):
                # Only the line that runs past the block can be too long.
                begun = len(block) - max(block.rfind("\n"), block.rfind("\r")) - 1
                rest = stream.readline(MAX_LINE + 2)
                if begun + len(rest.rstrip("\r\n")) > MAX_LINE:
                    raise InputError(f"{self} has a line of over {MAX_LINE:,} characters, the limit. Is it a job log?")
                block += rest
                size += len(block)
                self._check(block, size, raw.tell(), MAX_TEXT)
                self.ends_mid_line = not block.rstrip(" \t").endswith(("\n", "\r"))
                yield block

    def line_blocks(self) -> Iterator[tuple[int, list[str]]]:
        """Lists of lines without their ends, each with the number of its first line."""
        number = 1
        for block in self.blocks():
            lines = _with_plain_line_ends(block).removesuffix("\n").split("\n")
            yield number, lines
            number += len(lines)

    def lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, with their numbers."""
        for first, lines in self.line_blocks():
            for number, line in enumerate(lines, first):
                if line and not line.isspace():
                    yield number, line

    def _check(self, text: str, size: int, stored_size: int, limit: int) -> None:
        if "\0" in text:
            raise InputError(f"{self} holds binary data, not text. Check that it is the right file, and whole.")
        if size > limit:
            raise InputError(f"{self} holds over {limit // 2**20:,} MB of text, the limit. Use a smaller file.")
        most = MAX_EXPANSION.get(self._compression)
        if most and size > max(_EXPANSION_CHECKED_FROM, most * stored_size):
            raise InputError(f"{self} expands to over {most:,} times its size, the limit. If it is genuine, unpack it.")

    def _drain_pipe(self) -> bytes:
        with self.path.open("rb") as stream:
            piped = stream.read(MAX_WHOLE + 1)
        if len(piped) > MAX_WHOLE:
            raise InputError(f"{self} is a pipe with over {MAX_WHOLE // 2**20:,} MB, the limit. Save it to a file.")
        return piped

    @contextmanager
    def _text(self) -> Iterator[tuple[TextIO, BinaryIO]]:
        with self._clean_errors(), self.raw() as raw:
            stream = importlib.import_module(self._compression).open(raw) if self._compression else raw
            encoding = self._encoding(stream.read(1024))
            stream.seek(0)
            errors = "schedsim-cp1252" if encoding == "utf-8-sig" else "strict"
            with io.TextIOWrapper(stream, encoding, errors, newline="") as text:
                yield text, raw

    def _encoding(self, start: bytes) -> str:
        for magic, what in _OTHER_FILES.items():
            if start.startswith(magic):
                raise InputError(f"{self} is {what}.")
        if start[257:262] == b"ustar":
            raise InputError(f"{self} is a tar archive. Unpack it, and name the files in it.")
        for mark, encoding in _BYTE_ORDER_MARKS.items():
            if start.startswith(mark):
                return encoding
        if b"\0" not in start:
            return "utf-8-sig"
        # UTF-16 with no mark: every other byte of mostly Latin text is zero.
        even, odd = start[::2].count(0), start[1::2].count(0)
        if min(even, odd) == 0 and max(even, odd) > len(start) / 4:
            return "utf-16-be" if even else "utf-16-le"
        raise InputError(f"{self} holds binary data, not text. Check that it is the right file.")

    @contextmanager
    def _clean_errors(self) -> Iterator[None]:
        import lzma

        try:
            yield
        except InputError:
            raise
        except FileNotFoundError:
            raise InputError(f"{self}: no such file. Check the path.") from None
        except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
            if isinstance(error, OSError) and error.strerror:
                raise InputError(f"Cannot read {self}: {error.strerror}.") from None
            raise InputError(f"{self} is truncated or damaged ({error}). Copy or export it again.") from None


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a small file, such as a config, with plain line ends."""
    text = Source(path).whole(MAX_SMALL_FILE)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return text


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
