"""Replays a period of the log from its recorded state, and measures how far the waits are from the record."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace as replace_fields
from typing import Any

import numpy as np
from msgspec.structs import replace

from simulator.cluster.machine import MAX_NODES, Cluster
from simulator.config.schema import MetricsSettings
from simulator.metrics.fidelity import MOVING_SPAN, WaitPairs
from simulator.runs.run import Scenario, assemble
from workloads.table import Column, factorize

ROW = "row"
"""A column that the fit adds, to find a job of the log again in a record or a replay."""
_FEWEST_SPANS = 5
_DETAIL = 0.125


@dataclass(frozen=True)
class Errors:
    """Relative errors of the mean wait and of its moving mean, and the `loss` that the search minimises."""

    mean: float
    moving_mean: float
    loss: float


def numbered(scenario: Scenario) -> Scenario:
    """The scenario, with the column `ROW`."""
    jobs = scenario.workload
    return replace_fields(scenario, workload=replace_fields(jobs, columns={**jobs.columns, ROW: np.arange(len(jobs))}))


class Period:
    """The jobs submitted from `first` to `last` that have a recorded start. `on_replay` is told each replay's jobs."""

    def __init__(self, scenario: Scenario, first: float, last: float, on_replay: Callable[[int], None]) -> None:
        log, config = scenario.workload, scenario.config
        submit, start = log["submit"], log["recorded_start"]
        self.first, self.last, self._on_replay = first, last, on_replay
        self._size = len(log)
        rows = np.flatnonzero((submit >= first) & (submit <= last) & (start >= 0))
        self.rows = rows = rows[np.argsort(submit[rows], kind="stable")]
        self.submit, self.recorded = submit[rows], np.maximum(start[rows] - submit[rows], 0)
        length = float(np.ptp(self.submit))
        # Over less than two spans a moving mean is little more than the mean, so the search looks closer.
        self._searched_span = MOVING_SPAN if length >= 2 * MOVING_SPAN else max(length / _FEWEST_SPANS, 1.0)
        self.span = MOVING_SPAN if length >= MOVING_SPAN else self._searched_span
        shapes = np.log2([np.maximum(log["nodes"], log["cores"])[rows], np.nan_to_num(log["limit"][rows]) + 1]).round()
        self._groups = [factorize(log["user"][rows])[1], np.unique(shapes[0] * 100 + shapes[1], return_inverse=True)[1]]
        needed = ~(start + log["run"] < first) & (submit <= max(last, start[rows].max()))
        needed[np.argmin(submit)] = True  # a config's moments count from it
        begin = first - float(submit.min())
        settings = replace(config.workload, start=begin) if begin else config.workload
        config = replace(config, workload=settings, metrics=MetricsSettings())
        self._scenario = replace_fields(scenario, config=config, workload=log.take(needed))
        self.jobs = int(needed.sum())

    def replay(self, policy: str | dict[str, Any], cluster: Cluster) -> Column:
        """The wait of each job of the whole log; NaN for those that this period lacks."""
        config = replace(self._scenario.config, policy=policy, cluster=cluster)
        outcome = assemble(replace_fields(self._scenario, config=config)).run().outcome()
        schedule, waits = outcome.schedule, np.full(self._size, np.nan)
        # Backwards, so that a job's first attempt is the one that stays.
        waits[outcome.jobs[ROW][schedule["job"]][::-1]] = (schedule["start"] - schedule["submit"])[::-1]
        self._on_replay(self.jobs)
        return waits

    def pairs(self, waits: Column) -> WaitPairs:
        """A replay's waits beside the recorded ones. Its `rows` are positions in this period."""
        ran = np.flatnonzero(~np.isnan(waits[self.rows]))
        return WaitPairs(ran, self.submit[ran], self.recorded[ran], waits[self.rows[ran]])

    def errors(self, waits: Column) -> Errors:
        """Where hardly anyone waited, errors are relative to a second."""
        pairs = self.pairs(waits)
        mean = (pairs.simulated.mean() - pairs.recorded.mean()) / max(pairs.recorded.mean(), 1)
        moving = {}
        for span in {self.span, self._searched_span}:
            _, recorded, simulated = pairs.moving_means(span)
            moving[span] = np.abs(simulated - recorded).mean() / max(recorded.mean(), 1) if len(recorded) else abs(mean)
        logs = np.log1p([pairs.simulated, pairs.recorded])
        detail = np.abs(logs[0] - logs[1]).mean() + np.abs(np.sort(logs[0]) - np.sort(logs[1])).mean()
        for groups in self._groups:
            codes = groups[pairs.rows]
            counts = np.bincount(codes)
            means = [np.bincount(codes, one) / np.maximum(counts, 1) for one in (pairs.simulated, pairs.recorded)]
            detail += np.abs(np.log1p(means[0]) - np.log1p(means[1])) @ counts / len(codes)
        loss = moving[self._searched_span] + abs(mean) / 2 + _DETAIL * detail
        return Errors(float(mean), float(moving[self.span]), float(loss))


def tenfold(cluster: Cluster) -> Cluster:
    """The resolved cluster with ten times its nodes, or as many as are supported."""
    factor = min(10, MAX_NODES // cluster.node_count)
    return replace(cluster, groups=tuple(replace(group, nodes=group.nodes * factor) for group in cluster.groups))
