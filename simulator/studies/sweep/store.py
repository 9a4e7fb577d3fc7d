"""Finished points, each in a file named by its fingerprint, so that a sweep can resume."""

from pathlib import Path

import msgspec

from simulator.studies.sweep.inputs import file_digest
from simulator.studies.sweep.point import Outcome, Task
from workloads import InputError
from workloads._common.files import replacing


class PointStore:
    """The outcomes saved in a sweep's folder. With no folder, it keeps nothing."""

    def __init__(self, out: Path | None) -> None:
        self._folder = None if out is None else out / ".schedsim-points"

    def find(self, task: Task) -> Outcome | None:
        """Return the task's stored outcome, if it is intact and its inputs are unchanged."""
        if self._folder is None:
            return None
        try:
            outcome = msgspec.json.decode((self._folder / f"{task.fingerprint}.json").read_bytes(), type=Outcome)
            read = outcome.also_read
            return outcome if read is not None and all(file_digest(path) == read[path] for path in read) else None
        except (OSError, msgspec.DecodeError, UnicodeDecodeError, InputError):
            return None

    def keep(self, task: Task, outcome: Outcome) -> None:
        """Store the outcome, if it can be reused."""
        if self._folder is not None and outcome.also_read is not None:
            with replacing(self._folder / f"{task.fingerprint}.json", overwrite=True) as draft:
                draft.write_bytes(msgspec.json.encode(outcome))
