"""Which nodes a job's partitions have, and whether reservations take too many of them."""

from math import inf, nextafter

import numpy as np

from policies.slurm.options import Partition, Site
from policies.slurm.records import Scope
from simulator import Block, Cluster, JobView, SystemView


class Partitions:
    """On a cluster with no partitions, every queue is one that has the whole machine."""

    def __init__(self, site: Site, cluster: Cluster) -> None:
        self._site = site
        self._cluster = cluster
        self._partitions: dict[str, Scope] = {}
        self.reservations = {one.name: Scope(one.name, Partition(), 0) for one in cluster.reservations if one.named}
        self.scopes = list(self.reservations.values())
        """The reservations, and the partitions that have had jobs."""
        self.blocks: list[Block] = []
        self._slots = cluster.per_node("slots")
        self._left: dict[tuple[str, tuple[int, ...]], tuple[int, float]] = {}

    def of(self, queue: str) -> list[Scope]:
        """The partitions that take this queue's jobs."""
        names = [one.name for one in self._cluster.partitions_of(queue)] or dict.fromkeys(queue.split(","))
        return [self._partitions.get(name) or self._add(name) for name in names]

    def could_hold(self, job: JobView, system: SystemView) -> bool:
        """Whether the job fits its one partition when that is empty."""
        if not self._cluster.partitions or not system.planner.plans_nodes:
            return True
        nodes = system.usable_nodes(job)
        return len(nodes) >= job.nodes and bool(self._slots[nodes].sum() >= job.cores)

    def note_blocks(self, blocks: list[Block]) -> bool:
        """Take in the reservations and outages that are known now. Return whether they have changed."""
        if blocks == self.blocks:
            return False
        self.blocks = blocks
        self._left.clear()
        return True

    def reserved_from(self, job: JobView, now: float) -> float:
        """`now` if reservations leave too few nodes for the job to start, idle or not; else when they first might."""
        barring = [(place, block.start) for place, block in enumerate(self.blocks) if job.user not in block.users]
        if meanwhile := tuple(place for place, start in barring if start < now + job.limit):
            if (job.queue, meanwhile) not in self._left:
                self._left[job.queue, meanwhile] = self._left_by(job.queue, [self.blocks[n] for n in meanwhile])
            nodes, slots = self._left[job.queue, meanwhile]
            if nodes < job.nodes or slots < job.cores:
                return now
        later = (start - job.limit for _, start in barring if start >= now + job.limit)
        return max(min(later, default=inf), nextafter(now, inf))

    def _add(self, name: str) -> Scope:
        groups = sum(1 << place for place, member in enumerate(self._cluster.groups_of_queue(name)) if member)
        new = Scope(name, self._site.partitions.get(name, Partition()), groups)
        for old in self._partitions.values():
            for one, other in ((new, old), (old, new)):
                if one.groups & other.groups:
                    (one.overlapping if other.groups & ~one.groups else one.within).append(other)
        self._partitions[name] = new
        self.scopes.append(new)
        return new

    def _left_by(self, queue: str, blocks: list[Block]) -> tuple[int, float]:
        """The nodes and slots of a partition that these blocks do not take."""
        cluster = self._cluster
        slots = self._slots * np.repeat(cluster.groups_of_queue(queue), [group.nodes for group in cluster.groups])
        for block in blocks:
            nodes = slice(None) if block.node_ids is None else list(block.node_ids)
            slots[nodes] = np.maximum(slots[nodes] - block.cores, 0) if block.cores else 0
        return int(np.count_nonzero(slots)), float(slots.sum())
