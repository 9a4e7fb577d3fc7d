"""Result folders: written all at once, without touching a file that schedsim did not write, and read back."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from workloads import InputError
from workloads._common.csv_text import write_csv
from workloads.table import Column

_MANIFEST = ".schedsim-files.json"
_READY = ".schedsim-ready"


@contextmanager
def writing_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder. If the block succeeds, the files put there replace schedsim's earlier ones in `folder`.

    One rename commits them. If the process dies after that, the next reader or writer moves the rest into place.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        finish_pending(folder)
        draft = Path(tempfile.mkdtemp(prefix=".schedsim-draft-", dir=folder))
        try:
            yield draft
            names = sorted(path.name for path in draft.iterdir())
            for name in set(names) - _own_files(folder):
                if os.path.lexists(folder / name):
                    raise InputError(f"{folder / name} was not written by schedsim. Move it, or choose another folder.")
            (draft / _MANIFEST).write_text(json.dumps(names), encoding="utf-8")
            draft.rename(folder / _READY)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        finish_pending(folder)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from None


def finish_pending(folder: Path) -> None:
    """Complete a write that was committed but cut short."""
    ready = folder / _READY
    if (ready / _MANIFEST).exists():
        for name in _own_files(folder) - _own_files(ready):
            (folder / name).unlink(missing_ok=True)
        for path in sorted(ready.iterdir(), key=lambda path: path.name == _MANIFEST):
            path.replace(folder / path.name)
    if ready.exists():
        ready.rmdir()


def _own_files(folder: Path) -> set[str]:
    try:
        names = json.loads((folder / _MANIFEST).read_text(encoding="utf-8"))
        return {name for name in names if name == Path(name).name}
    except (FileNotFoundError, ValueError, TypeError):
        return set()


def write_table(columns: Mapping[str, Column], path: Path) -> None:
    """Write a CSV file."""
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, columns)


def write_document(document: Mapping[str, Any], path: Path) -> None:
    """Write a JSON file. NaN and infinity are refused."""
    path.write_text(json.dumps(document, indent=1, allow_nan=False), encoding="utf-8")


@contextmanager
def reading_document(path: Path, command: str, newest_format: int) -> Iterator[dict[str, Any]]:
    """Yield the JSON that `command` stored. Any fault in the folder, in the block too, becomes an InputError."""
    try:
        finish_pending(path.parent)
        document = json.loads(path.read_text(encoding="utf-8-sig"))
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
