"""What `schedsim risk` reports, as plain data. docs/studies/oversubscription.md defines every key."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simulator.analyses.risk.log import LoggedJobs
from simulator.analyses.risk.model import NodeDemand, Risk, slot_dice
from simulator.slowdown.cpu.histogram import Histogram
from workloads import InputError

Document = dict[str, Any]

_MOST_SIMULATED = 5
_MOST_SIMULATED_SLOTS = 512  # the time grows with the square of the slots, and is minutes here
_NOTABLE_SHARE = 0.05
_IMPLAUSIBLY_IDLE = 0.01


@dataclass(frozen=True)
class Dice:
    """The efficiencies to roll, and the log behind them, if any."""

    name: str
    histogram: Histogram
    log: LoggedJobs | None = None
    per_job: bool = False
    seed: int = 0

    def demands(self, slots: range) -> Iterator[NodeDemand]:
        return self.log.job_dice(slots, self.seed) if self.log and self.per_job else slot_dice(self.histogram, slots)


def assess(dice: Dice, cores: int, slots: range, max_risk: float) -> Document:
    """A row for each number of slots, and the most of them within `max_risk`."""
    mean = dice.histogram.mean
    if mean < 1e-9:
        raise InputError(f"{dice.name}: the mean efficiency is 0, so no number of slots is a risk. Check the figures.")
    rows = [Risk.of(node, cores, mean) for node in dice.demands(slots)]
    most = max((row for row in rows if row.overload_probability <= max_risk + 1e-12), default=None)
    most_by_time = max((row for row in rows if row.time_overloaded <= max_risk + 1e-12), default=None)
    return {
        "source": dice.name,
        "dice": "job" if dice.per_job else "slot",
        "cores": cores,
        "mean_efficiency": mean,
        **(_account(dice.log) if dice.log else {}),
        "max_risk": max_risk,
        "most_slots": most and most.slots,
        "time_weighted_most_slots": most_by_time and most_by_time.slots,
        "sentence": sentence(most or rows[0], cores),
        "rows": [row._asdict() for row in rows],
        "warnings": _warnings(dice.log, dice.per_job) if dice.log else [],
    }


def sentence(row: Risk, cores: int) -> str:
    """The study's way to tell management."""
    change = "more" if row.throughput_gain > -1e-9 else "less"
    gain = f"{row.slots:,} slots on {cores:,} cores give {abs(row.throughput_gain):.1%} {change} throughput"
    if row.overload_slowdown is None:
        return f"{gain}, with no job running slower."
    return (
        f"{gain}, for {_percent(row.overload_probability)} of jobs running "
        f"{_percent(row.overload_slowdown - 1, 'about ')} slower."
    )


def compare_with_measured(dice: Dice, cores: int, slots: int, measured: Histogram) -> Document:
    """The model's share of time nearest each measured utilization, beside the measured share."""
    node = next(dice.demands(range(slots, slots + 1)))
    utilization, shares = np.minimum(1.0, node.demand / cores), node.time_shares(cores)
    between = (measured.values[1:] + measured.values[:-1]) / 2
    # What lies on the edge between two bins goes half to each.
    sides = np.searchsorted(between, utilization - 1e-9), np.searchsorted(between, utilization + 1e-9)
    model = np.mean([np.bincount(bins, shares, len(measured.values)) for bins in sides], axis=0)
    return {
        "slots": slots,
        "measured_mean": measured.mean,
        "model_mean": float(np.sum(utilization * shares)),
        "largest_gap": float(np.abs(np.cumsum(model - measured.probabilities)).max()),
        "bins": [
            {"utilization": value, "measured": seen, "model": expected}
            for value, seen, expected in np.column_stack([measured.values, measured.probabilities, model]).tolist()
        ],
    }


def add_simulated(document: Document, dice: Dice, progress: Callable[[int, int], None]) -> None:
    """Give a few of the rows the figures of a simulated node."""
    from simulator.analyses.risk.simulation import simulate_full_node

    rows = _rows_to_simulate(document["rows"], document["most_slots"])
    if rows[-1]["slots"] > _MOST_SIMULATED_SLOTS:
        raise InputError(f"--simulate takes nodes of up to {_MOST_SIMULATED_SLOTS} slots. Lower --slots.")
    for done, row in enumerate(rows):
        progress(done, len(rows))
        node = simulate_full_node(dice.histogram, document["cores"], row["slots"], seed=dice.seed)
        row["simulated"] = {
            "time_overloaded": node.time_overloaded.to_json(),
            "cpu_utilization": node.cpu_utilization.to_json(),
            "jobs": node.jobs,
        }


def spread(rows: Sequence[Document], count: int) -> list[Document]:
    """At most `count` rows, evenly spaced from the first to the last."""
    return [rows[index] for index in np.unique(np.linspace(0, len(rows) - 1, count).round().astype(int))]


def _rows_to_simulate(rows: list[Document], most_slots: int | None) -> list[Document]:
    if len(rows) <= _MOST_SIMULATED:
        return rows
    # Where overload is rare or nearly constant, too few batches differ for a sound interval.
    uncertain = [row for row in rows if 0.02 < row["time_overloaded"] < 0.98]
    chosen = {most_slots, *(row["slots"] for row in spread(uncertain or rows, _MOST_SIMULATED - 1))}
    return [row for row in rows if row["slots"] in chosen]


def _percent(share: float, prefix: str = "") -> str:
    return f"{prefix}{share:.1%}" if share >= 0.001 else "under 0.1%"


def _account(log: LoggedJobs) -> Document:
    usable, skipped = len(log.run), sum(log.skipped.values())
    return {
        "jobs": {"read": usable + skipped, "usable": usable, "skipped": skipped},
        "skipped": log.skipped,
        "notes": log.notes,
        "capped": log.capped,
        "parallel_share": log.parallel_share,
    }


def _warnings(log: LoggedJobs, per_job: bool) -> list[str]:
    warnings = []
    if log.parallel_share > _NOTABLE_SHARE and not per_job:
        warnings.append(
            f"Parallel jobs hold {log.parallel_share:.0%} of the reserved time. Their slots are not independent dice, "
            "so overload comes at fewer slots than shown. Add --per-job to roll one die for each job."
        )
    if log.unknown_share > _NOTABLE_SHARE:
        warnings.append(f"{log.unknown_share:.0%} of the reserved time has no CPU time, and may differ from the rest.")
    if log.far_over_share > _NOTABLE_SHARE:
        warnings.append(
            f"{log.far_over_share:.0%} of the reserved time used far more CPU than its slots hold, and counts as an "
            "efficiency of 1, so the risk is higher than shown. Check that the log counts cores, not nodes."
        )
    if log.histogram().mean < _IMPLAUSIBLY_IDLE:
        warnings.append("The jobs used almost no CPU. Check that the site's accounting gathers CPU time.")
    return warnings
