"""`schedsim convert`: write a log in another format."""

from pathlib import Path
from typing import Any

import click

from simulator.cli.reader_options import reader_options
from simulator.display.terminal import print_line, print_warning
from workloads import InputError
from workloads._common.files import refuse_input
from workloads.readers import read_trace
from workloads.writers import output_format, write_trace
from workloads.writers.anonymize import anonymize


@click.command()
@click.argument("logs", metavar="IN...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--anonymize", "anonymous", is_flag=True, help="Number the jobs, users, accounts, hosts and other names.")
@click.option("--overwrite", is_flag=True, help="Replace OUT, and keep no copy of it.")
@reader_options
def command(logs: tuple[Path, ...], out: Path, anonymous: bool, overwrite: bool, reader: dict[str, Any]) -> None:
    """Write the jobs of one or more files to OUT, whose name ends in .swf, .swf.gz, .csv, .csv.gz or .parquet."""
    output_format(out)
    refuse_input(out, logs)
    if out.exists() and len(logs) > 1 and not overwrite:  # as after `convert *.swf`, with the output forgotten
        raise InputError(f"{out} exists, and may be one more log. End with a new file, or give --overwrite.")
    workload = read_trace(logs, **reader)
    if not len(workload):
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in workload.skipped.items())
        raise InputError(f"{logs[0]} has no usable job ({reasons}). See `schedsim inspect`.")
    if anonymous:
        workload = anonymize(workload)
    lost = write_trace(workload, out, logs, overwrite=overwrite)
    for reason, count in workload.skipped.items():
        print_warning(f"{count:,} skipped: {reason}.")
    for note, count in workload.notes.items():
        print_warning(f"{count:,} noted: {note}.")
    for sentence in lost:
        print_warning(sentence)
    print_line(f"Wrote {len(workload):,} of {workload.read:,} jobs to {out}.")
