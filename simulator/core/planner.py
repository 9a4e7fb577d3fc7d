"""What a policy may ask of the planner."""

from collections.abc import Mapping
from math import inf
from typing import Protocol

from simulator.core.views import JobView


class Planner(Protocol):
    """Knows the running jobs' limits, the reservations, and the starts that the policy has booked.

    A booking lasts until its job starts or it is cancelled. An outage or a newly announced reservation may cancel all.
    """

    @property
    def free(self) -> int:
        """Slots that are free now. A job whose `claim` is larger cannot start."""

    @property
    def bookings(self) -> Mapping[JobView, float]:
        """The booked jobs' planned starts."""

    def fits(self, job: JobView, limit: float | None = None) -> bool:
        """Whether the job can start now and run to its limit without delaying a booking or meeting a reservation.

        A booked job fits only at its planned start, and only if no overrun is in its way.
        """

    def room(self, job: JobView) -> float:
        """The time until which an unbooked job could run if it started now; `now` if it cannot start."""

    def windows(self) -> list[tuple[int, float]]:
        """Pairs (slots, until), with slots falling: a job of a larger claim than the next pair's must end by `until`.

        This narrows down which jobs to try. `fits` has the last word, as it also knows the nodes.
        """

    def book(self, job: JobView, *, after: float = -inf, whole_nodes: bool = False) -> float:
        """Book the earliest start that moves no other booking, giving up any that the job has, and return it.

        The start is not before `after`. With `whole_nodes`, no other job may share the booked nodes meanwhile.
        """

    def cancel(self, job: JobView) -> None:
        """Give up the job's booking, if any."""

    def clear(self) -> None:
        """Give up all bookings."""
