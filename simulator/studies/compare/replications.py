"""Runs one variant on one replication of the workload. Every variant gets the same draws."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from simulator.config.plugins import make_policy
from simulator.config.schema import Config, WorkloadSettings
from simulator.config.study_settings import CompareSettings, fresh_copy
from simulator.core.schedule import Schedule
from simulator.runs.result import Result
from simulator.runs.run import Scenario, prepare, run_scenario
from simulator.runs.sources import read_workload
from simulator.studies.compare.variants import Variant
from simulator.studies.tables import warnings_about_the_record
from workloads import InputError, Workload
from workloads._common.seeds import random_stream
from workloads.transforms import apply_transforms
from workloads.transforms.rows import resubmitted

AS_GIVEN = 0
"""The number of the replication that leaves the workload and the seeds as they are."""
_NO_SOURCE = WorkloadSettings()


class Draw(NamedTuple):
    variant: int
    replication: int


class Measurement(NamedTuple):
    summary: Mapping[str, Any]
    jobs: str
    """A digest of the jobs that ran, to tell whether two variants ran the same ones."""
    warnings: Sequence[str]
    """The run's own, if they are to be shown."""


@dataclass(frozen=True)
class _Setup:
    variant: Variant
    source: Workload | None
    """The jobs before any transform; None if each replication generates its own."""
    given: Scenario
    """The machine, the Slurm settings and any inferred outages come from the log as it was recorded."""


class Replicator:
    """Call it with a Draw. Each log is read once, when this is made."""

    def __init__(self, variants: Sequence[Variant], settings: CompareSettings, workload: Workload | None) -> None:
        self._settings = settings
        self._seed = variants[0].config.seed
        self._logs: list[tuple[WorkloadSettings, Workload]] = []
        # Varying the jobs after the transforms that all share, and before the rest, gives each job one draw.
        steps = zip(*(variant.config.workload.transforms for variant in variants), strict=False)
        self._shared_transforms = len(list(takewhile(lambda step: step.count(step[0]) == len(step), steps)))
        self._setups = [self._set_up(variant, workload) for variant in variants]

    @property
    def configs(self) -> list[Config]:
        """The variants' resolved configs."""
        return [setup.given.config for setup in self._setups]

    def __call__(self, draw: Draw) -> Measurement:
        variant = self._setups[draw.variant].variant
        try:
            policy = None if variant.policy is None else make_policy(fresh_copy(variant.policy))
            result = run_scenario(self.scenario(draw), policy=policy)
        except InputError as error:
            which = "" if draw.replication == AS_GIVEN else f", replication {draw.replication}"
            raise type(error)(f"Variant {variant.name!r}{which}: {error}") from None
        return Measurement(result.summary, _digest_of_jobs(result.schedule), _warnings(draw, result))

    def scenario(self, draw: Draw) -> Scenario:
        setup = self._setups[draw.variant]
        if draw.replication == AS_GIVEN:
            return setup.given
        config = replace(setup.given.config, seed=_derived(setup.variant.config.seed, f"run {draw.replication}"))
        return Scenario(config, self._jobs(setup, draw.replication), setup.given.assumed)

    def _set_up(self, variant: Variant, workload: Workload | None) -> _Setup:
        try:
            if workload is not None and replace(variant.config.workload, transforms=(), timezone=None) != _NO_SOURCE:
                raise InputError(
                    "the jobs are those of the Workload, so only `transforms` can be set under `workload`."
                )
            source = self._read(variant.config.workload) if workload is None else workload
            given = prepare(replace(variant.config, seed=self._seed), source)
            make_policy(given.config.policy if variant.policy is None else variant.policy)  # fail before any run
        except InputError as error:
            raise type(error)(f"Variant {variant.name!r}: {error}") from None
        own_seed = Scenario(replace(given.config, seed=variant.config.seed), given.workload, given.assumed)
        generated = workload is None and variant.config.workload.generate is not None
        return _Setup(variant, None if generated else source, own_seed)

    def _read(self, settings: WorkloadSettings) -> Workload:
        wanted = replace(settings, transforms=())
        if all(wanted != known for known, _ in self._logs):
            self._logs.append((wanted, read_workload(wanted, self._seed)))
        return next(workload for known, workload in self._logs if known == wanted)

    def _jobs(self, setup: _Setup, replication: int) -> Workload:
        config = setup.variant.config
        before, varying, after = (_derived(self._seed, f"{stage} {replication}") for stage in ("jobs", "vary", "rest"))
        shared = replace(config.workload, transforms=config.workload.transforms[: self._shared_transforms])
        jobs = prepare(replace(config, workload=shared, seed=before, infer_outages=False), setup.source).workload
        own = config.workload.transforms[self._shared_transforms :]
        return apply_transforms(self._varied(jobs, varying), own, after)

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
        submit[np.argmin(submit)] = jobs["submit"].min()
        return resubmitted(varied, submit)


def _warnings(draw: Draw, result: Result) -> list[str]:
    """Those of the runs on the workload as given. Only the baseline is meant to be like the record."""
    if draw.replication != AS_GIVEN:
        return []
    expected = warnings_about_the_record(result) if draw.variant else []
    return [warning for warning in result.summary["warnings"] if warning not in expected]


def _derived(seed: int, purpose: str) -> int:
    return int(random_stream(seed, f"replication: {purpose}").integers(2**62))


def _digest_of_jobs(schedule: Schedule) -> str:
    ids = np.sort(schedule["job_id"][schedule.first_rows])
    return hashlib.sha256(repr(ids.tolist()).encode()).hexdigest()
