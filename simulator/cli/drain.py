"""schedsim drain"""

from pathlib import Path
from typing import Any

import click

from simulator.analyses.drain.analysis import report_drains
from simulator.cli.output import json_option, plot_option
from simulator.cli.reader_options import reader_options
from simulator.cli.run_options import infer_outages_option, machine_options, slurm_reservations_option

_FILE = click.Path(dir_okay=False, path_type=Path)
_NODES = click.FloatRange(min=0, min_open=True)
_KEYS = {
    **{name: f"metrics.drain.{name}" for name in ("threshold", "large", "lookback", "sample")},
    **{name: f"metrics.window.{name}" for name in ("start", "end")},
    "nodes": "cluster.nodes",
    "cores_per_node": "cluster.cores_per_node",
    "slurm_reservations": "slurm.reservations",
    "infer_outages": "infer_outages",
}


@click.command("drain")
@click.argument("source", metavar="TRACE|DIR", type=click.Path(path_type=Path))
@click.option("--threshold", type=_NODES, metavar="NODES", help="Normal use. Default: 95% of the machine.")
@click.option("--large", type=_NODES, metavar="NODES", help="A large job has more. Default: 20% of the machine.")
@click.option("--lookback", metavar="TIME", help="Leave a start out unless use was normal within this. Default: 24h.")
@click.option("--sample", metavar="TIME", help="Sample the use this often, such as 5m. Default: integrate exactly.")
@click.option("--user", "users", multiple=True, metavar="NAME", help="Report only this user's large jobs. Repeatable.")
@click.option("--exclude-user", "exclude_users", multiple=True, metavar="NAME", help="All but this user. Repeatable.")
@click.option("--qos", multiple=True, metavar="NAME", help="Report only the large jobs of this QOS. Repeatable.")
@click.option("--start", metavar="WHEN", help="Measure from this date, or from an offset such as 7d.")
@click.option("--end", metavar="WHEN", help="Measure up to this date or offset.")
@machine_options
@click.option("--config", type=_FILE, help="Take a log's machine, reservations and outages from a config.")
@slurm_reservations_option
@infer_outages_option
@click.option("--no-idle", is_flag=True, help="Do not replay a run to find the causes of its idle nodes.")
@click.option("--top", default=5, type=click.IntRange(min=1), metavar="N", help="The rows of each list. Default: 5.")
@plot_option("the use with the drains shaded")
@json_option
@reader_options
def command(reader: dict[str, Any], **options: Any) -> None:
    """Measure what large jobs and reservations cost, in a recorded log or a simulated run.

    For a run, also account for every idle node-hour by its cause.
    """
    flags = {key: options.pop(name) for name, key in _KEYS.items()}
    settings = {key: value for key, value in flags.items() if value is not None and value is not False}
    report_drains(settings=settings | {f"workload.{name}": value for name, value in reader.items()}, **options)
