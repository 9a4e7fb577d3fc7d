"""Phrases that the terminal and the reports share."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from workloads._common.units import counted, format_duration, parse_duration


def key_labels(keys: Sequence[str]) -> dict[str, str]:
    """Short names for config keys: `scale_load` for `workload.transforms[0].scale_load`, unless two would be alike."""
    short = [re.sub(r"^workload\.transforms\[\d+\]\.", "", key) for key in keys]
    return {key: name if short.count(name) == 1 else key for key, name in zip(keys, short, strict=True)}


def machine_sentence(cluster: Mapping[str, Any], node_noun: str = "node") -> str:
    """The size of a summary's cluster."""
    nodes = sum(group["nodes"] for group in cluster["groups"])
    cores = sum(group["nodes"] * group.get("cores", 1) for group in cluster["groups"])
    gpus = sum(group["nodes"] * (group.get("gpus") or 0) for group in cluster["groups"])
    parts = [f"{cores:,} cores"] * (cores != nodes) + [counted(gpus, "GPU")] * bool(gpus)
    return counted(nodes, node_noun if cores == nodes else "node") + f" with {' and '.join(parts)}" * bool(parts)


def size_heading(summary: Mapping[str, Any]) -> str:
    """What a summary's size classes count, as the heading of a column or an axis."""
    cluster = summary.get("cluster", {})
    with_gpus = cluster.get("shared") and any(group.get("gpus") for group in cluster.get("groups", ()))
    return f"{summary.get('size_noun', 'node').capitalize()}s" + " or GPUs" * bool(with_gpus)


def size_label(size_class: str, summary: Mapping[str, Any]) -> str:
    """A size class with what it counts: "2-4 cores", "1 GPU"."""
    noun = summary.get("size_noun", "node")
    return size_class if " " in size_class else f"{size_class} {noun}{'s' * (size_class != '1')}"


def jobs_in_words(selection: Mapping[str, Any] | None) -> str:
    """A selection of jobs: "jobs of at least 1 GPU", "jobs of the account bio"."""
    conditions = []
    for key, value in (selection or {}).items():
        bound, _, what = key.partition("_")
        if bound in ("min", "max"):
            noun = {"gpus": "GPU", "cores": "core", "size": "node"}.get(what)
            amount = counted(value, noun) if noun else format_duration(parse_duration(value))
            conditions.append(f"at {'least' if bound == 'min' else 'most'} {amount}")
        elif key != "exclude":
            names = " or ".join(map(str, value)) if isinstance(value, list | tuple) else value
            conditions.append(f"the {key.replace('qos', 'QOS').replace('gpu_', 'GPU ')} {names}")
    opening = "all jobs but those" if selection and selection.get("exclude") else "jobs"
    return f"{opening} of {' and '.join(conditions)}" if conditions else "all jobs"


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
