"""Which nodes each attempt ran on, as ranges of node numbers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from simulator.cluster.node_ranges import lowest_free, range_lines
from workloads import InputError
from workloads.table import Column

_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")


@dataclass(frozen=True)
class Allocations:
    """Attempt `row` held the nodes from `first` up to, but without, `stop`. Sorted by row, then node."""

    row: Column
    first: Column
    stop: Column
    cores: Column | None = None
    memory: Column | None = None
    gpus: Column | None = None
    """What it held on each of those nodes. `cores` is None where nodes are taken whole."""
    counted: Mapping[str, Column] = field(default_factory=dict)
    """Likewise each GRES, as "gres:NAME", and each GPU type, as "gpu:NAME", if some node has two types."""

    @classmethod
    def from_text(cls, cells: Iterable[str]) -> Allocations:
        """The inverse of `to_text`."""
        ranges = [(row, *span) for row, cell in enumerate(cells) for span in parse_node_ranges(cell)]
        return cls(*np.array(ranges, dtype=np.int64).reshape(-1, 3).T)

    def to_text(self, rows: int) -> Column:
        """Each attempt's nodes, written as "0-3 7"."""
        row, first, stop = (np.asarray(column, dtype=np.int32) for column in (self.row, self.first, self.stop))
        return np.array(range_lines(row, first, stop, rows), dtype=object)


def parse_node_ranges(text: str) -> list[tuple[int, int]]:
    """The pairs (first, stop) of "0-3 7" or "0-3,7"."""
    ranges = []
    for word in text.replace(",", " ").split():
        match = _RANGE.fullmatch(word)
        if match is None or int(match[1]) > int(match[2] or match[1]):
            raise InputError(f'{text!r} is not a list of node numbers. Write it as "0-15 20".')
        ranges.append((int(match[1]), int(match[2] or match[1]) + 1))
    return ranges


def first_fit_afterwards(start: Column, end: Column, nodes: Column, node_count: int) -> Allocations:
    """Number the nodes of a run in which they were only counted: each attempt gets the lowest that were free.

    Rows must be in the order in which the attempts started.
    """
    start, end = np.asarray(start, dtype=float), np.asarray(end, dtype=float)
    lasting = np.flatnonzero(end > start)
    edges, begins = lowest_free(start, end, nodes.astype(np.int64), lasting[np.argsort(end[lasting])], node_count)
    return Allocations(np.repeat(np.arange(len(nodes), dtype=np.int32), np.diff(begins) // 2), edges[0::2], edges[1::2])
