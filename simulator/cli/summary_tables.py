"""A run's summary, for the terminal."""

from collections.abc import Mapping
from typing import Any

from simulator.cli.terminal import print_line, print_table, print_warning
from simulator.report.wording import account_of_jobs, extra_sections, headline_rows, machine_sentence
from workloads.units import format_duration

_MOST_GROUPS = 8


def print_summary(summary: Mapping[str, Any]) -> None:
    title = f"{summary['input']['name']} under {summary['policy']}, on {machine_sentence(summary['cluster'])}"
    print_table(title, ("", ""), headline_rows(summary))
    for kind, heading in (("size", "Nodes"), ("queue", "Queue")):
        if len(summary.get(f"by_{kind}", ())) > 1:
            _print_groups(kind, heading, summary[f"by_{kind}"])
    for section, rows in extra_sections(summary):
        print_table(section, ("", ""), rows)
    for line in account_of_jobs(summary):
        print_line(line)
    for warning in summary["warnings"]:
        print_warning(warning)


def _print_groups(kind: str, heading: str, groups: Mapping[str, Mapping[str, Any]]) -> None:
    largest = sorted(groups, key=lambda name: -groups[name]["jobs"])[:_MOST_GROUPS]
    rows = [
        (
            name or "(none)",
            f"{group['jobs']:,}",
            format_duration(group["mean_wait"]),
            format_duration(group["p95_wait"]),
            f"{group['mean_bounded_slowdown']:,.1f}",
        )
        for name, group in groups.items()
        if name in largest
    ]
    title = f"By {kind}" + (f" (the {len(largest)} of {len(groups)} with most jobs)" if len(rows) < len(groups) else "")
    print_table(title, (heading, "Jobs", "Mean wait", "95% wait", "Slowdown"), rows)
