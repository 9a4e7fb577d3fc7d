# cython: annotation_typing=False
"""The engine's record of attempts, kept cheaply during the run and turned into columns after it."""

from math import inf
from typing import Any, NamedTuple

import numpy as np

from simulator.core.views import RunView
from workloads import Workload
from workloads.table import Column

_FIELDS = {"job": np.int64, "start": float, "limit": float, "nodes": np.int64, "cores": np.int64, "reason": object}
_FROM_JOB = ("user", "account", "queue", "qos", "name", "eligible", "deadline", "part_of", "gpus", "memory", "gpu_type")
_RECORDED = ("recorded_start", "recorded_state", "recorded_energy")


class Ending(NamedTuple):
    """An attempt that was not simply the whole job. Work is in undisturbed seconds."""

    state: str
    work: float
    useful: float


class Attempts:
    """A row per attempt, in the order in which they started."""

    def __init__(self) -> None:
        self.starts: list[Any] = []
        """The values of `_FIELDS`, row after row: one flat list costs far less than a tuple per row."""
        self.ends: list[float] = []
        self.endings: dict[int, Ending] = {}
        self.opportunistic: list[int] = []
        self.queues: dict[int, str] = {}
        """The partition that an attempt got, where its job gave a choice."""

    def add(self, job: int, start: float, limit: float, run: RunView, reason: str) -> None:
        self.starts.extend((job, start, limit, run.nodes, run.cores, reason))
        self.ends.append(inf)
        if run.extra:
            self.opportunistic.append(run.row)

    def job_of(self, row: int) -> int:
        index: int = self.starts[row * len(_FIELDS)]
        return index

    def start_of(self, row: int) -> float:
        start: float = self.starts[row * len(_FIELDS) + 1]
        return start

    def columns(self, jobs: Workload) -> dict[str, Column]:
        """The schedule's columns."""
        rows = len(self.ends)
        own = {
            name: np.fromiter(self.starts[i :: len(_FIELDS)], kind, rows)
            for i, (name, kind) in enumerate(_FIELDS.items())
        }
        job, end = own["job"], np.fromiter(self.ends, float, rows)
        run = jobs["run"][job]
        state, work, useful = np.array(["completed"], dtype=object).repeat(rows), run.copy(), run.copy()
        for row, ending in self.endings.items():
            state[row], work[row], useful[row] = ending
        columns = {"job_id": jobs["job_id"][job], "submit": jobs["submit"][job], "end": end, **own}
        columns |= {"state": state, "run": run, "work": work, "useful": useful}
        columns |= {name: jobs[name][job] for name in _FROM_JOB + _RECORDED if name in jobs.columns}
        if "cpu_time" in jobs.columns:
            columns["cpu_time"] = jobs["cpu_time"][job] * np.divide(work, run, out=np.ones(rows), where=run > 0)
        if self.queues:
            columns["queue"] = jobs["queue"][job]
            columns["queue"][list(self.queues)] = list(self.queues.values())
        if self.opportunistic:
            columns["extra"] = np.isin(np.arange(rows), self.opportunistic)
        return columns
