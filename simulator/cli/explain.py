"""schedsim explain"""

from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from simulator.analyses.explain.analysis import explain
from simulator.display.moments import format_moment
from simulator.display.terminal import print_json, print_line, print_table, progress_bar
from simulator.runs.result import load_result
from workloads import InputError
from workloads._common.units import counted, format_duration

Row = dict[str, Any]

_WORDS = {
    "held": "Held by the policy: {}",
    "limit": "At a limit of the policy: {}",
    "reservation": "Its nodes are reserved: {}",
    "reservation_ahead": "It could not end before a reservation: {}",
    "outage": "Its nodes are out: {}",
    "resource": "Short of {}",
    "ceiling": "It would pass the policy's ceiling",
    "job_ahead": "It would delay job {}",
    "passed_over": "It fits, but the policy did not start it",
    "running": "Running; it ended as {}",
}
_LONGEST_SPELLS = 12
_MOST_TOTALS = 8


@click.command("explain")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("job")
@click.option("--nth", type=click.IntRange(min=1), metavar="N", help="Which of the jobs that share the id, from 1.")
@click.option("--all", "every_spell", is_flag=True, help="Print every spell, however many there are.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def command(folder: Path, job: str, nth: int | None, every_spell: bool, as_json: bool) -> None:
    """Show why a job of a stored run waited. The run is replayed, so its log must still be in place."""
    if folder.is_file():
        raise InputError(f"{folder} is no result folder. A log holds no reasons: replay it with `schedsim run` first.")
    result = load_result(folder)
    with progress_bar("Replaying") as progress:
        document = explain(result, job, nth=nth, progress=progress).summary
    if as_json:
        print_json(document)
        return
    _print_heading(document)
    if document["time_in_queue"]:
        _print_totals(document)
    _print_timeline(document, result.schedule.dated, every_spell)


def _print_heading(job: Row) -> None:
    user = f" of user {job['user']}" if job["user"] else ""
    size = counted(job["nodes"], "node") + f", {job['cores']:,} cores" * (job["cores"] != job["nodes"])
    again = job["time_in_queue"] - job["wait"]
    wait = f"waited {format_duration(job['wait'])}" if job["wait"] else "started at once"
    print_line(
        f"Job {job['job_id']}{user} ({size}, limit {format_duration(job['limit'])}) {wait}"
        + (f", and was queued again for {format_duration(again)}." if again > 1e-3 else ".")
    )
    print_line()


def _print_totals(job: Row) -> None:
    def show(title: str, header: str, rows: list[tuple[str, float]]) -> None:
        if len(rows) > _MOST_TOTALS + 1:
            rest = rows[_MOST_TOTALS:]
            rows = [*rows[:_MOST_TOTALS], (f"{len(rest):,} more", sum(time for _, time in rest))]
        cells = [(text, format_duration(time), f"{time / job['time_in_queue']:.0%}") for text, time in rows]
        print_table(title, [header, "Time", "Share"], cells)

    show("Why it waited", "Cause", [(_words(row), row["time"]) for row in job["by_cause"]])
    if any(row["first_in_line"] != job["job_id"] for row in job["by_first_in_line"]):
        rows = [(_first_in_line(row, job), row["time"]) for row in job["by_first_in_line"]]
        show("Who was first in line meanwhile", "Job", rows)


def _print_timeline(job: Row, dated: bool, every_spell: bool) -> None:
    spells = job["timeline"]
    groups = [[spell] for spell in spells] if every_spell else _folded(spells)
    rows = [
        (
            format_moment(group[0]["start"], dated),
            format_duration(group[-1]["end"] - group[0]["start"]),
            _first_in_line(group[0], job) if len({spell["first_in_line"] for spell in group}) == 1 else "several",
            _words(group[0]) if len(group) == 1 else _mostly(group),
        )
        for group in groups
    ]
    print_table("Timeline", ["From (UTC)" if dated else "From", "For", "First in line", "Why"], rows, text_columns=4)
    if len(groups) < len(spells):
        print_line(f"Short spells are joined. --all prints all {len(spells):,}.")


def _folded(spells: list[Row]) -> list[list[Row]]:
    """The longest spells and the last stand alone, and those between them are joined."""
    if len(spells) <= 2 * _LONGEST_SPELLS:
        return [[spell] for spell in spells]
    by_length = sorted(range(len(spells)), key=lambda place: spells[place]["start"] - spells[place]["end"])
    alone = {*by_length[:_LONGEST_SPELLS], len(spells) - 1}
    runs = groupby(range(len(spells)), key=lambda place: place if place in alone else -1)
    return [[spells[place] for place in places] for _, places in runs]


def _mostly(spells: list[Row]) -> str:
    seconds: Counter[str] = Counter()
    for spell in spells:
        seconds[_words(spell)] += spell["end"] - spell["start"]
    words, time = seconds.most_common(1)[0]
    share = "" if len(seconds) == 1 or not time else f"; this for {time / seconds.total():.0%} of the time"
    return f"{words} ({len(spells):,} spells{share})"


def _words(row: Row) -> str:
    return _WORDS[row["cause"]].format(row["subject"])


def _first_in_line(row: Row, job: Row) -> str:
    first = row["first_in_line"]
    return "" if first is None else "this job" if first == job["job_id"] else str(first)
