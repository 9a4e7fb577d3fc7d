"""What shared nodes cost: 100,000 jobs on 1,000 nodes under EASY, audit included, in floors."""

import argparse
from typing import Any

import numpy as np

from benchmarks.floor import in_floors
from simulator import simulate
from workloads import Workload
from workloads._common.seeds import random_stream
from workloads._common.units import HOUR

CORES = 32
MEMORY = 128 * 1024


def shared_workload(jobs: int, nodes: int, load: float = 0.9) -> Workload:
    """Jobs of 1 to 32 cores on one node, and a tenth on 2 to 16 nodes, with 1 to 8 GB a core."""
    rng = random_stream(1, "shared nodes benchmark")
    node_count = np.where(rng.random(jobs) < 0.1, rng.choice([2, 4, 8, 16], jobs, p=[0.4, 0.3, 0.2, 0.1]), 1)
    on_one = rng.choice([1, 2, 4, 8, 16, 32], jobs, p=[0.35, 0.15, 0.2, 0.15, 0.1, 0.05])
    per_node = np.where(node_count > 1, rng.choice([8, 16, 32], jobs), on_one)
    memory = np.minimum(per_node * rng.choice([1024, 2048, 4096, 8192], jobs, p=[0.25, 0.4, 0.25, 0.1]), MEMORY)
    run = np.ceil(np.minimum(rng.lognormal(np.log(HOUR), 1.2, jobs), 24 * HOUR))
    limit = np.ceil(run * rng.uniform(1, 3, jobs) / 900) * 900
    cores = node_count * per_node
    gap = np.mean(cores * run) / (load * nodes * CORES)
    submit = np.floor(np.cumsum(rng.exponential(gap, jobs)))
    columns = {"submit": submit, "run": run, "limit": limit, "nodes": node_count, "cores": cores}
    cpu_time = cores * run * rng.uniform(0.4, 1, jobs)
    return Workload.from_columns(columns | {"memory": memory * node_count, "cpu_time": cpu_time})


def shared_nodes_in_floors(
    jobs: int = 100_000, nodes: int = 1_000, load: float = 0.9, cpu: bool = False, repeats: int = 1
) -> tuple[float, float]:
    """The run's cost in floors and in seconds. With `cpu`, CPU sharing is modelled too."""
    workload = shared_workload(jobs, nodes, load)
    cluster: dict[str, Any] = {"groups": [{"nodes": nodes, "cores": CORES, "memory": f"{MEMORY}MB"}], "shared": True}
    slowdown = ["cpu"] if cpu else []
    return in_floors(lambda: simulate(workload, "easy", cluster=cluster, slowdown=slowdown), workload, repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    for nodes, load, cpu in ((1_000, 0.9, True), (10_000, 0.9, False), (1_000, 1.0, False)):
        floors, seconds = shared_nodes_in_floors(options.jobs, nodes, load, cpu, options.repeats)
        print(f"{nodes:,} nodes, load {load}{', CPU sharing' * cpu}: {floors:.1f} floors, {seconds:.1f} s")


if __name__ == "__main__":
    main()
