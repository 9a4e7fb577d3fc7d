"""Dispatch latency: how long a job waits although nothing is in its way."""

from dataclasses import dataclass

import numpy as np

from simulator.analyses.twin.record import Record
from simulator.analyses.twin.room import Room
from workloads._common.units import MINUTE

_QUANTILES = 9
_KEPT = 0.9
_LEAST_JOBS = 10


@dataclass(frozen=True)
class Latency:
    """Equally likely delays, from the waits of `jobs` jobs. None are listed if most started at once."""

    delays: list[float]
    jobs: int
    handover: float
    """A start this soon after an end may have been caused by it."""


def infer_latency(record: Record, room: Room) -> Latency:
    """Take the short waits of the jobs that arrived to room, without the longest tenth."""
    short = record.wait < 15 * MINUTE * record.pace
    waits = record.wait[record.inside & short & room.just_before(record.ready)]
    median = float(np.median(waits)) if len(waits) >= _LEAST_JOBS else 0.0
    handover = float(np.clip(3 * median, record.patience / 5, record.patience))
    delays = np.quantile(waits, (np.arange(_QUANTILES) + 0.5) * _KEPT / _QUANTILES).round().tolist() if median else []
    return Latency(delays, len(waits), handover)
