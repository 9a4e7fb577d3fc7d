"""One run of a search, as a worker carries it out: on the earlier period, or on a replication of the later one."""

from dataclasses import replace as replace_fields
from typing import Any

import numpy as np
from msgspec.structs import replace

from simulator.config.schema import Config
from simulator.config.study_settings import CompareSettings
from simulator.config.tune_settings import Goal
from simulator.core.schedule import Schedule
from simulator.metrics.jobs import JobMetrics
from simulator.metrics.window import Window
from simulator.runs.result import Result
from simulator.runs.run import Scenario, measured_window, run_scenario
from simulator.studies.compare.replications import AS_GIVEN, Draw, Replicator
from simulator.studies.compare.variants import Variant
from simulator.studies.sweep.point import Task
from simulator.studies.tables import Row, is_number, metrics_of
from workloads import InputError, Workload
from workloads._common.moments import resolve_moment
from workloads.errors import suggestion
from workloads.transforms.linked import leaders
from workloads.transforms.selection import selected

EARLIER_JOBS, LATER_JOBS, SPLIT = "tune.earlier_jobs", "tune.later_jobs", "tune.split"
_QUANTILES = {"median_wait": 0.5, "p95_wait": 0.95, "max_wait": 1.0}


class Trial(Task, frozen=True, kw_only=True):
    """The earlier period runs alone, so that no later job bears on the choice.

    A replication runs the whole log and measures the later period, which so begins with a full machine and with the
    accounts' usage.
    """

    goals: tuple[Goal, ...]
    holdout: float
    confirm_from: float | str | None
    replication: int = AS_GIVEN
    shake: float = 0.0

    def simulate(self, config: Config, log: Workload | None) -> tuple[Result, Row]:
        """Return the run, with each goal's value and where the periods part."""
        if log is not None:
            config = replace(config, workload=replace(config.workload, trace=None, format=None, columns=None))
        replicator = Replicator([Variant("", config)], CompareSettings(shake=self.shake), log)
        scenario = replicator.scenario(Draw(0, self.replication))
        split, counts = self._split(scenario if config.workload.generate else replicator.scenario(Draw(0, AS_GIVEN)))
        jobs, metrics = scenario.workload, scenario.config.metrics
        offset = split - float(jobs["submit"].min())
        if self.replication == AS_GIVEN:
            earlier = jobs["submit"][leaders(jobs, dependencies=False)] < split
            jobs, window = jobs.take(np.flatnonzero(earlier)), replace(metrics.window, end=offset)
        else:
            window = replace(metrics.window, start=offset)
        within = replace(scenario.config, metrics=replace(metrics, window=window))
        result = run_scenario(replace_fields(scenario, config=within, workload=jobs))
        period = "earlier" if self.replication == AS_GIVEN else "later"
        return result, {goal.key: _value(goal, result, period) for goal in self.goals} | counts | {SPLIT: offset}

    def _split(self, scenario: Scenario) -> tuple[float, Row]:
        jobs = scenario.workload
        submit = np.sort(jobs["submit"][measured_window(scenario.config, jobs).measured(jobs["submit"])])
        if self.confirm_from is None:
            split = float(submit[min(len(submit) - 1, round(len(submit) * (1 - self.holdout)))])
        else:
            split = resolve_moment(self.confirm_from, jobs, "tune.confirm_from", scenario.config.workload.timezone)
        earlier = int(np.searchsorted(submit, split))
        if not 0 < earlier < len(submit):
            raise InputError(
                f"tune: no job is submitted in the {'later' if earlier else 'earlier'} period. Give a log whose jobs "
                "arrive over time, or move tune.holdout or tune.confirm_from."
            )
        return split, {EARLIER_JOBS: earlier, LATER_JOBS: len(submit) - earlier}


def _value(goal: Goal, result: Result, period: str) -> float:
    if goal.jobs is not None:
        return _of_jobs(goal, result.schedule, period)
    known = {name: value for name, value in metrics_of(result.summary).items() if value is not None}
    value = known.get(goal.metric, _lookup(result.summary, goal.metric))
    if not is_number(value):
        raise InputError(f"tune: the {period} period has no metric {goal.metric!r}. {suggestion(goal.metric, known)}")
    return float(value)


def _lookup(section: Any, key: str) -> Any:
    """A name within the key, such as an account's, may have dots of its own."""
    if not isinstance(section, dict) or key in section:
        return section[key] if isinstance(section, dict) else None
    found = (_lookup(section[name], key[len(name) + 1 :]) for name in section if key.startswith(f"{name}."))
    return next((value for value in found if value is not None), None)


def _of_jobs(goal: Goal, schedule: Schedule, period: str) -> float:
    measured = JobMetrics.of(schedule, Window(*schedule.window))
    try:
        chosen = selected(
            Workload({name: values[measured.rows] for name, values in schedule.columns.items()}), goal.jobs
        )
    except InputError as error:
        raise InputError(f"tune: in the {period} period, {error}") from None
    if not chosen.any():
        raise InputError(f"tune: the {period} period has no {goal.whose}. Widen `jobs`.")
    if goal.metric in _QUANTILES:
        return float(np.quantile(measured.wait[chosen], _QUANTILES[goal.metric]))
    return float((measured.wait if goal.metric == "mean_wait" else measured.bounded_slowdown)[chosen].mean())
