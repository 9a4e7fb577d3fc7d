"""schedsim sweep"""

import sys
from pathlib import Path
from typing import Any

import click

from simulator.cli.run import default_folder
from simulator.cli.run_options import config_argument, policy_option, run_options, with_policy
from simulator.display.terminal import print_json, print_line, print_table, print_warning, progress_bar
from simulator.display.wording import figure_label, format_figure, key_labels
from simulator.runs.folders import writing_folder
from simulator.studies.sweep.finding import describe_point
from simulator.studies.sweep.result import Sweep, sweep_document, write_sweep
from simulator.studies.sweep.run import sweep
from simulator.studies.tables import rows_of

_METRICS = ("mean_wait", "p95_wait", "mean_bounded_slowdown", "utilization")
_MOST_ROWS = 30
_MOST_FAILURES = 10


@click.command("sweep")
@config_argument
@policy_option
@run_options
@click.option("--workers", type=click.IntRange(min=1), metavar="N", help="Local processes. Default: one for each core.")
@click.option("--dask", metavar="ADDRESS", help="Run on the Dask cluster whose scheduler is here.")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Default: results/sweep-NAME."
)
@click.option("--no-report", is_flag=True, help="Write no plots or report.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def command(
    config: Path | None,
    policy: str | None,
    settings: dict[str, Any],
    workers: int | None,
    dask: str | None,
    out: Path | None,
    no_report: bool,
    as_json: bool,
) -> None:
    """Run the grid in a config's `sweep` section. Run it again to resume. If a point fails, the exit status is 1."""
    log = settings.get("workload.trace")
    out = out or default_folder(
        "sweep", config.stem if config else "", Path(log[0]).name if isinstance(log, tuple) else ""
    )
    with progress_bar("Sweeping") as progress:
        result = sweep(
            config or {}, with_policy(policy, settings), workers=workers, dask=dask, out=out, progress=progress
        )
    if not no_report:
        from simulator.report.sweep_report import write_sweep_report

        with writing_folder(out) as draft:
            write_sweep(result, draft)
            write_sweep_report(result, draft)
    if as_json:
        print_json(sweep_document(result) | {"reused": result.reused})
    else:
        _print_sweep(result)
        print_line(f"Results are in {out}" + ("." if no_report else f"; open {out / 'report.html'}."))
    _warn(result)
    sys.exit(1 if len(result.failed) else 0)


def _print_sweep(result: Sweep) -> None:
    points = rows_of(result.table[:_MOST_ROWS])
    rows = [
        (
            *(point[key] for key in result.keys),
            *("failed" if point["error"] else format_figure(metric, point[metric]) for metric in _METRICS),
        )
        for point in points
    ]
    title = f"The first {len(rows)} of {len(result.table):,} points" if len(rows) < len(result.table) else "All points"
    header = (*key_labels(result.keys).values(), *map(figure_label, _METRICS))
    print_table(title, header, rows, text_columns=len(result.keys))
    for line in result.assumed:
        print_line(line)
    if result.reused:
        print_line(f"{result.reused:,} of {len(result.table):,} points were reused from an earlier sweep.")
    print_line()
    print_line(result.finding)


def _warn(result: Sweep) -> None:
    for warning in result.warnings:
        print_warning(warning)
    for point in rows_of(result.failed[:_MOST_FAILURES]):
        error = " ".join(point.pop("error").split())
        print_warning(f"The point {describe_point(point)} failed: {error}")
    if len(result.failed) > _MOST_FAILURES:
        print_warning(f"{len(result.failed) - _MOST_FAILURES:,} more failed. See the column `error` of sweep.csv.")
