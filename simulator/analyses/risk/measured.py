"""The study's check of the dice: against the CPU utilization of real nodes."""

from collections import defaultdict
from functools import cache
from typing import Any

import numpy as np

from simulator.analyses.risk.model import NodeDemand
from simulator.slowdown.cpu.histogram import Histogram, logged_efficiency, threads
from workloads import Workload
from workloads._common.hostlist import expand_hostlist
from workloads._common.usage import Usage

_BINS = 10
_FEWEST_SPELLS = 50  # with fewer, chance alone gives gaps of 20 points


def utilization_of_hosts(log: Workload, cores: int, slots: int) -> Histogram | None:
    """Return the CPU utilization of the log's hosts while they had just `slots` in use; None if that was too seldom.

    A job's slots and CPU time are taken to be spread evenly over its hosts and its run.
    """
    expand = cache(lambda text: list(dict.fromkeys(expand_hostlist(text))))
    rows_on: defaultdict[str, list[int]] = defaultdict(list)
    hosts = np.ones(len(log))
    for row in np.flatnonzero((log["run"] > 0) & ~np.isnan(log["recorded_start"])).tolist():
        names = expand(log["recorded_hosts"][row])
        hosts[row] = len(names) or 1
        for name in names:
            rows_on[name].append(row)
    start, held = log["recorded_start"], threads(log) / hosts
    end, efficiency = start + log["run"], np.minimum(logged_efficiency(log), 1.0)
    amounts = held, np.isnan(efficiency) * 1, np.nan_to_num(efficiency) * held
    utilizations, lengths = [np.zeros(0)], [np.zeros(0)]
    for rows in map(np.array, rows_on.values()):
        in_use, unknown, demand = (Usage.of(start[rows], end[rows], amount[rows]) for amount in amounts)
        full = np.flatnonzero((np.abs(in_use.levels - slots) < 0.5) & (unknown.levels == 0))
        utilizations.append(demand.levels[full] / cores)
        lengths.append(in_use.times[full + 1] - in_use.times[full])
    length = np.concatenate(lengths)
    if length.sum() ** 2 <= _FEWEST_SPELLS * (length @ length):  # a few long spells count for few
        return None
    bins = np.clip(np.concatenate(utilizations) * _BINS + 1e-9, 0, _BINS - 1).astype(int)
    return Histogram.of((np.arange(_BINS) + 0.5) / _BINS, np.bincount(bins, length, _BINS))


def compare_with_measured(node: NodeDemand, cores: int, measured: Histogram, max_gap: float) -> dict[str, Any]:
    """Return the model's share of time nearest each measured utilization, beside the measured share."""
    utilization, shares = np.minimum(1.0, node.demand / cores), node.time_shares(cores)
    edges = (measured.values[1:] + measured.values[:-1]) / 2
    # The table does not say which bin holds a value on an edge, so such time goes where it agrees best.
    without, with_edge = (
        np.cumsum(np.bincount(np.searchsorted(edges, utilization + nudge), shares, len(measured.values)))
        for nudge in (1e-9, -1e-9)
    )
    seen = np.cumsum(measured.probabilities)
    model = np.clip(seen, without, with_edge)
    gap = float(np.abs(model - seen).max())
    table = np.column_stack([measured.values, measured.probabilities, np.diff(model, prepend=0)])
    return {
        "slots": node.slots,
        "measured_mean": measured.mean,
        "model_mean": float(utilization @ shares),
        "largest_gap": gap,
        "max_gap": max_gap,
        "passed": gap <= max_gap + 1e-9,
        "bins": [dict(zip(("utilization", "measured", "model"), row, strict=True)) for row in table.tolist()],
    }
