"""Phrases that the terminal and the reports share."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from workloads._common.units import counted


def key_labels(keys: Sequence[str]) -> dict[str, str]:
    """Short names for config keys: `scale_load` for `workload.transforms[0].scale_load`, unless two would be alike."""
    short = [re.sub(r"^workload\.transforms\[\d+\]\.", "", key) for key in keys]
    return {key: name if short.count(name) == 1 else key for key, name in zip(keys, short, strict=True)}


def machine_sentence(cluster: Mapping[str, Any]) -> str:
    """The size of a summary's cluster."""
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
