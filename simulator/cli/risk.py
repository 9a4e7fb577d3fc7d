"""`schedsim risk`"""

from pathlib import Path
from typing import Any

import click

from simulator.analyses.risk.analysis import report_risk
from simulator.analyses.risk.model import MOST_SLOTS
from simulator.cli.output import json_option, plot_option
from simulator.cli.reader_options import reader_options

_FILE = click.Path(dir_okay=False, path_type=Path)
_SLOTS = click.IntRange(1, MOST_SLOTS)


@click.command()
@click.option(
    "--trace", multiple=True, type=_FILE, help="A log with CPU times. Repeat it if several files make one log."
)
@click.option("--histogram", type=_FILE, metavar="CSV", help="A table with the columns efficiency,probability.")
@click.option("--cores", required=True, type=_SLOTS, metavar="N", help="The cores of one node.")
@click.option(
    "--slots", "slot_range", required=True, metavar="N[-M]", help="Its slots: a number, or a range such as 32-64."
)
@click.option("--max-risk", default="5%", metavar="P", help="The overload probability to stay within. Default: 5%.")
@click.option("--load-threshold", metavar="SHARE", help="No job starts on a node whose CPU demand is above this share.")
@click.option("--per-job", is_flag=True, help="Roll one die for all the slots of a job. It needs --trace.")
@click.option(
    "--measured",
    type=_FILE,
    metavar="CSV",
    help="A table of utilization,probability to check the model against. Default: from the log's hosts.",
)
@click.option("--measured-slots", type=_SLOTS, metavar="N", help="The slots of the measured nodes, given a range.")
@click.option(
    "--max-gap", default="20%", metavar="P", help="Give no advice if that check misses by more. Default: 20%."
)
@click.option("--simulate", is_flag=True, help="Also simulate a node kept full, for up to five numbers of slots.")
@click.option("--seed", default=0, type=click.IntRange(min=0), metavar="N", help="For what is sampled. Default: 0.")
@plot_option("the risk against the slots")
@json_option
@reader_options
def command(**options: Any) -> None:
    """Estimate what more slots than cores gain, and how often they overload a node."""
    report_risk(**options)
