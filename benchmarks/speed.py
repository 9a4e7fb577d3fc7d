"""The speed and scaling figures of the manual. Run `python -m benchmarks.speed` on an idle machine."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import university
from benchmarks.floor import bare_simpy, cpu_seconds, in_floors
from benchmarks.growth import conservative_over_easy, growth
from simulator import simulate
from simulator.cli.build import build_name
from workloads import Workload, read_trace

Case = tuple[str, float, Workload, Callable[[], object]]
"""A piece of work, with its target in floors and the log whose floor that is."""

PREEMPTION = {
    "name": "slurm",
    "preemption": {"by": "qos", "mode": "requeue"},
    "qos": {"normal": {"priority": 10, "preempt": ["scavenger"], "per_user": {"cores": 4000}}, "scavenger": {}},
}
SITE_ROWS = [
    ("slurm", 20_000, 0.85, 20),
    ("slurm", 20_000, 1.1, 50),
    ("slurm", 200_000, 0.95, 75),
    (PREEMPTION, 20_000, 0.85, 40),
    ("easy", 20_000, 1.1, 30),
]


def command(*arguments: object) -> list[str]:
    return [str(Path(sys.executable).with_name("schedsim")), "run", "--no-report", *map(str, arguments)]


def site_cases(folder: Path) -> Iterator[Case]:
    for policy, jobs, load, target in SITE_ROWS:
        university.write_site(jobs, load, 1, folder)
        log, label = read_trace(folder / "sacct.psv"), f"{policy}, site, {jobs:,} jobs at {load}"
        if policy is PREEMPTION:
            log = log.with_columns(qos=np.where(np.random.default_rng(1).random(jobs) < 0.2, "scavenger", "normal"))
            label = "The first row with a fifth of the jobs preemptible, and per-user limits"
        yield label, target, log, partial(simulate, log, policy, settings={"slurm.conf": str(folder / "slurm.conf")})


def log_cases(logs: Path, folder: Path) -> Iterator[Case]:
    for name, target in (("kth", 3), ("theta", 3), ("ctc", 3), ("kth-overload", 4.5)):
        log = read_trace(logs / "reference" / f"{name}.swf.gz")
        yield f"easy on {name}", target, log, partial(simulate, log, "easy")
    curie = logs / "traces/swf/CEA-Curie-2011-2.1-cln.swf.gz"
    whole = partial(subprocess.run, command("--trace", curie, "--out", folder / "out"), check=True, capture_output=True)
    yield "The whole command `run --no-report`, easy on CEA-Curie", 5, read_trace(curie), whole


def against(value: float, target: float) -> str:
    return f"{value:,.1f} | {target}{' (missed)' * (value > target)}"


def print_speed(cases: Iterator[Case], repeats: int) -> None:
    print("\n| Work | Seconds | Jobs a second | Floors | Target |\n|---|---|---|---|---|")
    for label, target, log, work in cases:
        floors, seconds = in_floors(work, log, repeats if len(log) < 100_000 else min(repeats, 2))
        print(f"| {label} | {seconds:.2f} | {len(log) / seconds:,.0f} | {against(floors, target)} |", flush=True)


def print_growth() -> None:
    print("\n| Array | Seconds for 1,000, 10,000 and 100,000 tasks | Worst factor | Target |\n|---|---|---|---|")
    for label, seconds in growth():
        factor = max(seconds[1] / seconds[0], seconds[2] / seconds[1])
        print(f"| {label} | {', '.join(f'{time:.2f}' for time in seconds)} | {against(factor, 15)} |", flush=True)
    print(f"\n10,000 tasks under conservative cost {conservative_over_easy():.1f} times easy (target 100).")


def print_dragonfly(logs: Path, repeats: int) -> None:
    log = read_trace(logs / "reference/theta.swf.gz")
    spread = partial(simulate, log, {"name": "topology", "placement": "spread"}, slowdown="dragonfly")
    ratios = [cpu_seconds(spread) / cpu_seconds(partial(simulate, log, "easy")) for _ in range(repeats)]
    print(f"\nDragonfly with spread placement costs {np.median(ratios):.1f} times the plain run (target 5).")


def print_year(folder: Path, jobs: int) -> None:
    """The site is written by another process, as a child's peak memory starts from its parent's."""
    subprocess.run([sys.executable, "-m", "benchmarks.university", str(jobs), "0.85", "1", folder], check=True)
    files = ("--trace", folder / "sacct.psv", "--slurm-conf", folder / "slurm.conf", "--out", folder / "year")
    _, status, usage = os.wait4(
        subprocess.Popen(command("--policy", "slurm", *files), stdout=subprocess.DEVNULL).pid, 0
    )
    assert status == 0
    site = university.make_jobs(jobs, 0.85, 1)
    floor = cpu_seconds(bare_simpy(Workload.from_columns({name: site[name] for name in ("submit", "run", "nodes")})))
    seconds = usage.ru_utime + usage.ru_stime
    print(
        f"\n{jobs:,} jobs of the site under slurm, as a whole command: {seconds:.0f} s, {seconds / floor:.1f} floors "
        f"(target 30), {usage.ru_maxrss / 2**20:.2f} GB (target 3)."
    )


def main() -> None:
    parts = ("year", "site", "logs", "growth")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--year-jobs", type=int, default=2_500_000)
    options = parser.parse_args()
    print(f"The build is {build_name()}.")
    with tempfile.TemporaryDirectory() as scratch:
        if "year" in options.only:
            print_year(Path(scratch), options.year_jobs)
        if "site" in options.only:
            print_speed(site_cases(Path(scratch)), options.repeats)
        if "logs" in options.only and (options.logs / "reference").is_dir():
            print_speed(log_cases(options.logs, Path(scratch)), options.repeats)
            print_dragonfly(options.logs, options.repeats)
        elif "logs" in options.only:
            print(f"\nNo real logs in {options.logs}. Name their folder with --logs.")
    if "growth" in options.only:
        print_growth()


if __name__ == "__main__":
    main()
