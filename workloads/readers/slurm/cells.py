"""The kinds of cell that only Slurm writes."""

from collections.abc import Callable
from typing import Any

from workloads.readers.slurm.submit_line import parse_submit_line
from workloads.readers.slurm.values import parse_energy, parse_gres, parse_requested_memory, parse_resources

PARSERS: dict[str, tuple[Callable[[str], Any], type]] = {
    "slurm_memory": (parse_requested_memory, float),
    "energy": (parse_energy, float),
    "tres": (parse_resources, object),
    "gres": (parse_gres, object),
    "submit_line": (parse_submit_line, object),
}
"""For each kind of cell, its parser and the type of its column."""
TRES = ("cores", "nodes", "memory", "gpus")


def parse_tres(cell: str) -> list[float]:
    """Return the amounts of `TRES`, from a list such as `cpu=8,gres/gpu=2,mem=62.50G,node=1`."""
    return [getattr(parse_resources(cell), name) for name in TRES]
