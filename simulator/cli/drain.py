"""schedsim drain"""

from pathlib import Path
from typing import Any

import click

from simulator.analyses.drain.analysis import analyze_drains
from simulator.analyses.drain.idle import idle_causes
from simulator.analyses.drain.printing import print_drains, print_idle
from simulator.cli.reader_options import reader_options
from simulator.cli.run_options import infer_outages_option, machine_options, slurm_reservations_option
from simulator.config.loading import load_config
from simulator.display.terminal import print_json, print_warning, progress_bar
from simulator.runs.result import Result, load_result
from simulator.runs.sources import read_workload
from workloads import InputError, Workload

_FILE = click.Path(dir_okay=False, path_type=Path)
_NODES = click.FloatRange(min=0, min_open=True)
_KEYS = {
    "threshold": "metrics.drain.threshold",
    "large": "metrics.drain.large",
    "lookback": "metrics.drain.lookback",
    "sample": "metrics.drain.sample",
    "start": "metrics.window.start",
    "end": "metrics.window.end",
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
@click.option("--qos", multiple=True, metavar="NAME", help="Report only the large jobs of this QOS. Repeatable.")
@click.option("--start", metavar="WHEN", help="Measure from this date, or from an offset such as 7d.")
@click.option("--end", metavar="WHEN", help="Measure up to this date or offset.")
@machine_options
@click.option("--config", type=_FILE, help="Take a log's machine, reservations and outages from a config.")
@slurm_reservations_option
@infer_outages_option
@click.option("--no-idle", is_flag=True, help="Do not replay a run to find the causes of its idle nodes.")
@click.option("--top", default=5, type=click.IntRange(min=1), metavar="N", help="The rows of each list. Default: 5.")
@click.option("--plot", type=_FILE, help="Draw the use with the drains shaded: .png, .svg or .pdf.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@reader_options
def command(
    source: Path,
    users: tuple[str, ...],
    qos: tuple[str, ...],
    config: Path | None,
    no_idle: bool,
    top: int,
    plot: Path | None,
    as_json: bool,
    reader: dict[str, Any],
    **flags: Any,
) -> None:
    """Measure what large jobs and reservations cost, in a recorded log or a simulated run.

    For a run, also account for every idle node-hour by its cause.
    """
    settings = {_KEYS[name]: value for name, value in flags.items() if value is not None and value is not False}
    settings |= {f"workload.{name}": value for name, value in reader.items()}
    opened = load_result(source) if source.is_dir() else _read_log(source, config, settings)
    analysis = analyze_drains(opened, settings, config=config, users=users, qos=qos)
    document: dict[str, Any] = analysis.summary | {"idle": None}
    if plot is not None:
        from simulator.analyses.drain.plot import drain_figure
        from simulator.display.style import save_figure

        save_figure(drain_figure(analysis), plot)
    if not as_json:  # before the replay, which may take long
        print_drains(document, analysis.schedule, top)
    if isinstance(opened, Result) and not no_idle:
        document |= _idle(opened, document)
    if as_json:
        print_json(document)
    elif document["idle"] is not None:
        print_idle(document["idle"], top)
    for warning in document["warnings"]:
        print_warning(warning)


def _read_log(path: Path, config: Path | None, settings: dict[str, Any]) -> Workload:
    loaded = load_config(config, settings | {"workload.trace": str(path)})
    return read_workload(loaded.workload, loaded.seed)


def _idle(result: Result, document: dict[str, Any]) -> dict[str, Any]:
    """The drains need no replay, so they are still worth having if it fails."""
    span = document["window"]["start"], document["window"]["end"]
    try:
        with progress_bar("Replaying") as progress:
            return {"idle": idle_causes(result, span=span, progress=progress).summary}
    except InputError as error:
        return {"warnings": [*document["warnings"], f"The causes of idle nodes are not known. {error}"]}
