"""The options that define a run, shared by the commands that simulate."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from simulator.cli.reader_options import reader_options
from simulator.config.loading import parse_setting

Command = Callable[..., Any]

_FILE = click.Path(dir_okay=False)
_COUNT = click.IntRange(min=1)


def machine_options(command: Command) -> Command:
    """Add --nodes and --cores-per-node."""
    for name, what in (("--cores-per-node", "The cores of a node"), ("--nodes", "The machine's nodes")):
        command = click.option(name, type=_COUNT, metavar="N", help=f"{what}. Default: from the log.")(command)
    return command


slurm_reservations_option = click.option(
    "--slurm-reservations", type=_FILE, help="The output of `sacctmgr -P show reservation`."
)
infer_outages_option = click.option(
    "--infer-outages", is_flag=True, help="Add outages where the recorded machine stood empty."
)
_OPTIONS = (
    click.option("--trace", multiple=True, type=_FILE, help="A job log. Repeat it if several files make one log."),
    machine_options,
    click.option("--slurm-conf", type=_FILE, help="Take the machine and the scheduler's settings from a slurm.conf."),
    click.option("--slurm-assoc", type=_FILE, help="The output of `sacctmgr -P show assoc`."),
    click.option("--slurm-qos", type=_FILE, help="The output of `sacctmgr -P show qos`."),
    slurm_reservations_option,
    infer_outages_option,
    click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Set any config key."),
    click.option("--seed", type=click.IntRange(min=0), metavar="N", help="Seeds every random choice. Default: 0."),
)
_KEYS = {"trace": "workload.trace", "nodes": "cluster.nodes", "cores_per_node": "cluster.cores_per_node"}
_KEYS |= {f"slurm_{name}": f"slurm.{name}" for name in ("conf", "assoc", "qos", "reservations")}
_KEYS |= {name: name for name in ("infer_outages", "seed")}

workers_option = click.option(
    "--workers", type=_COUNT, metavar="N", help="Local processes. Default: one for each core."
)


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them on as one parameter, `settings`: dotted config keys, with --set last."""

    @wraps(command)
    def with_settings(reader: dict[str, Any], assignments: tuple[str, ...], **given: Any) -> None:
        flags = {key: given.pop(name) for name, key in _KEYS.items()}
        settings = {key: value for key, value in flags.items() if value is not False and value not in (None, ())}
        settings |= {f"workload.{name}": value for name, value in reader.items()}
        command(settings=settings | dict(map(parse_setting, assignments)), **given)

    decorated = reader_options(with_settings)
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def config_options(command: Callable[..., None]) -> Command:
    """Add the argument CONFIG and --policy to `run_options`, for a command that takes one of each."""

    @wraps(command)
    def with_policy(policy: str | None, settings: dict[str, Any], **given: Any) -> None:
        # The policy goes first, so that --set can give it options.
        command(settings=settings if policy is None else {"policy": policy} | settings, **given)

    config = click.argument("config", required=False, type=click.Path(dir_okay=False, path_type=Path))
    policy = click.option("--policy", metavar="NAME|FILE.py:Class", help="See `schedsim policies`. Default: easy.")
    return config(policy(run_options(with_policy)))
