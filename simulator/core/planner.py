"""The planner's two faces: what a policy may ask of it, and what the engine may."""

from collections.abc import Collection, Mapping, Sequence
from math import inf
from types import MappingProxyType
from typing import NamedTuple, Protocol

from simulator.cluster.allocations import Allocations
from simulator.cluster.reservations import Block
from simulator.core.views import JobView, RunView
from workloads.table import Column


class Obstacle(NamedTuple):
    """What keeps a job from starting now. docs/guides/explain.md lists the causes."""

    cause: str
    subject: int | str | None = None
    """A job's id, or the name of a reservation, an outage or a resource."""


class Planner(Protocol):
    """Knows the running jobs' limits, the reservations, and the starts that the policy has booked.

    A booking lasts until its job starts or it is cancelled. An outage or a newly announced reservation may cancel all.
    """

    plans_nodes: bool
    """Whether bookings hold real nodes. If not, any free slot is as good as any other."""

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

    def request_class(self, job: JobView) -> int:
        """A number that is equal for jobs that may use the same room."""

    def why_not(self, job: JobView) -> Obstacle | None:
        """The first reason for which the job does not fit now, or None if it does."""


class Allocator(Planner, Protocol):
    """The engine's side, which hands resources out and takes them back. A refusal is a RefusalError."""

    now: float

    def take(
        self, job: JobView, row: int, limit: float, nodes: Sequence[int] | None, nice: int, extra: bool
    ) -> RunView:
        """Give the job its resources. An attempt is known by its `row` from then on."""

    def give_back(self, run: RunView) -> None: ...

    def expect(self, run: RunView, until: float) -> None:
        """Move the attempt's expected end. If that is to a later time, all bookings are cancelled."""

    def suspend(self, run: RunView) -> None:
        """Free the attempt's slots, and keep its other resources for it."""

    def resume(self, run: RunView, row: int, limit: float) -> RunView:
        """Give a suspended attempt its slots again, on the same nodes."""

    def announce(self, block: Block) -> None:
        """Plan around a block from now on. An outage is announced as it begins."""

    def in_the_way(self, block: Block, running: Collection[RunView]) -> list[RunView]:
        """The attempts that must stop for a block to begin."""

    def begin_block(self, block: Block) -> None: ...

    def end_block(self, block: Block) -> None: ...

    def free_on_nodes(self, resource: str = "slots") -> Column: ...

    def usable_nodes(self, job: JobView) -> Column: ...

    def allocations(self) -> Allocations | None:
        """Where each attempt ran; None if nodes were only counted, and can be numbered afterwards."""


class PlannerView:
    """A planner with the methods of `Planner` and no others. They are its own, so a call costs no more."""

    def __init__(self, planner: Allocator) -> None:
        self._planner = planner
        self.plans_nodes = planner.plans_nodes
        for name, member in vars(Planner).items():
            if callable(member) and not name.startswith("_"):
                setattr(self, name, getattr(planner, name))

    @property
    def free(self) -> int:
        return self._planner.free

    @property
    def bookings(self) -> Mapping[JobView, float]:
        return MappingProxyType(self._planner.bookings)
