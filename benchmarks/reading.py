"""Shows that a sacct dump reads in linear time, and a million rows in under 1.5 GB.

    python -m benchmarks.reading [--rows 1000000]

Each size is read in a process of its own. Every row is a job with a name and command line of its own, which is the
costly case: real dumps are mostly step rows, and repeat their text. Exit status 1 if a target is missed.
"""

import argparse
import random
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from multiprocessing import get_context
from pathlib import Path

from workloads.readers import read_trace

MAX_GIGABYTES = 1.5
MAX_GROWTH = 1.5
"""Of the time per row, from a tenth of the rows to all of them. Quadratic time would give 10."""

HEADER = (
    "JobID|JobIDRaw|JobName|User|Account|Partition|QOS|Submit|Eligible|Start|End|Elapsed|Timelimit|NNodes|NCPUS|"
    "ReqCPUS|ReqMem|ReqTRES|AllocTRES|TotalCPU|State|Reservation|Constraints|NodeList|SubmitLine"
)


def clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def row(job: int, rng: random.Random) -> str:
    submit = datetime(2024, 1, 1) + timedelta(seconds=30 * job)
    start = submit + timedelta(seconds=rng.randrange(20_000))
    run, nodes, user = rng.randrange(86_400), 2 ** rng.randrange(6), rng.randrange(500)
    end = start + timedelta(seconds=run)
    tres = f"billing={nodes * 8},cpu={nodes * 8},mem={nodes * 16}G,node={nodes}"
    pipe = " | tee log" if job % 100 == 0 else ""
    return (
        f"{job}|{job}|case{job}|user{user}|group{user // 10}|batch|normal|{submit.isoformat()}|{submit.isoformat()}|"
        f"{start.isoformat()}|{end.isoformat()}|{clock(run)}|1-00:00:00|{nodes}|{nodes * 8}|{nodes * 8}|{nodes * 16}G|"
        f"{tres}|{tres}|{clock(run * nodes)}|COMPLETED|||n[001-{nodes:03}]|sbatch -N {nodes} run.sh case{job}{pipe}\n"
    )


def measure(path: Path) -> tuple[int, float, float]:
    """Jobs read, CPU seconds, and the peak of resident memory in GB."""
    began = time.process_time()
    jobs = len(read_trace(path, timezone="Europe/Oslo"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return jobs, time.process_time() - began, peak / 1e9


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    per_row = []
    print(f"{'rows':>10} {'file MB':>8} {'CPU s':>7} {'us a row':>9} {'peak GB':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for size in (rows // 10, rows):
            path, rng = Path(folder) / "sacct.psv", random.Random(1)
            with path.open("w") as stream:
                stream.write(HEADER + "\n")
                stream.writelines(row(job, rng) for job in range(1, size + 1))
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                jobs, seconds, gigabytes = pool.submit(measure, path).result()
            if jobs != size:
                sys.exit(f"Read {jobs} jobs of {size}.")
            per_row.append(seconds / size)
            megabytes = path.stat().st_size / 1e6
            print(f"{size:>10,} {megabytes:>8.0f} {seconds:>7.1f} {per_row[-1] * 1e6:>9.1f} {gigabytes:>8.2f}")
    growth = per_row[1] / per_row[0]
    print(f"Time per row: ×{growth:.2f} (limit {MAX_GROWTH}). Memory: {gigabytes:.2f} GB (limit {MAX_GIGABYTES}).")
    return int(growth > MAX_GROWTH or gigabytes >= MAX_GIGABYTES)


if __name__ == "__main__":
    sys.exit(main())
