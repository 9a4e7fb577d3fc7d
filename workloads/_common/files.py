"""Writes a file without losing another: an input is refused, and any file that is not our own output is kept."""

import filecmp
import hashlib
import itertools
import logging
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workloads.errors import InputError

# An extended attribute, by which a later write knows that the file is ours and has not been edited.
_MARK = "user.schedsim.output"


@contextmanager
def replacing(path: Path, inputs: Iterable[str | Path] = (), *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary path, with the same suffixes, that becomes `path` if the block succeeds.

    `inputs` are the files that the content is made from: `path` may not be one of them. A file at `path` is replaced
    if it was written here from the same inputs, and no stored config needs it. Any other is kept as NAME.bak, with a
    warning, unless `overwrite` is set.
    """
    sources = sorted(os.path.realpath(one) for one in inputs)
    refuse_input(path, sources)
    tag = f"{zlib.crc32(os.fsencode(path.name)):x}"
    draft = path.with_name(f".schedsim-draft-{tag}{''.join(path.suffixes[-2:])}")
    try:
        if path.is_fifo() or path.parent in (Path("/dev"), Path("/dev/fd")):  # a stream holds nothing to lose
            yield path
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(path.with_name(f".schedsim-lock-{tag}")):
            try:
                yield draft
                if os.path.lexists(path) and not overwrite and not _is_marked(path, sources):
                    keep_aside(path, draft)
                with suppress(OSError, AttributeError):  # without attributes, the next write keeps this file
                    os.setxattr(draft, _MARK, _mark(draft, sources))
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from None


def refuse_input(path: Path, inputs: Iterable[str | Path]) -> None:
    """Raise InputError if `path` is one of these files, under any name. Call it to fail before any long work."""
    if is_among(path, inputs):
        raise InputError(f"{path} is also an input. Write to another file.")


def is_among(path: Path, files: Iterable[str | Path]) -> bool:
    """Whether `path` exists and is one of these files, or a link to one."""
    return path.exists() and any(Path(one).exists() and path.samefile(one) for one in files)


def keep_aside(path: Path, successor: Path) -> None:
    """Rename `path` to NAME.bak, NAME.bak2 and so on, and say so; unless its `successor` has the same bytes."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Choose another path.")
    if _same_bytes(path, successor):
        return
    names = (path.with_name(f"{path.name}.bak{number if number > 1 else ''}") for number in itertools.count(1))
    backup = next(name for name in names if not os.path.lexists(name) or _same_bytes(name, path))
    path.replace(backup)
    logging.getLogger("schedsim").warning(f"{path} was there already and may be needed, so it is kept as {backup}.")


def mark_as_needed(path: str | Path) -> None:
    """Note that a stored config names this file, so that `replacing` keeps it even if it is its own output."""
    with suppress(OSError, AttributeError):
        os.removexattr(path, _MARK)


@contextmanager
def locked(lock_file: Path) -> Iterator[None]:
    """Wait for other processes to leave this block. The lock ends with its process, and its file with the block."""
    from filelock import FileLock

    with FileLock(lock_file):
        try:
            yield
        finally:
            with suppress(OSError):
                lock_file.unlink()


def sha256_of(path: Path) -> str:
    """Return the digest of a file's bytes, in hexadecimal."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _same_bytes(one: Path, other: Path) -> bool:
    filecmp.clear_cache()  # it goes by size and time of modification
    return one.is_file() and filecmp.cmp(one, other, shallow=False)


def _mark(path: Path, sources: list[str]) -> bytes:
    return hashlib.sha256(ascii([sha256_of(path), sources]).encode()).hexdigest().encode()


def _is_marked(path: Path, sources: list[str]) -> bool:
    try:
        return os.getxattr(path, _MARK) == _mark(path, sources)
    except (OSError, AttributeError):
        return False
