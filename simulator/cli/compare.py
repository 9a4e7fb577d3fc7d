"""schedsim compare"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from simulator.cli.run import default_folder
from simulator.cli.run_options import run_options
from simulator.cli.summary_tables import print_report_table
from simulator.display.terminal import print_json, print_line, print_warning, progress_bar
from simulator.report.comparison_tables import accounts_of_jobs, difference_table, group_tables
from simulator.runs.folders import writing_folder
from simulator.studies.compare.result import Comparison, comparison_document, write_comparison
from simulator.studies.compare.run import compare

_MOST_GROUPS = 8


@click.command("compare")
@click.argument("configs", metavar="[CONFIG]...", nargs=-1, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--policy", "policies", multiple=True, metavar="NAME|FILE.py:Class", help="Repeat it for each policy.")
@run_options
@click.option("--replications", type=click.IntRange(min=1), metavar="N", help="Runs of each variant. Default: 10.")
@click.option("--workers", type=click.IntRange(min=1), metavar="N", help="Local processes. Default: one for each core.")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Default: results/compare-NAME."
)
@click.option("--no-report", is_flag=True, help="Write no plots or report.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def command(
    configs: tuple[Path, ...],
    policies: tuple[str, ...],
    settings: dict[str, Any],
    replications: int | None,
    workers: int | None,
    out: Path | None,
    no_report: bool,
    as_json: bool,
) -> None:
    """Compare policies, configs or a config's variants on the same workloads. The first is the baseline."""
    with progress_bar("Comparing") as progress, redirect_stdout(sys.stderr):  # a policy may print
        comparison = compare(
            configs or {}, policies, replications=replications, settings=settings, workers=workers, progress=progress
        )
    log = comparison.summaries[comparison.variants[0]]["input"]["name"]
    out = out or default_folder("compare", *(path.stem for path in configs), log, *(Path(p).name for p in policies))
    if not as_json:
        _print_comparison(comparison)
    for warning in comparison.warnings:
        print_warning(warning)
    with writing_folder(out) as draft:
        write_comparison(comparison, draft)
        if not no_report:
            from simulator.report.comparison_report import write_comparison_report

            write_comparison_report(comparison, draft)
    if as_json:
        print_json(comparison_document(comparison))
    else:
        print_line(f"Results are in {out}" + ("." if no_report else f"; open {out / 'report.html'}."))


def _print_comparison(comparison: Comparison) -> None:
    for variant in comparison.variants[1:]:
        for table in (difference_table(comparison, variant), *group_tables(comparison, variant, _MOST_GROUPS)):
            print_report_table(table)
    for line in (*accounts_of_jobs(comparison), *comparison.assumed, "", comparison.finding):
        print_line(line)
