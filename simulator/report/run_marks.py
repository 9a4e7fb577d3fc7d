"""What every plot of a run over time marks: reservations, outages and the measurement window."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from simulator.cluster.reservations import Block
from simulator.core.schedule import Schedule
from simulator.display.style import GREY, RED, TimeAxis
from workloads.table import Column

_BLOCK_COLOURS = {"reservation": GREY, "outage": RED}


def whole_span(schedule: Schedule) -> tuple[float, float]:
    """From the first submission to the last end, or a second if they are the same."""
    start, end = float(schedule["submit"].min()), float(schedule["end"].max())
    return start, end if end > start else start + 1


def draw_blocks(
    axes: Axes,
    blocks: Sequence[Block],
    place: TimeAxis,
    heights: Callable[[Column], Iterable[tuple[float, float]]],
    whole_machine: tuple[float, float],
) -> None:
    """Draw reservations and outages. `heights` gives the (bottom, top) pairs of some nodes."""
    spans = {
        nodes: [whole_machine] if nodes is None else list(heights(np.array(nodes, dtype=np.int64)))
        for nodes in {block.node_ids for block in blocks}
    }
    for kind, colour in _BLOCK_COLOURS.items():
        corners = [
            [(left, bottom), (right, bottom), (right, top), (left, top)]
            for block in blocks
            if block.kind == kind
            for left, right in [place(np.array([block.start, block.end]))]
            for bottom, top in spans[block.node_ids]
        ]
        if corners:
            boxes = PolyCollection(corners, facecolor=colour, alpha=0.4, linewidth=0, label=kind.capitalize())
            axes.add_collection(boxes, autolim=False)


def shade_unmeasured(axes: Axes, schedule: Schedule, place: TimeAxis) -> None:
    """Fade what lies outside the measurement window."""
    (start, end), (opens, closes) = whole_span(schedule), schedule.window
    for low, high, edge in ((start, opens, opens), (closes, end, closes)):
        if low < high:
            axes.axvspan(float(place(low)), float(place(high)), color="white", alpha=0.6, linewidth=0, zorder=4)
            axes.axvline(
                float(place(edge)), color="black", linestyle="--", linewidth=1, zorder=5, label="Measurement window"
            )
