"""The groups into which jobs are sorted, and each group's waits."""

from typing import Any

import numpy as np

from simulator.core.schedule import Schedule
from simulator.metrics.jobs import JobMetrics
from simulator.metrics.series import factorized
from workloads.table import Column

GROUPINGS = ("size", "queue", "account", "qos", "user")
"""A summary has `by_size`, and `by_queue` and so on where the log has that column."""
WAITS = ("mean_wait", "median_wait", "p95_wait", "max_wait")

_SIZES = {"1": 1, "2-4": 2, "5-16": 5, "17-64": 17, "65-256": 65, "257-1024": 257, "1025-4096": 1025, "4097+": 4097}
_GPU_SIZES = {"1 GPU": 1, "2 GPUs": 2, "3-4 GPUs": 3, "5-16 GPUs": 5, "17-64 GPUs": 17, "65+ GPUs": 65}
_SIZE_CLASSES = [*_SIZES, *_GPU_SIZES]


def size_noun(schedule: Schedule) -> str:
    """What a job's size is counted in: "core" on shared nodes and on a pool of cores, else "node"."""
    return "core" if schedule.cluster.shared else schedule.node_noun


def size_order(size_class: str) -> int:
    """A key that sorts the size classes from small to large, with those of GPU jobs last."""
    return _SIZE_CLASSES.index(size_class)


def grouping(schedule: Schedule, by: str, rows: Column) -> tuple[list[str], Column]:
    """The names of the groups of one of `GROUPINGS`, and the group of each of `rows`."""
    if by != "size":
        names, codes = factorized(schedule, by)
        return names, codes[rows]
    cluster = schedule.cluster
    codes = _size_class(schedule["cores" if cluster.shared else "nodes"][rows], _SIZES)
    if cluster.shared and "gpus" in schedule.columns and any(group.gpus for group in cluster.groups):
        gpus = schedule["gpus"][rows]
        codes = np.where(gpus > 0, len(_SIZES) + _size_class(gpus, _GPU_SIZES), codes)
    return _SIZE_CLASSES, codes


def _size_class(sizes: Column, classes: dict[str, int]) -> Column:
    smallest = list(classes.values())[1:]
    return np.searchsorted(smallest, np.arange(smallest[-1] + 1), side="right").take(sizes, mode="clip")


def waits_by_group(schedule: Schedule, jobs: JobMetrics) -> dict[str, dict[str, dict[str, Any]]]:
    """The summary's `by_` sections: for each group that has jobs, their number, work, waits and slowdown."""
    known = [by for by in GROUPINGS if by == "size" or by in schedule.columns]
    return {f"by_{by}": _breakdown(jobs, *grouping(schedule, by, jobs.rows)) for by in known}


def _breakdown(jobs: JobMetrics, names: list[str], codes: Column) -> dict[str, dict[str, Any]]:
    order = jobs.by_wait[order_by_group(codes[jobs.by_wait], len(names))]
    counts = np.bincount(codes)
    present = np.flatnonzero(counts)
    counts = counts[present]
    firsts = np.cumsum(counts) - counts

    def quantile(share: float) -> Column:
        place = share * (counts - 1)
        below, above = (jobs.wait[order[firsts + near(place).astype(int)]] for near in (np.floor, np.ceil))
        return np.asarray(below + (above - below) * (place % 1))

    table = {
        "jobs": counts,
        "core_seconds": np.bincount(codes, jobs.core_seconds)[present],
        "mean_wait": np.bincount(codes, jobs.wait)[present] / counts,
        "median_wait": quantile(0.5),
        "p95_wait": quantile(0.95),
        "max_wait": quantile(1.0),
        "mean_bounded_slowdown": np.bincount(codes, jobs.bounded_slowdown)[present] / counts,
    }
    rows = zip(present.tolist(), *(values.tolist() for values in table.values()), strict=True)
    return {names[code]: dict(zip(table, values, strict=True)) for code, *values in rows}


def order_by_group(codes: Column, groups: int) -> Column:
    """The stable order of codes below `groups`. Narrow integers get NumPy's radix sort."""
    return np.argsort(codes.astype(np.min_scalar_type(groups)), kind="stable")
