"""Each user's past CPU time, decaying with a half-life."""

from collections import deque
from math import log

import numpy as np

from simulator import Column


class DecayedUsage:
    """Exact at any time, so nothing needs doing between looks. A half-life of 0 means no decay."""

    def __init__(self, half_life: float) -> None:
        self._decay_rate = log(2) / half_life if half_life else 0.0
        self._changes: deque[tuple[float, int, float, int]] = deque()
        # A column for each user: the usage at a time, that time, the rate of growth since, and the jobs running.
        self._users = np.zeros((4, 0))

    def start(self, user: int, rate: float, now: float) -> None:
        """Charge `rate` CPUs to the user from now on."""
        self._changes.append((now, user, rate, 1))

    def stop(self, user: int, rate: float, now: float) -> None:
        """End a charge that `start` began."""
        self._changes.append((now, user, -rate, -1))

    def at(self, time: float, users: int) -> Column:
        """The CPU-seconds of the users numbered below `users`. `time` may be past, but not before an earlier call's."""
        if missing := users - self._users.shape[1]:
            self._users = np.pad(self._users, ((0, 0), (0, missing)))
        while self._changes and self._changes[0][0] < time:
            when, user, change, started = self._changes.popleft()
            usage, since, rate, jobs = self._users[:, user].tolist()
            rate_after = rate + change if jobs + started else 0.0
            self._users[:, user] = self._grown(usage, when - since, rate), when, rate_after, jobs + started
        return self._grown(self._users[0], np.maximum(0.0, time - self._users[1]), self._users[2])

    def _grown(self, usage: Column, elapsed: Column, rate: Column) -> Column:
        if not self._decay_rate:
            return np.asarray(usage + rate * elapsed)
        exponent = -self._decay_rate * elapsed
        return np.asarray(usage * np.exp(exponent) - np.expm1(exponent) * rate / self._decay_rate)
