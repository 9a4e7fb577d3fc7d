"""How well `schedsim fit` does: on real logs, on simulated ones whose truth is known, and at finding a machine.

Usage: python -m benchmarks.twin logs TRACE...    errors over the last 40% of each log, and the cost
       python -m benchmarks.twin placebo          the imposed share on logs that have no holds
       python -m benchmarks.twin planted          predicted changes against true ones
       python -m benchmarks.twin machine [fit's options] TRACE    the nodes, partitions, caps and outages found
"""

import json
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from itertools import chain
from pathlib import Path
from statistics import median

import msgspec
import numpy as np

from benchmarks.floor import cpu_seconds
from simulator import run, simulate
from simulator.cli.main import cli
from simulator.config.loading import load_config
from simulator.runs.folders import write_table
from workloads import read_trace
from workloads.generators import generate

NODES, JOBS = 128, 5000
MULTIFACTOR = {"name": "slurm", "weights": {"age": 1000, "fair_share": 2000, "size": 500}}
SMALL_FIRST = {"weights": {"size": 100_000}, "favor_small": True}
# The true policy, the offered load, the share of jobs that their users hold, and whether there is maintenance.
PLANTED = {
    "EASY, holds": ("easy", 0.8, 0.1, False),
    "EASY, maintenance": ("easy", 0.75, 0.0, True),
    "WFP, holds": ("wfp", 0.8, 0.05, False),
    "conservative, holds, maintenance": ({"name": "queue", "backfill": "conservative"}, 0.7, 0.1, True),
    "largest first": ({"name": "easy", "order": "largest"}, 0.75, 0.0, False),
    "slurm, 4 jobs a user": ({"name": "slurm", "per_user": {"jobs": 4}}, 0.7, 0.0, False),
    "slurm, 2 jobs a user, holds": ({"name": "slurm", "per_user": {"jobs": 2}}, 0.6, 0.05, False),
    "slurm, multifactor, holds": (MULTIFACTOR, 0.8, 0.1, False),
    "slurm, multifactor, 3 jobs a user": (MULTIFACTOR | {"per_user": {"jobs": 3}}, 0.7, 0.0, False),
    "slurm, multifactor, 2 jobs a user, maintenance": (MULTIFACTOR | {"per_user": {"jobs": 2}}, 0.65, 0.0, True),
}
PLACEBOS = {name: name for name in ("fifo", "sjf", "ljf", "easy", "easy-sjbf", "wfp", "conservative", "random")} | {
    "slurm, multifactor": MULTIFACTOR,
    "slurm, 3 jobs a user": {"name": "slurm", "per_user": {"jobs": 3}},
    "slurm, no backfill": MULTIFACTOR | {"backfill": False},
}


def fit(folder, *arguments):
    """Run the command into `folder`, and return its fit.json."""
    with tempfile.TemporaryFile("w") as quiet, redirect_stdout(quiet), redirect_stderr(quiet):
        cli.main(["fit", *map(str, arguments), "--out", str(folder)], standalone_mode=False)
    return json.loads((folder / "fit.json").read_text())


def fit_simulated(folder, workload, policy, cluster):
    """Fit a log of this run that holds what a site's would: no eligible times, and no word of the policy."""
    schedule = simulate(workload, policy, cluster=cluster).schedule
    rows = schedule.first_rows[np.argsort(schedule["job"][schedule.first_rows])]
    names = ("job_id", "submit", "start", "end", "nodes", "limit", "user")
    write_table({name: schedule[name][rows] for name in names}, folder / "log.csv")
    return fit(folder / "twin", folder / "log.csv", "--nodes", NODES, "--no-report")


def lublin(load, seed):
    return generate({"model": "lublin", "jobs": JOBS, "nodes": NODES, "load": load, "users": 20}, seed)


def logs(folder, *traces):
    print("| Log | EASY | Twin | Imposed | Tenfold | Later: twin | EASY | Earlier mean | Cost in EASY replays |")
    print("|---" * 9 + "|")
    documents = []
    simulate(lublin(0.5, 0), "easy")  # imports are no part of a replay
    for trace in traces:
        workload = read_trace(trace)
        window = f"metrics.window.start={round(0.6 * np.ptp(workload['submit']))}"
        easy = cpu_seconds(lambda workload=workload: simulate(workload, "easy"))
        cost = cpu_seconds(lambda given=(trace, "--set", window): documents.append(fit(folder, *given)))
        found, later = documents[-1], documents[-1]["later_period"]
        cells = [both_errors(found["easy"]), both_errors(found), *(f"{found[key]:.0%}" for key in SHARES)]
        cells += [both_errors(later[name]) for name in ("twin", "easy", "earlier_mean")]
        print(f"| {workload.name} | {' | '.join(cells)} | {cost / easy:.0f} |", flush=True)
    for key in (*ERRORS, *SHARES):
        print(f"Median {key}: {median(abs(found[key]) for found in documents):.1%}")


ERRORS, SHARES = ("mean_wait_relative_error", "moving_mean_relative_error"), ("imposed_share", "tenfold_share")


def both_errors(found):
    return f"{found[ERRORS[0]]:+.0%} / {found[ERRORS[1]]:.0%}"


def placebo(folder):
    print("| True policy | Imposed | Twin's errors |\n|---|---|---|")
    for seed, (name, policy) in enumerate(PLACEBOS.items()):
        found = fit_simulated(folder, lublin(0.7, seed), policy, {"nodes": NODES})
        print(f"| {name} | {found['imposed_share']:.1%} | {both_errors(found)} |", flush=True)


def planted(folder):
    print("| Site | 15% more nodes: true, predicted | Another priority | Caps lifted |\n|---|---|---|---|")
    errors = {}
    for seed, (name, (policy, load, held, maintenance)) in enumerate(PLANTED.items(), 100):
        workload, rng = lublin(load, seed), np.random.default_rng(seed)
        holds = rng.exponential(8 * 3600, JOBS).round() * (rng.random(JOBS) < held)
        workload = workload.with_columns(eligible=workload["submit"] + holds)
        weekly = [{"start": "10d", "duration": "12h", "every": "21d"}] * maintenance
        cluster = {"nodes": NODES, "reservations": weekly}
        policy = {"name": policy} if isinstance(policy, str) else policy
        if policy["name"] == "slurm":
            other, weights, obeying = policy | SMALL_FIRST, {"size": -1}, dict
        else:
            other, weights, obeying = policy | {"order": "shortest"}, {"limit": -1}, with_dependencies
            other["name"] = "queue"
        changes = {
            "15% more nodes": (policy, cluster | {"scale": 1.15}, {"cluster.scale": 1.15}),
            "another priority": (other, cluster, {"policy.priority": weights}),
        }
        if "per_user" in policy:
            changes["caps lifted"] = (policy | {"per_user": {}}, cluster, {"policy.caps": None})
        found = fit_simulated(folder, workload, obeying(policy), cluster)
        cells = []
        for change, (true_policy, true_cluster, settings) in changes.items():
            true = simulate(workload, obeying(true_policy), cluster=true_cluster).summary["mean_wait"]
            true = 100 * (true / found["recorded_mean_wait"] - 1)
            predicted = run(folder / "twin" / "config.yaml", settings).summary["mean_wait"]
            predicted = 100 * (predicted / found["simulated_mean_wait"] - 1)
            errors.setdefault(change, []).append(abs(predicted - true))
            cells.append(f"{true:+.0f}%, {predicted:+.0f}%")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    for change, points in errors.items():
        print(f"Median error for {change}: {median(points):.1f} points, over {len(points)} sites")
    print(f"Median error of all predictions: {median(chain.from_iterable(errors.values())):.1f} points")


def with_dependencies(policy):
    return {"name": "dependencies", "base": policy}


def machine(folder, *arguments):
    found = fit(folder, *arguments, "--no-report")
    cluster = load_config(folder / "config.yaml").cluster
    print(f"{cluster.node_count} nodes")
    for one in (*cluster.groups, *cluster.partitions, *cluster.outages, *found["caps"]):
        print(" ", one if isinstance(one, dict) else msgspec.to_builtins(one))
    print(f"Error of the mean wait: {found[ERRORS[0]]:+.0%}")


if __name__ == "__main__":
    benchmark = {one.__name__: one for one in (logs, placebo, planted, machine)}.get(" ".join(sys.argv[1:2]))
    if benchmark is None:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        benchmark(Path(scratch), *sys.argv[2:])
