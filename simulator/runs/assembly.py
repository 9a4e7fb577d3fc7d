"""Assembles an engine from a workload, a cluster and a policy, and turns what it did into a schedule."""

from __future__ import annotations

import gc
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from simulator.cluster.allocations import Allocations, first_fit_afterwards
from simulator.cluster.demand import make_demand
from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Calendar, resolve_series
from simulator.config.plugins import policy_label
from simulator.config.schema import Config, Feedback
from simulator.core.arrivals import Arrivals
from simulator.core.directory import Directory
from simulator.core.engine import Engine, Progress
from simulator.core.events import Blocks, Ends, EventSource, RateChanges, Stops, Timers
from simulator.core.followers import Followers, leaders_of
from simulator.core.jobs import Jobs, Listeners
from simulator.core.policy import Policy, layers_of
from simulator.core.prediction import Predictions
from simulator.core.schedule import Schedule, node_noun
from simulator.core.sleep import Sleep, nodes_sleep
from simulator.core.slowdown import ProgressTracker, Slowdown
from simulator.core.system import SystemView
from simulator.core.views import RunView, job_views
from simulator.planning.choice import simplest_planner
from simulator.runs.blame import Blame
from simulator.runs.opening import running_at, start_running, unfinished_at
from workloads import InputError, Workload
from workloads._common.moments import resolve_moment

_STARTS_PER_PROGRESS_CALL = 1024


@dataclass(frozen=True)
class Outcome:
    """A schedule, with the account of the jobs behind it."""

    schedule: Schedule
    jobs: Workload
    """The jobs as the engine got them; the schedule's `job` is a row of this."""
    rejected: Counter[str]
    tracked_nodes: bool
    """Whether the engine chose nodes as it went, rather than counting them."""


class Assembly:
    """The parts of one run of a resolved config, ready for its first instant."""

    def __init__(
        self, config: Config, workload: Workload, policy: Policy, models: Sequence[Slowdown], progress: Progress | None
    ) -> None:
        self.config, self.policy, self.models = config, policy, models
        cluster, zone = config.cluster, config.workload.timezone
        self._series = resolve_series(cluster, workload, config.seed, zone)
        opening = config.workload.start
        start = -math.inf if opening is None else resolve_moment(opening, workload, "workload.start", zone)
        time_of = partial(_time_of, workload, zone)
        self.energy_rates = config.energy.rates(cluster, workload, time_of)
        origin = float(workload["submit"].min())
        self.workload = workload = workload if opening is None else unfinished_at(workload, start)
        demand = make_demand(workload, cluster, config.limits, self._series)
        self._log, self._impossible = demand.jobs, demand.rejected
        self._added: list[Workload] = []
        if not len(self._log):
            raise _nothing_ran(workload, demand.rejected)
        start = max(start, float(self._log["submit"][0]))
        self._capacity = _slots_under_ceiling(cluster, policy.ceiling)
        tracker = ProgressTracker(models) if models else None
        planner = simplest_planner(cluster, self._capacity, self._series, self._log, policy, tracker)
        jobs = self._jobs = Jobs(len(self._log), planner, tracker, _listeners(policy), config.limits.overrun == "kill")
        if progress:
            jobs.listeners.on_start.append(partial(_report_progress, progress, len(self._log)))
        self.sleep = jobs.sleep = Sleep(cluster, start) if nodes_sleep(cluster) else None
        if self.sleep and self.sleep.delays_jobs:
            planner.sleeps_at = self.sleep.sleeps_at
        self._calendar = Calendar(self._series, start, float(self._log["limit"].max()))
        self._directory = Directory(jobs, self._log, workload)
        timers = Timers(jobs)
        self.system = SystemView(
            jobs,
            timers,
            self._calendar,
            self._directory,
            cluster=cluster,
            seed=config.seed,
            origin=origin,
            policy_name=policy_label(config.policy),
            place=policy.place if policy.uses_nodes or policy.places_jobs else None,
            time_of=time_of,
        )
        self.engine = Engine(jobs, policy, self.system)
        self.blame = Blame(policy_label(config.policy), [*layers_of(policy), *models], jobs)
        with self.blame:
            self._begin(start, timers)

    def _begin(self, start: float, timers: Timers) -> None:
        """Set up the plug-ins, the jobs that are already running, and the sources of events in their order."""
        jobs, log, cluster, predictor = self._jobs, self._log, self.config.cluster, self.policy.predictor
        sources: list[EventSource] = [Ends(jobs)]
        sources += [Blocks(jobs, self._calendar)] if self._series else []
        sources += [RateChanges(jobs, jobs.tracker)] if jobs.tracker else []
        sources += [Stops(jobs)]
        if predictor:
            predictor.begin()
            sources.append(Predictions(jobs, predictor))
        running = running_at(log, start) if self.config.workload.start is not None else np.arange(0)
        self.engine.set_time(float(log["recorded_start"][running[0]]) if len(running) else start)
        for model in self.models:
            model.begin(cluster, log, self.config.seed)
        self.policy.begin(self.system)
        left = start_running(self.engine, jobs, log, running, cluster, self._capacity) if len(running) else []
        self._log = log.with_note("were running at workload.start, but find no room and wait", len(left))
        self.engine.set_time(start)
        arriving = ~np.array(jobs.submitted, dtype=bool)
        leaders = np.where(arriving, leaders_of(log), -1)
        self._arrivals = Arrivals(jobs, log, np.flatnonzero(arriving & (leaders < 0)), self._capacity, start)
        self._followers = None
        if (leaders >= 0).any():
            feedback = self.config.workload.feedback
            gap = feedback.session_gap if isinstance(feedback, Feedback) and feedback.keep_time_of_day else math.inf
            self._followers = Followers(jobs, self._arrivals, log, leaders, self._capacity, gap)
            sources.append(self._followers)
        self.engine.sources = [*sources, self._arrivals, timers]

    def run(self, until: float = math.inf) -> Assembly:
        """Run every instant before `until`."""
        with self.blame, _rarer_collections():
            self.engine.run(until)
        return self

    def add(self, job: Workload) -> None:
        """Have one more job arrive at its submit time."""
        demand = make_demand(job, self.config.cluster, self.config.limits, self._series)
        for reason in demand.rejected:
            raise InputError(f"Job {job['job_id'][0]} can never run: {reason}.")
        view = job_views(demand.jobs, np.array([len(self._log) + len(self._added)]), self._capacity)[0]
        self._added.append(demand.jobs)
        self._jobs.expect_another()
        self._directory.add(view.index, view.id, view.array)
        self._arrivals.add(view, float(job["run"][0]))

    def with_added(self, workload: Workload) -> Workload:
        """The workload, followed by the jobs that were added during the run."""
        parts = [workload, *self._added]
        names = dict.fromkeys(name for part in self._added for name in (*workload.columns, *part.columns))
        columns = {name: np.concatenate([part[name] for part in parts]) for name in names}
        return replace(workload, columns=columns) if self._added else workload

    def outcome(self) -> Outcome:
        """What has happened, once every job has ended."""
        attempts, cluster, jobs = self._jobs.attempts, self.config.cluster, self._log
        if self._followers:
            shift = self._followers.submit_times - jobs["submit"]
            jobs = jobs.with_columns(
                **{name: jobs[name] + shift for name in ("eligible", "deadline") if name in jobs.columns}
            )
            jobs = jobs.with_columns(submit=self._followers.submit_times)
        jobs = self.with_added(jobs)
        rejected = self._impossible + self._jobs.rejected
        if not attempts.ends:
            raise _nothing_ran(self.workload, rejected)
        for reason, count in self._jobs.abandoned.items():
            jobs = jobs.with_note(f"were stopped and not run again: {reason}", count)
        columns = attempts.columns(jobs)
        if self.config.workload.feedback:
            columns["logged_submit"] = self.with_added(self._log)["submit"][columns["job"]]
        modelled = {name: values for one in self.models for name, values in one.columns(len(attempts.ends)).items()}
        if "cpu_time" in columns and "speed" in modelled:  # the log's is that at speed 1
            columns["cpu_time"] /= modelled["speed"]
        columns |= modelled | (self.sleep.columns(columns["start"], columns["end"]) if self.sleep else {})
        tracked = self._jobs.planner.allocations()
        if tracked is None:
            find = partial(first_fit_afterwards, columns["start"], columns["end"], columns["nodes"], cluster.node_count)
        else:
            find = partial(Allocations, **vars(tracked))
        blocks, noun = tuple(self._calendar.begun), node_noun(self.workload, cluster)
        schedule = Schedule(columns, cluster, jobs.name, jobs.dated, blocks=blocks, find_nodes=find, node_noun=noun)
        return Outcome(schedule, jobs, rejected, tracked is not None)


@contextmanager
def _rarer_collections() -> Iterator[None]:
    """A deep backfill pass makes enough short-lived objects to set off Python's collector, which then finds nothing."""
    young, *older = gc.get_threshold()
    gc.set_threshold(young and max(young, 20_000), *older)
    try:
        yield
    finally:
        gc.set_threshold(young, *older)


def _time_of(workload: Workload, timezone: str | None, moment: float | str, key: str) -> float:
    return resolve_moment(moment, workload, key, timezone)


def _listeners(policy: Policy) -> Listeners:
    listeners = Listeners(policy.on_submit, policy.on_end)
    for event in ("on_start", "on_withdraw", "on_release"):
        listening = (layer for layer in layers_of(policy) if getattr(type(layer), event) is not getattr(Policy, event))
        getattr(listeners, event).extend(getattr(layer, event) for layer in listening)
    return listeners


def _report_progress(progress: Progress, total: int, run: RunView) -> None:
    if not run.row % _STARTS_PER_PROGRESS_CALL:
        progress(min(run.row, total), total)


def _slots_under_ceiling(cluster: Cluster, ceiling: float) -> int:
    if not 0 < ceiling <= 1:
        raise InputError(f"A policy's ceiling must be above 0 and at most 1, not {ceiling}.")
    return max(1, math.floor(ceiling * cluster.slot_count + 1e-9))


def _nothing_ran(workload: Workload, rejected: Counter[str]) -> InputError:
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in (Counter(workload.skipped) + rejected).items())
    return InputError(f"No job of {workload.name} can run ({reasons or 'it has none'}). Check the log and the cluster.")
