"""Turns jobs into requests. Jobs that ask for the same get the same object."""

from __future__ import annotations

from collections.abc import Hashable
from operator import attrgetter

import numpy as np

from simulator.cluster.machine import Cluster, Partition, memory_share
from simulator.cluster.reservations import Block, Series
from simulator.cluster.sizing import parse_counts
from simulator.core.views import JobView
from simulator.planning.nodes.request import Part, Request
from simulator.planning.nodes.resources import UNRESERVED, Resources
from simulator.planning.profile import Profile
from workloads import InputError
from workloads.table import Column

_ASKED = attrgetter(
    *("nodes", "cores", "gpus", "exclusive", "any_nodes", "queue", "features", "gpu_type", "gres", "licenses"),
    *("cores_per_task", "required_nodes", "excluded_nodes", "all_memory", "exclusive_user", "reservation"),
)
_NONE, _SHARE, _ALL = range(3)


class Catalogue:
    """`users_matter` must be set if any job may share nodes only with its user's."""

    def __init__(self, cluster: Cluster, series: list[Series], resources: Resources, users_matter: bool) -> None:
        self.licenses = {name: Profile(count) for name, count in cluster.licenses.items()}
        self._cluster = cluster
        self._resources = resources
        self._users_matter = users_matter
        self._named: dict[str, list[Series]] = {}
        self._access: dict[str | tuple[str, ...], int] = {}
        for one in series:
            if one.first.named:
                self._named.setdefault(one.first.name, []).append(one)
            if one.first.named or one.first.users:
                self._access.setdefault(one.first.users or one.first.name, len(self._access))
        self._guests = {user for one in series for user in one.first.users}
        self._users: dict[str, int] = {}
        self._requests: dict[Hashable, Request] = {}
        self._parts: dict[Hashable, Part] = {}
        self._masks: dict[Hashable, Column] = {}

    def request(self, job: JobView, extra: bool = False) -> Request:
        """The job's request; as an `extra` job, it holds no slots."""
        user = job.user if self._users_matter or job.user in self._guests else None
        key = (_ASKED(job), job.memory > 0 and job.memory, user, extra)
        request = self._requests.get(key)
        if request is None:
            request = Request(len(self._requests), job.claim)
            partitions = self._cluster.partitions_of(job.queue) or (None,)
            named = self._named.get(job.reservation, [])
            ways = [(one, series) for one in partitions for series in (*named, None)]
            if len(ways) > 1:
                request.choices = [Request(request.number, job.claim) for _ in ways]
            for choice, (partition, series) in zip(request.choices, ways, strict=True):
                self._describe(choice, job, partition, series, extra)
                if named and series is None:
                    choice.opens = max(one.last_end for one in named)
            self._requests[key] = request
        return request

    def access(self, block: Block) -> int:
        """A number that is equal for the blocks that admit the same jobs; -1 for those that admit none."""
        return self._access[block.users or block.name] if block.named or block.users else -1

    def _describe(
        self, request: Request, job: JobView, partition: Partition | None, series: Series | None, extra: bool
    ) -> None:
        cluster, task = self._cluster, job.cores_per_task or 1
        request.queue = partition.name if partition else job.queue
        request.series = series
        request.by_tasks = job.any_nodes
        request.parts = job.cores // task if job.any_nodes else job.nodes
        tasks, request.wider = divmod(job.cores // task, request.parts)
        required = cluster.nodes_named(job.required_nodes) if job.required_nodes else []
        request.required = required if len(required) < job.nodes else []
        request.contiguous = cluster.placement == "contiguous" and not required
        request.least_loaded = cluster.placement == "least_loaded" or bool(partition and partition.least_loaded)
        request.exclusive_user = bool(
            cluster.shared and (job.exclusive_user or (partition and partition.exclusive_user))
        )
        if request.exclusive_user and not self._users_matter:
            raise InputError(f"Job {job.id} has `exclusive_user`, which needs a workload in which some job has it.")
        request.user = self._users.setdefault(job.user, len(self._users))
        request.admitted_to = frozenset(
            number
            for key, number in self._access.items()
            if (job.user in key if isinstance(key, tuple) else series is not None and key == job.reservation)
        )
        request.any_gpu_type = bool(job.gpus and not job.gpu_type and self._resources.type_rows)
        counts = parse_counts(job.licenses)
        request.licenses = [(self.licenses[name], count) for name, count in counts.items() if name in self.licenses]
        request.part = self._part(job, request, tasks * task, extra)

    def _part(self, job: JobView, request: Request, cores: int, extra: bool) -> Part:
        names, block = self._resources.names, request.series.first if request.series else None
        slots = ("slots", f"slots of {block.name}" if block and block.cores else UNRESERVED)
        memory = job.memory if job.memory > 0 and not job.all_memory else 0.0
        gpus = -(-job.gpus // request.parts)
        shares = {"memory": float(memory_share(memory, request.parts)), "gpus": gpus, f"gpu:{job.gpu_type}": gpus}
        on_each_node = {f"gres:{name}": count for name, count in parse_counts(job.gres).items()}
        first = dict.fromkeys(slots, cores) | shares | on_each_node
        further = dict.fromkeys(slots, job.cores_per_task or 1) | (shares if job.any_nodes else {})
        takes = {name: _SHARE for name, amount in first.items() if amount}
        if extra:
            takes |= dict.fromkeys(slots, _NONE)
        elif job.exclusive or not self._cluster.shared:
            takes |= {name: _ALL for name in ("slots", UNRESERVED) if name in slots}
        if job.all_memory:
            takes["memory"] = _ALL
        only = "" if request.required else job.required_nodes
        where = (
            request.queue,
            job.features,
            job.gpu_type if job.gpus else "",
            only,
            job.excluded_nodes,
            block.node_ids if block else None,
        )
        most = 2**30 if job.any_nodes else 1 + bool(request.wider)
        rows = [tuple(amounts.get(name, 0) for name in names) for amounts in (first, further, takes)]
        key = (where, most, *rows)
        if key not in self._parts:
            self._parts[key] = Part(self._allowed(*where), most, *rows)
        return self._parts[key]

    def _allowed(
        self, queue: str, features: str, gpu_type: str, only: str, excluded: str, reserved: tuple[int, ...] | None
    ) -> Column:
        key = (queue, features, gpu_type, only, excluded, reserved)
        if key not in self._masks:
            cluster = self._cluster
            groups = np.logical_and(cluster.groups_of_queue(queue), cluster.groups_with(features))
            if gpu_type and any(group.gpu_types for group in cluster.groups):
                groups &= [gpu_type in group.gpu_types for group in cluster.groups]
            allowed = np.repeat(groups, [group.nodes for group in cluster.groups])
            self._masks[key] = np.packbits(allowed & cluster.nodes_within(only, excluded, reserved))
        return self._masks[key]
