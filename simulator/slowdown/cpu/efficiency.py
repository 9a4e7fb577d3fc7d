"""How much CPU each job's threads ask for, and how that varies while the job runs."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from math import inf
from typing import Annotated, Literal

import msgspec
import numpy as np

from simulator.slowdown.cpu.histogram import Histogram, logged_efficiency, read_histogram
from workloads import InputError, Workload
from workloads._common.seeds import random_stream
from workloads._common.settings import Duration, Settings, Share
from workloads.errors import suggestion
from workloads.table import Column

_MOST_PHASES = 20_000_000
_PHASES_PER_DRAW = 16


class Phase(Settings, frozen=True):
    """An efficiency that holds for `length` seconds of work."""

    efficiency: Share
    length: Duration


class Distribution(Settings, frozen=True):
    """One of `values`, `between`, `histogram` and `cycle`; with none, the log's efficiency."""

    values: tuple[Share, ...] = ()
    weights: tuple[Annotated[float, msgspec.Meta(ge=0, le=1e15)], ...] = ()
    between: tuple[Share, Share] | None = None
    histogram: str | None = None
    cycle: tuple[Phase, ...] = ()
    """Phases that every job goes through in this order, again and again."""
    phase: Duration | None = None
    """The mean length of random phases. Each draws afresh; with the log's efficiency, each is all busy or all idle."""

    def __post_init__(self) -> None:
        if sum(map(bool, (self.values, self.between, self.histogram, self.cycle))) > 1:
            raise InputError("give only one of `values`, `between`, `histogram` and `cycle`")
        if self.weights and (len(self.weights) != len(self.values) or not any(self.weights)):
            raise InputError("`weights` needs one number for each of `values`, not all 0")
        if self.between and self.between[0] > self.between[1]:
            raise InputError("`between` needs the lower end first")
        if self.cycle and self.phase is not None:
            raise InputError("a `cycle` has its own lengths: remove `phase`")
        if self.phase == 0 or any(one.length == 0 for one in self.cycle):
            raise InputError("a phase must be longer than 0")


EfficiencySpec = Literal["log"] | Share | Distribution
Phases = Iterator[tuple[float, float]]
"""Endless pairs of an efficiency and the seconds of work for which it holds."""


class _Source:
    """The efficiency of one class of jobs."""

    def __init__(self, spec: EfficiencySpec) -> None:
        if not isinstance(spec, Distribution):
            spec = Distribution() if spec == "log" else Distribution(values=(spec,))
        self._spec = spec
        self._histogram = read_histogram(spec.histogram) if spec.histogram else None
        if spec.values:
            self._histogram = Histogram.of(list(spec.values), list(spec.weights) or None)
        self.from_log = not (self._histogram or spec.between or spec.cycle)
        self.mean_phase = float(np.mean([one.length for one in spec.cycle])) if spec.cycle else spec.phase or inf

    def draw(self, rng: np.random.Generator, count: int) -> Column:
        if self._histogram:
            return rng.choice(self._histogram.values, count, p=self._histogram.probabilities)
        low, high = self._spec.between or (0.0, 1.0)
        return rng.uniform(low, high, count)

    def phases(self, rng: np.random.Generator, logged: float) -> Phases:
        yield from itertools.cycle((one.efficiency, one.length) for one in self._spec.cycle)
        while True:
            drawn = self.draw(rng, _PHASES_PER_DRAW)
            efficiencies = (drawn < logged).astype(float) if self.from_log else drawn
            lengths = rng.exponential(self.mean_phase, _PHASES_PER_DRAW)
            yield from zip(efficiencies.tolist(), lengths.tolist(), strict=True)


class Efficiencies:
    """Every job's efficiency. A job's draws depend only on the seed and its row, so all policies meet the same jobs."""

    def __init__(
        self, jobs: Workload, default: EfficiencySpec, by_queue: Mapping[str, EfficiencySpec], unknown: float, seed: int
    ) -> None:
        self._seed = seed
        self._sources = [_Source(spec) for spec in (default, *by_queue.values())]
        source_of = _classes(jobs, list(by_queue))
        efficiency = logged_efficiency(jobs)
        for position, source in enumerate(self._sources):
            if not source.from_log:
                drawn = source.draw(random_stream(seed, "cpu efficiency"), len(jobs))
                efficiency = np.where(source_of == position, drawn, efficiency)
        self.warnings = []
        if count := np.sum(np.isnan(efficiency) & (jobs["run"] > 0)):
            self.warnings.append(
                f"{count:,} jobs have no CPU time in the log, and run at an efficiency of {unknown:g}. "
                "The slowdown model cpu has the options `unknown` and `efficiency`."
            )
        if count := np.sum(efficiency > 1 + 1e-9):
            self.warnings.append(f"{count:,} jobs have more CPU time than their cores can give, and are cut to it.")
        self.constant: list[float] = np.minimum(np.nan_to_num(efficiency, nan=unknown), 1.0).tolist()
        """By job; it applies to those that have no phases."""
        self._source_of: list[int] = source_of.tolist()
        phases = np.sum(jobs["run"] / np.array([source.mean_phase for source in self._sources])[source_of])
        if phases > _MOST_PHASES:
            raise InputError(f"slowdown: the jobs would have {phases:.3g} phases, too many to run. Make them longer.")

    def phases(self, index: int) -> Phases | None:
        """Return a job's phases from its beginning, or None if its efficiency is constant."""
        source = self._sources[self._source_of[index]]
        if source.mean_phase == inf:
            return None
        return source.phases(random_stream(self._seed, f"cpu phases {index}"), self.constant[index])


def _classes(jobs: Workload, queues: list[str]) -> Column:
    """For each job, its queue's place in `queues` counted from 1, or 0."""
    classes = np.zeros(len(jobs), dtype=np.int64)
    for position, queue in enumerate(queues, 1):
        members = jobs["queue"] == queue
        if not members.any():
            known = set(jobs["queue"].tolist()) - {""}
            advice = suggestion(queue, known) if known else "The jobs have no queues: use `efficiency` alone."
            raise InputError(f"slowdown.by_queue: no job is in the queue {queue!r}. {advice}")
        classes[members] = position
    return classes
