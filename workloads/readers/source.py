"""Opens a file as people save it: compressed or not, in any common encoding, with any line ends."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from workloads.errors import InputError

MAX_LINE = 10_000_000
"""Characters. PBS and LSF list every host of a job on one line."""
MAX_TEXT = 8 * 2**30
"""Bytes of one log, decompressed."""
MAX_WHOLE = 2**30
"""Bytes of a log that has to be held whole: JSON, or anything from a pipe."""
MAX_SMALL_FILE = 16 * 2**20
"""Bytes of a config or another small file."""

_BLOCK = 2**18
_EXPANSION_CHECKED_FROM = 16 * 2**20
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


class Source:
    """One input file of up to `limit` bytes, to be read any number of times. Every failure is an InputError."""

    def __init__(self, path: str | os.PathLike[str], limit: int | None = None) -> None:
        self.path = Path(path)
        self.limit = limit or MAX_TEXT
        self.ends_mid_line = False
        """Whether the last line has no line end. It is known once `blocks` has run out."""
        self._piped: bytes | None = None
        with self._clean_errors():
            if self.path.is_dir():
                raise InputError(f"{self} is a folder. Name a file in it.")
            if self.path.is_fifo():
                with self.path.open("rb") as pipe:
                    self._piped = pipe.read(MAX_WHOLE + 1)
                self._check_size(len(self._piped), MAX_WHOLE, "Save the pipe's output to a file")
            elif self.path.exists() and not self.path.is_file():
                raise InputError(f"{self} is not a file. Name a file or a pipe.")
            with self.raw() as stream:
                self.magic = stream.read(8)
                self._check_size(stream.seek(0, os.SEEK_END), self.limit)

    def __str__(self) -> str:
        return str(self.path)

    def error(self, line: int, problem: str) -> InputError:
        """An error that names this file and a line of it."""
        return InputError(f"{self}, line {line}: {problem}")

    def raw(self) -> BinaryIO:
        """The bytes as they are stored. The stream has no name, so that xopen goes by the content."""
        return io.BytesIO(self._piped) if self._piped is not None else os.fdopen(os.open(self.path, os.O_RDONLY), "rb")

    def sha256(self) -> str:
        """The hash of the bytes as they are stored."""
        with self._clean_errors(), self.raw() as stream:
            return hashlib.file_digest(cast("io.BufferedReader", stream), "sha256").hexdigest()

    @cached_property
    def head(self) -> str:
        """The start of the text, enough to tell its format. The last line may be cut."""
        with self._text(newline=None) as stream:
            text = self._checked(stream.read(_BLOCK))
        if len(text) < _BLOCK and not text.strip():
            raise InputError(f"{self} is empty.")
        return text

    def whole(self) -> str:
        """All the text, with plain line ends, whatever the length of its lines."""
        with self._text(newline=None) as stream:
            text = stream.read(MAX_WHOLE + 1)
        self._check_size(len(text), MAX_WHOLE)
        return self._checked(text)

    def blocks(self, newline: str | None = "") -> Iterator[str]:
        """The text in pieces of whole lines. Line ends stay as written, or become plain if `newline` is None."""
        with self._text(newline) as stream:
            while block := stream.read(_BLOCK):
                # Only the line that runs past the block can be too long.
                begun = len(block) - max(block.rfind("\n"), block.rfind("\r")) - 1
                rest = stream.readline(MAX_LINE + 2)
                if begun + len(rest.rstrip("\r\n")) > MAX_LINE:
                    raise InputError(f"{self} has a line of over {MAX_LINE:,} characters, the limit. Is it a job log?")
                block += rest
                self.ends_mid_line = not block.rstrip(" \t").endswith(("\n", "\r"))
                yield self._checked(block)

    def line_blocks(self) -> Iterator[tuple[int, list[str]]]:
        """Lists of lines without their ends, each with the number of its first line."""
        number = 1
        for block in self.blocks(newline=None):
            lines = block.removesuffix("\n").split("\n")
            yield number, lines
            number += len(lines)

    def lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, with their numbers."""
        for first, lines in self.line_blocks():
            yield from ((number, line) for number, line in enumerate(lines, first) if line and not line.isspace())

    @cached_property
    def _encoding(self) -> str | None:
        import chardet

        found = chardet.detect(self._content(), max_bytes=self.limit, include_encodings=_ENCODINGS, compat_names=False)
        return found["encoding"]

    def _content(self) -> bytes:
        """The decompressed bytes. A file past the limits is refused as soon as it passes them."""
        ratio = 150 if self.magic.startswith(b"\x1f\x8b") else 1000  # gzip packs less tightly; real logs, far less
        content = io.BytesIO()
        with self._decompressed() as (stream, raw):
            while content.write(stream.read(_BLOCK)):
                self._check_size(content.tell(), self.limit)
                if content.tell() > max(_EXPANSION_CHECKED_FROM, ratio * raw.tell()):
                    raise InputError(f"{self} expands to over {ratio:,} times its size, the limit. Unpack it yourself.")
        return content.getvalue()

    @contextmanager
    def _decompressed(self) -> Iterator[tuple[BinaryIO, BinaryIO]]:
        from xopen import xopen

        with self._clean_errors(), self.raw() as raw, xopen(raw, "rb", threads=0) as stream:
            yield stream, raw

    @contextmanager
    def _text(self, newline: str | None) -> Iterator[TextIO]:
        with self._decompressed() as (stream, _), io.TextIOWrapper(stream, self._encoding, "replace", newline) as text:
            yield text

    def _checked(self, text: str) -> str:
        if "\0" in text:
            raise InputError(
                f"{self} holds binary data, not text. Check that it is the right file, and whole. "
                "If it is an archive, unpack it; if a spreadsheet, save the sheet as CSV."
            )
        return text

    def _check_size(self, size: int, limit: int, fix: str = "Use a smaller file") -> None:
        if size > limit:
            raise InputError(f"{self} holds over {limit // 2**20:,} MB, the limit. {fix}.")

    @contextmanager
    def _clean_errors(self) -> Iterator[None]:
        try:
            yield
        except (InputError, MemoryError):
            raise
        except FileNotFoundError:
            raise InputError(f"{self}: no such file. Check the path.") from None
        except Exception as error:  # each decompressor has errors of its own
            if isinstance(error, OSError) and error.strerror:
                raise InputError(f"Cannot read {self}: {error.strerror}.") from None
            raise InputError(f"{self} is truncated or damaged ({error}). Copy or export it again.") from None


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a small file, such as a config, with plain line ends."""
    text = Source(path, MAX_SMALL_FILE).whole()
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return text
