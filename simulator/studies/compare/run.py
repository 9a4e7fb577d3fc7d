"""Runs a comparison."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from simulator.config.schema import Config
from simulator.config.study_settings import CompareSettings, plain_data
from simulator.core.engine import Progress
from simulator.studies.compare.finding import (
    assumptions,
    baseline_note,
    cautions,
    finding,
    run_warnings,
    shake_warnings,
)
from simulator.studies.compare.replications import AS_GIVEN, Draw, Measurement, Replicator
from simulator.studies.compare.result import DIFFERENCE_COLUMNS, GROUP_COLUMNS, Comparison
from simulator.studies.compare.tables import difference_rows, group_rows, run_rows
from simulator.studies.compare.variants import ConfigSource, PolicyChoice, Variant, make_variants
from simulator.studies.tables import Row, config_as_json, frame_of
from simulator.studies.workers import WorkerLostError, in_workers, worker_count
from workloads import InputError, Workload


def compare(
    source: Workload | ConfigSource | Sequence[ConfigSource],
    policies: Sequence[PolicyChoice] = (),
    *,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    replications: int | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Run variants on the same workloads, and set each against the first.

    `source` is a workload, a config (a YAML file or a mapping) or a list of configs. Each runs under each of
    `policies`, with each of `variants`: a name and its dotted keys. `settings` applies to all, as --set does.
    `workers` is by default a process per core; policies that are objects run in this process.
    """
    if isinstance(policies, str | Mapping) or not isinstance(policies, Sequence):
        raise InputError('`policies` must be a list, such as ["easy", "wfp"].')
    workload = source if isinstance(source, Workload) else None
    configs = [{}] if isinstance(source, Workload) else [source] if isinstance(source, str | Path | Mapping) else source
    if not isinstance(configs, Sequence) or not all(isinstance(one, str | Path | Mapping) for one in configs):
        raise InputError("compare needs a Workload, a config (a YAML file or a mapping) or a list of configs.")
    given = {"compare.variants": variants, "compare.replications": replications}
    overrides = {key: value for key, value in given.items() if value is not None} | dict(settings or {})
    compared, section = make_variants(configs, policies, plain_data(overrides))
    replicator = Replicator(compared, section, workload)
    numbers = sorted({AS_GIVEN, *_numbers(section)})
    draws = [Draw(variant, number) for number in numbers for variant in range(len(compared))]
    measured: dict[Draw, Measurement] = {}
    with closing(_measure(replicator, compared, draws, worker_count(workers))) as finished:
        for draw, measurement in finished:
            measured[draw] = measurement
            if progress:
                progress(len(measured), len(draws))
    generated = workload is None and compared[0].config.workload.generate is not None
    return _assemble(compared, section, measured, replicator.configs, generated)


def _numbers(section: CompareSettings) -> Sequence[int]:
    """The replications that the statistics are made from."""
    return range(1, section.replications + 1) if section.replications > 1 else [AS_GIVEN]


def _assemble(
    compared: Sequence[Variant],
    section: CompareSettings,
    measured: Mapping[Draw, Measurement],
    configs: Sequence[Config],
    generated: bool,
) -> Comparison:
    names, numbers = [variant.name for variant in compared], _numbers(section)
    runs = {name: [measured[Draw(index, number)] for number in numbers] for index, name in enumerate(names)}
    as_given = {name: measured[Draw(index, AS_GIVEN)] for index, name in enumerate(names)}
    different_jobs = [
        name for name in names if [run.jobs for run in runs[name]] != [run.jobs for run in runs[names[0]]]
    ]
    summaries = {name: [run.summary for run in own] for name, own in runs.items()}
    (_, baseline), *others = summaries.items()
    differences = [row for name, own in others for row in difference_rows(name, baseline, own, section.confidence)]
    groups = [row for name, own in others for row in group_rows(name, baseline, own, section.confidence)]
    method = section.method if section.replications > 1 else "none"
    plain, varied = as_given[names[0]].summary, runs[names[0]]
    distorted = shake_warnings(plain, varied) if method == "shake" and not generated else ()
    levels = [baseline_note(plain, varied)] if section.replications > 1 else []
    return Comparison(
        finding=finding(names[0], differences, section.confidence, different_jobs),
        variants=names,
        replications=section.replications,
        method=method,
        confidence=section.confidence,
        runs=frame_of(run_rows(summaries)),
        differences=frame_of(differences, DIFFERENCE_COLUMNS),
        groups=frame_of(groups, GROUP_COLUMNS),
        summaries={name: _without_groups(run.summary) for name, run in as_given.items()},
        configs=dict(zip(names, map(config_as_json, configs), strict=True)),
        assumed=assumptions(compared, section, generated) + levels,
        warnings=[*cautions(runs, different_jobs), *distorted, *run_warnings(as_given)],
    )


def _measure(
    replicator: Replicator, variants: Sequence[Variant], draws: Sequence[Draw], workers: int
) -> Generator[tuple[Draw, Measurement], None, None]:
    if workers == 1 or any(variant.policy is not None for variant in variants):
        yield from ((draw, replicator(draw)) for draw in draws)
        return
    with closing(in_workers(replicator, draws, workers)) as finished:
        for draw, answer in finished:
            if isinstance(answer, WorkerLostError):
                raise InputError(f"Variant {variants[draw.variant].name!r}: {answer} Try fewer --workers.")
            yield draw, answer


def _without_groups(summary: Mapping[str, Any]) -> Row:
    return {key: value for key, value in summary.items() if not key.startswith("by_")}
