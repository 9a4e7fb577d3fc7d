"""A run's summary as tables of text, the same in the terminal and in the report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from simulator.display.metrics import STANDARD_SECTIONS, Catalog, format_relative, format_value
from simulator.display.wording import size_heading
from simulator.metrics.catalog import HEADLINE
from simulator.metrics.groups import GROUPINGS, WAITS

_GROUP_NOUNS = {"queue": "queue", "account": "account", "qos": "QOS", "user": "user"}
_OWN_SECTIONS = {*STANDARD_SECTIONS, "fidelity", "resources", "ignored_settings"}
_SHOWN_UNLESS_ZERO = ("mean_requeued_time", "mean_suspended_time", "preemptions", "lost_work")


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
    shown = [key for key in HEADLINE if summary.get(key) or (summary.get(key) == 0 and key not in _SHOWN_UNLESS_ZERO)]
    return [(key.label, format_value(summary[key], key.unit), key.meaning) for key in shown]


def group_words(kind: str, summary: Mapping[str, Any]) -> tuple[str, str]:
    """What one of `GROUPINGS` is called in a sentence, and above its column."""
    if kind == "size":
        return "size", size_heading(summary)
    noun = "partition" if kind == "queue" and summary.get("cluster", {}).get("partitions") else _GROUP_NOUNS[kind]
    return noun, noun[:1].upper() + noun[1:]


def group_tables(summary: Mapping[str, Any], most: int, kinds: Sequence[str] = GROUPINGS) -> list[Table]:
    """The waits of each group, for each kind of which there are several."""
    return [_group_table(summary, kind, most) for kind in kinds if len(summary.get(f"by_{kind}", ())) > 1]


def _group_table(summary: Mapping[str, Any], kind: str, most: int) -> Table:
    groups, catalog, (noun, heading) = summary[f"by_{kind}"], Catalog.of(), group_words(kind, summary)
    total = sum(group["core_seconds"] for group in groups.values())
    shown, note = _with_most_jobs(noun, groups, most)
    rows = [
        (
            name or "(none)",
            f"{group['jobs']:,}",
            format_value(group["core_seconds"] / total, "share") if total else "",
            *(catalog.format(key, group[key]) for key in (*WAITS, "mean_bounded_slowdown")),
        )
        for name, group in shown.items()
    ]
    header = (heading, "Jobs", "Of work", "Mean wait", "Median", "95% within", "Longest", "Slowdown")
    return Table(f"Waits by {noun}", header, rows, note=note, folded=kind == "user")


def fidelity_tables(summary: Mapping[str, Any], most: int) -> list[Table]:
    """The recorded and simulated waits of all jobs, and of each size class or queue."""
    kinds = ["size", "queue"] if len(summary["fidelity"].get("by_queue", ())) > 1 else ["size"]
    return [_fidelity_table(summary, kind, most) for kind in kinds]


def _fidelity_table(summary: Mapping[str, Any], kind: str, most: int) -> Table:
    fidelity, (noun, heading) = summary["fidelity"], group_words(kind, summary)
    groups = fidelity.get(f"by_{kind}", {})
    shown, note = _with_most_jobs(noun, groups if len(groups) > 1 else {}, most)
    rows = [
        (
            name or "(none)",
            f"{group['jobs']:,}",
            *(format_value(group[key], "seconds") for key in ("recorded_mean_wait", "simulated_mean_wait")),
            "" if group["mean_wait_relative_error"] is None else format_relative(group["mean_wait_relative_error"], 0),
            *(format_value(group[key], "seconds") for key in ("recorded_median_wait", "simulated_median_wait")),
        )
        for name, group in [("All", fidelity), *shown.items()]
    ]
    header = (heading, "Jobs", "Mean, log", "Mean, replay", "Error", "Median, log", "Median, replay")
    return Table(f"Waits in the log and in the replay, by {noun}", header, rows, note=note)


def section_tables(summary: Mapping[str, Any]) -> Iterator[Table]:
    """A table for each section that the energy, a policy or a model added."""
    catalog = Catalog.of(summary)
    for name, section in summary.items():
        if isinstance(section, Mapping) and name not in _OWN_SECTIONS:
            plain = {f"{name}.{key}": value for key, value in section.items() if not isinstance(value, Mapping | list)}
            if rows := [(catalog.label(key, in_section=True), catalog.format(key, plain[key])) for key in plain]:
                yield Table(catalog.label(name), ("", ""), rows)


def _with_most_jobs(
    noun: str, groups: Mapping[str, Mapping[str, Any]], most: int
) -> tuple[Mapping[str, Mapping[str, Any]], str]:
    if noun == "size":
        return groups, ""
    largest = sorted(groups, key=lambda name: -groups[name]["jobs"])[:most]
    note = f"The {most} of {len(groups):,} {noun}s with most jobs; summary.json has all." if len(groups) > most else ""
    return {name: groups[name] for name in largest}, note
