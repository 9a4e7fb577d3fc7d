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
from simulator.runs.result import Result
from simulator.runs.run import Scenario, prepare, run_scenario
from simulator.runs.sources import read_workload
from simulator.studies.compare.variants import Variant
from simulator.studies.tables import fidelity_warnings
from workloads import InputError, Workload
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
        # Varying the jobs after the transforms that all share, and before the rest, gives each job one draw.
        steps = zip(*(variant.config.workload.transforms for variant in variants), strict=False)
        self._shared_transforms = len(list(takewhile(lambda step: step.count(step[0]) == len(step), steps)))
        self._setups = [self._set_up(variant, workload) for variant in variants]
        self.configs = [setup.given.config for setup in self._setups]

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
        """Return the config and the jobs of one run."""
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
        key = repr(replace(settings, transforms=()))
        if key not in self._logs:
            self._logs[key] = read_workload(settings, self._seed)
        return self._logs[key]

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
    """Return the warnings to show. Only the baseline, on the workload as given, should resemble the log."""
    if draw.replication != AS_GIVEN:
        return []
    expected = fidelity_warnings(result) if draw.variant else []
    return [warning for warning in result.summary["warnings"] if warning not in expected]


def _derived(seed: int, purpose: str) -> int:
    return int(random_stream(seed, f"replication: {purpose}").integers(2**62))


def _digest_of_jobs(schedule: Schedule) -> str:
    ids = np.sort(schedule["job_id"][schedule.first_rows])
    return hashlib.sha256(repr(ids.tolist()).encode()).hexdigest()
