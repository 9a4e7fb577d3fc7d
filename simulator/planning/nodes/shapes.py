"""How a job lies on nodes: evenly on a number of them, or with its cores anywhere."""

from __future__ import annotations

from abc import ABC, abstractmethod
from math import inf

import numpy as np

from simulator.cluster.machine import Cluster, memory_share
from simulator.core.views import JobView
from workloads.table import Column

ALL = slice(None)
_MOST_SHAPES = 4096


class Machine:
    """The nodes' fixed resources. Those that no group limits are left out, and so cost nothing."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        limited = [name for name in ("memory", "gpus") if np.isfinite(cluster.per_node(name)).any()]
        self.resources = ["slots", *limited]
        self.totals = np.array([cluster.per_node(name) for name in self.resources], dtype=float)
        self.slots: Column = self.totals[0]
        self._least_slots: dict[tuple[object, ...], Column] = {}
        self._shapes: dict[tuple[object, ...], Shape] = {}

    def shape(self, job: JobView, extra: bool = False) -> Shape:
        """Jobs that ask for the same get the same object."""
        memory = job.memory if job.memory > 0 else 0.0
        whole = not extra and (job.exclusive or not self._cluster.shared)
        key = (job.nodes, job.cores, memory, job.gpus, whole, job.any_nodes, job.queue, job.features)
        shape = self._shapes.get(key)
        if shape is None:
            if len(self._shapes) > _MOST_SHAPES:
                self._shapes.clear()
                self._least_slots.clear()
            kind = Loose if job.any_nodes else Even
            shape = self._shapes[key] = kind(self, job, memory, whole)
        return shape

    def least_slots(self, job: JobView, whole: bool, cores: int) -> Column:
        """The slots that must be free on each node for `cores` of the job; infinite where it may not run."""
        key = (job.queue, job.features, whole, cores)
        if key not in self._least_slots:
            cluster = self._cluster
            groups = np.logical_and(cluster.groups_of_queue(job.queue), cluster.groups_with(job.features))
            allowed = np.repeat(groups, [group.nodes for group in cluster.groups])
            self._least_slots[key] = np.where(allowed, np.maximum(self.slots * whole, cores), inf)
        return self._least_slots[key]


class Shape(ABC):
    """A job's request. A node's *offer* is how much of it the node can take: 0 for nothing, and more is better."""

    parts: int
    """The nodes or the cores that it needs, whichever it asks for."""

    def __init__(self, machine: Machine, job: JobView, whole: bool, cores: int, each: dict[str, float]) -> None:
        """A part of the job takes `cores` slots, and `each` of the other resources."""
        self._least_slots = machine.least_slots(job, whole, cores)
        self._slots = machine.slots
        self._whole = whole
        self._each = np.array([[cores], *([each.get(name, 0.0)] for name in machine.resources[1:])], dtype=float)
        self._needs = [(row, each[name]) for row, name in enumerate(machine.resources) if each.get(name)]
        self.part = (job.any_nodes, job.queue, job.features, whole, cores, *each.values())
        """Equal for shapes that differ only in their number of parts."""

    @abstractmethod
    def offers(self, free: Column, nodes: Column | slice = ALL) -> Column:
        """The offers of `nodes`, which have `free` [resource, ..., node]."""

    @abstractmethod
    def parts_held(self, offers: Column) -> Column:
        """How many of its parts each offer holds."""

    def count(self, offers: Column) -> float:
        """How many of its parts these offers hold together."""
        return float(self.parts_held(offers).sum())

    def enough(self, offers: Column) -> bool:
        """Whether these offers together hold the job."""
        return self.count(offers) >= self.parts

    @abstractmethod
    def split(self, order: Column, offers: Column) -> tuple[Column, Column]:
        """The first nodes in `order` that hold the job, sorted, and what it takes of each [resource, node]."""

    @abstractmethod
    def stretches(self, offers: Column) -> Column:
        """For each node, where the stretch of consecutive nodes from it that holds the job stops; 0 if none does."""

    @abstractmethod
    def earliest(self, times: Column, offers: Column) -> float:
        """When offers that grow at `times`, both [step, node], are first enough."""


class Even(Shape):
    """A number of nodes. Where the cores do not divide evenly, a node offers 2 if it can take one core more."""

    def __init__(self, machine: Machine, job: JobView, memory: float, whole: bool) -> None:
        self.parts = job.nodes
        self._cores, self._wider = divmod(job.cores, job.nodes)
        each = {"memory": float(memory_share(memory, job.nodes)), "gpus": -(-job.gpus // job.nodes)}
        super().__init__(machine, job, whole, self._cores, each)

    def offers(self, free: Column, nodes: Column | slice = ALL) -> Column:
        offers: Column = free[0] >= self._least_slots[nodes]
        for row, amount in self._needs:
            offers &= free[row] >= amount
        return offers.view(np.int8) + (offers & (free[0] > self._cores)) if self._wider else offers

    def parts_held(self, offers: Column) -> Column:
        return offers > 0

    def count(self, offers: Column) -> float:
        return int(np.count_nonzero(offers))

    def enough(self, offers: Column) -> bool:
        if np.count_nonzero(offers) < self.parts:
            return False
        return not self._wider or bool(np.count_nonzero(offers > 1) >= self._wider)

    def split(self, order: Column, offers: Column) -> tuple[Column, Column]:
        amounts = self._each.repeat(self.parts, axis=1)
        if self._wider:
            wide = offers[order] > 1
            wide &= wide.cumsum() <= self._wider
            nodes = np.concatenate([order[wide], order[~wide][: self.parts - self._wider]])
            amounts[0] += nodes.argsort() < self._wider
        else:
            nodes = order[: self.parts].copy()
        nodes.sort()
        if self._whole:
            amounts[0] = self._slots[nodes]
        return nodes, amounts

    def stretches(self, offers: Column) -> Column:
        stops = np.minimum(np.arange(len(offers)) + self.parts, len(offers))
        holds = (_sums(offers > 0, stops) == self.parts) & (_sums(offers > 1, stops) >= self._wider)
        return np.where(holds, stops, 0)

    def earliest(self, times: Column, offers: Column) -> float:
        earliest = _nth_ready(times, offers, self.parts)
        return max(earliest, _nth_ready(times, offers > 1, self._wider)) if self._wider else earliest


class Loose(Shape):
    """Cores on any nodes, with memory in proportion. A node offers cores."""

    def __init__(self, machine: Machine, job: JobView, memory: float, whole: bool) -> None:
        self.parts = job.cores
        super().__init__(machine, job, whole, 1, {"memory": float(memory_share(memory, job.cores))})

    def offers(self, free: Column, nodes: Column | slice = ALL) -> Column:
        offers: Column = free[0] * (free[0] >= self._least_slots[nodes])
        for row, amount in self._needs:
            offers = np.minimum(offers, np.floor(np.maximum(free[row], 0) / amount))
        return offers

    def parts_held(self, offers: Column) -> Column:
        return offers

    def split(self, order: Column, offers: Column) -> tuple[Column, Column]:
        cores = offers[order[: self.parts]]
        total = cores.cumsum()
        last = total.searchsorted(self.parts)
        cores[last] -= total[last] - self.parts
        rising = order[: last + 1].argsort()
        nodes, amounts = order[rising], self._each * cores[rising]
        if self._whole:
            amounts[0] = self._slots[nodes]
        return nodes, amounts

    def stretches(self, offers: Column) -> Column:
        total = offers.cumsum()
        stops = np.minimum(total.searchsorted(total - offers + self.parts) + 1, len(offers))
        return np.where((_sums(offers, stops) >= self.parts) & (_sums(offers == 0, stops) == 0), stops, 0)

    def earliest(self, times: Column, offers: Column) -> float:
        gains = np.diff(offers, axis=0, prepend=0)
        growing = gains > 0
        times = times[growing]
        order = times.argsort()
        position = gains[growing][order].cumsum().searchsorted(self.parts)
        return float(times[order[position]]) if position < len(order) else inf


def _sums(values: Column, stops: Column) -> Column:
    """The sum of values[i : stops[i]] for each i."""
    total = values.cumsum()
    sums: Column = total[stops - 1] - total + values
    return sums


def _nth_ready(times: Column, offers: Column, count: int) -> float:
    ready = np.where(offers, times, inf).min(axis=0)
    if count > len(ready):
        return inf
    ready.partition(count - 1)
    return float(ready[count - 1])
