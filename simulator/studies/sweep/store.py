"""Finished points, each in a file named by its fingerprint, so that a sweep can resume."""

from __future__ import annotations

from pathlib import Path

import msgspec

from simulator.studies.sweep.inputs import file_digest
from simulator.studies.sweep.point import Outcome, Task
from simulator.studies.tables import FORMAT_VERSION
from workloads import InputError
from workloads._common.files import replacing


class _Stored(msgspec.Struct):
    format_version: int
    outcome: Outcome


class PointStore:
    """With no folder, it keeps nothing."""

    def __init__(self, out: Path | None) -> None:
        self._folder = None if out is None else out / ".schedsim-points"

    def find(self, task: Task) -> Outcome | None:
        """The task's earlier outcome, if it is whole and still holds."""
        if self._folder is None:
            return None
        try:
            stored = msgspec.json.decode((self._folder / f"{task.fingerprint}.json").read_bytes(), type=_Stored)
            read = stored.outcome.also_read
            holds = read is not None and all(file_digest(path) == digest for path, digest in read.items())
        except (OSError, msgspec.DecodeError, UnicodeDecodeError, InputError):
            return None
        return stored.outcome if holds and stored.format_version == FORMAT_VERSION else None

    def keep(self, task: Task, outcome: Outcome) -> None:
        if self._folder is not None and outcome.also_read is not None:
            with replacing(self._folder / f"{task.fingerprint}.json") as draft:
                draft.write_bytes(msgspec.json.encode(_Stored(FORMAT_VERSION, outcome)))
