"""When the passes run: the main pass at each arrival and end, and both on their timers unless nothing could change."""

from __future__ import annotations

from math import inf

from policies.slurm.limits import Limits
from policies.slurm.options import Site
from policies.slurm.partitions import Partitions
from policies.slurm.passes import Passes
from policies.slurm.queue import Queue
from policies.slurm.ranking import Ranking
from policies.slurm.records import Attempt
from policies.slurm.running import Running
from policies.slurm.timer import Timer
from simulator import SystemView


class _TimedPass:
    """A pass that started nothing will start nothing again until a job comes or goes, or one of these times."""

    def __init__(self, period: float, phase: float) -> None:
        self.timer = Timer(period, phase)
        self.valid_until = self.order_until = self.spent_at = -inf
        self.reorderings = 0

    def next_run(self, now: float) -> float:
        due = min(self.valid_until, self.order_until)
        return self.timer.first_from(due) if due > now else self.timer.after(now)


class Controller:
    """With `skips_idle_passes` false every timer's pass runs, which gives the same schedule more slowly."""

    def __init__(
        self,
        site: Site,
        system: SystemView,
        partitions: Partitions,
        queue: Queue,
        ranking: Ranking,
        limits: Limits,
        running: Running,
        passes: Passes,
        skips_idle_passes: bool,
    ) -> None:
        parameters, cluster = site.parameters, system.cluster
        self._system, self._planner, self._partitions = system, system.planner, partitions
        self._claims = queue.claims
        self._ranking, self._limits, self._running, self._passes = ranking, limits, running, passes
        self._skips_idle_passes = skips_idle_passes
        self._depth, self._backfills = parameters.default_queue_depth, parameters.backfill
        self._limits_starts = parameters.bf_max_job_start < inf
        self._needs_free_slots = skips_idle_passes and site.preemption.by is None
        self._has_blocks = bool(cluster.reservations or cluster.outages)
        self._watches_load = cluster.load_threshold is not None
        self._main = _TimedPass(parameters.sched_interval, site.phase)
        self._backfill = _TimedPass(parameters.bf_interval, site.phase)
        self._recalculated = -inf
        self._alarms: set[float] = set()

    def schedule(self, now: float, jobs_changed: bool) -> None:
        """Run the passes that are due now, and ask to be woken for the next."""
        if self._alarms:
            self._alarms.discard(now)
        if self._machine_changed(now) | self._limits_changed(now) | jobs_changed:
            self._forget_passes()
        if jobs_changed and self._might_start():
            self._run(self._main, now, self._depth)
        self._run_if_needed(self._main, now)
        if self._backfills:
            self._run_if_needed(self._backfill, now)
        self._set_alarm(now)

    def _machine_changed(self, now: float) -> bool:
        changed = len(self._running.overruns) > 0 and self._running.note_overruns(now)
        if self._has_blocks and self._partitions.note_blocks(self._system.reservations):
            return True
        return changed or self._watches_load

    def _limits_changed(self, now: float) -> bool:
        attempt: Attempt
        if not self._limits.vary() or self._ranking.recalculation.last(now) == self._recalculated:
            return False
        self._recalculated = self._ranking.recalculation.last(now)
        for attempt in self._limits.recalculate(self._recalculated):
            if not attempt.is_preempted:
                self._system.stop_at(attempt.run.job, now)
        return True

    def _might_start(self) -> bool:
        claims = self._claims
        return len(claims) > 0 and (not self._needs_free_slots or claims[0] <= self._planner.free)

    def _forget_passes(self) -> None:
        self._main.valid_until = self._backfill.valid_until = -inf

    def _run_if_needed(self, timed: _TimedPass, now: float) -> None:
        if timed.timer.last(now) != now or timed.spent_at == now or not self._might_start():
            return
        self._ranking.ranked(now)
        if now >= timed.valid_until or self._ranking.reorderings != timed.reorderings:
            self._run(timed, now, inf)
        else:
            timed.order_until = self._next_change(now)

    def _run(self, timed: _TimedPass, now: float, depth: float) -> None:
        passes, order = self._passes, self._ranking.ranked(now)
        if timed is self._main:
            valid_until = passes.main(order, now, depth)
        else:
            valid_until = passes.backfill(order, now)
            # The engine may call again at this instant, but Slurm's next backfill is a whole interval away.
            if passes.preempted or (passes.starts and self._limits_starts):
                timed.spent_at = now
        if passes.starts or passes.preempted:
            self._forget_passes()
        elif self._skips_idle_passes:
            timed.valid_until, timed.order_until = valid_until, self._next_change(now)
            timed.reorderings = self._ranking.reorderings

    def _next_change(self, now: float) -> float:
        return self._ranking.recalculation.after(now) if self._limits.vary() else self._ranking.next_change(now)

    def _set_alarm(self, now: float) -> None:
        alarm = self._ranking.recalculation.after(now) if self._limits.may_kill() else inf
        if self._might_start():
            alarm = min(alarm, self._main.next_run(now), self._backfill.next_run(now) if self._backfills else inf)
        if alarm < inf and alarm not in self._alarms:
            self._alarms.add(alarm)
            self._system.wake_at(alarm)
