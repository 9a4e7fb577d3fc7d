"""Each user's past CPU time, decaying with a half-life."""

from collections import deque
from dataclasses import dataclass
from math import exp, expm1, log

import numpy as np

from simulator import Column

_LARGEST_EXPONENT = 100.0  # far from overflow


@dataclass
class _Spell:
    """A user who has jobs running: the usage at `since`, and the rate at which it has grown from then."""

    usage: float
    since: float
    rate: float = 0.0
    jobs: int = 0


class DecayedUsage:
    """Exact at any time, so nothing needs doing between looks. A half-life of 0 means no decay."""

    def __init__(self, half_life: float) -> None:
        self._decay_rate = log(2) / half_life if half_life else 0.0
        self._changes: deque[tuple[float, int, float, int]] = deque()
        self._active: dict[int, _Spell] = {}
        # Idle users' usage all decays alike, so it is kept as of one time.
        self._idle = np.zeros(0)
        self._idle_as_of = 0.0

    def start(self, user: int, rate: float, now: float) -> None:
        """A job begins to use `rate` CPUs."""
        self._changes.append((now, user, rate, 1))

    def stop(self, user: int, rate: float, now: float) -> None:
        self._changes.append((now, user, -rate, -1))

    def at(self, time: float, users: int) -> Column:
        """The CPU-seconds of the users numbered below `users`. `time` may be past, but not before an earlier call's."""
        if users > len(self._idle):
            self._idle = np.append(self._idle, np.zeros(users - len(self._idle)))
        while self._changes and self._changes[0][0] < time:
            self._apply(*self._changes.popleft())
        usage = self._idle * self._decay(max(0.0, time - self._idle_as_of))
        for user, spell in self._active.items():
            usage[user] = self._grown(spell, time)
        return usage

    def _apply(self, time: float, user: int, rate: float, jobs: int) -> None:
        if self._decay_rate * (time - self._idle_as_of) > _LARGEST_EXPONENT:
            self._idle *= self._decay(time - self._idle_as_of)
            self._idle_as_of = time
        spell = self._active.get(user)
        if spell is None:
            spell = self._active[user] = _Spell(self._idle.item(user) * self._decay(time - self._idle_as_of), time)
        else:
            spell.usage, spell.since = self._grown(spell, time), time
        spell.rate += rate
        spell.jobs += jobs
        if not spell.jobs:
            self._idle[user] = self._active.pop(user).usage / self._decay(time - self._idle_as_of)

    def _decay(self, elapsed: float) -> float:
        return exp(-self._decay_rate * elapsed)

    def _grown(self, spell: _Spell, time: float) -> float:
        if not self._decay_rate:
            return spell.usage + spell.rate * (time - spell.since)
        lost = -expm1(-self._decay_rate * (time - spell.since))
        return spell.usage + lost * (spell.rate / self._decay_rate - spell.usage)
