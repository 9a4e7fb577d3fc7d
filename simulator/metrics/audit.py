"""Checks a simulated schedule against the rules. It shares no logic with the engine, so one bug cannot fool both."""

import numpy as np

from simulator.cluster.allocations import Allocations
from simulator.core.errors import AuditError
from simulator.core.schedule import Schedule
from workloads import Workload
from workloads.table import Column

_FINAL_STATES = {"completed", "timeout", "preempted", "node_fail"}


def audit(schedule: Schedule, jobs: Workload, rejected: int = 0) -> None:
    """Raise AuditError unless the schedule is possible and runs all `jobs` but the `rejected`."""
    job = schedule["job"]
    _require(schedule, schedule["start"] >= jobs["submit"][job], "starts before its submission")
    _require(schedule, schedule["end"] >= schedule["start"], "ends before it starts")
    _require(schedule, schedule["cores"] >= jobs["cores"][job], "holds fewer cores than it needs")
    ran = np.count_nonzero(np.bincount(job))
    if ran + rejected != len(jobs):
        raise _failure(f"of {len(jobs)} jobs, {ran} ran and {rejected} were rejected")
    _check_attempts(schedule, jobs)
    everywhere = np.zeros(len(schedule), dtype=np.int8)
    capacity = np.array([schedule.cluster.slot_count])
    fits = _within_capacity(everywhere, schedule["start"], schedule["end"], schedule.slots, capacity)
    _require(schedule, fits, "takes the machine over its capacity")
    for block in schedule.blocks:
        if block.node_ids is None:
            _require(schedule, ~_overlaps(schedule, block.start, block.end, block.users), f"overlaps {block.name}")


def audit_nodes(schedule: Schedule, allocations: Allocations) -> None:
    """Raise AuditError unless every attempt has its nodes, and no node ever holds more than it has."""
    row, first, stop = allocations.row, allocations.first, allocations.stop
    _require(schedule, (first >= 0) & (stop <= schedule.cluster.node_count), "is on a node that does not exist", row)
    _require(schedule, np.bincount(row, stop - first, len(schedule)) == schedule["nodes"], "lacks some of its nodes")
    if allocations.cores is None:
        _check_whole_nodes(schedule, allocations)
    else:
        _check_shared_nodes(schedule, allocations, allocations.cores)
    for block in schedule.blocks:
        if block.node_ids is not None:
            on_nodes = np.searchsorted(block.node_ids, stop) > np.searchsorted(block.node_ids, first)
            meanwhile = _overlaps(schedule, block.start, block.end, block.users)[row]
            _require(schedule, ~(on_nodes & meanwhile), f"overlaps {block.name}", row)


def _check_attempts(schedule: Schedule, jobs: Workload) -> None:
    job, last = schedule["job"], schedule.last_rows
    if len(last) < len(schedule):
        rows = np.argsort(job, kind="stable")
        before, after = rows[:-1], rows[1:]
        in_turn = (schedule["end"][before] <= schedule["start"][after]) & (schedule["state"][before] != "completed")
        _require(schedule, in_turn | (job[before] != job[after]), "runs twice", after)
    state = schedule["state"][last]
    if not set(state.tolist()) <= _FINAL_STATES:
        _require(schedule, np.isin(state, list(_FINAL_STATES)), "never finishes", last)
    done = np.bincount(job, schedule["useful"])[job[last]]
    all_done = np.isclose(done, jobs["run"][job[last]], rtol=1e-9, atol=1e-3)
    _require(schedule, all_done | (state != "completed"), "completes without having done its work", last)


def _check_whole_nodes(schedule: Schedule, allocations: Allocations) -> None:
    """Mark and clear each range in a map of the nodes, in order of time, with ends first."""
    lasting = np.flatnonzero(schedule["end"] > schedule["start"])
    events = np.argsort(np.concatenate([schedule["end"][lasting], schedule["start"][lasting]]), kind="stable")
    edges = np.searchsorted(allocations.row, np.arange(len(schedule) + 1))
    firsts, stops = allocations.first.data, allocations.stop.data
    busy = bytearray(schedule.cluster.node_count)
    marks = memoryview(bytes(len(busy))), memoryview(b"\1" * len(busy))
    node_map = memoryview(busy)
    rows = lasting[events % max(1, len(lasting))]
    for row, starting, low, high in zip(
        rows.data, (events >= len(lasting)).data, edges[rows].data, edges[rows + 1].data, strict=True
    ):
        for piece in range(low, high):
            first, stop = firsts[piece], stops[piece]
            if starting and busy.find(1, first, stop) >= 0:
                raise _failure(f"job {schedule['job_id'][row]} is on a node that another job holds")
            node_map[first:stop] = marks[starting][first:stop]


def _check_shared_nodes(schedule: Schedule, allocations: Allocations, cores: Column) -> None:
    lengths = allocations.stop - allocations.first
    piece = np.repeat(np.arange(len(lengths)), lengths)
    node = allocations.first[piece] + np.arange(len(piece)) - (np.cumsum(lengths) - lengths)[piece]
    row = allocations.row[piece]
    start, end = schedule["start"][row], schedule["end"][row]
    slots = np.where(schedule.slots[row] > 0, cores[piece], 0)
    _require(schedule, np.bincount(row, slots, len(schedule)) == schedule.slots, "lacks some of its cores")
    for resource, amounts in (("slots", slots), ("memory", allocations.memory), ("gpus", allocations.gpus)):
        if amounts is not None:
            held = amounts if resource == "slots" else amounts[piece]
            fits = _within_capacity(node, start, end, held, schedule.cluster.per_node(resource))
            _require(schedule, fits, f"takes a node over its {resource}", row)


def _within_capacity(place: Column, start: Column, end: Column, amount: Column, capacity: Column) -> Column:
    """Whether each holding leaves its place within capacity. Ends come first, so they free what starts take."""
    count = len(start)
    order = np.lexsort((np.concatenate([end, start]), np.concatenate([place, place])))
    level = np.empty(2 * count)
    level[order] = np.cumsum(np.concatenate([-amount, amount])[order])
    return np.asarray(level[count:] <= capacity[place] + 1e-3)


def _overlaps(schedule: Schedule, start: float, end: float, users: tuple[str, ...]) -> Column:
    meanwhile: Column = np.minimum(schedule["end"], end) > np.maximum(schedule["start"], start)
    return meanwhile & ~np.isin(schedule["user"], users) if users else meanwhile


def _require(schedule: Schedule, holds: Column, otherwise: str, rows: Column | None = None) -> None:
    if not holds.all():
        first = int(np.argmin(holds))
        raise _failure(f"job {schedule['job_id'][first if rows is None else rows[first]]} {otherwise}")


def _failure(problem: str) -> AuditError:
    return AuditError(f"The audit failed: {problem}. No result was kept. Please report this as a bug in schedsim.")
