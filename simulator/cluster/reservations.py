"""Reservations and outages, unrolled into blocks as the run reaches them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from heapq import heappop, heappush
from itertools import count, takewhile
from math import inf
from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from simulator.cluster.allocations import parse_node_ranges
from simulator.cluster.machine import Cluster, Reservation
from workloads import InputError, Workload
from workloads._common.moments import resolve_moment
from workloads._common.seeds import random_stream
from workloads.table import Column

_MAX_OCCURRENCES = 100_000


class Block(msgspec.Struct, frozen=True):
    """One occurrence of a reservation or an outage."""

    name: str
    kind: Literal["reservation", "outage"]
    start: float
    end: float
    node_ids: tuple[int, ...] | None = None
    """None for the whole machine."""
    users: tuple[str, ...] = ()
    """Whose jobs may run on the nodes meanwhile."""
    requeue: bool = True
    """Whether the jobs that an outage hits are queued again."""
    drain: bool = False
    """An outage that lets running jobs finish."""
    named: bool = False
    """It is open to the jobs whose `reservation` is its name, and to no others."""
    cores: int = 0
    """The cores that it holds on each of its nodes; 0 for whole nodes."""

    @property
    def stops_everything(self) -> bool:
        """Whether no job can start anywhere meanwhile."""
        return self.node_ids is None and not (self.users or self.named or self.cores)


@dataclass(frozen=True)
class Series:
    """A block and its repeats, the last of which starts before `until`."""

    first: Block
    every: float = inf
    until: float = inf

    def __iter__(self) -> Iterator[Block]:
        return takewhile(lambda block: block.start < self.until, map(self.occurrence, count()))

    @property
    def last_end(self) -> float:
        """When its last occurrence ends; infinite if there is none."""
        if self.every == inf or self.until == inf:
            return self.first.end if self.every == inf else inf
        number = int((self.until - self.first.start) // self.every)
        return self.first.end + (number - (self.first.start + number * self.every >= self.until)) * self.every

    def occurrence(self, number: int) -> Block:
        """The block after `number` repeats. It happens only if it starts before `until`."""
        shift = number * self.every if number else 0.0
        if number > _MAX_OCCURRENCES and self.first.start + shift < self.until:
            raise InputError(
                f"{self.first.name!r} recurs over {_MAX_OCCURRENCES:,} times. Raise `every` or set `until`."
            )
        return replace(self.first, start=self.first.start + shift, end=self.first.end + shift)


def resolve_series(cluster: Cluster, workload: Workload, seed: int, timezone: str | None) -> list[Series]:
    """The cluster's reservations and outages, on the log's time base and on numbered nodes."""
    resolved: list[Series] = []
    for section in ("reservations", "outages"):
        for position, period in enumerate(getattr(cluster, section)):
            key = f"cluster.{section}[{position}]"
            start = resolve_moment(period.start, workload, f"{key}.start", timezone)
            until = inf if period.until is None else resolve_moment(period.until, workload, f"{key}.until", timezone)
            if until <= start:
                raise InputError(f"{key}: `until` must come after `start`.")
            name, end = period.name or f"{section[:-1]} {position + 1}", start + period.duration
            if isinstance(period, Reservation):
                users = () if period.named else period.users
                block = Block(name, "reservation", start, end, users=users, named=period.named, cores=period.cores or 0)
                choices = partial(_nodes_to_reserve, cluster, resolved, start, end if period.every is None else until)
            else:
                block = Block(
                    name, "outage", start, end, requeue=period.jobs == "requeue", drain=period.jobs == "drain"
                )
                choices = partial(_random_nodes, cluster, seed, key)
            block = replace(block, node_ids=_node_ids(period.nodes, cluster, choices, key))
            if block.cores and not cluster.shared:
                raise InputError(f"{key}: `cores` needs nodes that jobs share. Set cluster.shared, or leave it out.")
            resolved.append(Series(block, period.every or inf, until))
    return resolved


def _nodes_to_reserve(cluster: Cluster, earlier: list[Series], start: float, end: float) -> Column:
    """All nodes from the top down, with those that another reservation may hold meanwhile last."""
    taken = np.zeros(cluster.node_count, dtype=bool)
    for series in earlier:
        last_end = series.first.end if series.every == inf else series.until + series.every
        if series.first.node_ids and series.first.start < end and start < last_end:
            taken[list(series.first.node_ids)] = True
    return np.lexsort((-np.arange(cluster.node_count), taken))


def _random_nodes(cluster: Cluster, seed: int, key: str) -> Column:
    return random_stream(seed, key).permutation(cluster.node_count)


def _node_ids(
    nodes: int | str | None, cluster: Cluster, choices: Callable[[], Column], key: str
) -> tuple[int, ...] | None:
    """A count of nodes takes the first of `choices()`."""
    if nodes is None:
        return None
    if isinstance(nodes, int):
        highest, chosen = nodes, choices()[:nodes].tolist()
    elif any(group.name == nodes for group in cluster.groups):
        highest = len(chosen := cluster.nodes_of(nodes))
    elif any(group.hosts for group in cluster.groups) and any(map(str.isalpha, nodes)):
        highest = len(chosen := cluster.nodes_named(nodes))
        if -1 in chosen:
            raise InputError(
                f"{key}.nodes: {nodes[:80]!r} is no group's name, and lists a host that no group's `hosts` has."
            )
    else:
        try:
            ranges = parse_node_ranges(nodes)
        except InputError as error:
            raise InputError(f"{key}.nodes: no group has this name, and {error}") from None
        highest = max((stop for _, stop in ranges), default=0)
        chosen = [node for first, stop in ranges for node in range(first, min(stop, cluster.node_count))]
    if not 0 < highest <= cluster.node_count:
        raise InputError(f"{key}.nodes: the machine has {cluster.node_count} nodes, numbered from 0.")
    return None if len(set(chosen)) == cluster.node_count else tuple(sorted(set(chosen)))


class Calendar:
    """Tells the engine which blocks are announced, begin and end at each instant."""

    def __init__(self, series: list[Series], first_submit: float, longest_limit: float) -> None:
        # Planning further ahead than this gains nothing: no job that starts now gets there.
        self._notice = longest_limit + 2 * max((one.every for one in series if one.every < inf), default=inf)
        self._series, self._first_submit = series, first_submit
        self._coming: dict[str, list[tuple[float, int, int]]] = {"reservation": [], "outage": []}
        for position, one in enumerate(series):
            heappush(self._coming[one.first.kind], (one.first.start, position, 0))
        self._next_reservation, self._next_outage = self._next("reservation"), self._next("outage")
        self._announced: list[Block] = []
        self._in_force: list[tuple[float, int, Block]] = []
        self.begun: list[Block] = []
        self.next_time = first_submit if series else inf

    def known(self) -> list[Block]:
        """The blocks in force, by end, and then the announced reservations, by start."""
        return [block for _, _, block in sorted(self._in_force)] + self._announced

    def advance(self, now: float) -> tuple[list[Block], list[Block], list[Block]]:
        """The blocks that end, are announced and begin at `now`, which is `next_time`."""
        ended, announced, beginning = [], [], []
        while self._in_force and self._in_force[0][0] <= now:
            ended.append(heappop(self._in_force)[2])
        while (block := self._next_reservation) and block.start <= self._horizon(now):
            announced.append(block)
            self._announced.append(block)
            self._next_reservation = self._next("reservation")
        while self._announced and self._announced[0].start <= now:
            beginning.append(self._announced.pop(0))
        while (block := self._next_outage) and block.start <= now:
            announced.append(block)
            beginning.append(block)
            self._next_outage = self._next("outage")
        for block in beginning:
            heappush(self._in_force, (block.end, len(self.begun), block))
            self.begun.append(block)
        self.next_time = min(
            self._in_force[0][0] if self._in_force else inf,
            self._announced[0].start if self._announced else inf,
            self._next_outage.start if self._next_outage else inf,
        )
        return ended, announced, beginning

    def _next(self, kind: str) -> Block | None:
        """The next block of a kind that has not ended before the run, from a heap of (start, series, occurrence)."""
        while self._coming[kind]:
            _, position, number = heappop(self._coming[kind])
            series = self._series[position]
            block, repeat = series.occurrence(number), series.occurrence(number + 1)
            if repeat.start < series.until:
                heappush(self._coming[kind], (repeat.start, position, number + 1))
            if block.end > self._first_submit:
                return replace(block, start=max(block.start, self._first_submit))
        return None

    def _horizon(self, now: float) -> float:
        """The notice must still hold when the calendar is next looked at, at the next reservation at the latest."""
        return next((block.start for block in self._announced if block.start > now), inf) + self._notice
