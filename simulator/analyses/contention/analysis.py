"""What `schedsim contention` reports."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from simulator.analyses.contention.model import Estimate, estimate_curve
from simulator.cluster.machine import Cluster
from simulator.display.terminal import print_json, print_line, print_table, print_warning
from simulator.runs.sources import open_schedule
from workloads import InputError


def report_contention(source: Path, by: str, edges: str, as_json: bool, reader: dict[str, Any], **machine: Any) -> None:
    """Run `schedsim contention` with its options. `machine` holds `nodes` and `cores_per_node`."""
    if source.is_dir() and any(machine.values()):
        raise InputError(f"{source} is a run, which knows its machine. Leave out --nodes and --cores-per-node.")
    try:
        band_edges = [float(edge) for edge in edges.split(",")]
    except ValueError:
        raise InputError(f"--edges takes shares such as 0.5,0.8,0.95; got {edges!r}.") from None
    schedule, notes = open_schedule(source, reader, Cluster(**machine))
    for note in notes:
        print_warning(note)
    estimate = estimate_curve(schedule, by.replace(",", " ").split(), band_edges)
    if "name" not in estimate.by:
        print_warning("The runs are not grouped by an application's name, so a group may mix unlike work.")
    if not estimate.shows_slowdown:
        print_warning("These runs show no slowdown on the fullest machine beyond noise. Do not rely on the curve.")
    if any(round(band.factor, 3) < 1 for band in estimate.bands):
        print_warning("Factors below 1 are raised to 1 in the curve.")
    if as_json:
        model = {"model": "curve", "points": estimate.points}
        print_json({**asdict(estimate), "shows_slowdown": estimate.shows_slowdown, "slowdown": model})
    else:
        _print_table(estimate, schedule.name)


def _print_table(estimate: Estimate, name: str) -> None:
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
