"""`schedsim generate`: write a synthetic log."""

from pathlib import Path

import click

from simulator.display.terminal import print_line, print_warning
from workloads import InputError
from workloads._common.units import counted
from workloads.generators import MODELS, generate
from workloads.writers import output_format, write_trace


@click.command()
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--model", metavar="NAME", help=f"{' or '.join(MODELS)}. Default: lublin.")
@click.option("--jobs", type=int, metavar="N", help="Default: 5000.")
@click.option("--nodes", type=int, metavar="N", help="The machine's size. Default: 128, or 1 for poisson.")
@click.option("--load", type=float, help="The work offered, as a share of the machine's capacity. Default: 0.8.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Another option, such as max_limit=12h.")
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Default: 0.")
def command(out: Path, settings: tuple[str, ...], seed: int, **options: object) -> None:
    """Write a synthetic log to OUT, whose name ends in .swf, .swf.gz, .csv, .csv.gz or .parquet."""
    output_format(out)
    spec = {name: value for name, value in options.items() if value is not None}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, such as max_limit=12h; got {setting!r}.")
        spec[name.strip()] = value.strip()
    workload = generate(spec, seed, key="generate")
    for note, count in workload.notes.items():
        print_warning(f"{count:,} noted: {note}.")
    for lost in write_trace(workload, out):
        print_warning(lost)
    print_line(f"Wrote {counted(len(workload), 'job')} for {counted(workload.machine_nodes, 'node')} to {out}.")
