"""Slurm's priority: a weighted sum of factors, recalculated periodically, and the queue in that order."""

from bisect import bisect_left, insort
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from policies.slurm.fair_tree import FairTree
from policies.slurm.options import Partition, Qos, Weights
from policies.slurm.timer import Timer
from policies.slurm.usage import DecayedUsage
from simulator import Cluster, Column, JobView, RunView

_PLAIN_PARTITION, _PLAIN_QOS = Partition(), Qos()


@dataclass(frozen=True)
class Formula:
    weights: Weights
    max_age: float
    half_life: float
    recalculation: Timer
    favor_small: bool
    partitions: Mapping[str, Partition]
    qos: Mapping[str, Qos]


class Factors(NamedTuple):
    """Each times its weight, as sprio shows them."""

    age: float
    fair_share: float
    size: float
    partition: float
    qos: float


class _Waiting(NamedTuple):
    job: JobView
    eligible: float
    user: int
    tier: int
    fixed: float
    """The weighted factors that never change."""


class PriorityQueue:
    """The eligible jobs. With no weights they are in submit order less their nice values, as under priority/basic.

    Age and usage are as of the last recalculation, which is only carried out if the order is asked for.
    """

    def __init__(self, formula: Formula, tree: FairTree, cluster: Cluster) -> None:
        self._formula = formula
        self._weights = weights = formula.weights
        self._tree = tree
        self._usage = DecayedUsage(formula.half_life)
        self._recalculation = formula.recalculation
        self._nodes, self._cores = cluster.node_count, cluster.slot_count
        self._top_partition = max((one.priority for one in formula.partitions.values()), default=1) or 1
        self._top_qos = max((one.priority for one in formula.qos.values()), default=1) or 1
        self._basic = weights == Weights()
        self._varies = bool(weights.age or weights.fair_share)
        self._waiting: dict[JobView, _Waiting] = {}
        self._charges: dict[int, tuple[int, float]] = {}
        self._ranked: list[JobView] = []
        self._ranked_for: tuple[float, int] | None = None
        self._keys: dict[JobView, tuple[int, float, int]] = {}
        self._shares = np.zeros(1)
        self._unranked: list[JobView] = []

    def add(self, job: JobView, partition: str, now: float) -> None:
        """A job is eligible from `now`."""
        user = self._tree.number(job.account, job.user) if self._weights.fair_share else 0
        settings = self._formula.partitions.get(partition, _PLAIN_PARTITION)
        fixed = 0.0 if self._basic else sum(self._fixed_factors(job, settings))
        self._waiting[job] = _Waiting(job, now, user, settings.tier, fixed)
        self._unranked.append(job)

    def __contains__(self, job: JobView) -> bool:
        return job in self._waiting

    def remove(self, job: JobView) -> None:
        del self._waiting[job]
        if job in self._keys:
            del self._ranked[bisect_left(self._ranked, self._keys[job], key=self._keys.__getitem__)]
            del self._keys[job]
        else:
            self._unranked.remove(job)

    def start(self, run: RunView) -> None:
        """The job leaves the queue, and its user is charged from now on."""
        job, user = run.job, self._waiting[run.job].user
        self.remove(job)
        if self._weights.fair_share:
            charge = self._charges[job.index] = (
                user,
                run.cores * self._formula.qos.get(job.qos, _PLAIN_QOS).usage_factor,
            )
            self._usage.start(*charge, run.start)

    def end(self, job: JobView, now: float) -> None:
        if job.index in self._charges:
            self._usage.stop(*self._charges.pop(job.index), now)

    def ranked(self, now: float) -> list[JobView]:
        """The jobs, highest priority first. A copy."""
        if len(self._waiting) < 2:
            return list(self._waiting)
        time = self._recalculation.last(now) if self._varies else 0.0
        # A new user changes every rank's share.
        if (state := (time, len(self._tree.users))) != self._ranked_for:
            self._ranked_for = state
            self._shares = self._fair_shares(time)
            self._ranked, self._keys, self._unranked = [], {}, list(self._waiting)
        if self._unranked:
            self._rank(time)
        return self._ranked.copy()

    def next_change(self, now: float) -> float:
        """The earliest time at which the order may change by itself."""
        return self._recalculation.after(now) if self._varies and len(self._waiting) > 1 else inf

    def factors(self, job: JobView, partition: str, now: float) -> Factors:
        waiting, time = self._waiting[job], self._recalculation.last(now)
        share = self._fair_shares(time).item(waiting.user)
        age = min(1.0, max(0.0, time - waiting.eligible) / self._formula.max_age)
        fixed = self._fixed_factors(job, self._formula.partitions.get(partition, _PLAIN_PARTITION))
        return Factors(self._weights.age * age, self._weights.fair_share * share, *fixed)

    def _fair_shares(self, time: float) -> Column:
        if not self._weights.fair_share:
            return self._shares
        return self._tree.factors(self._usage.at(time, len(self._tree.users)))

    def _fixed_factors(self, job: JobView, partition: Partition) -> tuple[float, float, float]:
        # A job that asked only for CPUs has asked for at least one node.
        size = ((1 if job.any_nodes else job.nodes) / self._nodes + job.cores / self._cores) / 2
        return (
            self._weights.size * (1 - size if self._formula.favor_small else size),
            self._weights.partition * partition.priority / self._top_partition,
            self._weights.qos * self._formula.qos.get(job.qos, _PLAIN_QOS).priority / self._top_qos,
        )

    def _rank(self, time: float) -> None:
        """Put the unranked jobs in their places."""
        new = [self._waiting[job] for job in self._unranked]
        self._unranked = []
        shares, keys = self._shares, self._keys
        age_weight, share_weight, max_age = self._weights.age, self._weights.fair_share, self._formula.max_age
        for job, eligible, user, tier, fixed in new:
            if self._basic:
                priority = -job.index - job.nice
            else:
                age = min(1.0, max(0.0, time - eligible) / max_age)
                priority = max(1, int(age_weight * age + share_weight * shares.item(user) + fixed) - job.nice)
            keys[job] = (-tier, -priority, job.index)
        if len(new) > 1:
            self._ranked = sorted(keys, key=keys.__getitem__)
        else:
            insort(self._ranked, new[0].job, key=keys.__getitem__)
