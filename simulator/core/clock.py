"""Simulated time, on SimPy: one event with a callback for each instant at which something is due."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

from simpy import Environment, Event
from simpy.events import NORMAL


class Clock:
    """Runs from instant to instant, reaching each at exactly its time."""

    def __init__(self, now: float = 0.0) -> None:
        self._now = now
        self._env = Environment(now)
        # One timeout serves every instant, as making one costs more than firing it. Its own first firing is spent here.
        self._tick = self._env.timeout(0)
        self._env.step()
        self._callbacks: list[Callable[[Any], None]] = [self._fire]
        self._tick.callbacks = self._callbacks

    def __reduce__(self) -> tuple[Any, ...]:
        return Clock, (self._now,)  # between runs SimPy's queue is empty

    def run(self, first: float, on_instant: Callable[[float], float]) -> None:
        """Call `on_instant` at `first`, then at each time that it returns, until that is infinite."""
        self._on_instant = on_instant
        self._set(first)
        self._env.run()

    def _set(self, time: float) -> None:
        delay = time - self._now
        if time == inf:
            return
        if self._now + delay == time:
            self._env.schedule(self._tick, NORMAL, delay)
        else:
            # Rounding would miss the time. From over half way there, the subtraction is exact (Sterbenz).
            self._env.timeout(0.75 * delay).callbacks.append(partial(self._approach, time))
        self._now = time

    def _approach(self, time: float, _: Event) -> None:
        self._env.schedule(self._tick, NORMAL, time - self._env.now)

    def _fire(self, tick: Event) -> None:
        tick.callbacks = self._callbacks  # SimPy takes them off an event that it fires
        self._set(self._on_instant(self._now))
