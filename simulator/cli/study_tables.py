"""Checks, comparisons, sweeps and searches, for the terminal."""

from simulator.cli.summary_tables import print_report_table
from simulator.display.metrics import Catalog
from simulator.display.terminal import print_line, print_table, print_warning
from simulator.display.wording import key_labels
from simulator.report.comparison_tables import accounts_of_jobs, difference_table, group_tables
from simulator.report.decision_tables import decision_tables
from simulator.report.findings import standing_notes
from simulator.report.tuning_tables import tuning_tables
from simulator.studies.check.result import Check
from simulator.studies.compare.result import Comparison
from simulator.studies.sweep.finding import describe_point
from simulator.studies.sweep.result import Sweep
from simulator.studies.tables import Row, listed, rows_of
from simulator.studies.tune.result import Tuning

_METRICS = ("mean_wait", "p95_wait", "mean_bounded_slowdown", "utilization")
_MAX_GROUPS = 8
_MAX_ROWS = 30
_MAX_FAILURES = 10


def print_check(outcome: Check) -> None:
    """Print the metrics that moved, the changed inputs and the verdict."""
    if moved := [row for row in outcome.figures if row["moved"]]:
        header = ("", "Baseline", "Now", "Change", "Allowed", "")
        print_table("Metrics that moved (times in seconds)", header, [_cells(row, outcome.updated) for row in moved])
    for change in outcome.changes:
        print_line(change)
    if outcome.updated and outcome.first_difference:
        print_line(f"The first difference was {outcome.first_difference}.")
    print_line(outcome.finding)
    if not outcome.passed:
        print_line("If the change is intended, accept it with --update.")


def _cells(row: Row, updated: bool) -> tuple[str, ...]:
    """Unrounded, as a small move matters here."""
    before, after = ("not known" if row[side] is None else f"{row[side]:,.8g}" for side in ("baseline", "value"))
    change = "" if row["difference"] is None else f"{row['difference']:+,.8g}"
    if change and row["baseline"]:
        change += f" ({row['difference'] / abs(row['baseline']):+.2%})"
    allowed = "any" if row["allowed"] is None else f"{row['allowed']:,.6g}"
    return row["metric"], before, after, change, allowed, "" if row["passed"] or updated else "FAILED"


def print_comparison(comparison: Comparison) -> None:
    """Print each variant against the baseline, and the finding."""
    for variant in comparison.variants[1:]:
        for table in (difference_table(comparison, variant), *group_tables(comparison, variant, _MAX_GROUPS)):
            print_report_table(table)
    for table in decision_tables(comparison):
        print_report_table(table)
    for line in (*accounts_of_jobs(comparison), *comparison.assumed, "", comparison.finding):
        print_line(line)
    notes = {name: standing_notes(summary) for name, summary in comparison.summaries.items()}
    for note in dict.fromkeys(note for own in notes.values() for note in own):
        names = [f'"{name}"' for name, own in notes.items() if note in own]
        print_line(note if len(names) == len(notes) else f"Under {listed(names)}: {note}")


def print_sweep(result: Sweep) -> None:
    """Print the first points, and the finding."""
    points, catalog = rows_of(result.table[:_MAX_ROWS]), Catalog.of()
    rows = [
        (
            *(point[key] for key in result.keys),
            *("failed" if point["error"] else catalog.format(metric, point[metric]) for metric in _METRICS),
        )
        for point in points
    ]
    title = f"The first {len(rows)} of {len(result.table):,} points" if len(rows) < len(result.table) else "All points"
    header = (*key_labels(result.keys).values(), *map(catalog.label, _METRICS))
    print_table(title, header, rows, text_columns=len(result.keys))
    for line in result.assumed:
        print_line(line)
    if result.reused:
        print_line(f"{result.reused:,} of {len(result.table):,} points were reused from an earlier sweep.")
    print_line()
    print_line(result.finding)


def print_sweep_warnings(result: Sweep) -> None:
    """Print the warnings and the failed points."""
    for warning in result.warnings:
        print_warning(warning)
    for point in rows_of(result.failed[:_MAX_FAILURES]):
        error = " ".join(point.pop("error").split())
        print_warning(f"The point {describe_point(point)} failed: {error}")
    if len(result.failed) > _MAX_FAILURES:
        print_warning(f"{len(result.failed) - _MAX_FAILURES:,} more failed. See the column `error` of sweep.csv.")


def print_tuning(result: Tuning) -> None:
    """Print the trade-off, the confirmation, the finding and the lines to change."""
    for table in tuning_tables(result, _MAX_GROUPS):
        print_report_table(table)
    reused = [f"{result.reused:,} runs were reused from an earlier search."] * bool(result.reused)
    for line in (*result.assumed, *reused, "", result.finding, *(["", *result.lines, ""] if result.lines else [])):
        print_line(line)
