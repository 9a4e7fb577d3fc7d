"""schedsim export"""

from pathlib import Path

import click

from simulator.display.terminal import print_line, print_warning
from simulator.report.batsim_jobs import batsim_jobs
from simulator.runs.result import load_result
from workloads import InputError
from workloads._common.csv_text import write_csv
from workloads._common.files import replacing
from workloads._common.units import counted


@click.command("export")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.argument("out", metavar="OUT.csv", type=click.Path(dir_okay=False, path_type=Path))
def command(folder: Path, out: Path) -> None:
    """Write a run's jobs as Batsim writes its own, for evalys's JobSet.from_csv. A resource is a node."""
    if out.suffix.lower() != ".csv":
        raise InputError(f"Cannot export to {out}. End the name in .csv.")
    schedule = load_result(folder).schedule
    table = batsim_jobs(schedule)
    _check_replaceable(out, ",".join(table))
    with replacing(out, [folder / "jobs.csv"]) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, table)
    if schedule.cluster.shared:
        print_warning(
            "Jobs shared nodes in this run. evalys counts a whole node for each, so its load will be too high."
        )
    bounds = (0, schedule.cluster.node_count - 1)
    print_line(f"Wrote {counted(len(schedule), 'attempt')} to {out}. Open it with:")
    print_line(f"  evalys.jobset.JobSet.from_csv({str(out)!r}, resource_bounds={bounds})")


def _check_replaceable(out: Path, header: str) -> None:
    """A slip such as `export DIR DIR/jobs.csv` must not destroy a result or a log."""
    try:
        with out.open("rb") as stream:
            begins = stream.read(len(header))
    except OSError:
        return  # if it is there but cannot be read, writing will say so
    if begins and begins != header.encode():
        raise InputError(f"{out} exists, and is not an earlier export. Choose another name.")
