"""Tests for a policy of your own. They raise AssertionError, so they suit pytest or any other runner.

    @pytest.mark.parametrize("name", PROPERTIES)
    def test_my_policy(name):
        assert_property("my_policy.py:MyPolicy", name)

Every run is also audited: no job is lost or starts early, and no node or reservation is overbooked.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import inf
from typing import Any, NamedTuple

import numpy as np

from simulator.config.plugins import make_policy, policy_label
from simulator.config.study_settings import fresh_copy
from simulator.core.policy import Policy
from simulator.core.schedule import Schedule
from simulator.runs.run import simulate
from simulator.studies.check.decisions import first_difference
from workloads import InputError, Workload
from workloads._common.seeds import random_stream
from workloads._common.units import MINUTE, WEEK
from workloads.errors import suggestion

__all__ = ["PROPERTIES", "assert_property", "assert_same_schedule"]

PolicySpec = str | Mapping[str, Any] | Policy

_NODES = 8
_MAX_JOBS = 25
# A coarse grid of times makes ties, and jobs that end exactly when another is due.
_STEP = int(MINUTE)


class _Job(NamedTuple):
    job_id: int
    submit: int
    run: int
    limit: int
    nodes: int
    user: str


@dataclass(frozen=True)
class _Case:
    policy: PolicySpec
    jobs: tuple[_Job, ...]
    cluster: Mapping[str, Any]
    seed: int

    def run(self) -> Schedule:
        workload = Workload.from_columns(dict(zip(_Job._fields, zip(*self.jobs, strict=True), strict=True)))
        return simulate(workload, fresh_copy(self.policy), cluster=self.cluster, seed=self.seed).schedule

    def starts(self) -> dict[int, float]:
        """Each job's first start, by id."""
        schedule = self.run()
        return dict(zip(*(schedule[name][schedule.first_rows].tolist() for name in ("job_id", "start")), strict=True))


class _Property(NamedTuple):
    violation: Callable[[_Case], str | None]
    cluster: Mapping[str, Any] = {}
    exact_limits: bool = False


def _loses_a_job(case: _Case) -> str | None:
    starts = case.starts()
    return next((f"job {job.job_id} was rejected" for job in case.jobs if job.job_id not in starts), None)


def _differs_on_repeat(case: _Case) -> str | None:
    return _difference(case.run(), case.run(), "a second run with the same seed differs from the first")


def _depends_on_the_clock(case: _Case) -> str | None:
    shift = 2800 * int(WEEK)  # whole weeks, as a policy may follow the time of day
    moved = tuple(job._replace(submit=job.submit + shift) for job in case.jobs)
    before, after = case.starts(), replace(case, jobs=moved).starts()
    for job, start in before.items():
        if abs(after.get(job, inf) - shift - start) > 1e-3:
            return f"job {job} starts at {start:g}, but not {shift} s later if all are submitted {shift} s later"
    return None


def _idles(case: _Case) -> str | None:
    schedule = case.run()
    for job, submit, start in zip(schedule["job_id"], schedule["submit"], schedule["start"], strict=True):
        for time in (submit, *schedule["end"]):
            if submit <= time < start and not np.any((schedule["start"] <= time) & (time < schedule["end"])):
                return f"the machine is empty at {time:g}, while job {job} waits"
    return None


def _delays_the_oldest(case: _Case) -> str | None:
    """Once all older jobs have started, a job is due as soon as the attempts then running leave room for it."""
    schedule = case.run()
    start, end, nodes = schedule["start"], schedule["end"], schedule["nodes"]
    first = -inf
    for row in schedule.first_rows:
        oldest_from = max(first, schedule["submit"][row])
        ahead = (start < oldest_from) | (schedule["job"] < schedule["job"][row])
        free_at = (t for t in sorted({oldest_from, *end[ahead]}) if t >= oldest_from)
        due = next(t for t in free_at if nodes[ahead & (end > t)].sum() + nodes[row] <= _NODES)
        if start[row] > due:
            job = schedule["job_id"][row]
            return f"job {job} is first in line from {oldest_from:g} and due at {due:g}, but starts at {start[row]:g}"
        first = max(first, start[row])
    return None


def _difference(one: Schedule, other: Schedule, lead: str) -> str | None:
    found, _ = first_difference(one, other, node_numbers=False)
    return None if found is None else f"{lead}: job {found.job_id} {found.after}, where in the other it {found.before}"


_MAINTENANCE = {"reservations": [{"start": 8 * _STEP, "duration": 3 * _STEP, "every": 15 * _STEP}]}
_OUTAGE = {"outages": [{"start": 6 * _STEP, "duration": 4 * _STEP, "nodes": 3}]}
_GENERAL = {
    "runs_every_job": _Property(_loses_a_job),
    "respects_reservations": _Property(_loses_a_job, _MAINTENANCE),
    "survives_outages": _Property(_loses_a_job, _OUTAGE),
    "repeatable": _Property(_differs_on_repeat),
    "independent_of_epoch": _Property(_depends_on_the_clock),
}
_OPTIONAL = {
    "never_idle": _Property(_idles),
    "protects_oldest_job": _Property(_delays_the_oldest, exact_limits=True),
}

PROPERTIES = tuple(_GENERAL)
"""Those that every policy should have. `assert_property` also knows "never_idle" and "protects_oldest_job"."""


def assert_property(policy: PolicySpec, name: str, *, examples: int = 100, seed: int = 0) -> None:
    """Try a policy on seeded workloads full of ties, zero lengths and overruns. A failure shows a small one.

    `policy` is written as for `simulate`.
    """
    __tracebackhide__ = True
    known = _GENERAL | _OPTIONAL
    if name not in known:
        raise InputError(f"There is no property {name!r}. {suggestion(name, known)}")
    _search(policy, name, known[name], examples, seed)


def assert_same_schedule(policy: PolicySpec, reference: PolicySpec, *, examples: int = 100, seed: int = 0) -> None:
    """Like `assert_property`, for the property that a policy starts every job when `reference` does."""
    __tracebackhide__ = True
    make_policy(fresh_copy(reference))

    def violation(case: _Case) -> str | None:
        return _difference(replace(case, policy=reference).run(), case.run(), "the schedules differ")

    _search(policy, f"same schedule as {policy_label(reference)}", _Property(violation), examples, seed)


def _search(policy: PolicySpec, name: str, wanted: _Property, examples: int, seed: int) -> None:
    __tracebackhide__ = True
    if examples < 1:
        raise InputError("`examples` must be at least 1.")
    make_policy(fresh_copy(policy))  # one that cannot be loaded has broken no property
    rng = random_stream(seed, "policy tests")
    for _ in range(examples):
        case = _Case(policy, _draw_jobs(rng, wanted.exact_limits), {"nodes": _NODES, **wanted.cluster}, seed)
        if violation := _violation(wanted, case):
            case, violation = _shrink(wanted, case, violation)
            raise AssertionError(
                f"{policy_label(policy)} fails {name!r}: {violation}\n\n"
                f"To see it, save this as case.yaml and give it to `schedsim run` with your --policy:\n\n{_yaml(case)}"
            )


def _draw_jobs(rng: np.random.Generator, exact_limits: bool) -> tuple[_Job, ...]:
    count = int(rng.integers(1, _MAX_JOBS + 1))
    submit = np.sort(rng.integers(0, 21, count))
    limit = rng.integers(1, 11, count)
    run = limit if exact_limits else np.where(rng.random(count) < 0.3, limit, rng.integers(0, 11, count))
    nodes = np.minimum(rng.integers(1, _NODES + 1, count), rng.integers(1, 2 * _NODES, count))
    columns = [(times * _STEP).tolist() for times in (submit, run, limit)]
    return tuple(map(_Job, range(1, count + 1), *columns, nodes.tolist(), rng.choice(list("abc"), count).tolist()))


def _violation(wanted: _Property, case: _Case) -> str | None:
    try:
        return wanted.violation(case)
    except InputError as error:  # the jobs and the cluster are sound, so the policy is at fault
        return str(error)


def _shrink(wanted: _Property, case: _Case, violation: str) -> tuple[_Case, str]:
    """Leave jobs out for as long as the property still fails."""
    for left_out in reversed(case.jobs if len(case.jobs) > 1 else ()):
        smaller = replace(case, jobs=tuple(job for job in case.jobs if job is not left_out))
        if still := _violation(wanted, smaller):
            return _shrink(wanted, smaller, still)
    return case, violation


def _yaml(case: _Case) -> str:
    def flow(value: object) -> str:
        return str(value).replace("'", "")

    jobs = "".join(f"    - {flow(job._asdict())}\n" for job in case.jobs)
    return f"seed: {case.seed}\ncluster: {flow(case.cluster)}\nworkload:\n  jobs:\n{jobs}"
