"""schedsim tune"""

from pathlib import Path
from typing import Any

import click

from simulator.cli.output import folder_options, json_option, print_location, save, simulating, study_folder
from simulator.cli.run_options import config_options, dask_option, workers_option
from simulator.cli.study_tables import print_tuning
from simulator.display.terminal import print_json, print_warning
from simulator.studies.study import study_document
from simulator.studies.tune.run import tune


@click.command("tune")
@config_options
@workers_option
@dask_option
@folder_options("tune-NAME")
@json_option
def command(
    config: Path | None,
    settings: dict[str, Any],
    workers: int | None,
    dask: str | None,
    out: Path | None,
    no_report: bool,
    as_json: bool,
) -> None:
    """Search the ranges in a config's `tune` section, and confirm the best on a later period. A rerun resumes."""
    out = out or study_folder("tune", config, settings)
    with simulating("Tuning") as progress:
        result = tune(config or {}, settings, workers=workers, dask=dask, out=out, progress=progress)
    save(result, out, no_report, config)
    if as_json:
        print_json(study_document(result) | {"reused": result.reused})
    else:
        print_tuning(result)
        print_location(out, no_report)
    for warning in result.warnings:
        print_warning(warning)
