"""The unit of the benchmarks. A floor is the CPU time that bare SimPy needs for a log's events, with no scheduling."""

import gc
import resource
import statistics
import time
from collections.abc import Callable

import simpy

from workloads import Workload


def bare_simpy(workload: Workload) -> Callable[[], None]:
    """Work that fires one timeout with a callback for each job's arrival, and one for its end."""
    jobs = list(zip(workload["submit"].tolist(), workload["run"].tolist(), strict=True))

    def work() -> None:
        env = simpy.Environment()

        def end(event: simpy.Event) -> None:
            pass

        def arrive(event: simpy.Event) -> None:
            env.timeout(event.value).callbacks.append(end)

        for submit, run in jobs:
            env.timeout(submit, run).callbacks.append(arrive)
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
