"""A search as tables of text, the same in the terminal and in the report."""

from collections.abc import Iterator

from simulator.display.metrics import format_change, format_range, format_value
from simulator.display.wording import key_labels
from simulator.report.tables import Table
from simulator.studies.tables import Row, rows_of
from simulator.studies.tune.result import Tuning


def tuning_tables(tuning: Tuning, most: int) -> Iterator[Table]:
    """Yield the trade-off on the earlier period, in about `most` rows, and any confirmation on the later one."""
    goals = tuning.goals[:2]
    trials = rows_of(tuning.trials)
    front = sorted((trial for trial in trials if trial["front"]), key=lambda trial: trial[goals[0]["key"]])
    spread = front[:: -(-len(front) // most)]
    shown = [trial for trial in trials if trial in spread or trial["chosen"] or not trial["trial"]]
    rows = [
        (
            _role(trial),
            *("" if trial[key] is None else _setting(trial[key]) for key in tuning.keys),
            *(format_value(trial[goal["key"]], goal["unit"]) for goal in goals),
        )
        for trial in sorted(shown, key=lambda trial: trial[goals[0]["key"]])
    ]
    names = [label.removeprefix("slurm.set.") for label in key_labels(tuning.keys).values()]
    note = "Today, the best, and trials that no other beats in both metrics; trials.csv has all."
    yield Table(
        "The trade-off on the earlier period", ("", *names, *(goal["label"] for goal in goals)), rows, note=note
    )
    if len(tuning.confirmation):
        header = ("Metric", "Today", "Best", "Change", f"{tuning.confidence:.0%} interval", "Verdict", "Limit")
        by_key = {goal["key"]: goal for goal in tuning.goals}
        cells = [_cells(row, dict(by_key.get(row["metric"], {}))) for row in rows_of(tuning.confirmation)]
        yield Table("The best against today on the later period", header, cells)


def _role(trial: Row) -> str:
    roles = {
        "today": not trial["trial"],
        "best": trial["chosen"] and trial["feasible"],
        "over a limit": not trial["feasible"],
    }
    return ", ".join(role for role, has in roles.items() if has)


def _setting(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _cells(row: Row, goal: Row) -> tuple[str, ...]:
    unit = goal.get("unit", "")
    known = row["low"] is not None and row["verdict"] != "identical"
    return (
        str(goal.get("label", row["metric"])),
        format_value(row["baseline"], unit),
        format_value(row["value"], unit),
        format_change(row["difference"], unit),
        format_range(row["low"], row["high"], unit, signed=True) if known else "",
        row["verdict"],
        "" if row["limit"] is None else f"{format_value(row['limit'], unit)}: {'met' if row['met'] else 'broken'}",
    )
