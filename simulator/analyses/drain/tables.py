"""What `schedsim drain` prints."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

from simulator.analyses.drain.idle import CAUSES
from simulator.core.schedule import Schedule
from simulator.display.moments import format_moment
from simulator.display.terminal import print_line, print_table
from workloads._common.units import format_duration

Row = dict[str, Any]


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:,.1f}"


Columns = dict[str, tuple[str, Callable[[Any], str]]]
_TOTALS: Columns = {
    "count": ("Counted", _amount),
    "left_out": ("Left out", _amount),
    "mean_nodes": ("Mean nodes", _amount),
    "mean_length": ("Mean length", format_duration),
    "mean_drop_off_time": ("Mean drop-off time", format_duration),
    "drain_node_hours": ("Drain node-hours", _amount),
    "after_submit_node_hours": ("  after the job's submission", _amount),
    "empty_node_hours": ("  with the machine empty", _amount),
    "mean_drain_node_hours": ("Drain node-hours of each", _amount),
    "drop_off_loss": ("Drop-off loss", "{:.2%}".format),
    "mean_drop_off_loss": ("Drop-off loss of each", "{:.3%}".format),
    "drop_off_ratio": ("Drop-off ratio", "{:,.2f}".format),
}
_COLUMNS: Columns = _TOTALS | {
    "job_id": ("Job", str),
    "user": ("User", str),
    "rank": ("Rank", _amount),
    "name": ("Name", str),
    "large_jobs": ("Large jobs", _amount),
    "nodes": ("Nodes", _amount),
    "length": ("Length", format_duration),
    "drop_off_time": ("Drop-off time", format_duration),
}
_JOB = ("job_id", "user", "start", "nodes", "drop_off_time", "drain_node_hours", "drop_off_ratio")
_USER = ("user", "large_jobs", "mean_nodes", "mean_drop_off_time", "drain_node_hours", "drop_off_ratio", "rank")
_RESERVATION = ("name", "start", "nodes", "length", "drop_off_time", "drain_node_hours")


def print_drains(document: Row, schedule: Schedule, top: int) -> None:
    """Print the totals, and `top` rows of each list."""
    _print_totals(document, schedule)
    show = partial(_print_rows, top=top, schedule=schedule)
    jobs, reservations = (
        sorted((row for row in document[key] if row["counted"]), key=lambda row: -row["drain_node_hours"])
        for key in ("by_job", "by_reservation")
    )
    users = [user for user in document["by_user"] if user["user"]]
    rated = sorted((job for job in jobs if job["drop_off_ratio"] is not None), key=itemgetter("drop_off_ratio"))
    ranked = sorted(users, key=itemgetter("rank"), reverse=True)
    for what, rows, worst_first, keys in (("Large jobs", jobs, rated, _JOB), ("Users", users, ranked, _USER)):
        show(f"{what}, by drain", rows, keys)
        if len(rows) > (1 if rows is users else top):
            show(f"{what}, worst ratio first", worst_first, keys)
        if len(rows) > top:
            show(f"{what}, best ratio first", worst_first[::-1], keys)
    show("Reservations, by drain", reservations, _RESERVATION)
    spells = [spell | {"length": spell["end"] - spell["start"]} for spell in document["empty_spells"]]
    spells.sort(key=lambda spell: -spell["length"])
    show("Spells with the machine empty, within a job's drain", spells, ("job_id", "start", "length"))
    for note in document["notes"]:
        print_line(note)


def print_idle(idle: Row, schedule: Schedule, top: int) -> None:
    """Print each cause of idle nodes, with the `top` jobs, reservations or reasons behind it."""
    total, rows = idle["idle_node_hours"], []
    for cause, hours in idle["by_cause"].items():
        if hours:
            rows.append((_in_units(CAUSES[cause], schedule), _amount(hours), f"{hours / total:.1%}"))
        named = [row for row in idle["by_subject"] if row["cause"] == cause and row["subject"] is not None]
        kind = "job " if cause == "job_drain" else ""
        rows += [(f"  {kind}{row['subject']}", _amount(row["node_hours"]), "") for row in named[:top]]
        if rest := named[top:]:
            rows.append((f"  {len(rest):,} more", _amount(sum(row["node_hours"] for row in rest)), ""))
    header = ["Cause", _in_units("Node-hours", schedule), "Share"]
    print_table(f"Idle {schedule.node_noun}s, by cause", header, [*rows, ("All idle", _amount(total), "")])


def _print_totals(document: Row, schedule: Schedule) -> None:
    sides = {
        name: side | {"count": side["large_jobs"], "left_out": side["large_jobs_left_out"]}
        for name, side in (("Large jobs", document), ("Other users'", document["other_users"]))
        if side
    }
    if document["by_reservation"]:
        sides["Reservations"] = document["reservations"]
    title = (
        f"{schedule.name}, {'simulated' if schedule.simulated else 'as recorded'}: {document['total_jobs']:,} jobs on "
        f"{document['nodes']:,} {schedule.node_noun}s, "
        f"threshold {document['threshold']:,g}, large above {document['large']:,g}"
    )
    rows = [
        [_in_units(name, schedule), *(_cell(side.get(key), show) for side in sides.values())]
        for key, (name, show) in _TOTALS.items()
    ]
    print_table(title, ["", *sides], rows)
    if any(side["left_out"] for side in sides.values()):
        print_line(f"Left out: use did not reach the threshold in the {format_duration(document['lookback'])} before.")
        print_line()


def _print_rows(title: str, rows: list[Row], keys: Sequence[str], *, top: int, schedule: Schedule) -> None:
    if not rows:
        return
    dated = schedule.dated
    columns = _COLUMNS | {"start": ("Start (UTC)" if dated else "Start", partial(format_moment, dated=dated))}
    print_table(
        title + (f" ({top} of {len(rows):,})" if len(rows) > top else ""),
        [_in_units(columns[key][0], schedule) for key in keys],
        [[_cell(row[key], columns[key][1]) for key in keys] for row in rows[:top]],
        text_columns=sum(key in ("job_id", "user", "name", "start") for key in keys),
    )


def _in_units(label: str, schedule: Schedule) -> str:
    return label.replace("node", schedule.node_noun).replace("Node", schedule.node_noun.title())


def _cell(value: object, show: Callable[[Any], str]) -> str:
    return "-" if value is None or value == "" else show(value)
