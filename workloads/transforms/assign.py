"""Gives jobs a property that the log does not record."""

from typing import Annotated, Any

import msgspec
import numpy as np

from workloads._common.settings import Count, Duration, Memory, Share, convert
from workloads.errors import InputError, suggestion
from workloads.table import CUSTOM, UNKNOWN, Column, Workload
from workloads.transforms.rows import without_record
from workloads.transforms.selection import Selection, selected, share_of

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e15)]

_TYPES: dict[str, Any] = {
    **dict.fromkeys(("user", "account", "queue", "qos", "name", "features", "reservation"), str),
    **dict.fromkeys(("gpu_type", "gres", "licenses", "required_nodes", "excluded_nodes"), str),
    **dict.fromkeys(("run", "limit", "min_limit", "checkpoint", "think_time"), Duration),
    **dict.fromkeys(("exclusive", "any_nodes", "all_memory", "exclusive_user", "no_requeue", "requeue"), bool),
    "nodes": Count,
    "cores": Count,
    **dict.fromkeys(("gpus", "cores_per_task", "throttle"), Annotated[int, msgspec.Meta(ge=0)]),
    "memory": Memory,
    "nice": int,
    "priority": Annotated[float, msgspec.Meta(ge=-1e15, le=1e15)],
    "sensitivity": Amount,
    "efficiency": Amount,
}
_OUTCOMES_OF = {
    "queue": ("recorded_queue",),
    "nodes": ("recorded_hosts", "recorded_energy"),
    **dict.fromkeys(("run", "cores", "gpus"), ("recorded_energy",)),
}


def assign(
    workload: Workload,
    rng: np.random.Generator,
    column: str,
    value: Any = None,
    values: list[Any] | None = None,
    weights: list[Amount] | None = None,
    between: tuple[Any, Any] | None = None,
    share: Share = 1.0,
    where: Selection | None = None,
) -> Workload:
    """Set a column to `value`, to a draw from `values` by `weights`, or to an even draw `between` two numbers.

    The column `efficiency` sets the CPU time, as that share of run time × cores.
    """
    if column not in _TYPES and not column.startswith(CUSTOM):
        raise InputError(f"cannot assign the column {column!r}. {suggestion(column, _TYPES)}")
    if sum(option is not None for option in (value, values, between)) != 1:
        raise InputError("give exactly one of value, values and between.")
    if weights is not None and (values is None or len(weights) != len(values) or not any(weights)):
        raise InputError("weights needs one number for each of values, not all 0.")
    rows = share_of(selected(workload, where), share, rng)
    if between is not None:
        drawn = _between(rng, [_parsed(end, column, "between") for end in between], len(workload))
    elif values is not None:
        drawn = _one_of(rng, [_parsed(item, column, "values") for item in values], weights, len(workload))
    else:
        drawn = _one_of(rng, [_parsed(value, column, "value")], None, len(workload))
    return _with_values(workload, column, rows, drawn).with_note(f"{column} assigned", len(rows))


def _parsed(value: object, column: str, key: str) -> Any:
    parsed: Any = convert(value, _TYPES.get(column, float | str), key)
    if column in ("limit", "min_limit") and parsed < 1:
        raise InputError(f"{key}: a limit must be at least 1 s.")
    return parsed


def _one_of(rng: np.random.Generator, values: list[Any], weights: list[float] | None, count: int) -> Column:
    if not values:
        raise InputError("values is empty. List at least one.")
    chances = None if weights is None else np.array(weights) / sum(weights)
    return np.array(values, dtype=object)[rng.choice(len(values), count, p=chances)]


def _between(rng: np.random.Generator, ends: list[Any], count: int) -> Column:
    low, high = ends
    if isinstance(low, str | bool) or high < low:
        raise InputError("between needs a column of numbers, and the lower end first.")
    if isinstance(low, int):
        return rng.integers(low, high, count, endpoint=True)
    return rng.uniform(low, high, count)


def _with_values(workload: Workload, column: str, rows: Column, drawn: Column) -> Workload:
    if column == "efficiency":
        cores = np.where(workload["cores"] > 0, workload["cores"], workload["nodes"])
        column, drawn = "cpu_time", drawn * workload["run"] * cores
    if column == "run":
        workload = without_record(workload)
    # What the scheduler made of the old request does not hold for the new one.
    for outcome in workload.columns.keys() & _OUTCOMES_OF.get(column, ()):
        values = workload[outcome].copy()
        values[rows] = UNKNOWN[outcome]
        workload = workload.with_columns(**{outcome: values})
    changed = workload[column].astype(object) if column.startswith(CUSTOM) else workload[column].copy()
    changed[rows] = drawn[rows]
    return workload.with_columns(**{column: changed})
