"""schedsim check"""

import sys
from pathlib import Path
from typing import Any

import click

from simulator.cli.output import FOLDER, json_option, simulating
from simulator.cli.run_options import config_options
from simulator.cli.study_tables import print_check
from simulator.config.loading import config_data, load_config, named_paths
from simulator.display.terminal import print_json
from simulator.runs.folders import CONFIG
from simulator.studies.check.junit import write_junit
from simulator.studies.check.result import check_document
from simulator.studies.check.run import check
from workloads import InputError
from workloads._common.files import refuse_input


@click.command("check")
@config_options
@click.option("--baseline", required=True, type=FOLDER, metavar="DIR", help="A result folder.")
@click.option("--update", is_flag=True, help="Make this run the baseline.")
@click.option(
    "--tolerance",
    "tolerances",
    multiple=True,
    metavar="METRIC=AMOUNT",
    help="Such as mean_wait=2% or max_wait=1h. With none, the schedule must be the same.",
)
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), help="Also write JUnit XML to this file.")
@json_option
def command(
    config: Path | None,
    settings: dict[str, Any],
    baseline: Path,
    update: bool,
    tolerances: tuple[str, ...],
    junit: Path | None,
    as_json: bool,
) -> None:
    """Compare a run with a stored baseline. If it differs, the exit status is 1."""
    if junit:
        refuse_input(
            junit, [*baseline.glob("*.json"), baseline / "jobs.csv", baseline / CONFIG, *_inputs(config, settings)]
        )
    try:
        with simulating("Simulating") as progress:
            limits = dict(map(_parse_tolerance, tolerances))
            outcome = check(config or {}, baseline, settings, tolerances=limits, update=update, progress=progress)
    except InputError as error:
        if junit:
            write_junit(junit, baseline, error)
        raise
    if junit:
        write_junit(junit, baseline, outcome)
    if as_json:
        print_json(check_document(outcome))
    else:
        print_check(outcome)
    sys.exit(0 if outcome.passed else 1)


def _parse_tolerance(text: str) -> tuple[str, str]:
    metric, equals, amount = text.partition("=")
    if not equals:
        raise InputError(f"--tolerance {text}: write METRIC=AMOUNT, such as mean_wait=2%.")
    return metric.strip(), amount


def _inputs(config: Path | None, settings: dict[str, Any]) -> list[str | Path]:
    """Return the files that the run reads, as far as they are known if the config is faulty."""
    try:
        named = named_paths(config_data(load_config(config, settings)))
    except InputError:
        named = named_paths(settings)
    return [config, *named] if config else [*named]
