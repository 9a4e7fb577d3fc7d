"""Makes a comparison from its finished runs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from simulator.config.schema import Config
from simulator.config.study_settings import CompareSettings
from simulator.studies.compare.finding import (
    assumptions,
    baseline_note,
    cautions,
    finding,
    ranking,
    run_warnings,
    shake_warnings,
    twin_warnings,
)
from simulator.studies.compare.purchases import PURCHASE_COLUMNS, compare_purchases
from simulator.studies.compare.replications import AS_GIVEN, Draw, Measurement
from simulator.studies.compare.result import DIFFERENCE_COLUMNS, GROUP_COLUMNS, PAIR_COLUMNS, Comparison
from simulator.studies.compare.tables import difference_rows, group_rows, pair_rows, run_rows
from simulator.studies.compare.variants import Variant
from simulator.studies.tables import NOT_MODELLED, Row, config_as_json, differing_keys, frame_of, metrics_of


def replication_numbers(section: CompareSettings) -> Sequence[int]:
    """The replications that the statistics are made from."""
    return range(1, section.replications + 1) if section.replications > 1 else [AS_GIVEN]


def assemble(
    compared: Sequence[Variant],
    section: CompareSettings,
    measured: Mapping[Draw, Measurement],
    configs: Sequence[Config],
    generated: bool,
) -> Comparison:
    """Return the tables and the finding. `configs` are the resolved ones; `generated` tells if the jobs were."""
    names, numbers = [variant.name for variant in compared], replication_numbers(section)
    runs = {name: [measured[Draw(index, number)] for number in numbers] for index, name in enumerate(names)}
    as_given = {name: measured[Draw(index, AS_GIVEN)] for index, name in enumerate(names)}
    jobs = {name: [run.jobs for run in own] for name, own in runs.items()}
    summaries = {name: [run.summary for run in own] for name, own in runs.items()}
    (_, baseline), *others = summaries.items()
    different_jobs = [name for name in names if jobs[name] != jobs[names[0]]]
    grown = [
        name
        for name, config in zip(names, configs, strict=True)
        if _only_grown(configs[0], config)
        and [run["rejected"] for run in summaries[name]] == [run["rejected"] for run in baseline]
    ]

    def unfollowed(one: str, other: str) -> list[str]:
        return differing_keys([as_given[one].unfollowed, as_given[other].unfollowed])

    def judged(rows: Iterable[Row]) -> list[Row]:
        """Two variants that give the same results are not "identical" if they differ in a setting without effect."""
        found = list(rows)
        for row in (row for row in found if row["verdict"] == "identical"):
            one, other = row["variant"], row.get("against", names[0])
            if unfollowed(one, other) and metrics[one] == metrics[other]:
                row["verdict"] = NOT_MODELLED
        return found

    metrics = {name: list(map(metrics_of, own)) for name, own in summaries.items()}
    differences = judged(
        row for name, own in others for row in difference_rows(name, baseline, own, section.confidence)
    )
    groups = judged(row for name, own in others for row in group_rows(name, baseline, own, section.confidence))
    pairs = judged(pair_rows(dict(others), section.confidence))
    unanswered = {row["variant"] for row in differences if row["verdict"] == NOT_MODELLED}
    purchases = compare_purchases({name: own for name, own in summaries.items() if name not in unanswered}, section)
    left_out = {name: unfollowed(name, names[0]) for name in names}
    change = finding(names[0], differences, groups, section.confidence, different_jobs, grown, left_out)
    method = section.method if section.replications > 1 else "none"
    plain, varied = as_given[names[0]].summary, runs[names[0]]
    distorted = shake_warnings(plain, varied) if method == "shake" and not generated else ()
    levels = [baseline_note(plain, varied)] if section.replications > 1 else []
    return Comparison(
        finding=" ".join(
            filter(None, (purchases.finding, change, "" if purchases.finding else ranking(differences, pairs)))
        ),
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
        warnings=[
            *cautions(runs, [name for name in different_jobs if name not in grown]),
            *distorted,
            *twin_warnings(compared),
            *purchases.warnings,
            *run_warnings(as_given),
        ],
        question=section.question,
        pairs=frame_of(pairs, PAIR_COLUMNS),
        purchases=frame_of(purchases.rows, PURCHASE_COLUMNS),
    )


def _only_grown(baseline: Config, variant: Config) -> bool:
    """Whether the variant's jobs differ by `grow` alone. That they differ is then the question, and no caution."""
    one, other = (
        replace(source, transforms=tuple(step for step in source.transforms if "grow" not in step))
        for source in (baseline.workload, variant.workload)
    )
    return one == other and baseline.workload != variant.workload


def _without_groups(summary: Mapping[str, Any]) -> Row:
    return {key: value for key, value in summary.items() if not key.startswith("by_")}
