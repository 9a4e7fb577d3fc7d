"""Runs one variant on one replication of the workload. Every variant gets the same draws."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from simulator.config.plugins import make_policy
from simulator.config.schema import WorkloadSettings
from simulator.config.study_settings import CompareSettings, fresh_copy
from simulator.core.schedule import Schedule
from simulator.runs.feedback import with_feedback
from simulator.runs.result import Result
from simulator.runs.run import Scenario, prepare, run_scenario
from simulator.runs.sources import read_workload
from simulator.studies.compare.variants import Variant
from simulator.studies.tables import fidelity_warnings, unfollowed_settings
from workloads import InputError, Workload
from workloads._common.moments import resolve_moment
from workloads._common.seeds import random_stream
from workloads.transforms import apply_transforms
from workloads.transforms.rows import resubmitted

AS_GIVEN = 0
"""The number of the replication that leaves the workload and the seeds as they are."""
_NO_SOURCE = WorkloadSettings()


class Draw(NamedTuple):
    """One run: the numbers of its variant and its replication."""

    variant: int
    replication: int


class Measurement(NamedTuple):
    """What a comparison keeps of a run."""

    summary: Mapping[str, Any]
    jobs: str
    """A digest of the jobs that ran, to tell whether two variants ran the same ones."""
    warnings: Sequence[str]
    """The run's own, if they are to be shown."""
    unfollowed: Mapping[str, str]
    """The site's settings that had no effect on it."""


@dataclass(frozen=True)
class _Setup:
    variant: Variant
    source: Workload | None
    """The jobs before any transform; None if each replication generates its own."""
    given: Scenario
    """The machine, the Slurm settings and any inferred outages come from the log as it was recorded."""


class Replicator:
    """Runs any Draw when called with it. Each log is read once, when this is made."""

    def __init__(self, variants: Sequence[Variant], settings: CompareSettings, workload: Workload | None) -> None:
        self._settings = settings
        self._seed = variants[0].config.seed
        self._logs: dict[str, Workload] = {}
        self._setups = [self._set_up(variant, workload) for variant in variants]
        self.configs = [setup.given.config for setup in self._setups]
        # Varying the jobs after the transforms that all share, and before the rest, gives each job one draw.
        steps = zip(*(config.workload.transforms for config in self.configs), strict=False)
        self._shared = len(list(takewhile(lambda step: step.count(step[0]) == len(step), steps)))

    def __call__(self, draw: Draw) -> Measurement:
        variant = self._setups[draw.variant].variant
        try:
            policy = None if variant.policy is None else make_policy(fresh_copy(variant.policy))
            result = run_scenario(self.scenario(draw), policy=policy)
        except InputError as error:
            which = "" if draw.replication == AS_GIVEN else f", replication {draw.replication}"
            raise type(error)(f"Variant {variant.name!r}{which}: {error}") from None
        return Measurement(
            result.summary, _digest_of_jobs(result.schedule), _warnings(draw, result), unfollowed_settings(result)
        )

    def scenario(self, draw: Draw) -> Scenario:
        """Return the config and the jobs of one run."""
        setup = self._setups[draw.variant]
        if draw.replication == AS_GIVEN:
            return setup.given
        config = replace(setup.given.config, seed=_derived(setup.variant.config.seed, f"run {draw.replication}"))
        return Scenario(config, self._jobs(setup, draw.replication), setup.given.assumed)

    def _set_up(self, variant: Variant, workload: Workload | None) -> _Setup:
        try:
            given_source = replace(variant.config.workload, transforms=(), timezone=None, start=None, feedback=False)
            if workload is not None and given_source != _NO_SOURCE:
                raise InputError("the jobs are those of the Workload, so `workload` cannot name or read any others.")
            source = self._read(variant.config.workload) if workload is None else workload
            given = prepare(replace(variant.config, seed=self._seed), source)
            make_policy(given.config.policy if variant.policy is None else variant.policy)  # fail before any run
        except InputError as error:
            raise type(error)(f"Variant {variant.name!r}: {error}" if variant.name else str(error)) from None
        own_seed = Scenario(replace(given.config, seed=variant.config.seed), given.workload, given.assumed)
        generated = workload is None and variant.config.workload.generate is not None
        return _Setup(variant, None if generated else source, own_seed)

    def _read(self, settings: WorkloadSettings) -> Workload:
        key = repr(replace(settings, transforms=(), start=None, feedback=False))
        if key not in self._logs:
            self._logs[key] = read_workload(settings, self._seed)
        return self._logs[key]

    def _jobs(self, setup: _Setup, replication: int) -> Workload:
        config = setup.given.config
        before, varying, after = (_derived(self._seed, f"{stage} {replication}") for stage in ("jobs", "vary", "rest"))
        shared, own = (config.workload.transforms[part] for part in (slice(self._shared), slice(self._shared, None)))

        def transform(log: Workload) -> Workload:
            jobs = apply_transforms(log, shared, before)
            if config.workload.start is None:
                return apply_transforms(self._varied(jobs, varying), own, after)
            start = resolve_moment(config.workload.start, jobs, "workload.start", config.workload.timezone)
            return apply_transforms(self._varied_from(start, jobs, varying), own, after)

        source = read_workload(config.workload, before) if setup.source is None else setup.source
        # Think times are measured after the transform, so that varying the submit times varies them.
        return with_feedback(source, transform) if config.workload.feedback else transform(source)

    def _varied_from(self, start: float, jobs: Workload, seed: int) -> Workload:
        """The jobs that were submitted before `start` make the recorded state, and so stay as they are."""
        if self._settings.method == "resample":
            raise InputError("compare.method: `resample` cannot keep the state at workload.start. Use shake.")
        earlier = jobs["submit"] < start
        if earlier.all():
            return jobs
        parts = jobs.take(np.flatnonzero(earlier)), self._varied(jobs.take(np.flatnonzero(~earlier)), seed)
        return jobs.with_columns(**{name: np.concatenate([part[name] for part in parts]) for name in jobs.columns})

    def _varied(self, jobs: Workload, seed: int) -> Workload:
        method = self._settings.method
        if method == "none":
            return jobs
        extent = self._settings.shake if method == "shake" else self._settings.period
        try:
            varied = apply_transforms(jobs, [{method: extent}], seed)
        except InputError as error:
            raise InputError(f"compare.method: {str(error).partition(': ')[2]}") from None
        # Reservations, outages and the measurement window count from the first submission, so it must not move.
        submit = varied["submit"].copy()
        submit[submit == submit.min()] = jobs["submit"].min()
        return resubmitted(varied, submit)


def _warnings(draw: Draw, result: Result) -> list[str]:
    """Return the warnings to show. Only the baseline, on the workload as given, should resemble the log."""
    if draw.replication != AS_GIVEN:
        return []
    expected = fidelity_warnings(result) if draw.variant else []
    return [warning for warning in result.summary["warnings"] if warning not in expected]


def _derived(seed: int, purpose: str) -> int:
    return int(random_stream(seed, f"replication: {purpose}").integers(2**62))


def _digest_of_jobs(schedule: Schedule) -> str:
    """A job that was split counts once, as the job that it was."""
    ids, wholes = (schedule[name][schedule.first_rows] for name in ("job_id", "part_of"))
    names = [*map(str, ids[wholes == ""].tolist()), *set(wholes[wholes != ""].tolist())]
    return hashlib.sha256(repr(sorted(names)).encode()).hexdigest()
