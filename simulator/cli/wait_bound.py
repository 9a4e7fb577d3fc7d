"""`schedsim wait-bound`"""

from pathlib import Path
from typing import Any

import click

from simulator.analyses.wait_bound.analysis import report_wait_bounds
from simulator.cli.output import json_option, plot_option
from simulator.cli.reader_options import reader_options


@click.command()
@click.argument("sources", metavar="TRACE|DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--queue", "queues", multiple=True, metavar="NAME", help="The job's queue. Repeat it to rank several.")
@click.option(
    "--size",
    "sizes",
    multiple=True,
    type=click.IntRange(min=1),
    metavar="N",
    help="The job's nodes, or its cores if the log counts only those. Repeat it to rank several.",
)
@click.option("--quantile", default=0.95, metavar="Q", help="The share of waits to bound. Default: 0.95.")
@click.option("--confidence", default=0.95, metavar="C", help="Default: 0.95.")
@click.option(
    "--misses",
    default="auto",
    metavar="N|auto|never",
    help="How many misses in a row cut the history. Default: auto, by the waits' autocorrelation.",
)
@click.option("--one-class", is_flag=True, help="Keep one history, not one for each queue and size class.")
@click.option("--backtest", "backtested", is_flag=True, help="Judge each wait by the bound at its submission.")
@plot_option("the backtest")
@json_option
@reader_options
def command(**options: Any) -> None:
    """Predict a bound on the wait of a job submitted at the end of a log or a simulated run.

    With several logs, queues or sizes, rank them by that bound.
    """
    report_wait_bounds(**options)
