"""The forecast's accuracy on recorded queues, and its cost: python -m benchmarks.forecast accuracy|cost"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.floor import cpu_seconds
from benchmarks.university import write_site
from simulator.analyses.forecast.analysis import forecast
from simulator.config.loading import load_config
from simulator.runs.run import prepare, run_scenario
from workloads._common.dates import parse_date
from workloads._common.hostlist import expand_hostlist
from workloads.readers.delimited import read_rows
from workloads.slurm.queue import read_queue

ROOT = Path(__file__).resolve().parent.parent
SITES, QUEUES = ROOT / "simulator/studies/validate/campus", ROOT / "tests/data/slurm/campus"
FILES = {"conf": "slurm.conf", "assoc": "sacctmgr_assoc.psv", "qos": "sacctmgr_qos.psv", "events": "sacctmgr_event.psv"}
PENDING = 5_000


def judged(folder: Path, kind: str, futures: int | None = None, history: bool = True) -> Iterator[tuple[float, ...]]:
    """For each pending job of each snapshot: its real start, our low, median and high, and Slurm's, less now."""
    site = SITES / folder.name
    header, rows = read_rows(site / "sacct.psv.gz")
    starts = [(cells[0], parse_date(cells[header.index("Start")])) for _, cells in rows]
    settings = {"policy": "slurm"} | {f"slurm.{key}": str(site / name) for key, name in FILES.items()}
    config = load_config(None, settings | ({"workload.trace": str(site / "sacct.psv.gz")} if history else {}))
    for path in sorted(folder.glob(f"queue/*.{kind}.*")):
        now = float(path.name.partition(".")[0])
        following = {name: start for name, start in sorted(starts, key=lambda row: -row[1]) if start >= now}
        for job in forecast(config, read_queue(path, now), count=futures)["jobs"]:
            times = [following[job["job_id"]], *(job[key] for key in ("low", "median", "high", "slurm_start"))]
            yield tuple(np.array(times, dtype=float) - now)


def print_accuracy(campus: Path, kind: str, futures: int | None, history: bool) -> None:
    print(
        "| Run | Pending | Forecast | Median error | Within the interval | Slurm forecasts | Its error | Ours there |"
    )
    print("|---" * 8 + "|")
    runs = {one.name: np.array(list(judged(one, kind, futures, history))) for one in sorted(campus.glob("*/"))}
    for name, table in (runs | {"All": np.concatenate(list(runs.values()))}).items():
        real, low, median, high, slurm = table.T
        both, error = ~np.isnan(slurm), np.abs(median - real)
        print(
            f"| {name} | {len(real):,} | {np.sum(~np.isnan(median)):,} | {np.median(error):.0f} s "
            f"| {np.mean((low <= real) & (real <= high)):.0%} | {both.sum()} "
            f"| {np.median(np.abs(slurm - real)[both]):.0f} s | {np.median(error[both]):.0f} s |"
        )


def write_snapshot(folder: Path) -> float:
    """Stop a replay of the site's log at half of its jobs, and bring later ones forward until `PENDING` wait."""
    config = {"workload": {"trace": str(folder / "sacct.psv")}, "slurm": {"conf": str(folder / "slurm.conf")}}
    scenario = prepare(load_config(config | {"policy": "slurm"}))
    jobs = run_scenario(scenario).jobs.sort_values("job")
    now = float(jobs["submit"].median())
    hosts = expand_hostlist("c[001-340],m[01-60],g[01-40]")
    lines = []
    live = jobs[(jobs["start"] <= now) & (jobs["end"] > now)], jobs[jobs["start"] > now][:PENDING]
    for state, table in zip(("RUNNING", "PENDING"), live, strict=True):
        for job in table.itertuples():
            spans = [[int(end) for end in span.split("-")] for span in job.node_ids.split()]
            nodes = ",".join(host for span in spans for host in hosts[span[0] : span[-1] + 1])
            lines.append(
                f"JobId={job.job_id} UserId={job.user} Account={job.account} JobState={state} Partition={job.queue} "
                f"TimeLimit={job.limit // 60:.0f} SubmitTime={min(job.submit, now):.0f} NumNodes={job.nodes} "
                f"TRES=cpu={job.cores},mem={job.memory:.0f}M,gres/gpu={job.gpus}"
                + f" StartTime={job.start:.0f} NodeList={nodes}"
                * (state == "RUNNING")
            )
    (folder / "queue.txt").write_text("\n".join(lines))
    jobs["array"] = scenario.workload["array"][jobs["job"]]
    columns = ["job_id", "user", "account", "queue", "array", "submit", "start", "run", "limit", "nodes", "cores"]
    jobs.loc[jobs["end"] <= now, [*columns, "memory", "gpus"]].to_csv(folder / "history.csv", index=False)
    return cpu_seconds(lambda: run_scenario(scenario))


def print_cost() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_site(20_000, 0.85, 1, folder)
        replay = write_snapshot(folder)
        settings = {"workload.trace": str(folder / "history.csv"), "slurm.conf": str(folder / "slurm.conf")}
        config, found = load_config({"policy": "slurm"}, settings), {}
        seconds = cpu_seconds(lambda: found.update(forecast(config, read_queue(folder / "queue.txt"))))
    print(f"{len(found['jobs']):,} pending and {found['running']:,} running jobs, {found['futures']} futures:")
    print(f"{seconds:.1f} s, which is {seconds / replay:.0f} replays of {replay:.2f} s. The target is 100.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["accuracy", "cost"])
    parser.add_argument("--queues", type=Path, default=QUEUES, help="A folder of the campus runs, each with queue/.")
    parser.add_argument("--kind", choices=["scontrol", "squeue"], default="scontrol")
    parser.add_argument("--futures", type=int)
    parser.add_argument("--no-history", action="store_true")
    given = parser.parse_args()
    if given.what == "cost":
        print_cost()
    else:
        print_accuracy(given.queues, given.kind, given.futures, not given.no_history)
