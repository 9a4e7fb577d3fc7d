"""The options of the `twin` policy, and how its parts fit together."""

from math import inf
from typing import Annotated

import msgspec

from policies.layers.dependencies import Dependencies
from policies.twin.caps import Admission
from policies.twin.delays import Delays
from policies.twin.options import Cap, Capacity, ClosedHours, Dependency, Fitted, Hold, Priority, Rows, all_rows
from policies.twin.scheduler import Scheduler
from simulator import Duration, Policy
from workloads import InputError


def twin(
    *,
    priority: Priority | None = None,
    backfill: bool | None = None,
    depth: Annotated[int, msgspec.Meta(ge=0, le=1_000_000)] | None = None,
    window: Duration | None = None,
    turnaround: Duration | None = None,
    latency: tuple[Duration, ...] | None = None,
    caps: Rows[Cap] | None = None,
    closed_hours: tuple[ClosedHours, ...] | None = None,
    capacity: Rows[Capacity] | None = None,
    dependencies: Rows[Dependency] | None = None,
    holds: Rows[Hold] | None = None,
    logged_holds: bool = False,
    base: Policy | None = None,
    fitted: Fitted | None = None,
) -> Policy:
    """A site as `schedsim fit` infers it: priority, caps, closed hours, capacity, holds. With no options, EASY."""
    cap_rows = all_rows(caps, Cap, "caps")
    if base is None:
        if backfill is False and (depth is not None or window is not None):
            raise InputError(
                f"policy.{'window' if depth is None else 'depth'} applies only with backfill. Set it to null."
            )
        base = Scheduler(
            priority=priority or Priority(age=1.0),
            backfill=backfill is not False,
            depth=1 if depth is None else depth,
            window=inf if window is None else window,
            turnaround=turnaround or 0.0,
            caps=cap_rows,
            closed_hours=closed_hours or (),
            capacity=all_rows(capacity, Capacity, "capacity"),
        )
    else:
        own = {"priority": priority, "backfill": backfill, "depth": depth, "window": window}
        own_parts = {**own, "turnaround": turnaround, "closed_hours": closed_hours, "capacity": capacity}
        if unused := [f"policy.{name}" for name, value in own_parts.items() if value is not None]:
            raise InputError(
                f"policy.base replaces the twin's own scheduler, so {', '.join(unused)} would have no effect. "
                "Set each to null; or leave out policy.base, and change the order with policy.priority."
            )
        base = Admission(base, cap_rows) if cap_rows else base
    waits_for = all_rows(dependencies, Dependency, "dependencies")
    delays = Delays(base, all_rows(holds, Hold, "holds"), waits_for, latency or (), fitted or Fitted())
    return Dependencies(delays) if logged_holds else delays
