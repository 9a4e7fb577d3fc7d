"""A recorded log and a simulated run are the same type: a table with a row per attempt."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING

import numpy as np

from simulator.cluster.allocations import Allocations
from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Block
from simulator.cluster.sizing import size_jobs
from workloads import InputError, Workload
from workloads.table import Column, unknown_column

if TYPE_CHECKING:
    from collections.abc import Callable

_LEADING = ("job_id", "submit", "start", "end", "nodes", "cores", "state")


@dataclass(frozen=True, eq=False)
class Schedule:
    """Attempts in the order in which they started.

    Every schedule has the columns job_id, submit, start, end, nodes, cores, state, limit, run, work, useful, and
    `job`, a number that the attempts of one job share (ids in real logs repeat).
    docs/reference/results.md describes them.
    """

    columns: Mapping[str, Column]
    cluster: Cluster
    name: str = ""
    dated: bool = False
    simulated: bool = True
    blocks: tuple[Block, ...] = ()
    """The reservations and outages that began during the run."""
    window: tuple[float, float] = (-inf, inf)
    """The measurement window: figures count the jobs submitted in [start, end), and the machine's use then."""
    find_nodes: Callable[[], Allocations] | None = field(default=None, repr=False)
    """Numbering the nodes costs about as much as the run, so it waits until someone asks."""
    node_noun: str = "node"
    """What to call a node: "core" if the machine is a pool of cores."""

    @classmethod
    def recorded(cls, workload: Workload, cluster: Cluster) -> Schedule:
        """What the log says happened, on a resolved cluster. Jobs with no recorded start are not in it."""
        rows = np.flatnonzero(~np.isnan(with_starts(workload)["recorded_start"]))
        rows = rows[np.argsort(workload["recorded_start"][rows], kind="stable")]
        jobs = size_jobs(workload, cluster).take(rows)
        start, run = jobs["recorded_start"], jobs["run"]
        columns = {name: values for name, values in jobs.columns.items() if not name.startswith("recorded_")}
        columns |= {"job": rows, "start": start, "end": start + run, "work": run, "useful": run}
        columns |= {"state": jobs["recorded_state"], "limit": jobs["limit"]}
        if "recorded_queue" in jobs.columns:
            columns["queue"] = np.where(jobs["recorded_queue"] == "", jobs["queue"], jobs["recorded_queue"])
        noun = node_noun(workload, cluster)
        return cls(columns, cluster, workload.name, workload.dated, simulated=False, node_noun=noun)

    def __len__(self) -> int:
        return len(self.columns["start"])

    def __getitem__(self, name: str) -> Column:
        """A column. One that a workload may have, but this one had not, comes back as unknown."""
        return self.columns[name] if name in self.columns else unknown_column(name, len(self))

    @property
    def slots(self) -> Column:
        """The slots that each attempt held: its cores, or none for an extra job."""
        return np.where(self["extra"], 0, self["cores"]) if "extra" in self.columns else self["cores"]

    @cached_property
    def first_rows(self) -> Column:
        """Each job's first attempt."""
        return self._job_rows(True)

    @cached_property
    def last_rows(self) -> Column:
        """Each job's last attempt, job by job as in `first_rows`."""
        return self._job_rows(False)

    @cached_property
    def allocations(self) -> Allocations | None:
        """Where each attempt ran; None for a recorded log."""
        return self.find_nodes() if self.find_nodes else None

    def table(self) -> dict[str, Column]:
        """The columns of jobs.csv."""
        table = {name: self.columns[name] for name in _LEADING} | dict(self.columns)
        if self.allocations is not None:
            table["node_ids"] = self.allocations.to_text(len(self))
        return table

    def _job_rows(self, first: bool) -> Column:
        job, rows = self["job"], np.full(self["job"].max(initial=0) + 1, len(self) if first else -1)
        (np.minimum if first else np.maximum).at(rows, job, np.arange(len(self)))
        return rows[(rows >= 0) & (rows < len(self))]


def node_noun(workload: Workload, cluster: Cluster) -> str:
    """What the machine's nodes are: "core" where each is one core of a log that counts cores, and else "node"."""
    if "cores" not in workload.columns or any(group.cores > 1 for group in cluster.groups):
        return "node"
    processors_are_nodes = workload.machine_nodes == workload.machine_cores > 0
    return "node" if processors_are_nodes or np.array_equal(workload["nodes"], workload["cores"]) else "core"


def with_starts(workload: Workload) -> Workload:
    """The workload, if it records any start."""
    if np.isnan(workload["recorded_start"]).all():
        raise InputError(f"{workload.name} records no start times. Replay it with `schedsim run`, and use that.")
    return workload
