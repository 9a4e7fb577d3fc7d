"""What a policy gets in place of the planner."""

from collections.abc import Mapping
from types import MappingProxyType

from simulator.core.planner import Allocator, Planner
from simulator.core.views import JobView


class PlannerView:
    """A planner with the members of `Planner` and no others. The methods are its own, so a call costs no more."""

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
    def replan_at(self) -> float:
        return self._planner.replan_at

    @property
    def bookings(self) -> Mapping[JobView, float]:
        return MappingProxyType(self._planner.bookings)
