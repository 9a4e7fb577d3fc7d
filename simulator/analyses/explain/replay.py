"""Runs a result's config again and watches the policy, so that an ordinary run need record nothing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from simulator.config.plugins import make_policy
from simulator.core.engine import Progress
from simulator.core.planner import Obstacle
from simulator.core.policy import Layer, Policy
from simulator.core.schedule import Schedule
from simulator.core.system import SystemView
from simulator.core.views import JobView, RunView
from simulator.metrics.window import WHOLE_RUN, Window
from simulator.runs.result import Result
from simulator.runs.run import prepare, run_scenario
from workloads import InputError

_COMPARED = ("job", "start", "end", "nodes", "cores")


class Observer(Layer):
    """Decides nothing, and calls `observe` after each pass of the policy. What it sees holds until the next."""

    def begin(self, system: SystemView) -> None:
        self.running: dict[int, RunView] = {}
        self.idle_slots = system.cluster.slot_count
        self._system = system
        self._queued: dict[int, JobView] = {}
        self._requeued = False
        super().begin(system)

    def on_submit(self, job: JobView) -> None:
        self._queued[job.index] = job
        self._requeued |= job.attempt > 1
        super().on_submit(job)

    def on_start(self, run: RunView) -> None:
        self._queued.pop(run.job.index, None)
        self.idle_slots -= 0 if run.extra else run.cores
        self.running[run.job.index] = run

    def on_end(self, job: JobView) -> None:
        run = self.running.pop(job.index, None)
        if run is not None and not run.extra:
            self.idle_slots += run.cores
        super().on_end(job)

    def schedule(self, system: SystemView) -> None:
        super().schedule(system)
        # A requeued job goes back to its old place, and a rejected one leaves.
        if self._requeued or len(self._queued) != system.waiting_count + len(system.held):
            self._requeued = False
            self._queued = dict(sorted((job.index, job) for job in (*system.waiting, *system.held)))
        self.observe(system)

    def obstacle(self, job: JobView) -> Obstacle:
        """What keeps the job from starting. Ask while the planner holds the policy's plan."""
        if reason := self.base.explain(job, self._system):
            return Obstacle("limit", reason)
        return self._system.planner.why_not(job) or Obstacle("passed_over")

    def observe(self, system: SystemView) -> None:
        raise NotImplementedError

    def waiting(self, system: SystemView) -> Iterator[JobView]:
        """As `system.waiting`, but with no copy of a long queue, of which the first few jobs are often enough."""
        held = system.held
        return (job for job in self._queued.values() if job not in held)

    @contextmanager
    def planned(self, system: SystemView) -> Iterator[JobView | None]:
        """Within the block, the planner holds the starts that the policy means to protect. Yields the next."""
        planner = system.planner
        booked_before = set(planner.bookings)
        self.base.plan(system)
        yield min(planner.bookings, key=planner.bookings.__getitem__, default=None)
        # A policy that books nothing itself would be held up by a booking that was left behind.
        for job in [job for job in planner.bookings if job not in booked_before]:
            planner.cancel(job)


def policy_to_replay(result: Result, policy: Policy | None) -> Policy:
    """The result's policy, built afresh, unless the caller has the object."""
    if policy is not None:
        return make_policy(policy)
    if _was_object(result.config.policy):
        raise InputError("The run's policy was a Python object, which a config cannot name. Pass it as `policy=`.")
    return make_policy(result.config.policy)


def replay(result: Result, observer: Observer, progress: Progress | None = None) -> None:
    """Run the result's config under `observer`. Raises InputError unless that gives the stored schedule."""
    if _was_object(result.config.slowdown):
        raise InputError("The run's slowdown model was a Python object, so it cannot be replayed. Use FILE.py:Class.")
    try:
        scenario = prepare(result.config, result.workload)
    except InputError as error:
        raise InputError(f"The run cannot be replayed without its input. {error}") from None
    stored, source = result.summary["input"], result.config.workload.trace
    # A workload that was passed as an object is stored as a copy, which is not the file that was hashed.
    is_copy = isinstance(source, str) and source.endswith("workload.csv")
    if stored["sha256"] != scenario.workload.sha256 and not is_copy:
        raise InputError(f"The log {stored['name']} has changed since the run. Restore it, or run it again.")
    again = run_scenario(scenario, policy=observer, progress=progress)
    if difference := _first_difference(result.schedule, again.schedule) or _moved_job(result.schedule, again):
        raise InputError(
            f"A replay does not give the stored schedule: {difference}. The config, the policy or schedsim "
            f"(then {result.summary['version']}) has changed, or the policy is not deterministic. Run it again."
        )


def stored_window(result: Result) -> Window:
    """The span that the result's summary covers."""
    window = result.summary["window"]
    if window["whole_run"]:
        return WHOLE_RUN
    return Window(window["start"], window["end"] if window["end"] < result.schedule["end"].max() else WHOLE_RUN.end)


def _was_object(spec: object) -> bool:
    """A config records a plug-in that was passed as an object by its name in angle brackets."""
    if isinstance(spec, Mapping | list | tuple):
        return any(map(_was_object, spec.values() if isinstance(spec, Mapping) else spec))
    return isinstance(spec, str) and spec.startswith("<") and spec.endswith(">")


def _first_difference(stored: Schedule, again: Schedule) -> str:
    shared = min(len(stored), len(again))
    differs = np.any([stored[name][:shared] != again[name][:shared] for name in _COMPARED], axis=0)
    if differs.any():
        row = int(differs.argmax())
        return f"in place of {_attempt(stored, row)} it has {_attempt(again, row)}"
    if len(stored) != len(again):
        return f"it has {len(again):,} attempts in place of {len(stored):,}"
    if _hardware(stored) != _hardware(again):
        return "the cluster differs"
    return ""


def _hardware(schedule: Schedule) -> list[tuple[int, int, int | None]]:
    """Only what the figures rest on: a later version may spell out more of a cluster than the stored one does."""
    return [(group.nodes, group.cores, group.slots) for group in schedule.cluster.groups]


def _moved_job(stored: Schedule, again: Result) -> str:
    """Where nodes are only counted, their numbers follow from the times and need no look."""
    if not again.tracked_nodes:
        return ""
    moved = stored.table()["node_ids"] != again.schedule.table()["node_ids"]
    return f"job {stored['job_id'][moved.argmax()]} runs on other nodes" if moved.any() else ""


def _attempt(schedule: Schedule, row: int) -> str:
    job, start, end, nodes = (schedule[name][row] for name in ("job_id", "start", "end", "nodes"))
    return f"job {job} on {nodes} nodes from {start:.15g} to {end:.15g}"
