"""The worked cases of the slot:core study, each with the value that it should give and the one that it does."""

from typing import NamedTuple

import numpy as np

from simulator.analyses.risk.model import risk, roll
from simulator.analyses.risk.simulation import run_backlog, simulate_full_node
from simulator.metrics.intervals import CONFIDENCE
from simulator.slowdown.cpu.histogram import Histogram
from simulator.slowdown.cpu.sharing import CpuSharing
from workloads._common.units import HOUR

HALF_OR_FULL = Histogram.of([0.5, 1.0])
# Efficiency, slots and cores; then the CPU utilization and the throughput gain.
_CONSTANT_CASES = ((0.8, 5, 4, 1.0, 1 / 4), (0.9, 13, 12, 0.975, 1 / 12), (0.75, 16, 12, 1.0, 1 / 3))
_WEIGHTED_TOTALS = (2, 4, 13, 15, 15, 15, 13, 11, 2)


class Case(NamedTuple):
    """An expected value beside the measured one."""

    name: str
    expected: float
    measured: float
    tolerance: float = 1e-9
    """Rounding, or the half-width of a confidence interval."""

    @property
    def passed(self) -> bool:
        return abs(self.measured - self.expected) <= self.tolerance


def model_cases() -> list[Case]:
    """Return every worked case, by convolution."""
    cases = []
    for efficiency, slots, cores, utilization, gain in _CONSTANT_CASES:
        name, row = _name(efficiency, slots, cores), risk(Histogram.of([efficiency]), cores, slots)
        cases += [
            Case(f"{name}: CPU utilization", utilization, row.cpu_utilization),
            Case(f"{name}: throughput gain", gain, row.throughput_gain),
            Case(f"{name}: overload probability", 0.0, row.overload_probability),
        ]
    fair = [1.0] * 6
    cases.append(Case("Three fair dice: P(10)", 27 / 216, roll(fair, fair, fair)[10]))
    totals = roll(fair, [2, 2, 9, 2])
    for total, ways in enumerate(_WEIGHTED_TOTALS, 2):
        cases.append(Case(f"A fair die and one weighted 2:2:9:2: P({total})", ways / 90, totals[total]))
    name, row = _name("0.5 or 1", 5, 4), risk(HALF_OR_FULL, 4, 5)
    return [
        *cases,
        Case(f"{name}: overload probability", 6 / 32, row.overload_probability),
        Case(f"{name}: CPU utilization", 0.91016, row.cpu_utilization, 5e-6),
        Case(f"{name}: time overloaded", 0.2091, row.time_overloaded, 5e-5),
        Case(f"{name}: time-weighted CPU utilization", 0.91255, row.time_weighted_cpu_utilization, 5e-6),
    ]


def engine_cases() -> list[Case]:
    """Return the cases of constant efficiency, simulated with one slot per core and with more."""
    cases = []
    for efficiency, slots, cores, utilization, gain in _CONSTANT_CASES:
        run = np.full(slots * cores, HOUR)  # whole rounds, with either number of slots
        before, after = (run_backlog(run, efficiency, cores, count, CpuSharing()).summary for count in (cores, slots))
        name = f"{_name(efficiency, slots, cores)}, simulated"
        cases += [
            Case(f"{name}: CPU utilization at one slot per core", efficiency, before["cpu_utilization"]),
            Case(f"{name}: CPU utilization", utilization, after["cpu_utilization"]),
            Case(f"{name}: throughput gain", gain, before["makespan"] / after["makespan"] - 1),
            Case(f"{name}: worst slowdown", 1.0, after["cpu_sharing"]["max_slowdown"]),
        ]
    return cases


def full_node_cases(
    histogram: Histogram = HALF_OR_FULL,
    cores: int = 4,
    slots: int = 5,
    *,
    jobs: int = 30_000,
    seed: int = 0,
    confidence: float = CONFIDENCE,
) -> list[Case]:
    """Check a node kept full against the time-weighted model. The default jobs tell that from the plain dice."""
    model = risk(histogram, cores, slots)
    node, _ = simulate_full_node(histogram, cores, slots, jobs=jobs, seed=seed, confidence=confidence)
    name = f"{slots} slots on {cores} cores kept full, simulated"
    return [
        Case(f"{name}: {metric}", expected, interval.mean, interval.half_width)
        for metric, expected, interval in (
            ("time overloaded", model.time_overloaded, node["time_overloaded"]),
            ("CPU utilization", model.time_weighted_cpu_utilization, node["cpu_utilization"]),
        )
    ]


def _name(efficiency: object, slots: int, cores: int) -> str:
    return f"Efficiency {efficiency}, {slots} slots on {cores} cores"
