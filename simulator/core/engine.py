"""The engine: it fires the sources of events, instant by instant, and lets the policy decide after them."""

from __future__ import annotations

from collections.abc import Callable
from math import inf

from simulator.core.clock import Clock
from simulator.core.errors import StallError
from simulator.core.events import EventSource
from simulator.core.jobs import Jobs
from simulator.core.policy import Policy
from simulator.core.system import SystemView

Progress = Callable[[int, int], None]


class Engine:
    """One run. At each instant the `sources` that are due fire in their order, and one scheduling pass follows."""

    def __init__(self, jobs: Jobs, policy: Policy, system: SystemView) -> None:
        self._jobs = jobs
        self.sources: list[EventSource] = []
        self._policy = policy
        self._system = system
        self._clock = Clock()
        self._until = inf
        self._settled_moves = 0

    def set_time(self, now: float) -> None:
        self._jobs.now = self._jobs.planner.now = self._system.now = now

    def peek(self) -> float:
        """The time of the next pass, or infinity."""
        source: EventSource
        time = inf
        if self._jobs.moves != self._settled_moves:  # decisions were made between passes
            self._settle()
        for source in self.sources:
            time = min(time, source.peek())
        return time if self._jobs.unfinished else inf

    def step(self) -> bool:
        """Run the next instant, through its pass. Return False if every job had already ended."""
        if (time := self.peek()) == inf:
            self._check_finished()
            return False
        self._until = -inf
        self._clock.run(time, self._on_instant)
        return True

    def run(self, until: float = inf) -> None:
        """Run every instant before `until`."""
        self._until = until
        if (time := self.peek()) < until:
            self._clock.run(time, self._on_instant)
        if until == inf:
            self._check_finished()

    def _on_instant(self, now: float) -> float:
        source: EventSource
        self.set_time(now)
        for source in self.sources:
            if self._jobs.unfinished and source.peek() <= now:
                source.fire(now)
        self._policy.schedule(self._system)
        self._settle()
        time = self.peek()
        return time if time < self._until else inf

    def _settle(self) -> None:
        source: EventSource
        self._settled_moves = self._jobs.moves
        for source in self.sources:
            source.settle(self._jobs.now)

    def _check_finished(self) -> None:
        if self._jobs.unfinished:
            raise StallError("nothing runs and nothing more will happen")
