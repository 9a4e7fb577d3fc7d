"""The planner's two faces: what a policy may ask of it, and what the engine may."""

from collections.abc import Callable, Collection, Mapping, Sequence
from math import inf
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

    @property
    def replan_at(self) -> float:
        """The first time at which `book_later` would plan otherwise, if nothing starts or ends; infinite at first."""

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
        A job that can never start, as in one of several partitions, gets infinity and no booking.
        """

    def book_later(
        self, job: JobView, limit: float, window: float, licenses: bool = False, without: Collection[RunView] = ()
    ) -> None:
        """Book whole nodes for `limit`, in the order of these calls, but only once an answer depends on it.

        A start more than `window` ahead is not booked. The booking holds the job's licences if `licenses`, and is
        planned as if the attempts `without` had ended.
        """

    def close(self, queue: str) -> None:
        """Let no job start on a partition's nodes until `clear`. Bookings may still use them."""

    def close_nodes(self, node_ids: Column) -> None:
        """Likewise these nodes. The policy needs `uses_nodes`."""

    def withhold(self, slots: int, until: float) -> None:
        """Keep so many slots, on no particular nodes, from all jobs until then or until `clear`."""

    def cancel(self, job: JobView) -> None:
        """Give up the job's booking, if any."""

    def clear(self) -> None:
        """Give up all bookings, and undo `close`, `close_nodes` and `withhold`."""

    def request_class(self, job: JobView) -> int:
        """A number that is equal for jobs that may use the same room."""

    def short_of_licenses(self, job: JobView) -> bool:
        """Whether fewer of some licence are free than the job needs."""

    def nodes_without(
        self,
        job: JobView,
        runs: Collection[RunView],
        limit: float | None = None,
        suspend: bool = False,
        among: Column | None = None,
        licenses: bool = False,
    ) -> Column | None:
        """The nodes that the job would get now if these attempts were ended, or suspended; None if it would not fit.

        `among` are the nodes that it may use, in order of preference. The attempts' licences count as freed only if
        `licenses`. Asking again with the same tuple of attempts is cheap. The policy needs `uses_nodes`.
        """

    def can_resume(self, run: RunView) -> bool:
        """Whether a suspended attempt's slots are free, and no reservation lies within the rest of its limit."""

    def expect(self, run: RunView, until: float) -> None:
        """Move the attempt's expected end. If that is to a later time, all bookings are cancelled."""

    def why_not(self, job: JobView) -> Obstacle | None:
        """The first reason for which the job does not fit now, or None if it does."""


class Allocator(Planner, Protocol):
    """The engine's side, which hands resources out and takes them back. A refusal is a RefusalError."""

    now: float
    gate: Callable[[JobView, float], bool] | None
    """If set, a job fits for a limit only if this allows it too."""
    sleeps_at: Column | None
    """If set, the time from which each node is asleep. A start takes nodes that are awake first."""

    def take(
        self, job: JobView, row: int, limit: float, nodes: Sequence[int] | None, nice: int, extra: bool
    ) -> RunView:
        """Give the job its resources. An attempt is known by its `row` from then on."""

    def give_back(self, run: RunView) -> None: ...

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
