"""How a sweep's throughput grows from one process to two. It measures wall time, so it needs two idle cores.

python -m benchmarks.sweep [LOG] [--points N] [--repeats N]
"""

import argparse
import os
import statistics
import sys
import time
from pathlib import Path

from simulator import sweep

TARGET = 1.7


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", nargs="?", type=Path, help="by default, 30,000 generated jobs")
    parser.add_argument("--points", type=int, default=40)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    source = {"trace": options.log} if options.log else {"generate": {"jobs": 30_000, "nodes": 128, "load": 0.7}}
    config = {"workload": source | {"transforms": ["shake"]}, "sweep": {"seed": list(range(options.points))}}
    print(f"Load average before the benchmark: {os.getloadavg()[0]:.2f}")
    sweep(config, {"sweep.seed": [0]})  # so that no timed sweep pays for this process's imports
    ratios = []
    for _ in range(options.repeats):
        seconds, tables = [], []
        for workers in (1, 2):  # in turn, so that drift affects both alike
            began = time.perf_counter()
            tables.append(sweep(config, workers=workers).table)
            seconds.append(time.perf_counter() - began)
        if not tables[0].equals(tables[1]):
            sys.exit("The two tables differ.")
        ratios.append(seconds[0] / seconds[1])
        print(f"{options.points} points: {seconds[0]:.1f} s on 1 process, {seconds[1]:.1f} s on 2: {ratios[-1]:.2f}×")
    ratio = statistics.median(ratios)
    print(f"Median: {ratio:.2f} times the throughput, with the workers' start included. The target is {TARGET}.")
    sys.exit(0 if ratio >= TARGET else 1)


if __name__ == "__main__":
    main()
