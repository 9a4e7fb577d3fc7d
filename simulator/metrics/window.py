"""The span of time that is measured."""

from math import inf
from typing import NamedTuple

from simulator.core.schedule import Schedule
from workloads import InputError
from workloads.table import Column


class Window(NamedTuple):
    """Metrics of jobs count those submitted in [start, end); metrics of the machine cover that time."""

    start: float = -inf
    end: float = inf

    def holds(self, times: Column) -> Column:
        """Which of the times lie within it."""
        return (times >= self.start) & (times < self.end)

    def measured(self, submit: Column) -> Column:
        """Which jobs count. It is an error if none does."""
        if not (held := self.holds(submit)).any():
            raise InputError("No job was submitted within metrics.window. Widen it.")
        return held

    def span(self, schedule: Schedule) -> tuple[float, float]:
        """The part of the window between the first submission and the last end."""
        first, last = float(schedule["submit"].min()), float(schedule["end"].max())
        if self.start > last or self.end <= first:
            raise InputError(f"metrics.window lies outside the run, which goes from {first:.15g} to {last:.15g}.")
        return max(first, self.start), min(last, self.end)


WHOLE_RUN = Window()
