"""The boxes of a Gantt chart, and their exact cover of a grid of pixels."""

from itertools import product
from typing import NamedTuple

import numpy as np

from simulator.cluster.allocations import first_fit_afterwards
from simulator.core.schedule import Schedule
from workloads.table import Column

# Beyond these, the jobs that share a node could not be told apart.
_MAX_STACKED_NODES = 64
_MAX_STACKED_BOXES = 5000
_BOXES_AT_ONCE = 500_000


class Boxes(NamedTuple):
    """Attempt `row` holds a `share` of the nodes from `bottom` to `top`, which may be parts of a node."""

    row: Column
    start: Column
    end: Column
    bottom: Column
    top: Column
    share: Column


def boxes_of(schedule: Schedule, start: float, end: float) -> Boxes:
    """The boxes between two times, cut to them."""
    held = schedule.allocations
    assert held is not None, "a recorded log does not say where its jobs ran"
    seen = np.flatnonzero(((schedule["start"] <= end) & (schedule["end"] >= start))[held.row])
    row, first, stop = held.row[seen], held.first[seen], held.stop[seen]
    times = np.clip(schedule["start"], start, end)[row], np.clip(schedule["end"], start, end)[row]
    boxes = Boxes(row, *times, first, stop, np.ones(len(row)))
    if not schedule.cluster.shared:
        return boxes
    # A stored result does not say how a job's cores were spread over its nodes, so there they are spread evenly.
    spread = schedule["cores"][row] / np.bincount(row, stop - first)[row]
    cores, slots = spread if held.cores is None else held.cores[seen], schedule.cluster.per_node("slots")
    if len(slots) <= _MAX_STACKED_NODES and np.sum(stop - first) <= _MAX_STACKED_BOXES:
        return _stacked(boxes, np.maximum(1, np.floor(cores)).astype(np.int64), slots)
    slots_before = np.append(0, np.cumsum(slots))
    return boxes._replace(share=cores * (stop - first) / (slots_before[stop] - slots_before[first]))


def _stacked(boxes: Boxes, cores: Column, slots: Column) -> Boxes:
    """Give the jobs on each node lanes of their own. Extra jobs may make the lanes more than the slots."""
    parts = []
    for node, node_slots in enumerate(slots):
        here = np.flatnonzero((boxes.bottom <= node) & (node < boxes.top))
        lanes = first_fit_afterwards(boxes.start[here], boxes.end[here], cores[here], int(cores[here].sum()) + 1)
        box, count = here[lanes.row], max(node_slots, lanes.stop.max(initial=0))
        parts.append((box, node + lanes.first / count, node + lanes.stop / count))
    box, bottom, top = map(np.concatenate, zip(*parts, strict=True))
    return Boxes(boxes.row[box], boxes.start[box], boxes.end[box], bottom, top, np.ones(len(box)))


def paint(
    boxes: Boxes, values: Column, span: tuple[float, float], nodes: int, shape: tuple[int, int]
) -> tuple[Column, Column]:
    """The share of each pixel that the boxes cover, and the mean there of `values`, which has one for each attempt.

    Each corner of a box adds to, or takes from, all that lies above and to the right of it. So the corners alone are
    entered in the grid, and two running sums fill the boxes, at a cost that does not depend on their size.
    """
    height, width = shape
    grids = np.zeros((2, (height + 2) * (width + 2)))
    for first in range(0, len(boxes.row), _BOXES_AT_ONCE):
        some = Boxes(*(column[first : first + _BOXES_AT_ONCE] for column in boxes))
        across = _steps(*((times - span[0]) / (span[1] - span[0]) * width for times in (some.start, some.end)))
        up = _steps(some.bottom / nodes * height, some.top / nodes * height)
        value = values[some.row]
        for (x, x_weight), (y, y_weight) in product(across, up):
            cell, weight = y * (width + 2) + x, x_weight * y_weight * some.share
            grids[0] += np.bincount(cell, weight, grids.shape[1])
            grids[1] += np.bincount(cell, weight * value, grids.shape[1])
    covered, total = grids.reshape(2, height + 2, width + 2).cumsum(axis=1).cumsum(axis=2)[:, :height, :width]
    return covered, np.divide(total, covered, out=np.zeros(shape), where=covered > 1e-6)


def _steps(low: Column, high: Column) -> list[tuple[Column, Column]]:
    """The pixels at which the cover of [low, high) changes along one axis, and by how much."""
    steps = []
    for edge, sign in ((low, 1), (high, -1)):
        pixel = edge.astype(np.int64)
        steps += [(pixel, sign * (pixel + 1 - edge)), (pixel + 1, sign * (edge - pixel))]
    return steps
