"""`schedsim contention`"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from simulator.analyses.contention.model import EDGES, GROUPINGS, Estimate, estimate_curve
from simulator.cli.reader_options import reader_options
from simulator.cli.run_options import machine_options
from simulator.cluster.machine import Cluster
from simulator.display.terminal import print_json, print_line, print_table, print_warning
from simulator.runs.sources import open_schedule
from workloads import InputError

_DEFAULT_EDGES = ",".join(map(str, EDGES))


@click.command()
@click.argument("source", metavar="TRACE|DIR", type=click.Path(path_type=Path))
@click.option(
    "--by",
    default="",
    metavar="NAMES",
    help=f"What a job's repeats share, from {','.join(GROUPINGS)}. "
    "Default: user, name and size; user, size and limit if names are missing or seldom repeat.",
)
@click.option(
    "--edges",
    default=_DEFAULT_EDGES,
    metavar="SHARES",
    help=f"Where bands of utilization meet. Default: {_DEFAULT_EDGES}.",
)
@machine_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@reader_options
def command(
    source: Path,
    by: str,
    edges: str,
    nodes: int | None,
    cores_per_node: int | None,
    as_json: bool,
    reader: dict[str, Any],
) -> None:
    """Estimate how utilization slows jobs, from the repeated runs in a log or a simulated run."""
    if source.is_dir() and (nodes or cores_per_node):
        raise InputError(f"{source} is a run, which knows its machine. Leave out --nodes and --cores-per-node.")
    band_edges = _parse_edges(edges)
    schedule, notes = open_schedule(source, reader, Cluster(nodes=nodes, cores_per_node=cores_per_node))
    for note in notes:
        print_warning(note)
    estimate = estimate_curve(schedule, by.replace(",", " ").split(), band_edges)
    for doubt in _doubts(estimate):
        print_warning(doubt)
    if as_json:
        model = {"model": "curve", "points": estimate.points}
        print_json({**asdict(estimate), "shows_slowdown": estimate.shows_slowdown, "slowdown": model})
    else:
        _print(estimate, schedule.name)


def _parse_edges(text: str) -> list[float]:
    try:
        return [float(edge) for edge in text.split(",")]
    except ValueError:
        raise InputError(f"--edges takes shares such as 0.5,0.8,0.95; got {text!r}.") from None


def _doubts(estimate: Estimate) -> list[str]:
    doubts = []
    if "name" not in estimate.by:
        doubts.append("The runs are not grouped by an application's name, so a group may mix unlike work.")
    if not estimate.shows_slowdown:
        doubts.append("These runs show no slowdown on the fullest machine beyond noise. Do not rely on the curve.")
    if any(round(band.factor, 3) < 1 for band in estimate.bands):
        doubts.append("Factors below 1 are raised to 1 in the curve.")
    return doubts


def _print(estimate: Estimate, name: str) -> None:
    rows = [
        (
            f"{100 * band.above:g} to {100 * band.up_to:g}%",
            f"{band.utilization:.1%}",
            f"{band.runs:,.0f}",
            f"{band.factor:.3f}",
            f"{band.low:.3f} to {band.high:.3f}" if band.above else "the reference",
        )
        for band in estimate.bands
    ]
    print_table(
        f"Run time against utilization in {name}", ("Utilization", "Mean", "Runs", "Factor", "95% interval"), rows
    )
    print_line(f"{estimate.runs:,} runs in {estimate.groups:,} groups of the same {', '.join(estimate.by)}.")
    for reason, count in estimate.left_out.items():
        print_line(f"  {count:,} left out: {reason}")
    print_line()
    print_line("For a config:")
    print_line(f"slowdown: {{model: curve, points: {json.dumps(estimate.points)}}}")
