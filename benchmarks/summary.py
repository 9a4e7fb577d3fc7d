"""What a run's metrics cost, with drain and fidelity: python -m benchmarks.summary CONFIG_OR_LOG..."""

import sys
import time
import tracemalloc
from dataclasses import replace

from simulator import Schedule, run
from simulator.metrics.fidelity import fidelity
from simulator.metrics.summary import summarize

_REPEATS = 7


def _seconds(schedule: Schedule) -> float:
    fresh = replace(schedule)  # with nothing cached
    began = time.process_time()
    summarize(fresh)
    fidelity(fresh)
    return time.process_time() - began


def measure(source: str) -> str:
    schedule = run(source if source.endswith(".yaml") else {"workload": {"trace": source}}).schedule
    seconds = min(_seconds(schedule) for _ in range(_REPEATS))
    tracemalloc.start()
    _seconds(schedule)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    jobs = len(schedule)
    return f"| {schedule.name} | {jobs:,} | {seconds / jobs * 1e6:.1f} µs | {peak / jobs:.0f} bytes |"


if __name__ == "__main__":
    print("| Log | Jobs | CPU time a job | Peak memory a job |\n|---|---|---|---|")
    for argument in sys.argv[1:]:
        print(measure(argument), flush=True)
