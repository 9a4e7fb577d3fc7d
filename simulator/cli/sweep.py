"""schedsim sweep"""

import sys
from pathlib import Path
from typing import Any

import click

from simulator.cli.output import (
    folder_options,
    json_option,
    print_location,
    save,
    simulating,
    study_folder,
)
from simulator.cli.run_options import (
    config_options,
    dask_option,
    workers_option,
)
from simulator.cli.study_tables import print_sweep, print_sweep_warnings
from simulator.display.terminal import print_json
from simulator.studies.study import study_document
from simulator.studies.sweep.run import sweep


@click.command("sweep")
@config_options
@workers_option
@dask_option
@folder_options("sweep-NAME")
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
    """Run the grid in a config's `sweep` section. Run it again to resume. If a point fails, the exit status is 1."""
    out = out or study_folder("sweep", config, settings)
    with simulating("Sweeping") as progress:
        result = sweep(config or {}, settings, workers=workers, dask=dask, out=out, progress=progress)
    save(result, out, no_report, config)
    if as_json:
        print_json(study_document(result) | {"reused": result.reused})
    else:
        print_sweep(result)
        print_location(out, no_report)
    print_sweep_warnings(result)
    sys.exit(1 if len(result.failed) else 0)
