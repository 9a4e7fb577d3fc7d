"""The classic policies, each a queue order combined with a kind of backfill."""

import sys
from typing import Literal

from policies.queueing import orders
from policies.queueing.backfill import Backfill
from policies.queueing.conservative import Conservative
from policies.units import HOUR
from simulator import Count, JobView, Layer, Order, Policy, SystemView
from workloads import InputError

Kind = Literal["none", "easy", "conservative"]
Depth = Count | Literal["all"]


def queue(
    order: str | Order = "submit", backfill: Kind = "easy", depth: Depth = 1, backfill_order: str | Order | None = None
) -> Policy:
    """Any queue order with any kind of backfill."""
    key = orders.find_order(order)
    return _combine(key, orders.is_fixed(key), backfill, depth, backfill_order)


def fifo(backfill: Kind = "none") -> Policy:
    """Submit order, until a job does not fit."""
    return queue("submit", backfill)


def sjf(backfill: Kind = "none") -> Policy:
    """Shortest limit first, until a job does not fit."""
    return queue("shortest", backfill)


def ljf(backfill: Kind = "none") -> Policy:
    """Longest limit first, until a job does not fit."""
    return queue("longest", backfill)


def edf(backfill: Kind = "none") -> Policy:
    """Earliest deadline first, until a job does not fit."""
    return queue("deadline", backfill)


def easy(order: str | Order = "submit", depth: Depth = 1) -> Policy:
    """Submit order; later jobs may jump ahead if they do not delay the first that waits."""
    return queue(order, "easy", depth)


def easy_sjbf(depth: Depth = 1) -> Policy:
    """EASY, trying the shortest jobs first for backfill."""
    return queue("submit", "easy", depth, "shortest")


def wfp(depth: Depth = 1) -> Policy:
    """EASY on a queue ordered by (wait / limit)³ × nodes."""
    return queue("wfp", "easy", depth)


def f1(depth: Depth = 1) -> Policy:
    """EASY on a queue ordered by log10(limit) × nodes + 870 × log10(submit time from the log's start)."""
    return queue("f1", "easy", depth)


def conservative(order: str | Order = "submit") -> Policy:
    """Every job is promised a start, which no later job may delay."""
    return queue(order, "conservative")


def priority(aging: float = 1.0, backfill: Kind = "none") -> Policy:
    """Highest priority first; a job gains `aging` points for each hour that it waits."""

    def key(job: JobView, now: float) -> float:
        # All jobs age alike, so the order of any two never changes.
        return aging * job.submit / HOUR - job.priority

    return _combine(key, True, backfill)


def random(backfill: Kind = "none") -> Policy:
    """A random order: each job draws its place when it arrives."""
    return _Lottery(backfill)


class _Lottery(Layer):
    def __init__(self, backfill: Kind) -> None:
        super().__init__(_combine(self._draw, True, backfill))

    def begin(self, system: SystemView) -> None:
        self._rng = system.rng
        super().begin(system)

    def _draw(self, job: JobView, now: float) -> float:
        return float(self._rng.random())


def _combine(
    order: Order, fixed: bool, backfill: Kind, depth: Depth = 1, backfill_order: str | Order | None = None
) -> Policy:
    if backfill == "easy":
        behind = None if backfill_order is None else orders.find_order(backfill_order)
        return Backfill(order, fixed, sys.maxsize if depth == "all" else depth, behind)
    if depth != 1 or backfill_order is not None:
        raise InputError("policy: `depth` and `backfill_order` apply only with `backfill: easy`. Remove them.")
    return Backfill(order, fixed, 0) if backfill == "none" else Conservative(order, fixed)
