"""Result folders: written all at once, without touching a file that schedsim did not write, and read back."""

import json
import logging
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from workloads import InputError
from workloads._common.csv_text import write_csv
from workloads._common.files import is_among, keep_aside, locked, sha256_of
from workloads.table import Column

_MANIFEST = ".schedsim-files.json"
_READY = ".schedsim-ready"
_DRAFT = ".schedsim-draft-"
_LOCK = ".schedsim-lock"
CONFIG = "config.yaml"
WORKLOAD = "workload.csv"
"""It may be the only copy of its jobs, so it is never deleted or overwritten."""


class _Entry(msgspec.Struct):
    """A file that schedsim wrote. `result` names the JSON document of its kind of result, such as sweep.json."""

    result: str
    sha256: str | None = None


@contextmanager
def writing_folder(folder: Path, inputs: Collection[str | Path] = ()) -> Iterator[Path]:
    """Yield an empty folder. If the block succeeds, the files put there replace the earlier result in `folder`.

    Only an earlier result of the same kind is replaced. A file of another kind of result, one that was edited since,
    or one of `inputs` stays; if its name is taken, it becomes NAME.bak, or else the write is refused.

    One rename commits the files. If the process dies after that, the next reader or writer moves the rest into place.
    Writers take turns.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder / _LOCK):
            _finish(folder)
            for abandoned in folder.glob(f"{_DRAFT}*/"):
                shutil.rmtree(abandoned, ignore_errors=True)
            draft = Path(tempfile.mkdtemp(prefix=_DRAFT, dir=folder))
            try:
                yield draft
                (draft / _MANIFEST).write_bytes(msgspec.json.encode(_make_room(folder, draft, inputs)))
                draft.rename(folder / _READY)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
            _finish(folder)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from None


def finish_pending(folder: Path) -> None:
    """Complete a write that was committed but cut short."""
    if (folder / _READY).exists():
        with locked(folder / _LOCK):
            _finish(folder)


def is_stored(path: Path) -> bool:
    """Whether a file belongs to a result folder, where a later result may replace it."""
    return path.name in _manifest(path.parent)


def _make_room(folder: Path, draft: Path, inputs: Collection[str | Path]) -> dict[str, _Entry]:
    """Move aside the files that must not be overwritten, and return the new manifest. What it omits is deleted."""
    names = sorted(path.name for path in draft.iterdir())
    new = {name: _Entry(_kind(names), sha256_of(draft / name)) for name in names}
    old = _manifest(folder)
    present = {name: sha256_of(folder / name) for name in {*old, *new} if (folder / name).is_file()}
    for name in names:
        if os.path.lexists(folder / name) and name not in old:
            raise InputError(f"{folder / name} was not written by schedsim. Move it, or choose another folder.")
        if name != CONFIG and is_among(folder / name, inputs) and present[name] != new[name].sha256:
            raise InputError(f"{folder / name} is also an input. Choose another folder.")
    kept = {
        name: entry
        for name, entry in sorted(old.items())
        if name in present
        and (
            entry.result != _kind(names)
            or entry.sha256 not in (None, present[name])
            or name == WORKLOAD
            or is_among(folder / name, inputs)
        )
    }
    for name in filter(new.__contains__, kept):
        keep_aside(folder / name, draft / name)
    for other in sorted({entry.result for entry in kept.values()} - {_kind(names)} & kept.keys()):
        logging.getLogger("schedsim").warning(f"{folder} also holds another kind of result, which is kept: {other}.")
    return kept | new


def _kind(names: Iterable[str]) -> str:
    return min((name for name in names if name.endswith(".json")), default="")


def _finish(folder: Path) -> None:
    ready = folder / _READY
    if (ready / _MANIFEST).exists():
        for name in _manifest(folder).keys() - _manifest(ready).keys():
            if (folder / name).is_file():
                (folder / name).unlink()
        for path in sorted(ready.iterdir(), key=lambda path: path.name == _MANIFEST):
            path.replace(folder / path.name)
    if ready.exists():
        ready.rmdir()


def _manifest(folder: Path) -> dict[str, _Entry]:
    try:
        listed = msgspec.json.decode((folder / _MANIFEST).read_bytes(), type=list[str] | dict[str, _Entry])
    except (OSError, ValueError, msgspec.DecodeError):
        return {}
    entries = dict.fromkeys(listed, _Entry(_kind(listed))) if isinstance(listed, list) else listed  # the first release
    return {name: entry for name, entry in entries.items() if name == Path(name).name}


def write_table(columns: Mapping[str, Column], path: Path) -> None:
    """Write a CSV file."""
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, columns)


def write_document(document: Mapping[str, Any], path: Path) -> None:
    """Write a JSON file. NaN and infinity are refused."""
    try:
        text = json.dumps(document, indent=1, allow_nan=False)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Cannot store {path.name}: {error}. Check the jobs' times and sizes, and any policy's own metrics."
        ) from None
    path.write_text(text, encoding="utf-8")


@contextmanager
def reading_document(path: Path, command: str, newest_format: int) -> Iterator[dict[str, Any]]:
    """Yield the JSON that `command` stored. Any fault in the folder, in the block too, becomes an InputError."""
    try:
        finish_pending(path.parent)
        document = json.loads(path.read_bytes())
        if document["format_version"] > newest_format:
            raise InputError(f"{path} was written by a later schedsim. Upgrade to open it.")
        yield document
    except InputError:
        raise
    except OSError as error:
        problem = f"Cannot read {error.filename}: {error.strerror}"
        raise InputError(f"{problem}. Give a folder that `{command}` wrote.") from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path.parent} is damaged ({type(error).__name__}: {error}). Run `{command}` again."
        ) from None
