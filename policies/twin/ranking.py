# cython: annotation_typing=False
"""The twin's queue and its pass. Waiting jobs of one user and request form a line, and only the lines are ranked."""

from __future__ import annotations

from bisect import insort
from collections import deque
from math import inf
from typing import TYPE_CHECKING

from cython.cimports.libc.math import exp, log  # type: ignore[import-untyped]

if TYPE_CHECKING:
    from policies.twin.options import Priority
    from simulator import JobView, SystemView

IDLE_USAGE = 0.001
"""The share of the machine that is added to each user's usage, so that its logarithm stays finite."""


class Tally:
    """What a capped group's running jobs hold, and the most that they may."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.jobs = self.cores = self.gpus = 0.0
        self.max_jobs = self.max_cores = self.max_gpus = inf

    def add(self, jobs: float, cores: float, gpus: float) -> None:
        self.jobs += jobs
        self.cores += cores
        self.gpus += gpus

    def blocks(self, cores: float, gpus: float) -> bool:
        """Whether one more job would pass a limit. A job that is larger than the cap may run alone."""
        if self.jobs >= self.max_jobs or (self.jobs > 0 and self.cores + cores > self.max_cores):
            return True
        return gpus > 0 and self.gpus > 0 and self.gpus + gpus > self.max_gpus


class RecentUsage:
    """The share of the machine that a user has held, averaged with weights that decay."""

    def __init__(self, half_life: float, now: float) -> None:
        self.rate = log(2.0) / half_life
        self.time = now
        self.held = self.mean = 0.0
        self.idle = IDLE_USAGE
        self.logarithm = log(self.idle)

    def advance(self, now: float) -> None:
        if now > self.time:
            self.mean = self.held + (self.mean - self.held) * exp(self.rate * (self.time - now))
            self.logarithm = log(self.mean + self.idle)
            self.time = now


class Line:
    """Waiting jobs that differ only in age, oldest first. If one cannot start, nor can those behind it."""

    def __init__(self, job: JobView, offset: float, rules: int, tallies: list[Tally], usage: RecentUsage) -> None:
        self.claim, self.cores, self.gpus = job.claim, job.cores, job.gpus
        self.offset = offset
        self.rules = rules
        self.tallies = tallies
        self.usage = usage
        self.entries: deque[tuple[float, int, JobView]] = deque()
        self.last_start = -inf
        self.since = self.priority = 0.0
        self.index = self.place = self.booked = 0
        self.job = job

    def point_at(self, position: int) -> None:
        """Let the job at this position stand for the line. Those before it are booked."""
        self.booked = position
        self.since, self.index, self.job = self.entries[position]

    def capped_by(self) -> Tally | None:
        for tally in self.tallies:
            if tally.blocks(self.cores, self.gpus):
                return tally
        return None


class Ranking:
    """The lines that have waiting jobs. `closed` has the bits of the closed hours that are in force."""

    def __init__(self, priority: Priority, depth: int, window: float, backfill: bool, slots: int) -> None:
        self.age_weight, self.usage_weight = priority.age, priority.usage
        self.ages_from_last_start = priority.age_from == "last_start"
        self.depth, self.window, self.backfill = depth, window, backfill
        self.slots = slots
        self.lines: list[Line] = []
        self.closed = 0

    def add(self, line: Line, since: float, job: JobView) -> None:
        entry = (since, job.index, job)
        if not line.entries:
            line.place = len(self.lines)
            self.lines.append(line)
            line.entries.append(entry)
        elif entry > line.entries[-1]:
            line.entries.append(entry)
        else:
            insort(line.entries, entry)
        line.point_at(0)

    def remove(self, line: Line, job: JobView) -> None:
        if line.entries[0][1] == job.index:
            line.entries.popleft()
        else:
            del line.entries[[entry[1] for entry in line.entries].index(job.index)]
        if line.entries:
            line.point_at(0)
            return
        last = self.lines.pop()
        if last is not line:
            self.lines[line.place] = last
            last.place = line.place

    def count(self, line: Line, change: int, now: float) -> None:
        """One of the line's jobs has started (1) or ended (-1)."""
        if change > 0:
            line.last_start = now
        for tally in line.tallies:
            tally.add(change, change * line.cores, change * line.gpus)
        if self.usage_weight:
            line.usage.advance(now)
            line.usage.held += change * line.cores / self.slots

    def any_within(self, free: float) -> bool:
        """Whether a job that may start needs no more than these slots. If none does, a pass starts nothing."""
        for line in self.lines:  # noqa: SIM110 (a generator would not compile to a C loop)
            if line.claim <= free and self.is_open(line):
                return True
        return False

    def run_pass(self, system: SystemView, free: float) -> None:
        """Start jobs in order within `free` slots, book the first `depth` that cannot start, and fill in the gaps."""
        now, planner, booked = system.now, system.planner, 0
        fits = planner.fits
        candidates = self.ranked(now)
        moved = []
        while candidates and (booked < self.depth or not self.backfill):
            line = self.take_first(candidates)
            if line.capped_by() is not None:
                continue
            if not line.booked and line.claim <= free and fits(line.job):
                system.start(line.job, reason="backfill" if booked else "in order")
                free -= line.claim
                if not self.any_within(free):
                    candidates = []
                elif line.entries:
                    candidates.append(self.rank(line, now))
            elif self.backfill:
                if self.window < inf:
                    planner.book_later(line.job, line.job.limit, self.window)
                else:
                    planner.book(line.job)
                booked += 1
                moved.append(line)
                if line.booked + 1 < len(line.entries):
                    line.point_at(line.booked + 1)
                    candidates.append(self.rank(line, now))
            else:
                candidates = []
        fitting = []
        for line in candidates:
            if not line.booked and line.claim <= free and fits(line.job):
                fitting.append(line)
        while fitting:
            line = self.take_first(fitting)
            if line.claim <= free and line.capped_by() is None and fits(line.job):
                system.start(line.job, reason="backfill")
                free -= line.claim
                if line.entries:
                    fitting.append(self.rank(line, now))
        for line in moved:
            line.point_at(0)

    def first_jobs(self, now: float) -> list[JobView]:
        """The first job of each of the lines that a pass would book."""
        candidates = self.ranked(now)
        return [self.take_first(candidates).job for _ in range(min(max(self.depth, 1), len(candidates)))]

    def is_open(self, line: Line) -> bool:
        return not line.rules & self.closed and line.capped_by() is None

    def ranked(self, now: float) -> list[Line]:
        """The lines whose jobs may start, unsorted, each with its priority."""
        lines = []
        for line in self.lines:
            if self.is_open(line):
                lines.append(self.rank(line, now))
        return lines

    def rank(self, line: Line, now: float) -> Line:
        since = max(line.since, line.last_start) if self.ages_from_last_start else line.since
        line.priority = line.offset + self.age_weight * log(1.0 + now - since)
        if self.usage_weight:
            line.usage.advance(now)
            line.priority += self.usage_weight * line.usage.logarithm
        return line

    def take_first(self, lines: list[Line]) -> Line:
        """Remove and return the line of the highest priority. Ties go to the job that was submitted first."""
        first, best = lines[0], 0
        for place in range(1, len(lines)):
            line = lines[place]
            if line.priority > first.priority or (line.priority == first.priority and line.index < first.index):
                first, best = line, place
        lines[best] = lines[-1]
        lines.pop()
        return first
