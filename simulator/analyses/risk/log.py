"""The dice that a log gives: one for each slot, or one for each job."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from simulator.analyses.risk.model import NodeDemand
from simulator.slowdown.cpu.histogram import Histogram, logged_efficiency, threads
from workloads import InputError, Workload
from workloads._common.seeds import random_stream
from workloads.table import Column

SAMPLED_NODES = 100_000
_FAR_OVER = 1.1  # an efficiency that rounding cannot explain
_NOTABLE_SHARE = 0.05
_IMPLAUSIBLY_IDLE = 0.01


@dataclass(frozen=True, eq=False)
class LoggedJobs:
    """The jobs of a log that have an efficiency."""

    efficiency: Column
    slots: Column
    run: Column
    account: dict[str, Any]
    """The keys of `schedsim risk --json` that say what became of the log's jobs."""
    doubts: list[str]
    source: Workload
    """All of the log's jobs."""

    @classmethod
    def of(cls, log: Workload) -> LoggedJobs:
        """Take the jobs that ran and have a CPU time. An efficiency above 1 counts as 1."""
        timed = log.keep(log["run"] > 0, "zero length")
        jobs = timed.keep(~np.isnan(timed["cpu_time"]), "no CPU time")
        if not len(timed):
            raise InputError(f"{log.name} has no job that ran. See `schedsim inspect`.")
        if not np.any(jobs["cpu_time"] > 0):
            raise InputError(
                f"{log.name} records no CPU time. Export it with the jobs' steps (sacct -X leaves it out), "
                "or give --histogram."
            )
        efficiency, slots = logged_efficiency(jobs), threads(jobs)
        reserved, skipped = jobs["run"] * slots, sum(jobs.skipped.values())
        account = {
            "jobs": {"read": len(jobs) + skipped, "usable": len(jobs), "skipped": skipped},
            "skipped": dict(jobs.skipped),
            "notes": dict(jobs.notes),
            "capped": int(np.sum(efficiency > 1 + 1e-9)),
            "parallel_share": float(np.average(slots > 1, weights=reserved)),
        }
        doubts = []
        if (share := 1 - reserved.sum() / np.sum(timed["run"] * threads(timed))) > _NOTABLE_SHARE:
            doubts.append(f"{share:.0%} of the reserved time has no CPU time, and may differ from the rest.")
        if (share := np.average(efficiency > _FAR_OVER, weights=reserved)) > _NOTABLE_SHARE:
            doubts.append(
                f"{share:.0%} of the reserved time used far more CPU than its slots hold, and counts as an "
                "efficiency of 1, so the risk is higher than shown. Check that the log counts cores, not nodes."
            )
        if np.average(efficiency, weights=reserved) < _IMPLAUSIBLY_IDLE:
            doubts.append("The jobs used almost no CPU. Check that the site's accounting gathers CPU time.")
        return cls(np.minimum(efficiency, 1.0), slots, jobs["run"], account, doubts, log)

    def warnings(self, per_job: bool) -> list[str]:
        """Return what makes the dice less sure."""
        if per_job or (share := self.account["parallel_share"]) <= _NOTABLE_SHARE:
            return list(self.doubts)
        parallel = (
            f"Parallel jobs hold {share:.0%} of the reserved time. Their slots are not independent dice, "
            "so overload comes at fewer slots than shown. Add --per-job to roll one die for each job."
        )
        return [parallel, *self.doubts]

    def histogram(self) -> Histogram:
        """Return the efficiencies weighted by reserved time, as a long or wide job fills more of the slots."""
        return Histogram.of(self.efficiency, self.run * self.slots)

    def job_dice(self, slots: range, seed: int) -> Iterator[NodeDemand]:
        """Yield the demand of each number of slots, if all the slots of a job share one die. It is sampled.

        Running jobs lie end to end over the machine's slots, and a node is a stretch of these. So it begins somewhere
        within a job drawn by reserved time, and goes on with jobs drawn by run time.
        """
        rng = random_stream(seed, "job dice")
        job = rng.choice(len(self.run), SAMPLED_NODES, p=self.run * self.slots / (self.run @ self.slots))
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
