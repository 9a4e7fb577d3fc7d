# cython: wraparound=False, cdivision=True, annotation_typing=False
"""What an agent sees by default."""

from collections.abc import Callable, Sequence

import numpy as np

from simulator.core.system import SystemView
from simulator.core.views import JobView
from workloads._common.units import HOUR
from workloads.table import Column

Observe = Callable[[Sequence[JobView], SystemView, int], Column]
"""Makes an observation from the jobs on offer, the machine, and the number of actions."""

FEATURES = ("wait", "limit", "size", "fits", "free")


def job_features(jobs: Sequence[JobView], system: SystemView, actions: int) -> Column:
    """A row of `FEATURES` for each action, between 0 and 1; zeros where no job is on offer.

    A time t counts as t / (t + 1 h). `size` and `free` are shares of the machine's slots.
    """
    now, free, slots, hour = system.now, max(0, system.planner.free), system.cluster.slot_count, HOUR
    observation = np.zeros((actions, len(FEATURES)), dtype=np.float32)
    rows = observation
    for place, job in enumerate(jobs[:actions]):
        wait, limit, cores = now - job.submit, job.limit, job.cores
        rows[place, 0], rows[place, 1] = wait / (wait + hour), limit / (limit + hour)
        rows[place, 2], rows[place, 3], rows[place, 4] = cores / slots, cores <= free, free / slots
    return observation
