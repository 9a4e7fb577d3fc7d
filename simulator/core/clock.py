"""Simulated time, on SimPy: one timeout with a callback for each instant at which something is due."""

from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

from simpy import Environment, Event, Timeout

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

    def at(self, time: float) -> list[T]:
        """Make `time` an instant, and return the list of what is due then."""
        items = self._due.get(time)
        if items is None:
            items = self._due[time] = []
            delay = time - self._now
            if self._now + delay == time:
                Timeout(self._env, delay).callbacks.append(self._fire)
            else:
                # Rounding would miss the time. From over half way there, the subtraction is exact (Sterbenz).
                Timeout(self._env, 0.75 * delay).callbacks.append(partial(self._approach, time))
        return items

    def run(self) -> None:
        """Run until nothing is due."""
        self._env.run()

    def _approach(self, time: float, _: Event) -> None:
        Timeout(self._env, time - self._env.now).callbacks.append(self._fire)

    def _fire(self, _: Event) -> None:
        now = self._now = self._env.now
        self._on_instant(now, self._due.pop(now))
