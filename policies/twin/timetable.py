"""What the clock decides: the hours that are closed, and how much of the machine is usable."""

from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from math import inf

from policies.twin.options import HOURS_PER_WEEK, Capacity, ClosedHours
from policies.units import HOUR
from workloads import InputError

_MAX_RULES = 30  # a rule is one bit of a C integer


class Timetable:
    """After `advance`, `closed` has a bit for each rule that is closed, and `lost` slots are unusable."""

    def __init__(self, closed_hours: Sequence[ClosedHours], capacity: Sequence[Capacity], slots: int) -> None:
        if len(closed_hours) > _MAX_RULES:
            raise InputError(f"policy.closed_hours: at most {_MAX_RULES} entries are supported. Join some.")
        self._rules = closed_hours
        hours = [rule.of_week() for rule in closed_hours]
        self._closed_at = [
            sum(1 << bit for bit, closed in enumerate(hours) if hour in closed) for hour in range(HOURS_PER_WEEK)
        ]
        two_weeks = self._closed_at * 2
        self._turns = [hour for hour in range(1, len(two_weeks)) if two_weeks[hour] != two_weeks[hour - 1]]
        self._spells = deque(sorted(capacity, key=lambda spell: spell.start))
        for earlier, later in pairwise(self._spells):
            if later.start < earlier.end:
                raise InputError(f"policy.capacity: two entries cover the time {later.start:.15g}. Keep one.")
        self._slots = slots
        self._matching: dict[float, int] = {}
        self.closed = self.lost = 0
        self.lost_until = inf

    def rules_for(self, limit: float) -> int:
        """A bit for each rule that applies to jobs of this time limit."""
        if self._rules and limit not in self._matching:
            applies = [rule.limit_above < limit <= (rule.limit_up_to or inf) for rule in self._rules]
            bits = self._matching[limit] = sum(1 << bit for bit, it_does in enumerate(applies) if it_does)
            if all(bits & closed for closed in self._closed_at):
                raise InputError(f"policy.closed_hours: no hour is open to a limit of {limit:.15g} s. Open some.")
        return self._matching.get(limit, 0)

    def advance(self, now: float) -> float:
        """Move on to this time, and return that of the next change."""
        week, hour = divmod(int(now // HOUR), HOURS_PER_WEEK)
        self.closed = self._closed_at[hour]
        turn = (week * HOURS_PER_WEEK + self._turns[bisect_right(self._turns, hour)]) * HOUR if self._turns else inf
        while self._spells and self._spells[0].end <= now:
            self._spells.popleft()
        self.lost = 0
        if not self._spells:
            return turn
        spell = self._spells[0]
        if spell.start > now:
            return min(turn, spell.start)
        self.lost, self.lost_until = round((1 - spell.usable) * self._slots), spell.end
        return min(turn, spell.end)
