"""The dice that a log gives: one for each slot, or one for each job."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simulator.analyses.risk.model import NodeDemand
from simulator.slowdown.cpu.histogram import Histogram, logged_efficiency, threads
from workloads import InputError, Workload
from workloads._common.seeds import random_stream
from workloads.table import Column

SAMPLED_NODES = 100_000
_FAR_OVER = 1.1


@dataclass(frozen=True, eq=False)
class LoggedJobs:
    """The jobs of a log that have an efficiency."""

    efficiency: Column
    slots: Column
    run: Column
    skipped: dict[str, int]
    notes: dict[str, int]
    capped: int
    """How many had an efficiency above 1, and count as 1."""
    far_over_share: float
    """The share of reserved time whose efficiency is too far above 1 for rounding to explain."""
    unknown_share: float
    """The share of the log's reserved time that has no CPU time."""

    @classmethod
    def of(cls, log: Workload) -> LoggedJobs:
        timed = log.keep(log["run"] > 0, "zero length")
        jobs = timed.keep(~np.isnan(timed["cpu_time"]), "no CPU time")
        if not len(timed):
            raise InputError(f"{log.name} has no job that ran. See `schedsim inspect`.")
        if not np.any(jobs["cpu_time"] > 0):
            raise InputError(
                f"{log.name} records no CPU time. Export it with the jobs' steps (sacct -X leaves it out), "
                "or give --histogram."
            )
        efficiency = logged_efficiency(jobs)
        reserved = jobs["run"] * threads(jobs)
        return cls(
            efficiency=np.minimum(efficiency, 1.0),
            slots=threads(jobs),
            run=jobs["run"],
            skipped=dict(jobs.skipped),
            notes=dict(jobs.notes),
            capped=int(np.sum(efficiency > 1 + 1e-9)),
            far_over_share=float(np.average(efficiency > _FAR_OVER, weights=reserved)),
            unknown_share=float(1 - reserved.sum() / np.sum(timed["run"] * threads(timed))),
        )

    @property
    def reserved(self) -> Column:
        return np.asarray(self.run * self.slots)

    @property
    def parallel_share(self) -> float:
        """The share of reserved time in jobs of several slots."""
        return float(np.average(self.slots > 1, weights=self.reserved))

    def histogram(self) -> Histogram:
        """Weighted by reserved time, as a long or wide job fills more of the slots."""
        return Histogram.of(self.efficiency, self.reserved)

    def job_dice(self, slots: range, seed: int) -> Iterator[NodeDemand]:
        """The demand of each number of slots, if all the slots of a job share one die. It is sampled, not exact.

        Running jobs lie end to end over the machine's slots, and a node is a stretch of these. So it begins somewhere
        within a job drawn by reserved time, and goes on with jobs drawn by run time.
        """
        rng = random_stream(seed, "job dice")
        job = rng.choice(len(self.run), SAMPLED_NODES, p=self.reserved / self.reserved.sum())
        efficiency, left = self.efficiency[job], rng.integers(self.slots[job]) + 1
        running = rng.choice(len(self.run), 10 * SAMPLED_NODES, p=self.run / self.run.sum())
        demand, chances = np.zeros(SAMPLED_NODES), np.full(SAMPLED_NODES, 1 / SAMPLED_NODES)
        for count in range(1, slots.stop):
            demand += efficiency
            if count in slots:
                yield NodeDemand(count, demand.round(8), chances)
            left -= 1
            ended = np.flatnonzero(left == 0)
            job = rng.choice(running, len(ended))
            efficiency[ended], left[ended] = self.efficiency[job], self.slots[job]
