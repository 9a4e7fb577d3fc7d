"""Simulates the futures of a state, each until the jobs of interest have started."""

from __future__ import annotations

from dataclasses import dataclass, replace as replace_fields
from math import inf
from typing import Literal

import numpy as np
from msgspec.structs import replace

from simulator.analyses.forecast.arrivals import Arrivals
from simulator.analyses.forecast.run_times import RunTimes
from simulator.analyses.forecast.site import backfill_interval, with_options
from simulator.analyses.forecast.state import HORIZON, State, as_date
from simulator.config.plugins import make_policy
from simulator.core.jobs import JobState
from simulator.core.policy import Layer, Policy
from simulator.core.system import SystemView
from simulator.core.views import JobView, RunView
from simulator.runs.assembly import Assembly
from simulator.runs.run import Scenario, assemble
from workloads import Workload
from workloads._common.seeds import random_stream
from workloads._common.units import DAY, MINUTE
from workloads.table import Column

Basis = Literal["history", "limits", "uniform"]
"""Where run times come from. Only with a history do new jobs arrive."""

_FIRST_ARRIVALS, _MOST_ARRIVALS = 500, 20_000
_LONG_QUEUE, _MOST_BACKFILLS = 1000, 1000
_OF_THE_PAST = ("recorded_state", "recorded_queue", "recorded_energy", "cpu_time", "part_of", "deadline", "resized")


@dataclass(frozen=True)
class Future:
    """One simulation's outcome."""

    starts: Column
    """Of the jobs of interest; infinity for one that never starts."""
    arrivals_end: float
    """Until when new jobs arrived."""
    work: int
    """How many jobs it took in."""


class Watcher(Layer):
    """Decides nothing, and notes the first start of each of the `wanted` jobs."""

    def __init__(self, base: Policy, wanted: list[str]) -> None:
        super().__init__(base)
        self.starts = np.full(len(wanted), inf)
        self.wanted: dict[object, int] = {name: place for place, name in enumerate(wanted)}

    def begin(self, system: SystemView) -> None:
        self._system = system
        super().begin(system)

    def on_start(self, run: RunView) -> None:
        if run.job.id in self.wanted:
            self.starts[self.wanted.pop(run.job.id)] = run.start

    def on_withdraw(self, job: JobView) -> None:
        if job.id in self.wanted and self._system.state(job) is JobState.ENDED:
            del self.wanted[job.id]


class Futures:
    """Future `number` is the same whichever jobs are asked about, so that shapes of a job compare fairly."""

    def __init__(self, state: State, impossible: Column) -> None:
        self._state = state
        jobs, ended = state.jobs, state.role == "ended"
        self._columns = {name: values for name, values in jobs.columns.items() if name not in _OF_THE_PAST}
        # A run takes a job that starts at its first instant as waiting.
        self._columns["recorded_start"] = np.minimum(jobs["recorded_start"], np.nextafter(state.now, 0))
        self._columns["submit"] = np.fmin(jobs["submit"], self._columns["recorded_start"])
        self._live = np.setdiff1d(state.rows("running", "suspended", "pending"), impossible)
        self._unended = np.flatnonzero(~ended & (state.role != "asked"))
        self._run_times = RunTimes(jobs, ended)
        self._arrival_count = max(_FIRST_ARRIVALS, len(self._live))
        self.longer_interval = 0.0
        """The longest `bf_interval` that a future had in place of the site's."""
        self._templates = np.flatnonzero((state.role != "asked") & (state.role != "held") & (jobs["reservation"] == ""))
        # A short history may hold a burst. Repeated for long, that would starve the jobs of low priority.
        self._most_arrivals = max(_FIRST_ARRIVALS, min(_MOST_ARRIVALS, len(self._templates)), 4 * len(self._live))
        self.period = _period(jobs, ended, state.now) if ended.any() else (state.now, state.now)
        """In which the history has every submission."""
        self._arrivals = Arrivals(jobs["submit"][self._templates], *self.period, state.now)

    def simulate(self, number: int, wanted: Column, basis: Basis) -> Future:
        """Run one future until the jobs in the rows `wanted` have started."""
        names, now = self._state.jobs["job_id"][wanted].tolist(), self._state.now
        while True:
            assembly, arrivals_end = self.assemble(number, wanted, basis, names)
            watcher = assembly.policy
            assert isinstance(watcher, Watcher)
            last_try = self._arrival_count >= self._most_arrivals or basis != "history"
            stop = now + HORIZON if last_try else min(arrivals_end, now + HORIZON)
            with assembly.blame:
                while watcher.wanted and (time := assembly.engine.peek()) < stop:
                    assembly.engine.run(min(stop, time + 1 + (time - now) / 32))
            if not watcher.wanted or stop == now + HORIZON:
                work = np.count_nonzero(assembly.workload["submit"] <= assembly.system.now)
                return Future(watcher.starts, arrivals_end, int(work))
            self._arrival_count = min(4 * self._arrival_count, self._most_arrivals)

    def assemble(self, number: int, extra: Column, basis: Basis, names: list[str]) -> tuple[Assembly, float]:
        """Return a future at its first instant, with the live jobs and the rows `extra`; and when its arrivals end."""
        state = self._state
        rng = random_stream(state.config.seed, f"future {number}")
        # With nothing to go by, an outage is as likely to last more than its age as less.
        odds = 1 / (1 - rng.random()) - 1
        outages = [
            replace(outage, start=as_date(state.now), duration=1 + min(HORIZON, max(state.now - start, MINUTE) * odds))
            for outage, start in state.outages
        ]
        cluster = replace(state.config.cluster, outages=(*state.config.cluster.outages, *outages))
        policy = with_options(state.config.policy, phase=rng.random())
        rows = np.union1d(self._live, extra)
        columns = {name: values[rows] for name, values in self._columns.items()}
        columns["run"], arrivals_end = self._draw_runs(basis, rng)[rows], inf
        if basis == "history":
            coming, arrivals_end = self._draw_arrivals(rng)
            columns = {name: np.concatenate([values, coming[name]]) for name, values in columns.items()}
            # Over a long queue, the passes are nearly all of a future's cost.
            interval = min((arrivals_end - state.now) // _MOST_BACKFILLS, 5 * MINUTE)
            if len(self._live) > _LONG_QUEUE + len(state.rows("running")) and interval > backfill_interval(policy):
                policy = with_options(policy, bf_interval=interval)
                self.longer_interval = max(self.longer_interval, interval)
        config = replace(state.config, cluster=cluster, policy=policy)
        scenario = Scenario(config, replace_fields(state.jobs, columns=columns), [])
        return assemble(scenario, Watcher(make_policy(config.policy), names)), arrivals_end

    def _draw_runs(self, basis: Basis, rng: np.random.Generator) -> Column:
        """A job that is asked about runs to its limit; only its start is of interest."""
        jobs, rows = self._state.jobs, self._unended
        runs = np.where(self._state.role == "ended", jobs["run"], np.maximum(jobs["limit"], jobs["run"] + 1))
        if basis == "history":
            runs[rows] = self._run_times.draw(rows, rng)
        elif basis == "uniform":
            runs[rows] = np.ceil(rng.uniform(jobs["run"][rows] + 1, runs[rows]))
        return runs

    def _draw_arrivals(self, rng: np.random.Generator) -> tuple[dict[str, Column], float]:
        runs = self._draw_runs("history", rng)
        picked, submit, stretch, end = self._arrivals.draw(self._arrival_count, rng)
        rows, jobs = self._templates[picked], self._state.jobs
        blank = Workload({"job_id": rows})
        coming = {name: values[rows] for name, values in self._columns.items()}
        coming |= {name: blank[name] for name in ("recorded_start", "recorded_hosts", "depends")}
        arrays = zip(jobs["array"][rows].tolist(), stretch.tolist(), strict=True)
        return coming | {
            "job_id": np.array([f"+{number}" for number in range(len(rows))], dtype=object),
            "array": np.array([array and f"{array}+{number}" for array, number in arrays], dtype=object),
            "submit": submit,
            "eligible": submit + jobs["eligible"][rows] - jobs["submit"][rows],  # it stands in for any dependency
            "run": runs[rows],
        }, end


def _period(jobs: Workload, ended: Column, now: float) -> tuple[float, float]:
    """A dump has the jobs that ran in its period, so before its first end it has only a few of those submitted."""
    submit, start = jobs["submit"][ended], jobs["recorded_start"][ended]
    if np.isnan(start).all():
        since, until = submit.min(), submit.max()
    else:
        since, until = np.nanmin(start + jobs["run"][ended]), np.nanmax(start + jobs["run"][ended])
    since = since if since < submit.max() else submit.min()
    return float(since), now if now - until <= min(DAY, (until - since) / 10) else float(until)
