"""What `schedsim risk` prints."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simulator.analyses.risk.model import Risk
from simulator.display.terminal import print_line, print_table

Document = dict[str, Any]

_MOST_PRINTED = 25


def print_risk(document: Document) -> None:
    """Print the tables and the advice of a document from `assess`."""
    print_line(f"{document['source']}: the mean efficiency is {document['mean_efficiency']:.3f}.")
    if "jobs" in document:
        print_line("Jobs: " + ", ".join(f"{count:,} {fate}" for fate, count in document["jobs"].items()) + ".")
        for key, fate in (("skipped", "skipped"), ("notes", "noted")):
            for reason, count in document[key].items():
                print_line(f"  {count:,} {fate}: {reason}")
        if document["capped"]:
            print_line(f"  {document['capped']:,} noted: an efficiency above 1 counts as 1")
    print_line()
    _print_rows(document)
    if simulated := [row for row in document["rows"] if "simulated" in row]:
        _print_simulated(simulated)
    if "measured" in document:
        _print_measured(document["measured"])
    _print_advice(document)


def _print_rows(document: Document) -> None:
    rows = document["rows"]
    shown = {document["most_slots"], *(row["slots"] for row in spread(rows, _MOST_PRINTED))}
    header = ["Slots", "P(overload)", "Slower by", "CPU use", "Gain", "Time overloaded*", "CPU use*", "Gain*"]
    cells = [
        [
            row["slots"],
            f"{row['overload_probability']:.2%}",
            "-" if row["overload_slowdown"] is None else f"{row['overload_slowdown'] - 1:.1%}",
            f"{row['cpu_utilization']:.1%}",
            f"{row['throughput_gain']:+z.1%}",
            f"{row['time_overloaded']:.2%}",
            f"{row['time_weighted_cpu_utilization']:.1%}",
            f"{row['time_weighted_throughput_gain']:+z.1%}",
        ]
        for row in rows
        if row["slots"] in shown
    ]
    part = f"; {len(cells)} of {len(rows):,} rows, --json has all" if len(cells) < len(rows) else ""
    threshold = (
        "" if document["load_threshold"] is None else f", no start above a load of {document['load_threshold']:.0%}"
    )
    title = f"{document['cores']:,} cores{threshold}, a die for each {document['dice']} (* weighted by time{part})"
    print_table(title, header, cells, text_columns=0)


def _print_simulated(rows: list[Document]) -> None:
    def beside(model: float, found: Document) -> tuple[str, str]:
        return f"{model:.2%}", f"{found['mean']:.2%} ± {found['high'] - found['mean']:.2%}"

    cells = [
        [
            row["slots"],
            *beside(row["time_overloaded"], row["simulated"]["time_overloaded"]),
            *beside(row["time_weighted_cpu_utilization"], row["simulated"]["cpu_utilization"]),
        ]
        for row in rows
    ]
    header = ["Slots", "Time overloaded*", "Simulated", "CPU use*", "Simulated"]
    print_table("A node kept full, with 95% confidence intervals", header, cells, text_columns=0)


def _print_measured(measured: Document) -> None:
    keys = ("utilization", "measured", "model")
    cells = [[f"{one[key]:.1%}" for key in keys] for one in measured["bins"]]
    title = f"Share of time at each utilization, with {measured['slots']:,} slots in use, from {measured['source']}"
    print_table(title, [key.title() for key in keys], cells, text_columns=0)
    print_line(
        f"The mean utilization is {measured['measured_mean']:.1%} measured and {measured['model_mean']:.1%} in the "
        f"model. The cumulative shares differ by up to {measured['largest_gap']:.1%}."
    )


def _print_advice(document: Document) -> None:
    first, last = document["rows"][0]["slots"], document["rows"][-1]["slots"]
    most, within = document["most_slots"], f"within a risk of {100 * document['max_risk']:g}%"
    if not document.get("measured", {}).get("passed", True):
        other = (
            "Replay the log with `run`"
            if document["dice"] == "job"
            else "Try --per-job on a log, or replay it with `run`"
        )
        print_line(f"Jobs do not mix on the nodes as the dice assume. {other}; --max-gap sets this check's tolerance.")
    elif most is None:
        print_line(f"{first:,} slots are not {within}. Try fewer.")
    elif most == last:
        print_line(f"{last:,} slots are {within}, and more may be.")
    else:
        by_time = document["time_weighted_most_slots"] or f"under {first:,}"
        print_line(f"The most slots {within}: {most:,} ({by_time} weighted by time).")
    print_line(document["sentence"])


def sentence(row: Risk, cores: int) -> str:
    """Say what a number of slots gains and costs, as the study tells it to management."""
    change = "more" if row.throughput_gain > -1e-9 else "less"
    gain = f"{row.slots:,} slots on {cores:,} cores give {abs(row.throughput_gain):.1%} {change} throughput"
    if row.overload_slowdown is None:
        return f"{gain}, with no job running slower."
    return (
        f"{gain}, for {_percent(row.overload_probability)} of jobs running "
        f"{_percent(row.overload_slowdown - 1, 'about ')} slower."
    )


def _percent(share: float, prefix: str = "") -> str:
    return f"{prefix}{share:.1%}" if share >= 0.001 else "under 0.1%"


def spread(rows: Sequence[Document], count: int) -> list[Document]:
    """Return at most `count` rows, evenly spaced from the first to the last."""
    return [rows[index] for index in np.unique(np.linspace(0, len(rows) - 1, count).round().astype(int))]
