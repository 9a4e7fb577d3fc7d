"""Users who react: a job is submitted some time after an earlier one of its user ends, and not at a fixed time."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from simulator.core.followers import leaders_of
from simulator.core.metric import Metric
from simulator.core.schedule import Schedule
from workloads import InputError, Workload
from workloads._common.units import DAY

_AFTER_ONE_JOB = re.compile(r"afterany:([^:,?]+)")


def with_feedback(log: Workload, transform: Callable[[Workload], Workload]) -> Workload:
    """The transformed log, in which jobs follow others by a think time: as SWF states it, or else as inferred."""
    if (log["think_time"] >= 0).any():
        jobs = transform(_with_stated_leaders(log))
    else:
        # The leader's recorded turnaround is carried through, so that moving submit times changes the think times.
        jobs = transform(_with_inferred_leaders(log))
        leaders = leaders_of(jobs)
        think = np.maximum(0.0, jobs["submit"] - jobs["submit"][leaders] - jobs["think_time"])
        is_piece = (jobs["part_of"] != "") & (jobs["part_of"] == jobs["part_of"][leaders])
        jobs = jobs.with_columns(think_time=np.where((leaders < 0) | is_piece, np.nan, think))
    count = np.count_nonzero(jobs["think_time"] >= 0)
    if not count:
        raise InputError(f"workload.feedback: no job of {log.name} comes after an end of its user's. Leave it off.")
    return jobs.with_note("are submitted a think time after an earlier job's end (workload.feedback)", count)


def feedback_metrics(schedule: Schedule, session_gap: float) -> dict[str, Any]:
    """How fast the jobs went through, and how far their users fell behind the log."""
    first = schedule.first_rows
    submit, logged = schedule["submit"][first], schedule["logged_submit"][first]
    users = np.unique(schedule["user"][first].astype(str), return_inverse=True)[1]
    order = np.lexsort((logged, users))
    last_of_user = order[np.append(np.diff(users[order]) > 0, True)]
    lag, span = submit - logged, schedule["end"].max() - submit.min()
    breaks = (np.diff(users[order]) == 0) & (np.diff(submit[order]) > session_gap)
    return {
        Metric("throughput", "jobs a day", "Throughput"): len(first) * DAY / span if span else None,
        Metric("mean_lag", "seconds", "Mean lag of a submission behind the log"): float(lag.mean()),
        Metric("mean_final_lag", "seconds", "Mean lag of a user's last job"): float(lag[last_of_user].mean()),
        Metric("max_final_lag", "seconds", "Longest lag of a user's last job"): float(lag[last_of_user].max()),
        "sessions": len(last_of_user) + int(breaks.sum()),
    }


def _with_stated_leaders(log: Workload) -> Workload:
    """SWF's preceding job, which is read as a dependency."""
    matches = (_AFTER_ONE_JOB.fullmatch(text) for text in log["depends"].tolist())
    follows = np.array([match[1] if match else "" for match in matches], dtype=object)
    stated = follows != ""
    return log.with_columns(
        follows=np.where(stated, follows, log["follows"]),
        depends=np.where(stated, "", log["depends"]),
        think_time=np.where(stated, np.nan_to_num(log["think_time"]), np.nan),
    )


def _with_inferred_leaders(log: Workload) -> Workload:
    """Each job follows the job of its user that had last ended before it. `think_time` gets that one's turnaround."""
    start, submit = log["recorded_start"], log["submit"]
    if not (start >= 0).any() or not (log["user"] != "").any():
        raise InputError(
            f"workload.feedback: {log.name} needs users and recorded start times, or SWF's preceding job and think "
            "time. Use such a log, or leave feedback off."
        )
    end = start + log["run"]
    # A job of no length ends only after the arrivals of its instant.
    known_from = np.where(log["run"] > 0, end, np.nextafter(end, np.inf))
    ended: dict[str, tuple[list[float], list[int]]] = defaultdict(lambda: ([], []))
    users = log["user"].tolist()
    for row in np.argsort(known_from, kind="stable")[: np.count_nonzero(end >= 0)].tolist():
        ended[users[row]][0].append(known_from.item(row))
        ended[users[row]][1].append(row)
    leaders = np.full(len(log), -1)
    for row, (user, time) in enumerate(zip(users, submit.tolist(), strict=True)):
        if user and (count := bisect_right(ended[user][0], time)):
            leaders[row] = ended[user][1][count - 1]
    # A record may start a job before its submission, and the pieces of a job have their leaders already.
    led = (leaders >= 0) & (submit[leaders] < submit) & (log["follows"] == "")
    follows = np.where(led, log["job_id"][leaders].astype(str), log["follows"])
    return log.with_columns(follows=follows, think_time=np.where(led, end[leaders] - submit[leaders], np.nan))
