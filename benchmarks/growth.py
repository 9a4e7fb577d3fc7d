"""How the cost grows with the tasks of an array. Each case is timed at a size and at ten times that."""

import random
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.floor import cpu_seconds
from simulator import simulate
from workloads import Workload

NODES = {"nodes": 64, "cores_per_node": 1}
TWO_PARTITIONS = {
    "groups": [{"name": "a", "nodes": 32}, {"name": "b", "nodes": 32}],
    "partitions": [{"name": "p", "groups": ["a"], "default": True}, {"name": "q", "groups": ["b"]}],
}
SHORT_OF_MEMORY = {"groups": [{"nodes": 8, "cores": 8, "memory": 4000}], "shared": True}


def arrays(tasks: int, depends: tuple[str, ...] = ("",)) -> Workload:
    """An array of one-core tasks of 10 to 20 minutes for each dependency, all submitted at once."""
    rng, count = random.Random(1), tasks * len(depends)
    columns = {"submit": 0, "limit": 3600, "nodes": 1, "cores": 1, "memory": 1000, "user": "u1"}
    return Workload.from_columns(
        {name: [value] * count for name, value in columns.items()}
        | {
            "job_id": [f"{row // tasks}_{row % tasks}" for row in range(count)],
            "array": [row // tasks for row in range(count)],
            "depends": [depends[row // tasks] for row in range(count)],
            "run": [rng.randint(600, 1200) for _ in range(count)],
        }
    )


CASES: dict[str, tuple[Callable[[int], Workload], object, dict]] = {
    "easy": (arrays, "easy", NODES),
    "wfp": (arrays, "wfp", NODES),
    "slurm, 10 jobs a user": (arrays, {"name": "slurm", "per_user": {"jobs": 10}}, NODES),
    "easy, two partitions": (arrays, "easy", TWO_PARTITIONS),
    "easy, shared nodes short of memory": (arrays, "easy", SHORT_OF_MEMORY),
    "slurm, an array after another": (partial(arrays, depends=("", "afterok:0")), "slurm", NODES),
}


def conservative_over_easy(tasks: int = 10_000) -> float:
    """`conservative` plans every job, so it is held against `easy` and not against its own growth."""
    log = arrays(tasks)
    conservative, easy = (
        min(cpu_seconds(partial(simulate, log, policy, cluster=NODES)) for _ in range(3))
        for policy in ("conservative", "easy")
    )
    return conservative / easy


def growth(repeats: int = 2) -> Iterator[tuple[str, list[float]]]:
    """For each case, the CPU seconds at 1,000, 10,000 and 100,000 tasks."""
    for label, (make, policy, cluster) in CASES.items():
        works = [partial(simulate, make(tasks), policy, cluster=cluster) for tasks in (1_000, 10_000, 100_000)]
        yield label, [min(cpu_seconds(work) for _ in range(repeats)) for work in works]
