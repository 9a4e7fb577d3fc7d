"""Which nodes each attempt ran on, as ranges of node numbers."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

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

    @classmethod
    def from_text(cls, cells: Iterable[str]) -> Allocations:
        """The inverse of `to_text`."""
        ranges = [(row, *span) for row, cell in enumerate(cells) for span in parse_node_ranges(cell)]
        return cls(*np.array(ranges, dtype=np.int64).reshape(-1, 3).T)

    def to_text(self, rows: int) -> Column:
        """Each attempt's nodes, written as "0-3 7"."""
        gap = (self.row[1:] != self.row[:-1]) | (self.first[1:] != self.stop[:-1])  # ranges that touch are one
        opens, closes = np.append(True, gap), np.append(gap, True)
        size = int(self.stop.max()) + 1
        spans, codes = np.unique(self.first[opens].astype(np.int64) * size + self.stop[closes], return_inverse=True)
        firsts, lasts = (spans // size).tolist(), (spans % size - 1).tolist()
        words = [str(first) if first == last else f"{first}-{last}" for first, last in zip(firsts, lasts, strict=True)]
        pieces = np.array(words, dtype=object)[codes].tolist()
        edges = np.searchsorted(self.row[opens], np.arange(rows + 1)).tolist()
        return np.array([" ".join(pieces[edges[row] : edges[row + 1]]) for row in range(rows)], dtype=object)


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
    ends, sizes = end.tolist(), nodes.tolist()
    by_end = np.argsort(end, kind="stable")
    by_end = by_end[end[by_end] > start[by_end]].tolist()
    free = [0, node_count]  # the edges of the free ranges, in order
    held: dict[int, list[int]] = {}
    edges, counts = array("i"), array("i")
    released = 0
    for row, now in enumerate(start.tolist()):
        while released < len(by_end) and ends[by_end[released]] <= now:
            _release(free, held.pop(by_end[released]))
            released += 1
        taken = _take(free, sizes[row])
        edges.extend(taken)
        counts.append(len(taken) // 2)
        if ends[row] > now:
            held[row] = taken
        else:
            _release(free, taken)
    flat = np.asarray(edges)
    return Allocations(np.repeat(np.arange(len(sizes), dtype=np.int32), counts), flat[0::2], flat[1::2])


def _take(free: list[int], size: int) -> list[int]:
    index = 0
    while size > (length := free[index + 1] - free[index]):
        size -= length
        index += 2
    taken = [*free[: index + 1], free[index] + size]
    free[: index + 2] = [] if size == length else [taken[-1], free[index + 1]]
    return taken


def _release(free: list[int], taken: list[int]) -> None:
    # An edge that a freed range shares with a free one vanishes, which joins the two; any other edge is new.
    for edge in taken:
        index = bisect_left(free, edge)
        if index < len(free) and free[index] == edge:
            del free[index]
        else:
            free.insert(index, edge)
