"""`schedsim contention`"""

from pathlib import Path
from typing import Any

import click

from simulator.analyses.contention.analysis import report_contention
from simulator.analyses.contention.model import EDGES, GROUPINGS
from simulator.cli.output import json_option
from simulator.cli.reader_options import reader_options
from simulator.cli.run_options import machine_options

_DEFAULT_EDGES = ",".join(map(str, EDGES))


@click.command()
@click.argument("source", metavar="TRACE|DIR", type=click.Path(path_type=Path))
@click.option(
    "--by",
    default="",
    metavar="NAMES",
    help=f"What a job's repeats share, from {','.join(GROUPINGS)}. "
    "Default: user, name and size; user, size and limit if names are missing or seldom repeat.",
)
@click.option(
    "--edges",
    default=_DEFAULT_EDGES,
    metavar="SHARES",
    help=f"Where bands of utilization meet. Default: {_DEFAULT_EDGES}.",
)
@machine_options
@json_option
@reader_options
def command(**options: Any) -> None:
    """Estimate how utilization slows jobs, from the repeated runs in a log or a simulated run."""
    report_contention(**options)
