"""NERSC's findings on drains, tried on a generated machine of the size of Cori's KNL partition."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simulator import simulate
from simulator.metrics.drain import DrainSettings
from simulator.metrics.drain_tables import measure_drains
from simulator.metrics.window import Window
from workloads import Workload
from workloads.seeds import random_stream
from workloads.units import DAY, HOUR

NODES = 9482
DRAIN = DrainSettings(threshold=9000, large=2048, lookback=3 * DAY)
LARGE_SIZES = (2304, 3072, 4096, 5120, 6656)
MAINTENANCE = {"start": "10d", "duration": "8h", "every": "14d"}


def cori_like(seed: int, days: int, batch: Sequence[int] = ()) -> Workload:
    """A standing backlog of jobs of 8 to 512 nodes with limits of 1 to 48 h, and large jobs of 2 h.

    Those come one a day, or as a `batch` of sizes every fifth day.
    """
    rng = random_stream(seed, "cori")
    count = days * 400
    nodes = 2 ** rng.integers(3, 10, count)
    limit = rng.choice([1, 2, 4, 8, 12, 24, 48], count) * HOUR
    run = np.ceil(limit * rng.uniform(0.3, 1, count))
    # Two days' work is there at the start, and it comes as fast as a machine at 95% does it.
    submit = np.maximum(0, np.floor(np.cumsum(nodes * run) / (0.95 * NODES)) - 2 * DAY)
    small = np.array([submit, nodes, run, limit])[:, submit < days * DAY]
    when = np.repeat(np.arange(0, days, 5), len(batch)) if batch else np.arange(days)
    sizes = np.resize(batch, len(when)) if batch else rng.choice(LARGE_SIZES, days)
    large = np.array([(when + 0.5) * DAY, sizes, np.full(len(when), 2 * HOUR), np.full(len(when), 2 * HOUR)])
    columns = zip(("submit", "nodes", "run", "limit"), np.hstack([small, large]), strict=True)
    return Workload.from_columns(dict(columns), name="Cori-like", machine_nodes=NODES)


def drains(workload: Workload, days: int, policy: str = "easy", maintenance: bool = False) -> dict[str, Any]:
    """The drain analysis of the days in which jobs arrive."""
    cluster = {"nodes": NODES, "reservations": [MAINTENANCE] * maintenance}
    return measure_drains(simulate(workload, policy, cluster=cluster).schedule, DRAIN, Window(0, days * DAY)).summary
