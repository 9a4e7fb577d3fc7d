"""The metrics of the flex, CEIL and contention studies: python -m benchmarks.studies STUDY LOG."""

import argparse
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from simulator import Result, simulate
from simulator.metrics.jobs import JobMetrics
from workloads import Workload, read_trace
from workloads.transforms import apply_transforms

CURVE = {"model": "curve", "points": [[0.8, 1], [0.95, 1.05], [1, 1.2]]}
Row = Sequence[str]


def ceil_rows(log: Workload, slowdown: Any) -> Iterator[Row]:
    yield "Postponable", "Policy", "Above 95%", "Makespan against WFP", "Mean wait, s", "User wait, s", "User slowdown"
    switches = {"WFP": (False, False), "Postponement": (True, False), "Ceiling": (False, True), "CEIL": (True, True)}
    for share in (0.3, 0.5, 0.7):
        for name, (postpone, ceiling) in switches.items():
            policy = {"name": "ceil", "postponable": share, "postpone": postpone, "ceiling": ceiling}
            summary = simulate(log, policy, slowdown=slowdown).summary
            if name == "WFP":
                baseline = summary["makespan"]
            yield (
                f"{share:.0%}",
                name,
                f"{summary['time_above_95']:.2%}",
                f"{summary['makespan'] / baseline - 1:+.2%}",
                f"{summary['mean_wait']:,.0f}",
                f"{summary['ceil']['mean_user_wait']:,.0f}",
                f"{summary['ceil']['mean_user_slowdown']:.1f}",
            )


def flex_rows(log: Workload) -> Iterator[Row]:
    """The regular jobs differ from row to row, so each row also gives their wait in the run with no flex job."""
    waits = "Regular wait, s", "Same jobs with no flex, s", "Flex wait, s"
    yield "Flex jobs", "Drain loss", "Utilization", "Useful", *waits, "Overhead, node-h"
    variants = [(f"{share:.0%}", {"flex": share}, "gap") for share in (0, 0.1, 0.25, 0.5, 0.75, 1)]
    variants += [
        ("100%, `grant: minimum`", {"flex": 1}, "minimum"),
        ("100%, minimum 30 min", {"flex": {"share": 1, "min_limit": "30m"}}, "gap"),
        ("Backlog", {"flex_backlog": {"jobs": 10_000, "size": 128}}, "gap"),
    ]
    plain = simulate(log, "wfp")
    plain_waits = _waits(plain)
    window = {"metrics.window.end": plain.summary["makespan"]}
    for name, transform, grant in variants:
        jobs = apply_transforms(log, [transform], seed=0)
        policy = {"name": "flex", "base": "wfp", "grant": grant}
        summary = simulate(jobs, policy, cluster=plain.schedule.cluster, settings=window).summary
        flex, regular = summary["flex"], jobs["job_id"][np.isnan(jobs["min_limit"])].tolist()
        yield (
            f"{name} ({flex['jobs']:,})",
            *(f"{share:.2%}" for share in (summary["drain_loss"], summary["utilization"], flex["useful_utilization"])),
            f"{flex['mean_regular_wait']:,.0f}",
            f"{np.mean([plain_waits[job] for job in regular]):,.0f}",
            f"{flex['mean_flex_wait']:,.0f}" if flex["jobs"] else "",
            f"{flex['overhead_node_hours']:,.0f}",
        )


def _waits(result: Result) -> dict[Any, float]:
    metrics = JobMetrics.of(result.schedule)
    return dict(zip(result.schedule["job_id"][metrics.rows].tolist(), metrics.wait.tolist(), strict=True))


def contention_rows(log: Workload, repeats: int = 3) -> Iterator[Row]:
    yield "Model", "Node-time lost", "Pushed past limit", "Mean wait, s", "CPU time against no model"
    variants: dict[str, tuple[Any, Any]] = {
        "None": ("wfp", ()),
        "`threshold`": ("wfp", "threshold"),
        "`curve`": ("wfp", CURVE),
        "`dragonfly`, first fit": ("wfp", "dragonfly"),
        "`dragonfly`, `compact`": ({"name": "topology", "base": "wfp"}, "dragonfly"),
        "`dragonfly`, `spread`": ({"name": "topology", "base": "wfp", "placement": "spread"}, "dragonfly"),
    }
    seconds, summaries = dict.fromkeys(variants, np.inf), {}
    for name, (policy, model) in list(variants.items()) * repeats:
        began = time.process_time()
        summaries[name] = simulate(log, policy, slowdown=model).summary
        seconds[name] = min(seconds[name], time.process_time() - began)
    for name, summary in summaries.items():
        lost = summary.get("contention") or summary.get("dragonfly")
        yield (
            name,
            *((f"{lost['lost_share']:.1%}", f"{lost['pushed_past_limit']:,}") if lost else ("", "")),
            f"{summary['mean_wait']:,.0f}",
            f"{seconds[name] / seconds['None']:.1f} ({seconds[name]:.2f} s)",
        )


def print_table(rows: Iterable[Row]) -> None:
    for number, row in enumerate(rows):
        print(f"| {' | '.join(row)} |", flush=True)
        if not number:
            print("|---" * len(row) + "|")


def main() -> None:
    studies = {
        "ceil": lambda log: ceil_rows(log, ()),
        "ceil-contention": lambda log: ceil_rows(log, "threshold"),
        "flex": flex_rows,
        "contention": contention_rows,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=list(studies))
    parser.add_argument("log")
    options = parser.parse_args()
    print_table(studies[options.study](read_trace(options.log)))


if __name__ == "__main__":
    main()
