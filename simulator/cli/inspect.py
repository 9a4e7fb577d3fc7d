"""`schedsim inspect`: describe a log, and what reading it skipped or assumed."""

from datetime import UTC, datetime, timedelta
from typing import Any

import click

from simulator.cli.reader_options import reader_options
from simulator.display.terminal import print_json, print_table
from workloads._common.units import counted, format_duration
from workloads.readers import read_trace
from workloads.readers.describe import describe

_SIZE_LABELS = {"nodes": "Nodes", "cores": "Cores", "gpus": "GPUs, of GPU jobs", "memory": "Memory, MB"}


@click.command()
@click.argument("trace", nargs=-1, required=True)
@reader_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def command(trace: tuple[str, ...], reader: dict[str, Any], as_json: bool) -> None:
    """Describe a log, and what reading it skipped or assumed. Several files make one log."""
    facts = describe(read_trace(trace, **reader))
    if as_json:
        print_json(facts)
        return
    print_table(f"{facts['name']} ({facts['format']})", ["", ""], _overview(facts), text_columns=2)
    if spreads := _spreads(facts):
        print_table("Usable jobs", ["", "min", "median", "mean", "max"], spreads)
    for title, key in (("Skipped", "skipped"), ("Reading rules that applied", "notes")):
        if facts[key]:
            print_table(title, ["", ""], [(reason, f"{count:,}") for reason, count in facts[key].items()])


def _overview(facts: dict[str, Any]) -> list[tuple[str, str]]:
    jobs, span, wait = facts["jobs"], facts["span"], facts["recorded_mean_wait"]
    rows = [("Jobs", f"{jobs['read']:,} read, {jobs['usable']:,} usable, {jobs['skipped']:,} skipped")]
    if not jobs["usable"]:
        return rows
    first, last = (_moment(span[key], dated=facts["dated"]) for key in ("first_submit", "last_submit"))
    return [
        *rows,
        ("Submitted", f"{first} to {last} ({format_duration(span['last_submit'] - span['first_submit'])})"),
        ("Machine", _sizes(facts["machine"]) or "not stated"),
        ("Recorded peak", _peak(facts["recorded_peak"])),
        ("Recorded mean wait", "no recorded starts" if wait is None else f"{wait:,.1f} s"),
        ("Past their limit", counted(facts["past_limit"], "job")),
        ("No limit", counted(facts["no_limit"], "job")),
        ("Users", f"{facts['users']:,}" if facts["users"] else "not known"),
        ("Queues", _most_common(facts["queues"])),
        ("States", _most_common(facts["states"])),
        ("Columns", ", ".join(facts["columns"])),
        ("Not used", ", ".join(facts["unused_columns"]) or "nothing"),
    ]


def _spreads(facts: dict[str, Any]) -> list[list[str]]:
    sizes = [
        [_SIZE_LABELS[name], *(f"{value:,.1f}".removesuffix(".0") for value in spread.values())]
        for name, spread in facts["sizes"].items()
        if spread
    ]
    times = {"Run time": facts["run"], "Limit": facts["limit"]}
    return sizes + [[name, *map(format_duration, spread.values())] for name, spread in times.items() if spread]


def _moment(seconds: float, *, dated: bool) -> str:
    moment = datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    return f"{moment:%Y-%m-%d %H:%M} UTC" if dated else f"{seconds:,.0f} s"


def _sizes(sizes: dict[str, int | None]) -> str:
    return ", ".join(counted(count, name.removesuffix("s")) for name, count in sizes.items() if count)


def _peak(peak: dict[str, int | None]) -> str:
    caveat = " (a shared node counts once for each of its jobs)" if peak["nodes"] and peak["cores"] else ""
    return _sizes(peak) + caveat or "no recorded starts"


def _most_common(counts: dict[str, int], most: int = 6) -> str:
    shown = ", ".join(f"{name} ({count:,})" for name, count in list(counts.items())[:most])
    return f"{shown} and {len(counts) - most:,} more" if len(counts) > most else shown or "not known"
