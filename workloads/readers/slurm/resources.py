"""Settles what each job asked for, from wherever Slurm put it: TRES, GRES, ReqMem or the command line.

Sizes are those allocated, as they are what the job held. All else is the request.
"""

from typing import Any

import numpy as np

from workloads.readers.log import Log
from workloads.readers.slurm.submit_line import Request
from workloads.readers.slurm.values import (
    MIXED_TYPES,
    PER_CORE,
    PER_NODE,
    Counts,
    Resources,
    format_counts,
    parse_gres,
    parse_licenses,
)
from workloads.table import Column, factorize

COLUMNS = {
    *("allocated_tres", "requested_tres", "allocated_gres", "requested_gres", "job_gres", "gres"),
    *("requested_memory", "submit_line", "rounded_energy"),
}
"""The fields that `read_resources` reads."""

_AS_ASKED = Request._fields[: Request._fields.index("limit")]


class Parsed:
    """A column of parsed cells, of which few are distinct. If the log lacks it, it holds `empty` throughout."""

    def __init__(self, column: Column | None, empty: Any, rows: int) -> None:
        self.present = column is not None
        self.values: list[Any] = [empty]
        self.codes: Column = np.broadcast_to(0, rows)
        if column is not None and rows:
            # Equal cells share one object, and its address hashes faster than its fields.
            addresses = np.fromiter(map(id, column.tolist()), np.int64, rows)
            _, first, self.codes = np.unique(addresses, return_index=True, return_inverse=True)
            self.values = column[first].tolist()

    def __getitem__(self, field: str) -> Column:
        """One field for every row. The result may be read-only."""
        distinct = [getattr(value, field) for value in self.values]
        is_number = isinstance(distinct[0], int | float)
        values = np.array(distinct) if is_number else np.fromiter(distinct, object, len(distinct))
        return values[self.codes] if len(set(distinct)) > 1 else np.broadcast_to(values[:1], len(self.codes))

    def states(self, field: str) -> bool:
        """Whether any row has a value in this field."""
        return any((found := getattr(value, field)) and found == found for value in self.values)


def read_resources(log: Log) -> None:
    """Fill in the jobs' sizes, memory, GPUs and other requests, and remove the fields that they came from."""
    if "gres" in log.columns:  # as other tools export it, with the GPUs among the rest
        texts, codes = factorize(log["gres"])
        if any(parse_gres(text).gpus > 0 for text in texts):
            log.columns["requested_gres"] = np.fromiter(map(parse_gres, texts), object, len(texts))[codes]
            del log.columns["gres"]
    allocated, requested, allocated_gres, requested_gres, job_gres = (
        Parsed(log.columns.pop(name, None), Resources(), len(log))
        for name in ("allocated_tres", "requested_tres", "allocated_gres", "requested_gres", "job_gres")
    )
    line = Parsed(log.columns.pop("submit_line", None), Request(), len(log))
    _read_command_line(log, line)
    _read_sizes(log, allocated, requested, line)
    nodes = first_known(log["nodes"], log["requested_nodes"], np.ones(len(log)))
    tasks = np.maximum(first_known(line["tasks"], line["tasks_per_node"] * nodes, nodes), 1)
    log.columns["gpus"] = first_known(
        *(allocated["gpus"], requested["gpus"], log["gpus"], job_gres["gpus"]),
        _total_gpus(requested_gres, "scope", nodes, tasks),
        allocated_gres["gpus"],
        _total_gpus(line, "gpus_per", nodes, tasks),
    )
    _read_tasks(log, line, tasks)
    _read_memory(log, allocated, requested, line, nodes)
    _read_gpu_type(log, [requested, requested_gres, job_gres, line], [allocated, allocated_gres])
    _read_counts(log, "gres", [(line, 1), (requested_gres, 1), (requested, nodes), (allocated, nodes)])
    _read_counts(log, "licenses", [(requested, 1), (line, 1), (allocated, 1)])
    if allocated.states("energy") or "rounded_energy" in log.columns:
        rounded = log.columns.pop("rounded_energy", None)
        log.columns["recorded_energy"] = first_known(log["recorded_energy"], allocated["energy"], rounded)
    if "recorded_energy" in log.columns:
        energy = log["recorded_energy"]
        log.columns["recorded_energy"] = np.where((energy > 0) & (energy < 2**62), energy, np.nan)
    unnamed = allocated["unnamed"] | requested["unnamed"]
    log.note("resources known only by number, such as 1001, not read: write them like gres/gpu=2", unnamed)


def first_known(*choices: Column | None) -> Column:
    """Row by row, the first positive value, or NaN."""
    columns = [column for column in choices if column is not None]
    known = np.full(len(columns[0]), np.nan)
    for column in reversed(columns):
        np.copyto(known, column, where=column > 0)
    return known


def _read_command_line(log: Log, line: Parsed) -> None:
    for name in filter(line.states, _AS_ASKED):
        given, asked = log[name], line[name]
        is_stated = given != "" if given.dtype == object else np.nan_to_num(given) != 0
        log.columns[name] = np.where(is_stated, given, asked)
    if line.states("limit"):
        log.note("limit taken from --time, as the job gave --time-min", line["limit"] > 0)
        log.columns["limit"] = first_known(line["limit"], log["limit"])
    if any("," in request.partitions for request in line.values):
        # Accounting keeps only the partition used. One that is not on the list was set later, as by a plugin.
        pairs = zip(log["queue"].tolist(), line["partitions"].tolist(), strict=True)
        chose = np.array(["," in listed and used in listed.split(",") for used, listed in pairs])
        log.columns["recorded_queue"] = np.where(chose, log["queue"], "")
        log.columns["queue"] = np.where(chose, line["partitions"], log["queue"])


def _read_sizes(log: Log, allocated: Parsed, requested: Parsed, line: Parsed) -> None:
    tasks = first_known(line["tasks"], line["tasks_per_node"] * np.maximum(line["nodes"], 1))
    from_line = {"nodes": line["nodes"], "cores": tasks * np.maximum(line["cores_per_task"], 1)}
    for size in ("nodes", "cores"):
        # TRES counts are exact, where NNodes and NCPUS are rounded to the like of 1.50K.
        given, exact = log[size], allocated[size]
        rounded = (given >= 1024) & (np.abs(exact - given) < 0.01 * given)
        log.columns[size] = first_known(np.where(rounded, np.nan, given), exact)
        asked = first_known(log.columns.get(f"requested_{size}"), requested[size])
        log.columns[f"requested_{size}"] = first_known(asked, np.where(log[size] > 0, np.nan, from_line[size]))
    # A job that got more nodes than it asked for had left their number to Slurm.
    log.columns["any_nodes"] = log["any_nodes"] | (log["nodes"] > log["requested_nodes"])


def _total_gpus(source: Parsed, scope: str, nodes: Column, tasks: Column) -> Column | None:
    if not source.states("gpus"):
        return None
    total: Column = source["gpus"] * np.select([source[scope] == "job", source[scope] == "task"], [1, tasks], nodes)
    return total


def _read_tasks(log: Log, line: Parsed, tasks: Column) -> None:
    if not (line.states("cores_per_task") or line.states("cores_per_gpu")):
        return
    from_line = first_known(line["cores_per_task"] * tasks, line["cores_per_gpu"] * log["gpus"])
    log.columns["requested_cores"] = first_known(log["requested_cores"], np.where(log["cores"] > 0, 0, from_line))
    cores, each = first_known(log["cores"], log["requested_cores"]), first_known(line["cores_per_task"])
    # Where Slurm hands out whole cores of two threads, a task of three CPUs holds four.
    rounded = (cores == tasks * (each + 1)) & ~log["exclusive"]
    log.columns["cores_per_task"] = np.select([rounded, cores % each == 0], [each + 1, each], log["cores_per_task"])


def _read_memory(log: Log, allocated: Parsed, requested: Parsed, line: Parsed, nodes: Column) -> None:
    cores = first_known(log["cores"], log["requested_cores"])
    asked = log.columns.pop("requested_memory", None)
    if asked is not None:
        asked = asked[:, 0] * np.select([asked[:, 1] == PER_NODE, asked[:, 1] == PER_CORE], [nodes, cores], 1)
    sizes = {"memory_per_node": nodes, "memory_per_core": cores, "memory_per_gpu": log["gpus"]}
    from_line = [line[name] * size for name, size in sizes.items() if line.states(name)]
    # What a job on whole nodes, or with --mem=0, was given depends on the nodes that it happened to get.
    of_exclusive = np.where(log["exclusive"], requested["memory"], np.nan)
    memory = first_known(of_exclusive, allocated["memory"], asked, requested["memory"], log["memory"], *from_line)
    log.columns["memory"] = np.where(log["all_memory"], np.nan, memory)


def _read_gpu_type(log: Log, requests: list[Parsed], outcomes: list[Parsed]) -> None:
    has_request = any(source.states("gpus") for source in requests[:-1])
    sources = [source for source in requests + ([] if has_request else outcomes) if source.states("gpu_type")]
    if not sources:
        return
    types = log["gpu_type"]
    for source in sources:
        taken = (types == "") & (source["gpu_type"] != "")
        if source in outcomes:
            taken &= ~(requests[-1]["gpus"] > 0)
            log.note("GPU type taken from the allocation, as the request is not in the log", taken)
        types = np.where(taken, source["gpu_type"], types)
    log.note("GPUs of several types, replayed as GPUs of any type", types == MIXED_TYPES)
    log.columns["gpu_type"] = np.where(types == MIXED_TYPES, "", types)


def _read_counts(log: Log, name: str, sources: list[tuple[Parsed, Column | int]]) -> None:
    """Each source comes with the number that its counts are divided by. The first that lists a resource counts."""
    stating = [(source, divisor) for source, divisor in sources if source.states(name)]
    if name == "licenses" and name in log.columns:
        texts, codes = factorize(log[name])
        log.columns[name] = np.array([format_counts(parse_licenses(text)) for text in texts], dtype=object)[codes]
    if not stating:
        return
    columns = [zip(one[name].tolist(), np.broadcast_to(by, len(log)).tolist(), strict=True) for one, by in stating]
    rows, codes = factorize(np.fromiter(zip(*columns, strict=True), object, len(log)))
    merged = np.array([_merged_counts(row) for row in rows], dtype=object)[codes]
    log.columns[name] = np.where(log[name] != "", log[name], merged)


def _merged_counts(sources: tuple[tuple[Counts, float], ...]) -> str:
    merged = {name: -(-count // int(divisor)) for counts, divisor in reversed(sources) for name, count in counts}
    return format_counts(tuple(sorted(merged.items())))
