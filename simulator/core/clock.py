"""Simulated time, on SimPy: one event with a callback for each instant at which something is due."""

from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

from simpy import Environment, Event
from simpy.events import NORMAL

T = TypeVar("T")


class Clock(Generic[T]):
    """Calls `on_instant(time, items)` once for each time given to `at`, in order, at exactly that time.

    Asking for the present instant from within `on_instant` gives one more call at the same time.
    """

    def __init__(self, on_instant: Callable[[float, list[T]], None]) -> None:
        self._env = Environment(0.0)
        self._on_instant = on_instant
        self._due: dict[float, list[T]] = {}
        self._now = 0.0
        # One timeout serves every instant, as making one costs more than firing it. Its own first firing is spent here.
        self._tick = self._env.timeout(0)
        self._env.step()
        self._callbacks: list[Callable[[Any], None]] = [self._fire]
        self._tick.callbacks = self._callbacks

    def at(self, time: float) -> list[T]:
        """Make `time` an instant, and return the list of what is due then."""
        if time in self._due:
            return self._due[time]
        delay = time - self._now
        if self._now + delay == time:
            self._env.schedule(self._tick, NORMAL, delay)
        else:
            # Rounding would miss the time. From over half way there, the subtraction is exact (Sterbenz).
            self._env.timeout(0.75 * delay).callbacks.append(partial(self._approach, time))
        items = self._due[time] = []
        return items

    def run(self) -> None:
        """Run until nothing is due."""
        self._env.run()

    def _approach(self, time: float, _: Event) -> None:
        self._env.schedule(self._tick, NORMAL, time - self._env.now)

    def _fire(self, tick: Event) -> None:
        tick.callbacks = self._callbacks  # SimPy takes them off an event that it fires
        now = self._now = self._env.now
        self._on_instant(now, self._due.pop(now))
