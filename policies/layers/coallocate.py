"""Co-allocation: the parts of one job, each in its own partition, must all run at the same time."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from policies.queueing.intake import QueuePolicy
from policies.units import HOUR
from simulator import Column, JobView, Metric, Schedule, SystemView
from workloads import InputError


class Coallocate(QueuePolicy):
    """EASY in each partition; the jobs that share a `part_of` start together.

    With `reserve`, the parts get bookings for one moment, and other jobs fill in before it. Without, each part
    queues alone, and holds its nodes idle from its turn until the last part has its own.
    """

    uses_nodes = True

    def __init__(self, reserve: bool = True) -> None:
        self._reserve = reserve

    def begin(self, system: SystemView) -> None:
        super().begin(system)
        self._slots = system.cluster.per_node("slots")
        self._arrivals: dict[JobView, None] = {}
        self._queue: list[list[JobView]] = []
        self._usable: dict[JobView, Column] = {}
        self._submit_times: dict[str, float] = {}  # by `part_of`
        self._ready: set[JobView] = set()  # parts that could have started alone, and wait for the others
        self._idle_nodes = self._since = self._wasted = 0.0
        self._waits: list[float] = []
        self._alone = 0

    def has(self, job: JobView) -> bool:
        return job in self._usable

    def enqueue(self, job: JobView) -> None:
        self._usable[job] = self._system.usable_nodes(job)
        self._arrivals[job] = None

    def dequeue(self, job: JobView) -> None:
        del self._usable[job]
        self._arrivals.pop(job, None)
        self._ready.discard(job)

    def schedule(self, system: SystemView) -> None:
        self._wasted += self._idle_nodes * (system.now - self._since)
        system.planner.clear()
        self._admit(system)
        spoken_for = np.zeros(len(self._slots), dtype=bool)  # the nodes that an earlier job waits for
        present = (kept for parts in self._queue if (kept := [part for part in parts if part in self._usable]))
        self._queue = [parts for parts in present if not self._try(parts, spoken_for, system)]
        self._idle_nodes, self._since = self._idle_for_ready_parts(system), system.now

    def plan(self, system: SystemView) -> None:
        """The pass leaves its bookings in place."""

    def explain(self, job: JobView, system: SystemView) -> str | None:
        return f"it waits for the other parts of {job.part_of}" if job in self._ready else None

    def summarize(self, schedule: Schedule) -> Mapping[str, Mapping[str, Any]]:
        warnings = [f"{self._alone:,} parts ran without the others, which were rejected or not interrupted."]
        section = {
            "jobs": len(self._waits),
            Metric("mean_wait", "seconds"): float(np.mean(self._waits)) if self._waits else None,
            "wasted_node_hours": self._wasted / HOUR,
            "warnings": warnings if self._alone else [],
        }
        return {"coallocation": section}

    def _admit(self, system: SystemView) -> None:
        arrived: dict[object, list[JobView]] = {}
        for job in self._arrivals:
            if job.attempt == 1 and self._submit_times.get(job.part_of, job.submit) != job.submit:
                raise InputError(
                    f"Policy coallocate: job {job.id} is submitted after other parts of {job.part_of!r}. "
                    "Give all parts of a job one submit time."
                )
            arrived.setdefault((job.part_of, job.attempt) if job.part_of else job, []).append(job)
        # A job that a layer has held and released takes a new place.
        self._queue = [[part for part in parts if part not in self._arrivals] for parts in self._queue]
        self._arrivals.clear()
        for parts in arrived.values():
            # The part with the least choice goes first, so that the others do not take its nodes.
            parts.sort(key=lambda part: len(self._usable[part]))
            if name := parts[0].part_of:
                self._submit_times[name] = parts[0].submit
                self._alone += len(parts) == 1
            if len(parts) == 1 or parts[0].attempt > 1 or self._book_together(parts, system):
                self._queue.append(parts)
            else:
                for part in parts:
                    self.dequeue(part)
                    system.reject(part, "its parts do not fit the machine at one time")
            system.planner.clear()

    def _try(self, parts: list[JobView], spoken_for: Column, system: SystemView) -> bool:
        """Start the parts, or book those whose turn it is. Returns whether they started."""
        planner = system.planner
        fitting = [part for part in parts if planner.fits(part)]
        in_turn = [part for part in parts if not spoken_for[self._usable[part]].any()]
        if len(fitting) == len(parts) and self._start(parts, system, "in order" if in_turn == parts else "backfill"):
            return True
        if len(parts) > 1:
            self._ready.update(part for part in fitting if part in in_turn)
        if self._reserve and in_turn:
            self._book_together(parts, system)
        holding = []
        if not self._reserve:
            # A booking for now keeps a part's nodes idle. Its partition goes on to the next job.
            holding = [part for part in in_turn if planner.book(part) == system.now and planner.fits(part)]
        for part in parts:
            if part not in holding:
                spoken_for[self._usable[part]] = True
        return False

    def _start(self, parts: list[JobView], system: SystemView, reason: str) -> bool:
        planner = system.planner
        if len(parts) > 1:
            # Each part fits alone, but they may want the same nodes.
            booked = all(planner.fits(part) and planner.book(part) == system.now for part in parts)
            if not booked or not self._free_together(parts, system):
                self._cancel(parts, system)
                return False
            if parts[0].attempt == 1:
                self._waits.append(system.now - parts[0].submit)
        for part in filter(self.has, parts):
            self.dequeue(part)
            system.start(part, reason=reason)
        return True

    def _free_together(self, parts: list[JobView], system: SystemView) -> bool:
        """A plan counts on jobs past their limit to end now. Where parts might share such a job's nodes, they wait."""
        wanted = np.bincount(np.concatenate([self._usable[part] for part in parts]), minlength=len(self._slots)) > 1
        idle = system.free_on_nodes() > 0
        overruns = (run for run in system.running if run.limit_end <= system.now)
        return not any((wanted & idle)[run.node_ids].any() for run in overruns)

    def _book_together(self, parts: list[JobView], system: SystemView) -> bool:
        """Book the first moment that suits all parts. Returns whether there is one."""
        planner, start = system.planner, system.now
        while True:
            latest = max([planner.book(part, after=start) for part in parts])
            if latest == start or len(parts) == 1:
                return True
            self._cancel(parts, system)
            if start >= max(ends := _planned_ends(system)):
                return False
            # Parts that are in each other's way stay so until something else ends.
            start = min(max(latest, min(end for end in ends if end > start)), max(ends))

    def _cancel(self, parts: list[JobView], system: SystemView) -> None:
        for part in parts:
            system.planner.cancel(part)

    def _idle_for_ready_parts(self, system: SystemView) -> float:
        """The idle nodes that the ready parts would be using, if they did not have to wait for the others."""
        idle = system.free_on_nodes() / self._slots
        before = idle.sum()
        for part in sorted(self._ready, key=lambda part: part.index):
            nodes = self._usable[part]
            wanted = part.cores / self._slots[nodes].min()
            if (there := idle[nodes].sum()) > 0:
                idle[nodes] *= max(0.0, 1 - wanted / there)
        return float(before - idle.sum())


def _planned_ends(system: SystemView) -> list[float]:
    """Now, and when each thing that is running, booked or reserved is over."""
    ends = [run.limit_end for run in system.running] + [block.end for block in system.reservations]
    return [system.now, *ends, *(start + job.limit for job, start in system.planner.bookings.items())]
