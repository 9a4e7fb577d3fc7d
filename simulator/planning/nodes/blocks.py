"""Writes the announced reservations and outages into the nodes, and finds the jobs in their way."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from simulator.cluster.reservations import Block
from simulator.core.views import RunView
from simulator.planning.nodes.catalogue import Catalogue
from simulator.planning.nodes.closures import Closures
from simulator.planning.nodes.levels import Levels
from simulator.planning.nodes.request import Claim, Request
from simulator.planning.profile import Profile

_UNRESERVED_ROW = 1


class Blocks:
    """The blocks that have been announced and have not ended.

    The profile of slots counts only those that stop everything, so it may overstate the room but never understates it.
    """

    def __init__(self, levels: Levels, closures: Closures, profile: Profile, catalogue: Catalogue) -> None:
        self.known: list[Block] = []
        self._levels = levels
        self._closures = closures
        self._profile = profile
        self._capacity = profile.free
        self._catalogue = catalogue

    def announce(self, block: Block) -> None:
        self.known.append(block)
        if block.cores:
            for node in self._stage_cores(block):
                self._levels.plan(node, block.start, block.end, False, 1)
        else:
            self._close(block, 1)
        if block.stops_everything:
            self._profile.add_span(self._capacity, block.start, block.end)

    def begin(self, block: Block) -> None:
        if block.cores:
            for node in self._stage_cores(block):
                self._levels.plan(node, block.start, block.end, False, -1)
        self._put_in_force(block, 1)
        if block.stops_everything:
            self._profile.remove_span(self._capacity, block.start, block.end)
            self._profile.take(self._capacity, block.end)

    def end(self, block: Block) -> None:
        self.known.remove(block)
        self._put_in_force(block, -1)
        if not block.cores:
            self._close(block, -1)
        if block.stops_everything:
            self._profile.give_back(self._capacity, block.end)

    def nodes(self, block: Block) -> Sequence[int]:
        return range(self._levels.node_count) if block.node_ids is None else block.node_ids

    def bars(self, block: Block, request: Request) -> bool:
        """Whether such a job must keep out of what the block holds."""
        if block.cores:
            return request.series is None or not request.series.first.cores
        return self._catalogue.access(block) not in request.admitted_to

    def upsets(self, block: Block, booked: Iterable[Claim]) -> bool:
        """Whether a new block spoils any of the bookings."""
        nodes = None if block.node_ids is None else set(block.node_ids)
        return any(
            claim.limit_end > block.start
            and (claim.start < block.end or block.stops_everything)
            and self.bars(block, claim.request)
            and (nodes is None or not nodes.isdisjoint(claim.nodes))
            for claim in booked
        )

    def keep_out(self, claim: Claim) -> bool:
        """Whether any block but a drain lies in the claim's way."""
        return any(self.upsets(block, [claim]) for block in self.known if not block.drain)

    def in_the_way(self, block: Block, running: Iterable[RunView], claims: Mapping[int, Claim]) -> list[RunView]:
        if block.drain:
            return []
        nodes = set(self.nodes(block))
        there = [run for run in running if not nodes.isdisjoint(claims[run.row].nodes)]
        there = [run for run in there if self.bars(block, claims[run.row].request)]
        if not block.cores:
            return there
        lacking = {node: block.cores - self._levels.free[node * self._levels.rows + _UNRESERVED_ROW] for node in nodes}
        stopped = []
        for run in sorted(there, key=lambda run: run.limit_end):
            assert run.node_cores is not None
            held = [
                (node, cores)
                for node, cores in zip(claims[run.row].nodes, run.node_cores, strict=True)
                if node in nodes
            ]
            if not run.extra and any(lacking[node] > 0 for node, _ in held):
                stopped.append(run)
                lacking |= {node: lacking[node] - cores for node, cores in held}
        return stopped

    def _close(self, block: Block, sign: int) -> None:
        access = self._catalogue.access(block)
        for node in self.nodes(block):
            self._closures.block(node, block.start, block.end, access, sign)

    def _put_in_force(self, block: Block, sign: int) -> None:
        if block.cores:
            for node in self._stage_cores(block):
                self._levels.hold(node, block.end, 0, sign)
        elif self._catalogue.access(block) < 0:
            for node in self.nodes(block):
                self._levels.take_down(node, sign)

    def _stage_cores(self, block: Block) -> Sequence[int]:
        """Set the amounts that the block takes on each of its nodes, and return those."""
        for row in range(self._levels.rows):
            self._levels.amounts[row] = block.cores * (row == _UNRESERVED_ROW)
        return self.nodes(block)
