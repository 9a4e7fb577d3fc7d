"""The risk of more slots than cores. Each slot rolls a die loaded with the histogram of efficiencies."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulator.slowdown.cpu.histogram import Histogram
from workloads.table import Column

MOST_SLOTS = 4096
_FINEST_GRID, _FALLBACK_GRID = 1000, 100
_NEGLIGIBLE = 1e-20
_NEGLIGIBLE_RISK = 1e-15  # so near the cut-off tail that the slowdown within it is not known
_SPARSE = 8  # with under one face in so many, adding shifted copies beats np.convolve


class Totals(NamedTuple):
    """A distribution of whole numbers: `probabilities[i]` is that of `least + i`."""

    least: int
    probabilities: Column

    def plus(self, die: Totals) -> Totals:
        """Return the distribution of the sum, without its negligible tails."""
        faces = np.flatnonzero(die.probabilities)
        if len(faces) * _SPARSE > len(die.probabilities):
            summed = np.convolve(self.probabilities, die.probabilities)
        else:
            summed = np.zeros(len(self.probabilities) + len(die.probabilities) - 1)
            for face in faces:
                summed[face : face + len(self.probabilities)] += die.probabilities[face] * self.probabilities
        kept = np.flatnonzero(summed > _NEGLIGIBLE)
        return Totals(self.least + die.least + int(kept[0]), summed[kept[0] : kept[-1] + 1])


NO_DICE = Totals(0, np.ones(1))


def roll(*dice: list[float]) -> dict[int, float]:
    """Return the probability of each total of dice, each given as the weights of its faces 1, 2, 3 and so on."""
    totals = NO_DICE
    for weights in dice:
        totals = totals.plus(Totals(1, np.array(weights) / sum(weights)))
    return dict(enumerate(totals.probabilities.tolist(), totals.least))


@dataclass(frozen=True, eq=False)
class NodeDemand:
    """The CPU demand of a node with a backlog of jobs, in cores."""

    slots: int
    demand: Column
    probabilities: Column
    jobs: Column | None = None
    """How many jobs there are at each demand, where a load threshold leaves slots empty."""

    def time_shares(self, cores: int) -> Column:
        """Return each demand's share of time. An overloaded state lasts longer in proportion to its slowdown."""
        stretched = self.probabilities * np.maximum(1.0, self.demand / cores)
        return np.asarray(stretched / stretched.sum())


class Risk(NamedTuple):
    """What a number of slots gives. The gain is over one slot per core; slowdowns are factors."""

    slots: int
    overload_probability: float
    cpu_utilization: float
    throughput_gain: float
    overload_slowdown: float | None
    """The mean slowdown while overloaded, which is the cost."""
    mean_slowdown: float
    """1 + probability × cost."""
    time_overloaded: float
    time_weighted_cpu_utilization: float
    time_weighted_throughput_gain: float

    @classmethod
    def of(cls, node: NodeDemand, cores: int, mean_efficiency: float) -> Risk:
        """Assess a node of `cores` cores under this demand."""
        load = node.demand / cores
        probability = min(1.0, float(node.probabilities[node.demand > cores].sum()))
        excess = float(np.sum(node.probabilities * np.maximum(0.0, load - 1)))
        idle = float(np.sum(node.probabilities * np.maximum(0.0, 1 - load)))
        mean_load = mean_efficiency * node.slots / cores if node.jobs is None else float(node.probabilities @ load)
        # Exact dice make the two forms equal. With sampled ones, the smaller correction has the smaller error.
        utilization = mean_load - excess if excess < idle else 1 - idle
        weighted = (utilization + excess) / (1 + excess)
        time_overloaded = (probability + excess) / (1 + excess)
        if node.jobs is not None:  # an overloaded node tends to hold more of the jobs
            of_jobs = node.probabilities * node.jobs / (node.probabilities @ node.jobs)
            probability, excess = float(of_jobs[load > 1].sum()), float(of_jobs @ np.maximum(0.0, load - 1))
        return cls(
            node.slots,
            probability,
            utilization,
            utilization / mean_efficiency - 1,
            1 + excess / probability if probability > _NEGLIGIBLE_RISK else None,
            1 + excess,
            time_overloaded,
            weighted,
            weighted / mean_efficiency - 1,
        )


def slot_dice(histogram: Histogram, slots: range) -> Iterator[NodeDemand]:
    """Yield the demand of each number of slots, if each rolls a die of its own."""
    steps = _grid_for(histogram.values)
    die = Totals(0, _on_grid(histogram, steps))
    totals = NO_DICE
    for count in range(1, slots.stop):
        totals = totals.plus(die)
        if count in slots:
            yield NodeDemand(count, (totals.least + np.arange(len(totals.probabilities))) / steps, totals.probabilities)


def risk(histogram: Histogram, cores: int, slots: int) -> Risk:
    """Return the risk of one number of independent slots."""
    return Risk.of(next(slot_dice(histogram, range(slots, slots + 1))), cores, histogram.mean)


def _grid_for(values: Column) -> int:
    """The coarsest grid that holds all the values exactly, or else one of whole percent."""
    if len(values) <= _FINEST_GRID + 1:
        for steps in range(1, _FINEST_GRID + 1):
            if np.all(np.abs(values * steps - np.rint(values * steps)) < 5e-10):
                return steps
    return _FALLBACK_GRID


def _on_grid(histogram: Histogram, steps: int) -> Column:
    """The chances of 0, 1/steps, ... 1. A value between two is split between them, which keeps the mean."""
    places = np.round(histogram.values * steps, 9)
    below = np.floor(places).astype(np.int64)
    upper = histogram.probabilities * (places - below)
    chances = np.bincount(below, histogram.probabilities - upper, steps + 2) + np.bincount(below + 1, upper, steps + 2)
    return np.asarray(chances[:-1])
