"""The facts about a log that `schedsim inspect` reports."""

from collections import Counter
from typing import Any

import numpy as np

from workloads._common.usage import recorded_peak
from workloads.table import Column, Workload

_SIZES = ("nodes", "cores")


def describe(workload: Workload) -> dict[str, Any]:
    """Plain data, about the usable jobs unless the key says otherwise. What the log does not tell is None."""
    submit = workload["submit"]
    waits = (workload["recorded_start"] - submit)[np.isfinite(workload["recorded_start"])]
    return {
        "name": workload.name,
        "format": workload.format,
        "sha256": workload.sha256,
        "jobs": {"read": workload.read, "usable": len(workload), "skipped": workload.read - len(workload)},
        "skipped": dict(workload.skipped),
        "notes": dict(workload.notes),
        "dated": workload.dated,
        "span": {"first_submit": float(submit.min()), "last_submit": float(submit.max())} if len(submit) else None,
        "machine": {"nodes": workload.machine_nodes or None, "cores": workload.machine_cores or None},
        "recorded_peak": {
            size: (size in workload.columns and recorded_peak(workload, size)) or None for size in _SIZES
        },
        "recorded_mean_wait": float(waits.mean()) if len(waits) else None,
        "sizes": {size: _spread(workload[size][workload[size] > 0]) for size in (*_SIZES, "gpus", "memory")},
        "run": _spread(workload["run"]),
        "limit": _spread(workload["limit"][workload["limit"] > 0]),
        "past_limit": int(np.count_nonzero(workload["run"] > workload["limit"])),
        "no_limit": int(np.count_nonzero(np.isnan(workload["limit"]))),
        "users": len(_counts(workload["user"])),
        "queues": _counts(workload["queue"]),
        "states": _counts(workload["recorded_state"]),
        "columns": list(workload.columns),
        "unused_columns": list(workload.unused_columns),
    }


def _spread(values: Column) -> dict[str, float] | None:
    if not len(values):
        return None
    return {name: float(getattr(np, name)(values)) for name in ("min", "median", "mean", "max")}


def _counts(labels: Column) -> dict[str, int]:
    return {label: count for label, count in Counter(labels.tolist()).most_common() if label}
