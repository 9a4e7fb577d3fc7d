"""A periodic timer, as arithmetic: no event is needed to know when it fires."""

from math import inf


class Timer:
    """Fires at (n + phase) × period on the log's time base, for every whole n."""

    def __init__(self, period: float, phase: float) -> None:
        self._period = period
        self._offset = phase * period

    def last(self, time: float) -> float:
        """The last firing at or before `time`."""
        return self._count(time) * self._period + self._offset

    def after(self, time: float) -> float:
        """The first firing after `time`."""
        return (self._count(time) + 1) * self._period + self._offset

    def first_from(self, time: float) -> float:
        """The first firing at or after `time`."""
        if time == inf:
            return inf
        return time if self.last(time) == time else self.after(time)

    def _count(self, time: float) -> float:
        count = (time - self._offset) // self._period
        # The division may round either way, and a firing must be known again by its own time.
        if count * self._period + self._offset > time:
            return count - 1
        return count + 1 if (count + 1) * self._period + self._offset <= time else count
