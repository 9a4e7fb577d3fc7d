"""`schedsim forecast`"""

from pathlib import Path
from typing import Any

import click

from simulator.analyses.forecast.analysis import report_forecast
from simulator.cli.output import json_option
from simulator.cli.run_options import config_options


@click.command()
@click.option(
    "--queue",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The output of `scontrol show job`, `squeue --json`, or `squeue -o` with its header.",
)
@click.option("--now", metavar="TIME", help="When the queue was saved. Default: the latest time that it shows.")
@click.option(
    "--job",
    "shapes",
    multiple=True,
    metavar="OPTIONS",
    help="Ask about a new job, by sbatch's options: '-N 2 -t 4:00:00'. Repeat it to compare shapes.",
)
@click.option("--user", "users", multiple=True, metavar="NAME", help="Show only this user's jobs. Repeatable.")
@click.option(
    "--futures", type=click.IntRange(1, 10_000), metavar="N", help="Default: 99, or down to 19 for a long queue."
)
@config_options
@json_option
def command(**options: Any) -> None:
    """Forecast when the pending jobs of a live Slurm queue will start.

    --trace is the history, from which run times and new jobs are drawn. The policy is `slurm`, unless one is given.
    """
    report_forecast(**options)
