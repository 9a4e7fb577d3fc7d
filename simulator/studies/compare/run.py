"""Runs a comparison."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from simulator.config.study_settings import plain_data
from simulator.core.engine import Progress
from simulator.studies.compare.assembly import assemble, replication_numbers
from simulator.studies.compare.feedback import both_ways, with_both_answers
from simulator.studies.compare.replications import AS_GIVEN, Draw, Measurement, Replicator
from simulator.studies.compare.result import Comparison
from simulator.studies.compare.variants import ConfigSource, PolicyChoice, Variant, make_variants
from simulator.studies.workers import Pool, WorkerLostError, worker_count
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
    `policies`, with each of `variants`: a name and its dotted keys. `settings` applies to all, as --set does. In it,
    a list of files under `slurm.conf` or the like makes a variant of each.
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
    ways = both_ways(compared) if section.feedback == "both" else [compared]
    replicators = [Replicator(way, section, workload) for way in ways]  # bad input is found before any run
    numbers = sorted({AS_GIVEN, *replication_numbers(section)})
    draws = [Draw(variant, number) for number in numbers for variant in range(len(compared))]
    generated = workload is None and compared[0].config.workload.generate is not None
    answers: list[Comparison] = []
    for way, replicator in zip(ways, replicators, strict=True):
        measured: dict[Draw, Measurement] = {}
        with closing(_measure(replicator, way, draws, worker_count(workers))) as finished:
            for draw, measurement in finished:
                measured[draw] = measurement
                if progress:
                    progress(len(answers) * len(draws) + len(measured), len(ways) * len(draws))
        answers.append(assemble(way, section, measured, replicator.configs, generated))
    return with_both_answers(*answers) if len(answers) > 1 else answers[0]


def _measure(
    replicator: Replicator, variants: Sequence[Variant], draws: Sequence[Draw], workers: int
) -> Generator[tuple[Draw, Measurement], None, None]:
    if workers == 1 or any(variant.policy is not None for variant in variants):
        yield from ((draw, replicator(draw)) for draw in draws)
        return
    with closing(Pool(replicator, min(workers, len(draws)))) as pool:
        for draw, answer in pool.run(draws):
            if isinstance(answer, WorkerLostError):
                raise InputError(f"Variant {variants[draw.variant].name!r}: {answer} Try fewer --workers.")
            yield draw, answer
