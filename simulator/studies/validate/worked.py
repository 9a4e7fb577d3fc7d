"""Worked examples, whose results are exact."""

from collections.abc import Iterator, Sequence
from typing import Any

from simulator.analyses.drain.analysis import analyze_drains
from simulator.analyses.risk.checks import Case, engine_cases, model_cases
from simulator.analyses.wait_bound.model import bound_rank
from simulator.config.examples import example_config
from simulator.runs.result import Result
from simulator.runs.run import run
from workloads._common.units import HOUR


def lecture() -> Iterator[Case]:
    """One processor; jobs arrive at 1 to 7 with lengths 1, 3, 5, 1, 1, 1, 1."""
    jobs = [{"submit": time, "run": length, "nodes": 1} for time, length in enumerate((1, 3, 5, 1, 1, 1, 1), 1)]
    for policy, starts, total_wait in (("fifo", (1, 2, 5, 10, 11, 12, 13), 26), ("sjf", (1, 2, 9, 5, 6, 7, 8), 10)):
        result = _run(jobs, policy, nodes=1)
        yield _starts_case(f"Seven jobs under {policy}", result, starts)
        yield Case(f"Seven jobs under {policy}: mean wait", total_wait / 7, result.summary["mean_wait"])


def backfill() -> Iterator[Case]:
    """Job 2 needs both nodes at 10. Job 3 would be done by then, but its limit does not promise that; job 4's does."""
    sizes = [(1, 10, 10), (2, 5, 5), (1, 1, 100), (1, 4, 8)]
    jobs = [{"nodes": nodes, "run": run, "limit": limit} for nodes, run, limit in sizes]
    for policy in ("easy", "conservative"):
        yield _starts_case(f"{policy} plans with limits", _run(jobs, policy, nodes=2), (0, 10, 15, 0))


def reservation() -> Iterator[Case]:
    """The machine is reserved from 10 to 15. Job 1 would end before that, but might not; job 2 surely does."""
    jobs = [{"nodes": 1, "run": 2, "limit": 11}, {"nodes": 1, "run": 10}]
    result = _run(jobs, "easy", nodes=2, reservations=[{"start": 10, "duration": 5}])
    yield _starts_case("A reservation bars a job that might run into it", result, (15, 0))


def drain() -> Iterator[Case]:
    summary = analyze_drains(run(example_config("drain-example"))).summary
    yield Case("Drain: drop-off time (h)", 2, summary["mean_drop_off_time"] / HOUR)
    yield Case("Drain: node-hours", 9, summary["drain_node_hours"])
    yield Case("Drain: drop-off ratio", 20 / 9, summary["drop_off_ratio"])
    yield Case("Drain: drop-off loss", 9 / 48, summary["drop_off_loss"])


def contention() -> Iterator[Case]:
    for name, settings, hours in (("backfill fills the machine", {"policy": "wfp"}, 54), ("CEIL keeps 90%", {}, 50)):
        makespan = run(example_config("ceil-example"), settings).summary["makespan"]
        yield Case(f"Contention, {name}: makespan (h)", hours, makespan / HOUR)


def alice_pools() -> Iterator[Case]:
    for cores, pool in ((32, 11), (64, 3)):
        summary = run(example_config(f"alice-{cores}")).summary
        yield Case(f"ALICE: extra pool on {cores} cores", pool, summary["alice"]["extra_pool"])


def wait_bound_ranks() -> Iterator[Case]:
    for count, rank in ((58, 0), (59, 59), (100, 99), (1000, 962)):
        yield Case(f"Wait bound: rank among {count:,} waits{' (none)' * (not rank)}", rank, bound_rank(count) or 0)


WORKED = {
    "Seven jobs": lecture,
    "Backfill": backfill,
    "Reservation": reservation,
    "Drain": drain,
    "Contention": contention,
    "Slot dice": model_cases,
    "Slots, simulated": engine_cases,
    "ALICE pools": alice_pools,
    "Wait bound ranks": wait_bound_ranks,
}


def _run(jobs: Sequence[dict[str, int]], policy: str, **cluster: Any) -> Result:
    return run({"workload": {"jobs": jobs}, "cluster": cluster, "policy": policy})


def _starts_case(name: str, result: Result, expected: Sequence[int]) -> Case:
    starts = dict(zip(result.schedule["job_id"].tolist(), result.schedule["start"].tolist(), strict=True))
    right = sum(starts.get(job) == start for job, start in enumerate(expected, 1))
    return Case(f"{name}: jobs with the right start", len(expected), right)
