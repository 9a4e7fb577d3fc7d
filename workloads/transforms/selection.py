"""Choosing jobs: by their properties, by time, or at random."""

from typing import Annotated

import msgspec
import numpy as np

from workloads._common.moments import Moment, describe_span, resolve_moment
from workloads._common.settings import Count, Duration, Settings
from workloads.errors import InputError, suggestion
from workloads.table import Column, Workload, factorize
from workloads.transforms.linked import leaders

Names = str | int | list[str | int] | None

_NAMED_COLUMNS = {name: name for name in ("user", "account", "queue", "qos", "name", "gpu_type")}
_NAMED_COLUMNS["state"] = "recorded_state"


class Selection(Settings, frozen=True):
    """The jobs that meet every condition given or, with `exclude`, all the others. Bounds are inclusive."""

    user: Names = None
    account: Names = None
    queue: Names = None
    qos: Names = None
    name: Names = None
    state: Names = None
    min_size: Count | None = None
    max_size: Count | None = None
    min_run: Duration | None = None
    max_run: Duration | None = None
    exclude: bool = False
    min_gpus: Annotated[int, msgspec.Meta(ge=0)] | None = None
    max_gpus: Annotated[int, msgspec.Meta(ge=0)] | None = None
    gpu_type: Names = None
    min_cores: Count | None = None
    max_cores: Count | None = None


def sizes(workload: Workload) -> Column:
    """Each job's nodes, or its processors where the log counts only those."""
    return np.where(workload["nodes"] > 0, workload["nodes"], workload["cores"])


def selected(workload: Workload, where: Selection | None) -> Column:
    """A mask of the jobs that `where` selects; with None, of all."""
    mask = np.ones(len(workload), dtype=bool)
    if where is None:
        return mask
    for key, column in _NAMED_COLUMNS.items():
        if (names := getattr(where, key)) is not None:
            mask &= _has_name(workload[column], names if isinstance(names, list) else [names], key)
    for values, least, most in (
        (sizes(workload), where.min_size, where.max_size),
        (workload["run"], where.min_run, where.max_run),
        (np.maximum(workload["cores"], workload["nodes"]), where.min_cores, where.max_cores),
        (workload["gpus"], where.min_gpus, where.max_gpus),
    ):
        mask &= (values >= (least or 0)) & (values <= (np.inf if most is None else most))
    return ~mask if where.exclude else mask


def share_of(candidates: Column, share: float, rng: np.random.Generator) -> Column:
    """The rows of a random `share` of the candidates. With the same stream, a larger share contains a smaller one."""
    if not candidates.any():
        raise InputError("no job meets the conditions. Widen them.")
    order = rng.permutation(len(candidates))
    rows = order[candidates[order]]
    return rows[: round(share * len(rows))]


def filter_jobs(workload: Workload, where: Selection) -> Workload:
    """Keep the jobs that meet the conditions."""
    if where == Selection(exclude=where.exclude):
        raise InputError("give a condition, such as {queue: debug} or {min_size: 2}.")
    mask = selected(workload, where)
    if not mask.any():
        raise InputError("no job is left. Widen the conditions.")
    return workload.keep(mask, "left out by a filter")


def window(
    workload: Workload, start: Moment | None = None, end: Moment | None = None, timezone: str | None = None
) -> Workload:
    """Keep the jobs submitted from `start` to just before `end`: offsets from the first submit, or dates."""
    if start is None and end is None:
        raise InputError("give start, end or both.")
    submit = workload["submit"][leaders(workload, dependencies=False)]  # an array is in or out as a whole
    low = -np.inf if start is None else resolve_moment(start, workload, "start", timezone)
    high = np.inf if end is None else resolve_moment(end, workload, "end", timezone)
    if high <= low:
        raise InputError("end must come after start.")
    mask = (submit >= low) & (submit < high)
    if not mask.any():
        raise InputError(f"no job was submitted then. The log's submits span {describe_span(workload)}.")
    return workload.keep(mask, "submitted outside the window")


def _has_name(values: Column, names: list[str | int], key: str) -> Column:
    present, codes = factorize(values)
    wanted = {str(name).lower() if key == "state" else str(name) for name in names}
    matches = np.array(
        [not wanted.isdisjoint([name, *name.split(",")] if key == "queue" else [name]) for name in present]
    )
    if not matches.any():
        known = [name for name in present if name]
        advice = suggestion(min(wanted, default=""), known[:30]) if known else "The log does not record it."
        raise InputError(f"no job has the {key} {' or '.join(map(repr, sorted(wanted)))}. {advice}")
    mask: Column = matches[codes]
    return mask
