"""Assembles an engine from a workload, a cluster and a policy, and turns what it did into a schedule."""

from __future__ import annotations

import math
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from simulator.cluster.allocations import Allocations, first_fit_afterwards
from simulator.cluster.demand import make_demand
from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Calendar, Series, resolve_series
from simulator.config.plugins import policy_label
from simulator.config.schema import Config
from simulator.core.arrivals import Arrivals
from simulator.core.directory import Directory
from simulator.core.engine import Engine, Progress
from simulator.core.errors import PolicyError, StallError
from simulator.core.events import Blocks, Ends, EventSource, RateChanges, Stops, Timers
from simulator.core.jobs import Jobs, Listeners
from simulator.core.planner import Allocator
from simulator.core.policy import Policy, layers_of
from simulator.core.schedule import Schedule
from simulator.core.slowdown import ProgressTracker, Slowdown, knows_cpu_load
from simulator.core.system import SystemView
from simulator.core.views import RunView, job_views
from simulator.planning.counting import CountPlanner
from workloads import InputError, Workload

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
        self.config, self.workload, self.policy, self.models = config, workload, policy, models
        cluster = config.cluster
        self._series = resolve_series(cluster, workload, config.seed, config.workload.timezone)
        demand = make_demand(workload, cluster, config.limits, self._series)
        self._log, self._impossible = demand.jobs, demand.rejected
        self._added: list[Workload] = []
        if not len(self._log):
            raise _nothing_ran(workload, demand.rejected)
        self._capacity = _slots_under_ceiling(cluster, policy.ceiling)
        tracker = ProgressTracker(models) if models else None
        planner = _simplest_planner(cluster, self._capacity, self._series, policy, tracker)
        listeners = _listeners(policy)
        if progress:
            listeners.on_start.append(partial(_report_progress, progress, len(self._log)))
        jobs = self._jobs = Jobs(len(self._log), planner, tracker, listeners, config.limits.overrun == "kill")
        start = float(self._log["submit"][0])
        self._calendar = Calendar(self._series, start, float(self._log["limit"].max()))
        self._arrivals = Arrivals(jobs, self._log, self._capacity, start)
        self._directory = Directory(jobs, self._log, workload)
        timers = Timers(jobs)
        self.system = SystemView(
            jobs,
            timers,
            self._calendar,
            self._directory,
            cluster=cluster,
            seed=config.seed,
            policy_name=policy_label(config.policy),
            place=policy.place if policy.uses_nodes or policy.places_jobs else None,
        )
        sources: list[EventSource] = [Ends(jobs)]
        sources += [Blocks(jobs, self._calendar)] if self._series else []
        sources += [RateChanges(jobs, tracker)] if tracker else []
        self.engine = Engine(jobs, [*sources, Stops(jobs), self._arrivals, timers], policy, self.system)
        self.engine.set_time(start)
        with self.blaming_plugins():
            for model in models:
                model.begin(cluster, self._log, config.seed)
            policy.begin(self.system)

    def run(self, until: float = math.inf) -> Assembly:
        """Run every instant before `until`."""
        with self.blaming_plugins():
            self.engine.run(until)
        return self

    def add(self, job: Workload) -> None:
        """Have one more job arrive at its submit time."""
        demand = make_demand(job, self.config.cluster, self.config.limits, self._series)
        for reason in demand.rejected:
            raise InputError(f"Job {job['job_id'][0]} can never run: {reason}.")
        view = job_views(demand.jobs, range(1), self._capacity, len(self._log) + len(self._added))[0]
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
        attempts, cluster, jobs = self._jobs.attempts, self.config.cluster, self.with_added(self._log)
        rejected = self._impossible + self._jobs.rejected
        if not attempts.ends:
            raise _nothing_ran(self.workload, rejected)
        for reason, count in self._jobs.abandoned.items():
            jobs = jobs.with_note(f"were stopped and not run again: {reason}", count)
        columns = attempts.columns(jobs)
        modelled = {name: values for one in self.models for name, values in one.columns(len(attempts.ends)).items()}
        if "cpu_time" in columns and "speed" in modelled:  # the log's is that at speed 1
            columns["cpu_time"] /= modelled["speed"]
        columns |= modelled
        tracked = self._jobs.planner.allocations()
        if tracked is None:
            find = partial(first_fit_afterwards, columns["start"], columns["end"], columns["nodes"], cluster.node_count)
        else:
            find = partial(Allocations, **vars(tracked))
        schedule = Schedule(
            columns, cluster, jobs.name, jobs.dated, blocks=tuple(self._calendar.begun), find_nodes=find
        )
        return Outcome(schedule, jobs, rejected, tracked is not None)

    @contextmanager
    def blaming_plugins(self) -> Iterator[None]:
        """Turn whatever goes wrong within into an error that names the policy, the time and the line at fault."""
        name, jobs = policy_label(self.config.policy), self._jobs
        try:
            yield
        except (InputError, MemoryError):
            raise
        except StallError as stall:
            queued = [*jobs.waiting.values(), *jobs.held, *(run.job for run in jobs.suspended.values())]
            first = f", the first being job {min(queued, key=lambda job: job.index).id}" if queued else ""
            raise PolicyError(
                f"Policy {name} has stalled at time {jobs.now:.15g}: {stall}. "
                f"{len(queued)} jobs are still waiting{first}. Its schedule() must start or reject every job."
            ) from None
        except (Exception, SystemExit) as error:
            frame = _frame_at_fault(error, [*layers_of(self.policy), *self.models])
            raise PolicyError(
                f"The run under policy {name} failed at time {jobs.now:.15g}: {type(error).__name__}: {error}\n"
                f"  {frame.filename}, line {frame.lineno}, in {frame.name}: {frame.line}"
            ) from error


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


def _nodes_differ(cluster: Cluster, series: list[Series]) -> bool:
    """Whether it can matter which nodes a job gets."""
    return (
        len(cluster.groups) > 1
        or cluster.shared
        or cluster.placement != "first_fit"
        or cluster.load_threshold is not None
        or any(one.first.node_ids is not None or one.first.users for one in series)
    )


def _simplest_planner(
    cluster: Cluster, capacity: int, series: list[Series], policy: Policy, tracker: ProgressTracker | None
) -> Allocator:
    models = tracker.models if tracker else ()
    if policy.uses_nodes or _nodes_differ(cluster, series) or any(map(knows_cpu_load, models)):
        from simulator.planning.nodes.planner import NodePlanner

        return NodePlanner(cluster, capacity, tracker.cpu_load if tracker else lambda: None)
    if policy.places_jobs or any(model.uses_nodes for model in models):
        from simulator.planning.numbering import NumberingPlanner

        return NumberingPlanner(cluster, capacity)
    return CountPlanner(cluster.slot_count, capacity)


def _nothing_ran(workload: Workload, rejected: Counter[str]) -> InputError:
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in (Counter(workload.skipped) + rejected).items())
    return InputError(f"No job of {workload.name} can run ({reasons or 'it has none'}). Check the log and the cluster.")


def _frame_at_fault(error: BaseException, plugins: Sequence[object]) -> traceback.FrameSummary:
    """The last line in a plug-in's package, or else in the user's other files, or else anywhere."""
    frames = traceback.extract_tb(error.__traceback__)
    packages = [
        frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in traceback.walk_tb(error.__traceback__)
    ]
    theirs = {type(plugin).__module__.partition(".")[0] for plugin in plugins}
    suspects = [
        frame
        for frame, package in zip(frames, packages, strict=True)
        if package not in ("simulator", "policies", "workloads", "contextlib")
        and (package in theirs or "site-packages" not in frame.filename)
    ]
    return (suspects or frames)[-1]
