"""Which nodes the announced reservations and outages bar, to whom and until when."""

from bisect import insort
from collections.abc import Iterator
from math import inf

import numpy as np

from simulator.cluster.reservations import Block
from workloads.table import Column


class Blocks:
    """The blocks that have been announced and have not ended, by start."""

    def __init__(self, node_count: int) -> None:
        self._node_count = node_count
        self._known: list[tuple[Block, Column]] = []

    def __bool__(self) -> bool:
        return bool(self._known)

    def __iter__(self) -> Iterator[Block]:
        return (block for block, _ in self._known)

    def add(self, block: Block) -> None:
        insort(self._known, (block, self.covered(block)), key=lambda known: known[0].start)

    def remove(self, block: Block) -> None:
        del self._known[[known for known, _ in self._known].index(block)]

    def covered(self, block: Block) -> Column:
        """Whether each node is one of the block's."""
        covered = np.full(self._node_count, block.node_ids is None)
        covered[list(block.node_ids or ())] = True
        return covered

    def starts(self) -> list[float]:
        return [block.start for block, _ in self._known]

    def barred_until(self, user: str, start: float, end: float) -> Column | None:
        """For each node, the end of the last block that bars the user meanwhile; None if no block does."""
        until = None
        for block, covered in self._between(start, end):
            if user not in block.users:
                ends = np.where(covered, block.end, -inf)
                until = ends if until is None else np.maximum(until, ends)
        return until

    def first_bar(self, user: str, start: float, end: float, nodes: Column) -> Block | None:
        """The first block that bars the user from any of these nodes meanwhile."""
        bars = (b for b, covered in self._between(start, end) if user not in b.users and covered[nodes].any())
        return next(bars, None)

    def reserved_for(self, user: str, start: float, end: float) -> Column | None:
        """Whether each node is set aside for the user meanwhile; None if none is."""
        own = [covered for block, covered in self._between(start, end) if user in block.users]
        return np.logical_or.reduce(own) if own else None

    def _between(self, start: float, end: float) -> Iterator[tuple[Block, Column]]:
        for block, covered in self._known:
            if block.start >= end:
                return
            if block.end > start:
                yield block, covered
