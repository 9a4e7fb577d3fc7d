"""A schedule in the columns of Batsim's jobs table, which evalys reads."""

import numpy as np

from simulator.core.schedule import Schedule
from simulator.metrics.series import queued_since
from workloads.table import Column


def batsim_jobs(schedule: Schedule) -> dict[str, Column]:
    """Batsim has no attempts, so each is a job of its own, submitted when it began to wait."""
    assert schedule.allocations is not None, "a recorded log does not say where its jobs ran"
    held = schedule.allocations
    submit, start, end = queued_since(schedule), schedule["start"], schedule["end"]
    return {
        "job_id": _distinct_ids(schedule["job_id"]),
        "workload_name": np.full(len(schedule), schedule.name, dtype=object),
        "submission_time": submit,
        "requested_number_of_resources": np.bincount(held.row, held.stop - held.first, len(schedule)),
        "requested_time": np.where(np.isfinite(schedule["limit"]), schedule["limit"], -1),
        "success": (schedule["state"] == "completed").astype(int),
        "starting_time": start,
        "execution_time": end - start,
        "finish_time": end,
        "waiting_time": start - submit,
        "turnaround_time": end - submit,
        "stretch": np.divide(end - submit, end - start, out=np.full(len(start), np.nan), where=end > start),
        "allocated_resources": held.to_text(len(schedule)),
    }


def _distinct_ids(ids: Column) -> Column:
    """An id that comes again is written 7#2, 7#3 and so on."""
    seen: dict[str, int] = {}
    names = []
    for name in map(str, ids.tolist()):
        seen[name] = count = seen.get(name, 0) + 1
        names.append(name if count == 1 else f"{name}#{count}")
    return np.array(names, dtype=object)
