"""What a run shows, in plain sentences."""

from collections.abc import Mapping
from typing import Any

from simulator.display.wording import machine_sentence
from workloads._common.units import counted, format_duration

NO_RECORD = (
    "The simulation cannot be set against what really happened: these jobs have no recorded start times, "
    "or a transform has changed the jobs."
)


def run_title(summary: Mapping[str, Any]) -> str:
    """The log, the policy and the machine."""
    return f"{summary['input']['name']} under {summary['policy']}, on {machine_sentence(summary['cluster'])}"


def run_finding(summary: Mapping[str, Any]) -> list[str]:
    """How full the machine was, how long jobs waited, and which jobs are missing from the figures."""
    window, span = summary["window"], format_duration(summary["makespan"])
    jobs, use = counted(window["jobs"], "job"), f"{summary['utilization']:.1%}"
    first = (
        f"The simulated machine ran {jobs} in {span}, at a utilization of {use}."
        if window["whole_run"]
        else f"In the {span} that were measured, the simulated machine got {jobs} and had a utilization of {use}."
    )
    return [first, *_waits(summary), *_left_out(summary["jobs"])]


def fidelity_sentence(fidelity: Mapping[str, Any]) -> str:
    """How the replay's mean wait compares with the log's."""
    simulated, recorded = (format_duration(fidelity[f"{side}_mean_wait"]) for side in ("simulated", "recorded"))
    error = fidelity["mean_wait_relative_error"]
    if error is None:
        return f"The log records no waiting at all, and the replay's mean wait is {simulated}."
    gap = "within 1% of" if abs(error) < 0.01 else f"{abs(error):,.0%} {'below' if error < 0 else 'above'}"
    return f"The replay's mean wait, {simulated}, is {gap} the {recorded} that the log records."


def provenance(summary: Mapping[str, Any]) -> str:
    """What it takes to make the run again."""
    source = summary["input"]
    digest = f" (SHA-256 {source['sha256']})" if source["sha256"] else ""
    return f"Simulated by schedsim {summary['version']} with seed {summary['seed']}, from {source['name']}{digest}."


def _waits(summary: Mapping[str, Any]) -> list[str]:
    if not summary["max_wait"]:
        return ["No job had to wait."]
    mean, median, p95 = (summary[f"{name}_wait"] for name in ("mean", "median", "p95"))
    spread = f"half started {_within(median)}, and 95% {_within(p95)}" if p95 else "95% started at once"
    sentences = [f"Jobs waited {format_duration(mean)} on average: {spread}."]
    sizes = summary.get("by_size", {})
    if len(sizes) > 1:
        size = max(sizes, key=lambda name: sizes[name]["mean_wait"])
        longest = format_duration(sizes[size]["mean_wait"])
        sentences.append(f"Those of {size} node{'s' * (size != '1')} waited longest, {longest} on average.")
    return sentences


def _within(wait: float) -> str:
    return f"within {format_duration(wait)}" if wait else "at once"


def _left_out(jobs: Mapping[str, int]) -> list[str]:
    fates = [f"{jobs[fate]:,} {fate}" for fate in ("skipped", "rejected") if jobs[fate]]
    return [f"The figures leave out some of the {jobs['read']:,} jobs read: {' and '.join(fates)}."] if fates else []
