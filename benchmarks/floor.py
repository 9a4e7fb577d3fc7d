"""The unit of the benchmarks. A floor is the CPU time that bare SimPy needs for a log's events, with no scheduling."""

import gc
import resource
import statistics
import time
from collections.abc import Callable

import simpy

from workloads import Workload


def bare_simpy(workload: Workload) -> Callable[[], None]:
    """Work in which each arrival's callback sets one timeout for that job's end, and one for the next arrival."""
    order = workload["submit"].argsort(kind="stable")
    submits, runs = workload["submit"][order].tolist(), workload["run"][order].tolist()

    def work() -> None:
        env = simpy.Environment(submits[0])

        def end(event: simpy.Event) -> None:
            pass

        def arrive(event: simpy.Event) -> None:
            job = event.value
            env.timeout(runs[job]).callbacks.append(end)
            if job + 1 < len(submits):
                env.timeout(submits[job + 1] - submits[job], job + 1).callbacks.append(arrive)

        env.timeout(0, 0).callbacks.append(arrive)
        env.run()

    return work


def cpu_seconds(work: Callable[[], object]) -> float:
    """CPU time of this process, and of any that `work` starts and waits for."""

    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    gc.collect()  # or what one piece of work left behind would be charged to the next
    before = used()
    work()
    return used() - before


def in_floors(work: Callable[[], object], workload: Workload, repeats: int = 5) -> tuple[float, float]:
    """The median cost of `work` in floors and in seconds. The two are timed in turn, so drift affects both alike."""
    floor = bare_simpy(workload)
    pairs = [(cpu_seconds(floor), cpu_seconds(work)) for _ in range(repeats)]
    return statistics.median(cost / unit for unit, cost in pairs), statistics.median(cost for _, cost in pairs)
