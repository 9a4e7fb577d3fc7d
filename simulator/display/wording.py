"""How a summary's figures are put in words, the same in the terminal and in the report."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from workloads._common.units import counted, format_duration

HEADLINE = {
    "makespan": "Makespan",
    "makespan_lower_bound": "Lower bound on makespan",
    "utilization": "Utilization",
    "cpu_utilization": "CPU utilization",
    "time_above_95": "Time above 95% use",
    "drain_loss": "Drain loss",
    "mean_wait": "Mean wait",
    "median_wait": "Median wait",
    "p95_wait": "95th percentile wait",
    "max_wait": "Longest wait",
    "mean_eligible_wait": "Mean wait from eligibility",
    "mean_requeued_time": "Mean time requeued",
    "mean_bounded_slowdown": "Mean bounded slowdown",
    "mean_queue_length": "Mean queue length",
    "max_queue_length": "Longest queue",
    "deadlines_missed": "Deadlines missed",
}
MEANINGS = {
    "makespan": "From the first submission to the last end, or the measurement window.",
    "makespan_lower_bound": "No scheduler could finish these jobs sooner.",
    "utilization": "The share of the machine's time that jobs held.",
    "cpu_utilization": "The share of the cores' time that jobs spent computing.",
    "time_above_95": "The share of the time in which the machine was nearly full.",
    "drain_loss": "Node-time left idle before large jobs, as a share of that plus the time used. "
    "It overstates their cost where the queue is often empty.",
    "mean_wait": "From a job's submission to its first start.",
    "median_wait": "Half the jobs waited no longer.",
    "p95_wait": "19 jobs in 20 waited no longer.",
    "mean_eligible_wait": "From when a job was first allowed to start.",
    "mean_requeued_time": "Back in the queue, between a job's attempts.",
    "mean_bounded_slowdown": "Time from submission to end, over run time (at least 10 s). 1 is the best.",
    "mean_queue_length": "Jobs waiting, on average over time.",
    "deadlines_missed": "Of the jobs that have a deadline.",
}
_STANDARD_SECTIONS = {"input", "jobs", "skipped", "rejected", "notes", "cluster", "window", "attempts"}
_SPELLINGS = {"cpu": "CPU", "qos": "QOS", "ceil": "CEIL", "alice": "ALICE", "p95": "95th percentile"}
# A key's name gives its unit.
_SHARE = re.compile(r"(utilization|efficiency|share|loss|gain|missed|time_above_95|relative_error)$")
_SECONDS = re.compile(r"(^makespan.*|wait|_time|start_error)$")
_FRACTIONAL = re.compile(r"mean|slowdown|ratio|hours")


def figure_unit(key: str) -> Literal["share", "seconds", ""]:
    return "share" if _SHARE.search(key) else "seconds" if _SECONDS.search(key) else ""


def format_figure(key: str, value: object) -> str:
    """The value of a summary key, with its unit."""
    if not isinstance(value, int | float) or isinstance(value, bool):
        return "not known" if value is None else str(value)
    if unit := figure_unit(key):
        return f"{value:,.1%}" if unit == "share" else format_duration(value)
    whole = isinstance(value, int) or (value.is_integer() and not _FRACTIONAL.search(key))
    return f"{value:,.0f}" if whole or abs(value) >= 1000 else f"{value:,.2f}"


def format_change(key: str, change: float) -> str:
    """A difference in a figure. That of a share is in points, so that it is not taken for a relative one."""
    if not change:
        return "0"
    return "+" * (change > 0) + (
        f"{change * 100:.2f} pt" if figure_unit(key) == "share" else format_figure(key, change)
    )


def group_name(name: str) -> str:
    return name or "(none)"


def figure_label(key: str) -> str:
    """A summary key in words. It may name its section, as in `ceil.mean_wait`."""
    section, dot, name = key.rpartition(".")
    if dot:
        return f"{figure_label(section)}{'' if section in _STANDARD_SECTIONS else ':'} {_words(name)}"
    words = _words(key)
    return HEADLINE.get(key, words[:1].upper() + words[1:])


def _words(key: str) -> str:
    return " ".join(_SPELLINGS.get(word, word) for word in key.split("_"))


def key_labels(keys: Sequence[str]) -> dict[str, str]:
    """Short names for config keys: `scale_load` for `workload.transforms[0].scale_load`, unless two would be alike."""
    short = [re.sub(r"^workload\.transforms\[\d+\]\.", "", key) for key in keys]
    return {key: name if short.count(name) == 1 else key for key, name in zip(keys, short, strict=True)}


def headline_rows(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The main figures, without those that do not apply to this run."""
    shown = [key for key in HEADLINE if summary[key] is not None and (summary[key] or key != "mean_requeued_time")]
    return [(HEADLINE[key], format_figure(key, summary[key])) for key in shown]


def extra_sections(summary: Mapping[str, Any]) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """The title and the plain figures of each section that a policy or a model added."""
    for name, section in summary.items():
        if isinstance(section, Mapping) and name not in _STANDARD_SECTIONS and not name.startswith("by_"):
            plain = {key: value for key, value in section.items() if not isinstance(value, Mapping | list)}
            yield figure_label(name), [(figure_label(key), format_figure(key, value)) for key, value in plain.items()]


def machine_sentence(cluster: Mapping[str, Any]) -> str:
    nodes = sum(group["nodes"] for group in cluster["groups"])
    cores = sum(group["nodes"] * group.get("cores", 1) for group in cluster["groups"])
    return counted(nodes, "node") + (f" with {cores:,} cores" if cores != nodes else "")


def account_of_jobs(summary: Mapping[str, Any]) -> list[str]:
    """What became of every job, and what was assumed."""
    jobs, window = summary["jobs"], summary["window"]
    lines = ["Jobs: " + ", ".join(f"{jobs[key]:,} {key}" for key in ("read", "simulated", "skipped", "rejected")) + "."]
    for fate in ("skipped", "rejected"):
        lines += [f"  {count:,} {fate}: {reason}" for reason, count in summary[fate].items()]
    lines += [f"  {count:,} ended as {state}" for state, count in summary["attempts"].items() if state != "completed"]
    lines += [f"  {count:,} noted: {note}" for note, count in summary["notes"].items()]
    if not window["whole_run"]:
        lines.append(f"The figures cover the measurement window, in which {window['jobs']:,} jobs were submitted.")
    return lines + list(summary["assumed"])
