"""Splitting long jobs into short ones, as users do under a time limit, or to game a policy that favours short jobs."""

import numpy as np

from workloads._common.settings import Duration
from workloads.errors import InputError
from workloads.table import Column, Workload
from workloads.transforms.rows import check_job_count, renamed_dependencies, unused_separator, without_record
from workloads.transforms.selection import Selection, selected


def split(workload: Workload, length: Duration, where: Selection | None = None, chain: bool = True) -> Workload:
    """Cut each job that runs longer than `length` into pieces of that length and a remainder.

    Each piece asks for a limit of `length`. With `chain` it is submitted when the one before it ends, else at once.
    """
    if length < 1:
        raise InputError("length must be at least 1 s.")
    cut = selected(workload, where) & (workload["run"] > length)
    if not cut.any():
        raise InputError("no chosen job runs longer than that. Give a shorter length.")
    pieces = in_pieces(without_record(workload), np.where(cut, length, np.inf), chain=chain)
    return pieces.with_note("split into pieces", np.sum(cut))


def in_pieces(workload: Workload, lengths: Column, *, restart_cost: float = 0.0, chain: bool = True) -> Workload:
    """Cut the jobs that run longer than their `lengths`. Each later piece spends `restart_cost` before it does work."""
    cut = workload["run"] > lengths
    lengths = np.where(cut, lengths, restart_cost + 1)
    pieces = np.where(cut, np.ceil((workload["run"] - restart_cost) / (lengths - restart_cost)), 1)
    check_job_count(pieces.sum())
    counts = pieces.astype(np.int64)
    rows = np.repeat(np.arange(len(workload)), counts)
    number = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows] + 1

    whole = workload.take(rows)
    columns = _piece_times(whole, cut[rows], number, lengths[rows], restart_cost)
    return whole.with_columns(**columns, **_piece_names(whole, cut[rows], number, unused_separator(workload), chain))


def _piece_times(whole: Workload, cut: Column, number: Column, length: Column, restart: float) -> dict[str, Column]:
    run = np.where(cut, np.minimum(length, whole["run"] - (number - 1) * (length - restart)), whole["run"])
    columns = {"run": run, "limit": np.where(cut, length, whole["limit"])}
    for name in whole.columns.keys() & {"cpu_time", "recorded_energy"}:
        columns[name] = whole[name] * np.divide(run, whole["run"], out=np.ones(len(run)), where=cut)
    if "min_limit" in whole.columns:
        columns["min_limit"] = np.where(cut, np.minimum(whole["min_limit"], length), whole["min_limit"])
    if "recorded_start" in whole.columns:
        columns["recorded_start"] = np.where(cut, np.nan, whole["recorded_start"])
    if "resized" in whole.columns:
        columns["resized"] = whole["resized"] & (number == 1)
    return columns


def _piece_names(whole: Workload, cut: Column, number: Column, separator: str, chain: bool) -> dict[str, Column]:
    old_ids = np.array(list(map(str, whole["job_id"].tolist())), dtype=object)
    ids = old_ids.copy()
    ids[cut] = [f"{job}{separator}{piece}" for job, piece in zip(old_ids[cut], number[cut].tolist(), strict=True)]
    last_piece = dict(zip(old_ids[cut], ids[cut], strict=True))
    depends = np.array(
        [text and renamed_dependencies(text, lambda job: last_piece.get(job, job)) for text in whole["depends"]],
        dtype=object,
    )
    follows = np.array([last_piece.get(job, job) for job in whole["follows"]], dtype=object)
    if chain:
        later = np.flatnonzero(number > 1)
        depends[later], follows[later] = "afterany:" + ids[later - 1], ids[later - 1]
    part_of = np.where(cut, old_ids, whole["part_of"])
    return {"job_id": ids, "depends": depends, "part_of": part_of} | ({"follows": follows} if any(follows) else {})
