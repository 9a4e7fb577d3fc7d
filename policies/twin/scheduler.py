"""Backfill in the order of a weighted priority, within caps, closed hours and the usable capacity."""

from collections import deque
from collections.abc import Sequence
from math import inf, log
from operator import attrgetter

from policies.twin.caps import Caps
from policies.twin.options import Cap, Capacity, ClosedHours, Priority
from policies.twin.ranking import Line, Ranking, RecentUsage
from policies.twin.timetable import Timetable
from simulator import JobView, Policy, RunView, SystemView

_OWNER_AND_SHAPE = ("user", "queue", "qos", "cores", "limit", "gpus", "licenses")
_CHOICE_OF_NODES = (
    *("nodes", "features", "exclusive", "any_nodes", "reservation", "gpu_type", "gres"),
    *("cores_per_task", "required_nodes", "excluded_nodes", "all_memory", "exclusive_user"),
)


class Scheduler(Policy):
    """The slots that a job frees stay unusable for `turnaround` seconds."""

    def __init__(
        self,
        *,
        priority: Priority,
        backfill: bool,
        depth: int,
        window: float,
        turnaround: float,
        caps: Sequence[Cap],
        closed_hours: Sequence[ClosedHours],
        capacity: Sequence[Capacity],
    ) -> None:
        self._priority, self._backfill, self._depth = priority, backfill, depth
        self._window, self._turnaround = window, turnaround
        self._cap_rules, self._closed_hours, self._capacity = caps, closed_hours, capacity

    def begin(self, system: SystemView) -> None:
        cluster = system.cluster
        self._system = system
        self._ranking = Ranking(self._priority, self._depth, self._window, self._backfill, cluster.slot_count)
        self._caps = Caps(self._cap_rules)
        self._timetable = Timetable(self._closed_hours, self._capacity, cluster.slot_count)
        self._plans_nodes = system.planner.plans_nodes
        self._request = attrgetter(*_OWNER_AND_SHAPE, *(_CHOICE_OF_NODES if self._plans_nodes else ()))
        self._ages_from_submit = self._priority.age_from == "submit"
        self._lines: dict[tuple[object, ...], Line] = {}
        self._usage: dict[str, RecentUsage] = {}
        self._waiting: dict[int, Line] = {}
        self._running: dict[int, Line] = {}
        self._withdrawn: set[JobView] = set()
        self._turning: deque[tuple[float, int]] = deque()  # when slots are usable again, and how many
        self._turning_slots = 0
        self._has_passed = False  # before that, the jobs that come were already waiting when the run began
        self._next_change = self._alarm = -inf

    def on_submit(self, job: JobView) -> None:
        if job.index in self._waiting:
            return
        now = self._system.now
        line = self._waiting[job.index] = self._line(job)
        from_submit = self._ages_from_submit or not self._has_passed or job.attempt > 1
        self._ranking.add(line, job.submit if from_submit else now, job)

    def on_start(self, run: RunView) -> None:
        job = run.job
        if (line := self._waiting.pop(job.index, None)) is None:
            line = self._line(job)
        else:
            self._ranking.remove(line, job)
        self._running[job.index] = line
        self._ranking.count(line, 1, self._system.now)

    def on_withdraw(self, job: JobView) -> None:
        if (line := self._waiting.pop(job.index, None)) is not None:
            self._ranking.remove(line, job)
            self._withdrawn.add(job)

    def on_release(self, job: JobView) -> None:
        if job in self._withdrawn:
            self._withdrawn.remove(job)
            self.on_submit(job)

    def on_end(self, job: JobView) -> None:
        now = self._system.now
        self._ranking.count(self._running.pop(job.index), -1, now)
        if self._turnaround:
            self._turning.append((now + self._turnaround, job.claim))
            self._turning_slots += job.claim

    def schedule(self, system: SystemView) -> None:
        self._has_passed = True
        if not self._waiting:
            return
        now, planner, ranking, timetable = system.now, system.planner, self._ranking, self._timetable
        if now >= self._next_change:
            self._next_change = min(self._caps.advance(now), timetable.advance(now))
            ranking.closed = timetable.closed
        turning = self._turning
        while turning and turning[0][0] <= now:
            self._turning_slots -= turning.popleft()[1]
        free = planner.free - timetable.lost - self._turning_slots
        if ranking.any_within(free):
            planner.clear()
            if timetable.lost:
                planner.withhold(timetable.lost, timetable.lost_until)
            if turning:
                planner.withhold(self._turning_slots, turning[-1][0])
            ranking.run_pass(system, free)
            planner.clear()
        alarm = min(self._next_change, turning[0][0]) if turning else self._next_change
        if alarm != self._alarm and alarm < inf and self._waiting:
            self._alarm = alarm
            system.wake_at(alarm)

    def plan(self, system: SystemView) -> None:
        for job in self._ranking.first_jobs(system.now):
            system.planner.book(job)

    def explain(self, job: JobView, system: SystemView) -> str | None:
        if (line := self._waiting.get(job.index)) is None:
            return None
        if line.rules & self._timetable.closed:
            return "closed hours"
        if (tally := line.capped_by()) is not None:
            return tally.name
        beyond_usable = job.claim - (system.planner.free - self._timetable.lost)
        if job.claim <= system.planner.free and beyond_usable + self._turning_slots > 0:
            return "usable capacity" if beyond_usable > 0 else "turnaround"
        return None

    def _line(self, job: JobView) -> Line:
        key = (self._request(job), job.memory) if self._plans_nodes and job.memory >= 0 else self._request(job)
        if (line := self._lines.get(key)) is None:
            weights = self._priority
            offset = weights.size * log(job.cores) + weights.limit * log(job.limit)
            offset += weights.queues.get(job.queue, 0.0) + weights.qos.get(job.qos, 0.0)
            if job.user not in self._usage:
                self._usage[job.user] = RecentUsage(weights.half_life, self._system.now)
            rules, tallies = self._timetable.rules_for(job.limit), self._caps.tallies(job)
            line = self._lines[key] = Line(job, offset, rules, tallies, self._usage[job.user])
        return line
