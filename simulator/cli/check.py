"""schedsim check"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from simulator.cli.run_options import config_argument, policy_option, run_options, with_policy
from simulator.display.terminal import print_json, print_line, print_table, progress_bar
from simulator.studies.check.junit import write_junit
from simulator.studies.check.result import Check, check_document
from simulator.studies.check.run import check
from simulator.studies.tables import Row
from workloads import InputError


@click.command("check")
@config_argument
@policy_option
@run_options
@click.option(
    "--baseline",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="A result folder.",
)
@click.option("--update", is_flag=True, help="Make this run the baseline.")
@click.option(
    "--tolerance",
    "tolerances",
    multiple=True,
    metavar="METRIC=AMOUNT",
    help="Such as mean_wait=2% or max_wait=1h. With none, the schedule must be the same.",
)
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), help="Also write JUnit XML to this file.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def command(
    config: Path | None,
    policy: str | None,
    settings: dict[str, Any],
    baseline: Path,
    update: bool,
    tolerances: tuple[str, ...],
    junit: Path | None,
    as_json: bool,
) -> None:
    """Compare a run with a stored baseline. If it differs, the exit status is 1."""
    try:
        with progress_bar("Simulating") as progress, redirect_stdout(sys.stderr):  # a policy may print
            outcome = check(
                config or {},
                baseline,
                with_policy(policy, settings),
                tolerances=dict(map(_metric_and_amount, tolerances)),
                update=update,
                progress=progress,
            )
    except InputError as error:
        if junit:
            write_junit(junit, baseline, error)
        raise
    if junit:
        write_junit(junit, baseline, outcome)
    if as_json:
        print_json(check_document(outcome))
    else:
        _print_check(outcome)
    sys.exit(0 if outcome.passed else 1)


def _metric_and_amount(text: str) -> tuple[str, str]:
    metric, equals, amount = text.partition("=")
    if not equals:
        raise InputError(f"--tolerance {text}: write METRIC=AMOUNT, such as mean_wait=2%.")
    return metric.strip(), amount


def _print_check(outcome: Check) -> None:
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
