"""Flex jobs: those that accept a shorter limit than they asked for, checkpoint at its end, and are requeued."""

import numpy as np

from workloads._common.settings import Count, Duration, Share
from workloads._common.units import HOUR, format_duration
from workloads.errors import InputError
from workloads.table import Column, Workload
from workloads.transforms.rows import check_job_count, in_submit_order, joined, unused_separator, without_record
from workloads.transforms.selection import Selection, selected, share_of, sizes

_LARGE_SHARE = 0.2


def flex(
    workload: Workload,
    rng: np.random.Generator,
    share: Share,
    min_limit: Duration = 2 * HOUR,
    checkpoint: Duration = 300.0,
    max_size: Count | None = None,
    qos: str = "flex",
    where: Selection | None = None,
) -> Workload:
    """Turn a share of the eligible jobs into flex jobs.

    A job is eligible if its limit is above `min_limit`, it is in no reservation, and its size is at most `max_size`:
    by default a fifth of the machine, as larger jobs cause drains and cannot fill them.
    """
    _check_progress(min_limit, checkpoint)
    largest = max_size or max(1, int(_LARGE_SHARE * _machine_size(workload)))
    eligible = (workload["limit"] > min_limit) & (sizes(workload) <= largest) & (workload["reservation"] == "")
    eligible &= selected(workload, where)
    if not eligible.any():
        raise InputError(
            f"no job has a limit above {format_duration(min_limit)} and a size of at most {largest}. "
            "Lower min_limit or raise max_size."
        )
    chosen = np.zeros(len(workload), dtype=bool)
    chosen[share_of(eligible, share, rng)] = True
    properties: dict[str, str | float] = {"qos": qos, "min_limit": min_limit, "checkpoint": checkpoint}
    changed = workload.with_columns(**{name: np.where(chosen, new, workload[name]) for name, new in properties.items()})
    changed = changed.with_note("eligible to be a flex job", np.sum(eligible))
    return changed.with_note("turned into a flex job", np.sum(chosen))


def flex_backlog(
    workload: Workload,
    jobs: int,
    size: Count = 1,
    length: Duration = 12 * HOUR,
    min_limit: Duration = 2 * HOUR,
    checkpoint: Duration = 300.0,
    every: Duration = 0.0,
    qos: str = "flex",
    user: str = "flex",
) -> Workload:
    """Add flex jobs of `length` each. They arrive from the first submit of the log on, `every` so often."""
    _check_progress(min_limit, checkpoint)
    if length < min_limit:
        raise InputError(f"length must be at least min_limit, which is {format_duration(min_limit)}.")
    if jobs < 0:
        raise InputError("jobs must be 0 or more.")
    if jobs == 0:
        return workload
    check_job_count(len(workload) + jobs)
    same = {"run": length, "limit": length, "min_limit": min_limit, "checkpoint": checkpoint, "qos": qos, "user": user}
    same["nodes" if workload["nodes"].any() else "cores"] = size
    backlog = Workload.from_columns(
        {
            "job_id": _new_ids(workload, jobs),
            "submit": workload["submit"].min() + every * np.arange(jobs),
            **{name: np.full(jobs, value) for name, value in same.items()},
        }
    )
    return in_submit_order(joined(without_record(workload), backlog)).with_note("added as a flex backlog", jobs)


def _check_progress(min_limit: float, checkpoint: float) -> None:
    if checkpoint >= min_limit:
        raise InputError(
            f"checkpoint ({checkpoint:g} s) must be less than min_limit ({min_limit:g} s), or a job might never finish."
        )


def _machine_size(workload: Workload) -> int:
    stated = workload.machine_nodes if workload["nodes"].any() else workload.machine_cores or workload.machine_nodes
    return stated or int(sizes(workload).max())


def _new_ids(workload: Workload, count: int) -> Column:
    numbers = np.arange(1, count + 1)
    if workload["job_id"].dtype != object:
        return int(workload["job_id"].max()) + numbers
    separator = unused_separator(workload)
    return np.array([f"flex{separator}{number}" for number in numbers], dtype=object)
