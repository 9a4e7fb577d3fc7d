"""The options that define a run, shared by the commands that simulate."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from simulator.cli.reader_options import reader_options
from simulator.config.loading import parse_setting
from simulator.display.terminal import print_warning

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
_SITE_FILES = {
    "conf": "Take the machine and the scheduler's settings from a slurm.conf, or from `scontrol show config`.",
    "nodes": "The output of `scontrol show node`.",
    "partitions": "The output of `scontrol show partition`.",
    "assoc": "The output of `sacctmgr -P show assoc`.",
    "qos": "The output of `sacctmgr -P show qos`.",
    "reservations": "The output of `sacctmgr -P show reservation`.",
    "events": "The output of `sacctmgr -P show event`: nodes that were down or drained.",
    "shares": "The output of `sshare -a -P`: the usage from which fair share starts.",
}
_OPTIONS: tuple[Command, ...] = (
    click.option("--trace", multiple=True, type=_FILE, help="A job log. Repeat it if several files make one log."),
    machine_options,
    *(click.option(f"--slurm-{name}", multiple=True, type=_FILE, help=text) for name, text in _SITE_FILES.items()),
    infer_outages_option,
    click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Set any config key."),
    click.option("--seed", type=click.IntRange(min=0), metavar="N", help="Seeds every random choice. Default: 0."),
)
_KEYS = {"trace": "workload.trace", "nodes": "cluster.nodes", "cores_per_node": "cluster.cores_per_node"}
_KEYS |= {name: name for name in ("infer_outages", "seed")}

workers_option = click.option(
    "--workers", type=_COUNT, metavar="N", help="Local processes. Default: one for each core."
)
dask_option = click.option("--dask", metavar="ADDRESS", help="Run on the Dask cluster whose scheduler is here.")


def run_options(command: Callable[..., None], *, several_sites: bool = False) -> Callable[..., None]:
    """Add the options, and pass them on as one parameter, `settings`: dotted config keys, with --set last.

    With `several_sites`, a Slurm file that is given more than once becomes a list. Otherwise the last one counts.
    """

    @wraps(command)
    def with_settings(reader: dict[str, Any], assignments: tuple[str, ...], **given: Any) -> None:
        flags = {key: given.pop(name) for name, key in _KEYS.items()}
        settings = {key: value for key, value in flags.items() if value is not False and value not in (None, ())}
        for name in _SITE_FILES:
            if paths := given.pop(f"slurm_{name}"):
                settings[f"slurm.{name}"] = list(paths) if several_sites and paths[1:] else paths[-1]
                if paths[1:] and not several_sites:
                    print_warning(f"Of several --slurm-{name}, only {paths[-1]} is used. `compare` takes them all.")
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
