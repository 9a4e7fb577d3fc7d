"""The demand of a node that takes no job while its load is above a threshold. It is sampled, not exact."""

from collections.abc import Iterator

import numpy as np

from simulator.analyses.risk.model import NodeDemand, slot_dice
from simulator.slowdown.cpu.histogram import Histogram
from workloads import InputError
from workloads._common.seeds import random_stream

MAX_ROWS, MAX_SLOTS = 64, 1024
_SAMPLED_SLOTS, _FEWEST_NODES = 200_000, 500
_WARM_UP, _TURNOVERS = 3, 6  # in ends for each slot


def threshold_dice(histogram: Histogram, slots: range, threshold: float, seed: int) -> Iterator[NodeDemand]:
    """Yield the demand of each number of slots, if a job starts only while the demand is at most `threshold` cores."""
    if len(slots) > MAX_ROWS or slots[-1] > MAX_SLOTS:
        raise InputError(
            f"--load-threshold takes up to {MAX_ROWS} numbers of slots, none above {MAX_SLOTS:,}. Narrow --slots."
        )
    for plain in slot_dice(histogram, slots):
        never_met = (plain.slots - 1) * histogram.values[-1] <= threshold
        yield plain if never_met else _sample(histogram, plain.slots, threshold + 1e-9, seed)


def _sample(histogram: Histogram, slots: int, threshold: float, seed: int) -> NodeDemand:
    """Follow many nodes from end to end of their jobs. Each job is as likely to end next as any other on its node."""
    rng = random_stream(seed, "load threshold")
    count = max(_FEWEST_NODES, _SAMPLED_SLOTS // slots)
    nodes, faces = np.arange(count), np.cumsum(histogram.probabilities)[:-1]
    efficiency = np.zeros((count, slots))  # a node's jobs come first in its row
    demand, jobs = np.zeros(count), np.zeros(count, dtype=np.int64)
    states = []
    for step in range((_WARM_UP + _TURNOVERS) * slots):
        taking = nodes
        while len(taking := taking[(jobs[taking] < slots) & (demand[taking] <= threshold)]):
            drawn = histogram.values[np.searchsorted(faces, rng.random(len(taking)))]
            efficiency[taking, jobs[taking]] = drawn
            demand[taking] += drawn
            jobs[taking] += 1
        if step >= _WARM_UP * slots:
            states.append((demand.round(8), jobs.copy()))
        ending = rng.integers(jobs)
        jobs -= 1
        demand -= efficiency[nodes, ending]
        efficiency[nodes, ending] = efficiency[nodes, jobs]
    demands, counts = map(np.concatenate, zip(*states, strict=True))
    lasting = 1 / counts  # with more jobs, the next end comes sooner
    return NodeDemand(slots, demands, lasting / lasting.sum(), counts)
