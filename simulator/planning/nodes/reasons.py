"""Why the nodes do not take a job. It asks the finder with one rule after another left out, and has none of its own."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Block
from simulator.core.planner import Obstacle
from simulator.core.views import JobView
from simulator.planning.nodes.blocks import Blocks
from simulator.planning.nodes.finder import Finder
from simulator.planning.nodes.request import Request
from simulator.planning.nodes.resources import Resources
from simulator.planning.obstacles import block_obstacle
from workloads.table import Column


class Reasons:
    def __init__(self, cluster: Cluster, resources: Resources, finder: Finder, blocks: Blocks) -> None:
        self._cluster = cluster
        self._resources = resources
        self._rows = len(resources.names)
        self._finder = finder
        self._blocks = blocks
        self._everywhere = np.ones(cluster.node_count, dtype=bool)

    def usable_nodes(self, request: Request) -> Column:
        """The nodes on which the job may ever run, in any of its ways."""
        nodes: set[int] = set()
        for choice in request.choices:
            self._finder.gather_if(choice, 0, self._everywhere)
            nodes.update(self._finder.candidates())
        return np.array(sorted(nodes), dtype=np.int64)

    def obstacle(self, job: JobView, choice: Request, now: float, ahead: list[Block]) -> Obstacle | None:
        """What the nodes lack for the job, bookings aside. `ahead` are the blocks that lie in its way, in order."""
        finder, blocks = self._finder, [block for block in ahead if self._blocks.bars(block, choice)]
        if choice.next_opening(now) > now:
            return Obstacle("reservation_ahead", job.reservation)
        whole = [block for block in blocks if not block.cores]
        for block in whole:
            if not finder.gather_if(choice, 0, self._outside([block])).hold(choice):
                return block_obstacle(block, now)
        # Each resource is limited in turn, so the first that leaves too little is the one to name.
        for row, name in enumerate(self._resources.names):
            if not finder.gather_if(choice, row + 1, self._everywhere).are_enough(choice):
                return Obstacle("resource", self._label(job, row, name))
        usable = self._everywhere
        if not self._holds(choice, usable):
            return Obstacle("resource", "consecutive nodes")
        for block in (block for block in whole if block.start < now + job.limit):
            if not self._holds(choice, usable := usable & self._outside([block])):
                return block_obstacle(block, now)
        if (overloaded := finder.overloaded()) and not self._holds(choice, usable & ~np.frombuffer(overloaded, bool)):
            return Obstacle("resource", "nodes under the load threshold")
        if not finder.gather_now(choice, now, now + job.limit, False, None):
            of_cores = (block_obstacle(block, now) for block in blocks if block.cores)
            return next(of_cores, Obstacle("resource", "nodes that other users and the policy leave open"))
        return None

    def refusal(self, job: JobView, choice: Request, now: float, end: float, order: Column | None) -> str:
        """Why a start on the nodes in `order`, or on any, found no place."""
        finder = self._finder
        listed = self._everywhere if order is None else np.bincount(order, minlength=self._cluster.node_count) > 0
        where = "the machine" if order is None else "the nodes given"
        if not finder.gather_if(choice, 0, listed).hold(choice):
            return f"it can never run on {where}: check their number, size, partition and features"
        if choice.next_opening(now) > now:
            return f"its reservation {job.reservation} is not in force"
        if not finder.gather_if(choice, self._rows, listed).are_enough(choice):
            return f"too little is free on {where} for its {job.cores} slots, its memory and its GPUs"
        if not self._holds(choice, listed):
            return "its nodes must be consecutive, and the free ones are not"
        nodes = set(finder.candidates())
        for block in sorted(self._blocks.known, key=lambda block: block.start):
            if (
                block.start < end
                and self._blocks.bars(block, choice)
                and not nodes.isdisjoint(self._blocks.nodes(block))
            ):
                return f"its limit runs into {block.name} at {block.start:.15g}"
        if any(finder.overloaded()):
            return "the nodes that have room for it are above the load threshold"
        return "the nodes that have room for it are closed, or not to be shared with its user"

    def _holds(self, choice: Request, usable: Column) -> bool:
        return self._finder.gather_if(choice, self._rows, usable).hold(choice)

    def _outside(self, blocks: Iterable[Block]) -> Column:
        outside = self._everywhere.copy()
        for block in blocks:
            outside[slice(None) if block.node_ids is None else list(block.node_ids)] = False
        return outside

    def _label(self, job: JobView, row: int, name: str) -> str:
        if row < self._resources.slot_rows:
            return "cores" if self._cluster.shared and not job.exclusive else "nodes"
        kind, _, detail = name.partition(":")
        return {"gpus": "GPUs", "gpu": f"{detail} GPUs", "gres": detail}.get(kind, kind)
