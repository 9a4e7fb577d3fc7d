"""The speed and scaling figures of the manual. Run `python -m benchmarks.speed` on an idle machine."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.floor import cpu_seconds, in_floors
from benchmarks.shared_nodes import shared_nodes_in_floors
from simulator import simulate
from workloads import Workload, read_trace
from workloads.generators import generate
from workloads.transforms import apply_transforms

CORI_NODES = 9_688
FAIR_SHARE = {"name": "slurm", "weights": {"age": 1000, "fair_share": 10000}}


def cases(logs: Path, out: str) -> Iterator[tuple[str, int, Workload, Callable[[], object]]]:
    """Each piece of work, with its target in floors and the log whose floor that is."""

    def replay(label: str, target: int, workload: Workload, policy: object) -> tuple:
        return label, target, workload, partial(simulate, workload, policy)

    def reference(name: str) -> Workload:
        return read_trace(logs / "reference" / f"{name}.swf.gz")

    kth, theta = reference("kth"), reference("theta")
    yield replay("easy on kth", 4, kth, "easy")
    yield replay("easy on theta", 4, theta, "easy")
    yield replay("easy on kth-overload", 8, reference("kth-overload"), "easy")
    yield replay("easy on theta, submit times halved", 15, apply_transforms(theta, [{"scale_load": 2}], 0), "easy")
    yield replay("wfp on theta", 15, theta, "wfp")
    yield replay("conservative on kth-tiefree", 25, reference("kth-tiefree"), "conservative")
    yield replay("slurm with fair share on kth", 100, kth, FAIR_SHARE)
    for name, path in (("kth", "reference/kth.swf.gz"), ("CEA-Curie", "traces/swf/CEA-Curie-2011-2.1-cln.swf.gz")):
        program = str(Path(sys.executable).with_name("schedsim"))
        command = [program, "run", "--no-report", "--trace", str(logs / path), "--out", out]
        whole = partial(subprocess.run, command, check=True, capture_output=True)
        yield f"The whole command `run --no-report`, easy on {name}", 12, read_trace(logs / path), whole


def print_speed(logs: Path, repeats: int) -> None:
    print("\n| Work | Floors | Target | Seconds |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as out:
        for label, target, workload, work in cases(logs, out):
            _print_row(label, target, *in_floors(work, workload, repeats))
    _print_row("easy on 1,000 shared nodes, 100,000 generated jobs", 60, *shared_nodes_in_floors(repeats=3))


def _print_row(label: str, target: int, floors: float, seconds: float) -> None:
    verdict = f"{target}{' (missed)' * (floors > target)}"
    print(f"| {label} | {floors:.1f} | {verdict} | {seconds:.2f} |", flush=True)


def print_scaling() -> None:
    print("| Jobs | Nodes | Seconds | Peak memory (MB) |\n|---|---|---|---|")
    sizes = {"base": (100_000, CORI_NODES), "jobs": (1_000_000, CORI_NODES), "nodes": (100_000, 10 * CORI_NODES)}
    runs: dict[str, list[list[float]]] = {name: [] for name in sizes}
    for _ in range(3):
        for name, size in sizes.items():  # a process each, so that peak memory is its own
            command = [sys.executable, "-m", "benchmarks.speed", "--one", *map(str, size)]
            runs[name].append(json.loads(subprocess.run(command, check=True, capture_output=True).stdout))
    cost = {name: [statistics.median(values) for values in zip(*runs[name], strict=True)] for name in sizes}
    for name, (jobs, nodes) in sizes.items():
        print(f"| {jobs:,} | {nodes:,} | {cost[name][0]:.1f} | {cost[name][1]:.0f} |")
    for name, target in (("jobs", 12), ("nodes", 2)):
        time, memory = (more / base for more, base in zip(cost[name], cost["base"], strict=True))
        print(f"\nTen times the {name}: {time:.1f} times the time (target {target}), {memory:.1f} times the memory.")


def measure_one(jobs: int, nodes: int) -> list[float]:
    """CPU seconds and peak megabytes to simulate a generated machine and write its result folder."""
    workload = generate({"jobs": jobs, "nodes": nodes, "load": 0.8}, seed=1)
    with tempfile.TemporaryDirectory() as out:
        seconds = cpu_seconds(lambda: simulate(workload, "easy").save(out))
    return [seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--one", type=int, nargs=2, metavar=("JOBS", "NODES"), help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        print(json.dumps(measure_one(*options.one)))
        return
    print_scaling()  # first, as a child process inherits this one's peak memory
    if (options.logs / "reference").is_dir():
        print_speed(options.logs, options.repeats)
    else:
        print(f"No real logs in {options.logs}, so only the scaling was measured. Name their folder with --logs.")


if __name__ == "__main__":
    main()
