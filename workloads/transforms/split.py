"""Splitting long jobs into short ones, as users do to game a policy that favours short jobs."""

import numpy as np

from workloads._common.settings import Duration
from workloads.errors import InputError
from workloads.table import Column, Workload
from workloads.transforms.rows import check_job_count, renamed_dependencies, unused_separator, without_record
from workloads.transforms.selection import Selection, selected


def split(workload: Workload, length: Duration, where: Selection | None = None, chain: bool = True) -> Workload:
    """Cut each job that runs longer than `length` into pieces of that length and a remainder, all submitted at once.

    Each piece asks for a limit of `length`. With `chain`, it depends on the piece before it.
    """
    if length < 1:
        raise InputError("length must be at least 1 s.")
    cut = selected(workload, where) & (workload["run"] > length)
    if not cut.any():
        raise InputError("no chosen job runs longer than that. Give a shorter length.")
    pieces = np.where(cut, np.ceil(workload["run"] / length), 1)
    check_job_count(pieces.sum())
    counts = pieces.astype(np.int64)
    rows = np.repeat(np.arange(len(workload)), counts)
    number = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows] + 1

    whole = without_record(workload).take(rows)
    columns = _piece_times(whole, cut[rows], number, length)
    names = _piece_names(whole, cut[rows], number, unused_separator(workload), chain)
    return whole.with_columns(**columns, **names).with_note("split into pieces", np.sum(cut))


def _piece_times(whole: Workload, cut: Column, number: Column, length: float) -> dict[str, Column]:
    run = np.where(cut, np.minimum(length, whole["run"] - (number - 1) * length), whole["run"])
    columns = {"run": run, "limit": np.where(cut, length, whole["limit"])}
    if "cpu_time" in whole.columns:
        columns["cpu_time"] = whole["cpu_time"] * np.divide(run, whole["run"], out=np.ones(len(run)), where=cut)
    if "min_limit" in whole.columns:
        columns["min_limit"] = np.where(cut, np.minimum(whole["min_limit"], length), whole["min_limit"])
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
    if chain:
        later = np.flatnonzero(number > 1)
        depends[later] = "afterany:" + ids[later - 1]
    return {"job_id": ids, "depends": depends, "part_of": np.where(cut, old_ids, whole["part_of"])}
