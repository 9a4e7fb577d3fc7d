"""The engine against queueing theory."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from simulator.metrics.control_variates import controlled_batch_means
from simulator.metrics.intervals import Interval
from simulator.runs.run import simulate
from simulator.studies.validate import formulas
from workloads import Workload
from workloads._common.seeds import random_stream
from workloads.generators import generate
from workloads.table import Column

LOADS = (0.5, 0.8, 0.9)
_MEAN_RUN = 3600.0
_SLOTS_FOR_ALL = 1000


class Queue(NamedTuple):
    """A model, and how to make the simulator into it. Run times follow a gamma distribution: exponential at cv 1."""

    name: str
    formula: Callable[[float], float]
    jobs: int
    policy: str = "fifo"
    servers: int = 1
    cv: float = 1.0
    shared: bool = False


QUEUES = (
    Queue("M/M/1", formulas.mm1_wait, 50_000),
    Queue("M/M/4", partial(formulas.mmc_wait, servers=4), 200_000, servers=4),
    Queue("M/G/1, cv 1.5", partial(formulas.mg1_wait, cv=1.5), 50_000, cv=1.5),
    Queue("Shortest first", formulas.shortest_first_wait, 100_000, policy="sjf"),
    Queue("Processor sharing, cv 0.5", formulas.processor_sharing_delay, 25_000, cv=0.5, shared=True),
)


def simulated_delay(queue: Queue, load: float, seed: int, confidence: float) -> Interval:
    """The mean time in the system beyond a job's own run time, in mean run times."""
    workload = queue_workload(queue, load, seed)
    cluster: dict[str, object] = {"nodes": queue.servers}
    if queue.shared:
        cluster = {"groups": [{"nodes": 1, "slots": _SLOTS_FOR_ALL}], "shared": True}
    schedule = simulate(workload, queue.policy, cluster=cluster).schedule
    delay = (schedule["end"] - schedule["submit"] - schedule["run"])[schedule.first_rows]
    return delay_interval(delay, workload, queue, load, confidence)


def queue_workload(queue: Queue, load: float, seed: int) -> Workload:
    shape = {"distribution": "gamma", "cv": queue.cv, "mean_run": _MEAN_RUN}
    spec = {"model": "poisson", "jobs": queue.jobs, "nodes": queue.servers, "load": load, **shape}
    return generate(spec, int(random_stream(seed, f"{queue.name} at {load}").integers(2**32)))


def delay_interval(delay: Column, workload: Workload, queue: Queue, load: float, confidence: float) -> Interval:
    """The interval for the mean of the jobs' delays, with the luck of the draw taken out.

    Plain batch means would need about a million jobs for 5% at a load of 0.8. The controls here come from the
    workload alone, and have a mean of 0 because each job's draws are independent of the work that it finds. They use
    neither the engine nor the formulas, so an error in either still shows in full.
    """
    run, gap = workload["run"][:-1] / _MEAN_RUN, np.diff(workload["submit"]) / _MEAN_RUN * queue.servers
    step = run - gap
    walk = np.append(0.0, np.cumsum(step)[:-1])
    work_found = walk - np.minimum.accumulate(walk)
    luck = step - (1 - 1 / load)
    controls = [work_found * luck, luck, luck**2 - (queue.cv**2 + 1 / load**2), run - 1]
    return controlled_batch_means(delay[:-1] / _MEAN_RUN, controls, work_found == 0, confidence)
