"""A comparison, for the terminal."""

from collections.abc import Sequence

from simulator.cli.terminal import print_line, print_table
from simulator.experiments.compare.result import Comparison
from simulator.experiments.study_tables import Row, rows_of
from simulator.report.wording import account_of_jobs, figure_label, format_figure

_METRICS = (
    "mean_wait",
    "median_wait",
    "p95_wait",
    "max_wait",
    "mean_bounded_slowdown",
    "utilization",
    "cpu_utilization",
    "makespan",
    "drain_loss",
    "time_above_95",
    "deadlines_missed",
)
_GROUP_HEADINGS = {"size": "Nodes", "user": "User", "queue": "Queue"}
_MOST_GROUPS = 8


def print_comparison(comparison: Comparison) -> None:
    baseline, *others = comparison.variants
    differences, groups = rows_of(comparison.differences), rows_of(comparison.groups)
    for name in others:
        header = (baseline, name, "Change", f"{comparison.confidence * 100:g}% interval", "Verdict")
        by_metric = {row["metric"]: row for row in differences if row["variant"] == name}
        rows = [(figure_label(metric), *_cells(by_metric[metric])) for metric in _METRICS if metric in by_metric]
        print_table(f"{name} against {baseline}", ("", *header), rows)
        for by in _GROUP_HEADINGS:
            waits = [row for row in groups if (row["variant"], row["by"], row["metric"]) == (name, by, "mean_wait")]
            _print_groups(by, waits, header)
    _print_accounts(comparison)
    for line in (*comparison.assumed, "", comparison.finding):
        print_line(line)


def _print_groups(by: str, groups: Sequence[Row], header: Sequence[str]) -> None:
    if len(groups) < 2 or all(row["verdict"] == "identical" for row in groups):
        return
    title = f"Mean wait by {by}"
    if any(row["low"] is not None for row in groups):
        gain, lose = (sum(row["verdict"] == verdict for row in groups) for verdict in ("lower", "higher"))
        title += f": of {len(groups):,}, {gain:,} gain and {lose:,} lose"
    if len(groups) > _MOST_GROUPS:
        ranked = sorted(groups, key=lambda row: row["difference"] * row["jobs"])
        groups = ranked[: _MOST_GROUPS // 2] + ranked[-_MOST_GROUPS // 2 :]
        title += " (those that fare best and worst in total wait)"
    rows = [(row["group"] or "(none)", f"{row['jobs']:,.0f}", *_cells(row)) for row in groups]
    print_table(title, (_GROUP_HEADINGS[by], "Jobs", *header), rows)


def _cells(row: Row) -> tuple[str, ...]:
    metric = row["metric"]
    interval = "" if row["low"] is None else f"{signed(metric, row['low'])} to {signed(metric, row['high'])}"
    figures = (format_figure(metric, row["baseline"]), format_figure(metric, row["value"]))
    return (*figures, signed(metric, row["difference"]), interval, row["verdict"])


def signed(metric: str, change: float) -> str:
    """A change in a metric. That of a share is in points, so that it is not taken for a relative one."""
    text = format_figure(metric, change)
    return "+" * (change > 0) + (f"{change * 100:.2f} pt" if text.endswith("%") else text)


def _print_accounts(comparison: Comparison) -> None:
    """What became of the jobs under the baseline, and what differs from that under each other variant."""
    baseline, *others = comparison.variants
    common = account_of_jobs(comparison.summaries[baseline])
    for line in common:
        print_line(line)
    for name in others:
        for line in account_of_jobs(comparison.summaries[name]):
            if line not in common:
                print_line(f"Under {name}: {line.strip()}")
