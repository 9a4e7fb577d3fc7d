"""Which nodes a job's partition has, and whether reservations take too many of them."""

from math import inf

import numpy as np

from simulator import Block, Cluster, Column, JobView


class Partitions:
    """On a cluster with no partitions, the whole machine is one, whatever the jobs' queues."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._names = {partition.name for partition in cluster.partitions}
        self._default = next((partition.name for partition in cluster.partitions if partition.default), None)
        self._slots = cluster.per_node("slots")
        self._groups: dict[str, int] = {}
        self._free_of: dict[tuple[str, tuple[Block, ...]], tuple[int, float]] = {}
        self.all_groups = 2 ** len(cluster.groups) - 1

    def name(self, job: JobView) -> str:
        """The partition whose priority and QOS apply: of several, the first."""
        first = job.queue.partition(",")[0]
        return first if first in self._names or self._default is None else self._default

    def groups(self, job: JobView) -> int:
        """The node groups of the job's partition, as bits."""
        if job.queue not in self._groups:
            members = self._cluster.groups_of_queue(job.queue)
            self._groups[job.queue] = sum(1 << place for place, member in enumerate(members) if member)
        return self._groups[job.queue]

    def reserved_from(self, job: JobView, blocks: list[Block], now: float) -> float:
        """`now` if reservations leave too few nodes for the job to start, idle or not; else when they first might."""
        barring = [block for block in blocks if job.user not in block.users]
        meanwhile = tuple(block for block in barring if block.start < now + job.limit)
        if meanwhile:
            nodes, slots = self._left(job.queue, meanwhile)
            if nodes < job.nodes or slots < job.cores:
                return now
        later = (block.start - job.limit for block in barring if block.start >= now + job.limit)
        return max(min(later, default=inf), float(np.nextafter(now, inf)))

    def _left(self, queue: str, blocks: tuple[Block, ...]) -> tuple[int, float]:
        if any(block.node_ids is None for block in blocks):
            return 0, 0.0
        if (queue, blocks) not in self._free_of:
            cluster = self._cluster
            usable: Column = np.repeat(cluster.groups_of_queue(queue), [group.nodes for group in cluster.groups])
            for block in blocks:
                usable[list(block.node_ids or ())] = False
            self._free_of[queue, blocks] = int(usable.sum()), float(self._slots[usable].sum())
        return self._free_of[queue, blocks]
