"""The simulator's answer to the risk model's question, on a node whose slots are kept full."""

import numpy as np

from simulator.metrics.intervals import BATCHES, CONFIDENCE, Interval, student_interval
from simulator.runs.result import Result
from simulator.runs.run import simulate
from simulator.slowdown.cpu.histogram import Histogram
from simulator.slowdown.cpu.sharing import CpuSharing
from workloads import Workload
from workloads._common.seeds import random_stream
from workloads._common.units import HOUR
from workloads.table import Column

_FEWEST_JOBS = 10_000
_JOBS_PER_SLOT = 80  # so that a batch lasts well over the longest job, and batches are nearly independent
_WARM_UP_JOBS_PER_SLOT = 5


def simulate_full_node(
    histogram: Histogram,
    cores: int,
    slots: int,
    *,
    jobs: int = 0,
    seed: int = 0,
    confidence: float = CONFIDENCE,
    load_threshold: float | None = None,
) -> tuple[dict[str, Interval], int]:
    """Run a backlog of one-slot jobs on one node. Return its metrics, by batch means, and the number of jobs."""
    jobs = max(jobs or _FEWEST_JOBS, _JOBS_PER_SLOT * slots)
    rng = random_stream(seed, "full node")
    # The long-run figures do not depend on the run times' distribution. A narrow one has a short memory.
    run = rng.uniform(0.5 * HOUR, 1.5 * HOUR, jobs)
    sharing = CpuSharing()
    result = run_backlog(
        run, rng.choice(histogram.values, jobs, p=histogram.probabilities), cores, slots, sharing, load_threshold
    )
    starts = result.schedule["start"]
    edges = np.linspace(starts[_WARM_UP_JOBS_PER_SLOT * slots], starts[-1], BATCHES + 1)
    history = sharing.history()
    series = {"time_overloaded": history.overloaded, "cpu_utilization": history.used / cores}
    return {name: student_interval(history.means(one, edges), confidence) for name, one in series.items()}, jobs


def run_backlog(
    run: Column,
    efficiency: Column | float,
    cores: int,
    slots: int,
    sharing: CpuSharing,
    load_threshold: float | None = None,
) -> Result:
    """Run one-slot jobs, all submitted at once, on one node."""
    ones = np.ones(len(run))
    columns = {"submit": 0 * ones, "run": run, "limit": run, "nodes": ones, "cores": ones, "cpu_time": run * efficiency}
    cluster = {
        "groups": [{"nodes": 1, "cores": cores, "slots": slots}],
        "shared": True,
        "load_threshold": load_threshold,
    }
    return simulate(Workload.from_columns(columns, name="backlog"), "fifo", cluster=cluster, slowdown=sharing)
