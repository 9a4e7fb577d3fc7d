"""`schedsim survey`"""

from pathlib import Path
from typing import Any

import click

from simulator.analyses.survey.analysis import report_survey
from simulator.cli.output import json_option

_COUNT = click.IntRange(min=1)


@click.command()
@click.argument("samples", metavar="CSV", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--cores-per-node", type=_COUNT, metavar="N", help="The cores of each host, if no column gives them.")
@click.option("--job-cores", default=8, type=_COUNT, metavar="N", help="The job to find room for. Default: 8.")
@click.option("--length", default="8h", metavar="TIME", help="The shortest spell that counts. Default: 8h.")
@click.option("--timezone", metavar="ZONE", help="The zone of times that have no offset. Default: UTC.")
@json_option
def command(**options: Any) -> None:
    """Find the idle CPU that opportunistic jobs could use, in monitoring samples: host, time, utilization, cores."""
    report_survey(**options)
