"""What an agent sees by default."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from struct import pack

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
    submit, limit, cores = np.frombuffer(b"".join(map(_request, jobs))).reshape(-1, 3).T
    wait, free, slots = system.now - submit, max(0, system.planner.free), system.cluster.slot_count
    rows = np.zeros((actions, len(FEATURES)), dtype=np.float32)
    rows[: len(jobs)].T[:4] = wait / (wait + HOUR), limit, cores / slots, cores <= free
    rows[: len(jobs), 4] = free / slots
    return rows


@lru_cache(maxsize=4096)
def _request(job: JobView) -> bytes:
    """Packed, as joining bytes is ten times as fast as making an array from numbers."""
    return pack("3d", job.submit, job.limit / (job.limit + HOUR), job.cores)
