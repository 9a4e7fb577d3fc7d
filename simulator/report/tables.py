"""A run's summary as tables of text, the same in the terminal and in the report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from simulator.display.metrics import STANDARD_SECTIONS, Catalog, format_value
from simulator.metrics.catalog import HEADLINE

GROUP_HEADINGS = {"size": "Nodes", "queue": "Queue", "user": "User"}


@dataclass(frozen=True)
class Table:
    """The first `text_columns` are set left and the others, numbers, right. `note` says what was left out."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    note: str = ""
    folded: bool = False
    """Whether the page hides it until the reader asks."""


def headline_rows(summary: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """The label, value and meaning of each main metric that applies to this run."""
    shown = [key for key in HEADLINE if summary[key] is not None and (summary[key] or key != "mean_requeued_time")]
    return [(key.label, format_value(summary[key], key.unit), key.meaning) for key in shown]


def group_table(kind: str, groups: Mapping[str, Mapping[str, Any]], most: int) -> Table:
    """The waits of each size class, queue or user."""
    total = sum(group["core_seconds"] for group in groups.values())
    waits = ("mean_wait", "median_wait", "p95_wait", "mean_bounded_slowdown")
    shown, note = _with_most_jobs(kind, groups, most)
    rows = [
        (
            name or "(none)",
            f"{group['jobs']:,}",
            format_value(group["core_seconds"] / total, "share") if total else "",
            *(Catalog.of().format(key, group[key]) for key in waits),
        )
        for name, group in shown.items()
    ]
    header = (GROUP_HEADINGS[kind], "Jobs", "Of work", "Mean wait", "Median", "95% within", "Slowdown")
    return Table(f"Waits by {kind}", header, rows, note=note)


def fidelity_tables(fidelity: Mapping[str, Any], most: int) -> list[Table]:
    """The recorded and simulated waits of all jobs, and of each size class or queue."""
    kinds = ["size", "queue"] if len(fidelity.get("by_queue", ())) > 1 else ["size"]
    return [_fidelity_table(fidelity, kind, most) for kind in kinds]


def _fidelity_table(fidelity: Mapping[str, Any], kind: str, most: int) -> Table:
    groups = fidelity.get(f"by_{kind}", {})
    shown, note = _with_most_jobs(kind, groups if len(groups) > 1 else {}, most)
    rows = [
        (
            name or "(none)",
            f"{group['jobs']:,}",
            *(format_value(group[key], "seconds") for key in ("recorded_mean_wait", "simulated_mean_wait")),
            "" if group["mean_wait_relative_error"] is None else f"{group['mean_wait_relative_error']:+,.0%}",
            *(format_value(group[key], "seconds") for key in ("recorded_median_wait", "simulated_median_wait")),
        )
        for name, group in [("All", fidelity), *shown.items()]
    ]
    header = (GROUP_HEADINGS[kind], "Jobs", "Mean, log", "Mean, replay", "Error", "Median, log", "Median, replay")
    return Table(f"Waits in the log and in the replay, by {kind}", header, rows, note=note)


def section_tables(summary: Mapping[str, Any]) -> Iterator[Table]:
    """A table for each section that a policy or a model added."""
    catalog = Catalog.of(summary)
    for name, section in summary.items():
        if isinstance(section, Mapping) and name not in {*STANDARD_SECTIONS, "fidelity"}:
            plain = {f"{name}.{key}": value for key, value in section.items() if not isinstance(value, Mapping | list)}
            if rows := [(catalog.label(key, in_section=True), catalog.format(key, plain[key])) for key in plain]:
                yield Table(catalog.label(name), ("", ""), rows)


def _with_most_jobs(
    kind: str, groups: Mapping[str, Mapping[str, Any]], most: int
) -> tuple[Mapping[str, Mapping[str, Any]], str]:
    if kind == "size":
        return groups, ""
    largest = sorted(groups, key=lambda name: -groups[name]["jobs"])[:most]
    note = f"The {most} of {len(groups):,} {kind}s with most jobs; summary.json has all." if len(groups) > most else ""
    return {name: groups[name] for name in largest}, note
