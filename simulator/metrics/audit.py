"""Checks a simulated schedule against the rules. It shares no logic with the engine, so one bug cannot fool both."""

from collections.abc import Iterable, Iterator

import numpy as np

from simulator.cluster.allocations import Allocations
from simulator.cluster.reservations import Block
from simulator.cluster.sizing import parse_counts
from simulator.core.errors import AuditError
from simulator.core.schedule import Schedule
from simulator.metrics.audit_sweep import first_overload
from workloads import Workload
from workloads.table import Column, factorize

_FINAL_STATES = {"completed", "timeout", "preempted", "node_fail"}


def audit(schedule: Schedule, jobs: Workload, rejected: int = 0) -> None:
    """Raise AuditError unless the schedule is possible, meets the jobs' requests, and runs all but the `rejected`."""
    job, cluster = schedule["job"], schedule.cluster
    _require(schedule, schedule["start"] >= jobs["submit"][job], "starts before its submission")
    _require(schedule, schedule["end"] >= schedule["start"], "ends before it starts")
    _require(schedule, schedule["cores"] >= jobs["cores"][job], "holds fewer cores than it needs")
    ran = np.count_nonzero(np.bincount(job))
    if ran + rejected != len(jobs):
        raise _failure(f"of {len(jobs)} jobs, {ran} ran and {rejected} were rejected")
    _check_attempts(schedule, jobs, bool(ran < len(schedule)))
    _check_total(schedule, schedule["end"], schedule.slots, cluster.slot_count, "takes the machine over its capacity")
    for name, count in cluster.licenses.items():
        held = _counts(jobs["licenses"], name)[job]
        _check_total(schedule, _held_until(schedule), held, count, f"takes more {name} licences than there are")
    for block, rows in _meanwhile(schedule, (block for block in schedule.blocks if block.stops_everything)):
        _require(schedule, np.zeros(len(rows), dtype=bool), f"overlaps {block.name}", rows)
    special = [block for block in schedule.blocks if block.named or block.cores]
    listed = {"required_nodes", "excluded_nodes"} & jobs.columns.keys()
    if special or any(group.gpu_types or group.gres or (listed and group.hosts) for group in cluster.groups):
        assert schedule.allocations is not None
        _check_requests(schedule, jobs, schedule.allocations)
        _check_special_reservations(schedule, jobs["reservation"][job], schedule.allocations, special)


def audit_nodes(schedule: Schedule, allocations: Allocations) -> None:
    """Raise AuditError unless every attempt has its nodes, and no node ever holds more than it has."""
    cluster, row, first, stop = schedule.cluster, allocations.row, allocations.first, allocations.stop
    _require(schedule, (first >= 0) & (stop <= cluster.node_count), "is on a node that does not exist", row)
    _require(schedule, np.bincount(row, stop - first, len(schedule)) == schedule["nodes"], "lacks some of its nodes")
    events = _events(schedule["start"], schedule["end"])
    if allocations.cores is None:
        ones = np.ones(cluster.node_count)
        _check_nodes(schedule, allocations, events, np.ones(len(row)), ones, "is on a node that another job holds")
    else:
        slots = np.where(schedule.slots[row] > 0, allocations.cores, 0)
        all_slots = np.bincount(row, slots * (stop - first), len(schedule))
        _require(schedule, all_slots == schedule.slots, "lacks some of its cores")
        _check_nodes(schedule, allocations, events, slots, cluster.per_node("slots"), "takes a node over its slots")
    if (until := _held_until(schedule)) is not schedule["end"]:
        events = _events(schedule["start"], until)
        before, after = _suspensions(schedule)
        nodes = allocations.to_text(len(schedule))
        _require(schedule, nodes[before] == nodes[after], "resumes on other nodes", after)
    for name, amounts, capacity in _kept_resources(schedule, allocations):
        _check_nodes(schedule, allocations, events, amounts, capacity, f"takes a node over its {name}")
    plain = (block for block in schedule.blocks if not (block.stops_everything or block.named or block.cores))
    for block, rows in _meanwhile(schedule, plain):
        strangers = rows[~np.isin(schedule["user"][rows], block.users)] if block.users else rows
        _require(
            schedule, _nodes_among(allocations, strangers, block.node_ids) == 0, f"overlaps {block.name}", strangers
        )


def _check_attempts(schedule: Schedule, jobs: Workload, some_repeat: bool) -> None:
    job, last = schedule["job"], schedule.last_rows if some_repeat else np.arange(len(schedule))
    if some_repeat:
        rows = np.argsort(job, kind="stable")
        before, after = rows[:-1], rows[1:]
        in_turn = (schedule["end"][before] <= schedule["start"][after]) & (schedule["state"][before] != "completed")
        _require(schedule, in_turn | (job[before] != job[after]), "runs twice", after)
    unusual = last[schedule["state"][last] != "completed"]
    _require(schedule, np.isin(schedule["state"][unusual], list(_FINAL_STATES)), "never finishes", unusual)
    done = np.bincount(job, schedule["useful"])[job]
    all_done = np.isclose(done, jobs["run"][job], rtol=1e-9, atol=1e-3)
    all_done[unusual] = True
    _require(schedule, all_done[last], "completes without having done its work", last)


def _check_total(schedule: Schedule, until: Column, amount: Column, capacity: int, otherwise: str) -> None:
    """Ends come first, so they free what starts take."""
    by_start, by_end = np.argsort(schedule["start"], kind="stable"), np.argsort(until)
    ended = np.searchsorted(until[by_end], schedule["start"][by_start], "right")
    level = np.cumsum(amount[by_start]) - np.append(0, np.cumsum(amount[by_end]))[ended]
    _require(schedule, level <= capacity, otherwise, by_start)


def _check_nodes(
    schedule: Schedule, allocations: Allocations, events: Column, amount: Column, capacity: Column, otherwise: str
) -> None:
    begins = np.searchsorted(allocations.row, np.arange(len(schedule) + 1, dtype=allocations.row.dtype))
    first, stop = (np.asarray(edges, dtype=np.int32) for edges in (allocations.first, allocations.stop))
    row = first_overload(events, begins, first, stop, np.asarray(amount, dtype=float), capacity.astype(float))
    if row >= 0:
        raise _failure(f"job {schedule['job_id'][row]} {otherwise}")


def _kept_resources(schedule: Schedule, allocations: Allocations) -> Iterator[tuple[str, Column, Column]]:
    """Those that a suspended job keeps, as (name, amount on each range, capacity of each node)."""
    cluster = schedule.cluster
    if allocations.memory is not None and cluster.memory_is_consumable:
        yield "memory", allocations.memory, cluster.per_node("memory")
    if allocations.gpus is not None:
        yield "gpus", allocations.gpus, cluster.per_node("gpus")
    for name, amounts in allocations.counted.items():
        kind, _, detail = name.partition(":")
        yield name, amounts, cluster.counts_per_node("gres" if kind == "gres" else "gpu_types")[detail]


def _check_requests(schedule: Schedule, jobs: Workload, allocations: Allocations) -> None:
    """Each attempt must have its GPU type, its GRES and its required nodes, and none of its excluded ones."""
    cluster, job, row = schedule.cluster, schedule["job"], allocations.row
    for name, on_nodes in cluster.counts_per_node("gpu_types").items():
        rows = np.flatnonzero(((jobs["gpu_type"] == name) & (jobs["gpus"] > 0))[job])
        on_type = _nodes_among(allocations, rows, np.flatnonzero(on_nodes)) == schedule["nodes"][rows]
        if (amounts := allocations.counted.get(f"gpu:{name}")) is not None:
            held = np.bincount(row, amounts * (allocations.stop - allocations.first), len(schedule))
            on_type &= held[rows] >= jobs["gpus"][job[rows]]
        _require(schedule, on_type, f"lacks its {name} GPUs", rows)
    for name in cluster.counts_per_node("gres"):
        if (amounts := allocations.counted.get(f"gres:{name}")) is not None:
            _require(schedule, amounts >= _counts(jobs["gres"], name)[job[row]], f"lacks its {name}", row)
    for column in sorted({"required_nodes", "excluded_nodes"} & jobs.columns.keys()):
        rows_of: dict[str, list[int]] = {}
        for one in np.flatnonzero((jobs[column] != "")[job]).tolist():
            rows_of.setdefault(jobs[column][job[one]], []).append(one)
        for hosts, members in rows_of.items():
            nodes, rows = cluster.nodes_named(hosts), np.array(members)
            wanted = np.minimum(schedule["nodes"][rows], len(nodes)) * (column == "required_nodes")
            _require(schedule, _nodes_among(allocations, rows, nodes) == wanted, f"does not keep to its {column}", rows)


def _check_special_reservations(
    schedule: Schedule, names: Column, allocations: Allocations, blocks: list[Block]
) -> None:
    """For those that are named or hold single cores. `names` has each attempt's reservation."""
    on_cores = np.isin(names, list({block.name for block in blocks if block.cores and block.named}))
    for block, rows in _meanwhile(schedule, blocks):
        if not block.cores:
            rows = rows[names[rows] != block.name]
            _require(schedule, _nodes_among(allocations, rows, block.node_ids) == 0, f"overlaps {block.name}", rows)
            continue
        assert allocations.cores is not None
        rows, slots = rows[~on_cores[rows] & (schedule.slots[rows] > 0)], schedule.cluster.per_node("slots")
        slots[slice(None) if block.node_ids is None else list(block.node_ids)] -= block.cores
        events = _events(schedule["start"][rows], schedule["end"][rows], rows)
        _check_nodes(schedule, allocations, events, allocations.cores, slots.clip(0), f"takes cores of {block.name}")
    for name in {block.name for block in blocks if block.named}:
        own = [block for block in blocks if block.name == name]
        rows = np.flatnonzero((names == name) & _began_then(schedule) & (schedule["start"] < max(b.end for b in own)))
        start, inside = schedule["start"][rows], np.zeros(len(rows), dtype=bool)
        for block in own:
            then = np.flatnonzero((block.start <= start) & (start < block.end))
            inside[then] |= _nodes_among(allocations, rows[then], block.node_ids) == schedule["nodes"][rows[then]]
        _require(schedule, inside, f"starts outside {name}", rows)


def _events(start: Column, end: Column, rows: Column | None = None) -> Column:
    """The rows that take time, as `row` at the start and `~row` at the end: in order of time, with ends first."""
    lasting = np.flatnonzero(end > start)
    by_end = lasting[np.argsort(end[lasting])]
    order = np.argsort(np.concatenate([end[by_end], start[lasting]]), kind="stable")
    return np.concatenate([~by_end, lasting] if rows is None else [~rows[by_end], rows[lasting]])[order]


def _suspensions(schedule: Schedule) -> tuple[Column, Column]:
    """The rows that end in a suspension, and those that resume them."""
    rows = np.argsort(schedule["job"], kind="stable")
    pairs = (schedule["state"][rows[:-1]] == "suspended") & (np.diff(schedule["job"][rows]) == 0)
    return rows[:-1][pairs], rows[1:][pairs]


def _held_until(schedule: Schedule) -> Column:
    """When each row gives up all but its slots: at its end or, if it is suspended, when the next row takes over."""
    if not (schedule["state"] == "suspended").any():
        return schedule["end"]
    until, (before, after) = schedule["end"].copy(), _suspensions(schedule)
    until[before] = schedule["start"][after]
    return until


def _began_then(schedule: Schedule) -> Column:
    """Whether each row got its nodes at its start: it did not resume there, or wait for them to boot."""
    began = schedule["boot"] == 0 if "boot" in schedule.columns else np.ones(len(schedule), dtype=bool)
    began[_suspensions(schedule)[1]] = False
    return np.asarray(began)


def _meanwhile(schedule: Schedule, blocks: Iterable[Block]) -> Iterator[tuple[Block, Column]]:
    """Each block with the rows that run during it or, for a drain, start during it."""
    if not (listed := list(blocks)):
        return
    start, end, began = schedule["start"], schedule["end"], _began_then(schedule)
    latest_end, earliest_start = np.maximum.accumulate(end), np.minimum.accumulate(start[::-1])[::-1].copy()
    for block in listed:
        near = slice(np.searchsorted(latest_end, block.start), np.searchsorted(earliest_start, block.end))
        if block.drain:
            during = (block.start <= start[near]) & (start[near] < block.end) & began[near]
        else:
            during = np.minimum(end[near], block.end) > np.maximum(start[near], block.start)
        yield block, near.start + np.flatnonzero(during)


def _nodes_among(allocations: Allocations, rows: Column, nodes: Iterable[int] | None) -> Column:
    """How many of these rising nodes, or of all, each of the rows is on."""
    rows = rows.astype(allocations.row.dtype)
    low, high = np.searchsorted(allocations.row, rows), np.searchsorted(allocations.row, rows, "right")
    owner = np.repeat(np.arange(len(rows)), high - low)
    pieces = np.arange(len(owner)) + (high - np.cumsum(high - low))[owner]
    first, stop = allocations.first[pieces], allocations.stop[pieces]
    if nodes is not None:
        first, stop = np.searchsorted(np.array(nodes), [first, stop])
    return np.bincount(owner, stop - first, len(rows))


def _counts(texts: Column, name: str) -> Column:
    distinct, codes = factorize(texts)
    return np.array([parse_counts(text).get(name, 0) for text in distinct])[codes]


def _require(schedule: Schedule, holds: Column, otherwise: str, rows: Column | None = None) -> None:
    if not holds.all():
        first = int(np.argmin(holds))
        raise _failure(f"job {schedule['job_id'][first if rows is None else rows[first]]} {otherwise}")


def _failure(problem: str) -> AuditError:
    return AuditError(f"The audit failed: {problem}. No result was kept. Please report this as a bug in schedsim.")
