"""A comparison's tables, from the summaries of its runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from simulator.studies.compare.paired import Paired, largest_credible_p
from simulator.studies.tables import Row, figures_of

Summaries = Sequence[Mapping[str, Any]]
"""One variant's, replication by replication."""

_GROUPINGS = ("size", "user", "queue")
_GROUP_METRICS = ("mean_wait", "mean_bounded_slowdown")


def run_rows(runs: Mapping[str, Summaries]) -> list[Row]:
    return [
        {"variant": name, "replication": number}
        | {metric: value for metric, value in figures_of(summary).items() if value is not None}
        for name, summaries in runs.items()
        for number, summary in enumerate(summaries, 1)
    ]


def is_varied(*variants: Summaries) -> bool:
    """Whether the replications of any of these variants differ at all."""
    return any(figures_of(summary) != figures_of(runs[0]) for runs in variants for summary in runs[1:])


def difference_rows(name: str, baseline: Summaries, variant: Summaries, confidence: float) -> Iterator[Row]:
    varied = is_varied(baseline, variant)
    figures = [(figures_of(before), figures_of(after)) for before, after in zip(baseline, variant, strict=True)]
    for metric in figures[0][0]:
        values = [(before.get(metric), after.get(metric)) for before, after in figures]
        pairs = [(before, after) for before, after in values if before is not None and after is not None]
        if pairs:
            yield {"variant": name, "metric": metric} | Paired.of(pairs, varied=varied).row(confidence)


def group_rows(name: str, baseline: Summaries, variant: Summaries, confidence: float) -> Iterator[Row]:
    varied = is_varied(baseline, variant)
    for by in _GROUPINGS:
        groups = _paired_groups(f"by_{by}", baseline, variant)
        jobs = {group: fmean(before["jobs"] for before, _ in pairs) for group, pairs in groups.items()}
        order = sorted(jobs, key=smallest_size) if by == "size" else sorted(jobs, key=jobs.__getitem__, reverse=True)
        for metric in _GROUP_METRICS:
            paired = {
                group: Paired.of([(before[metric], after[metric]) for before, after in groups[group]], varied=varied)
                for group in order
            }
            # Among hundreds of users, one in twenty would otherwise seem to gain or lose by chance.
            largest_p = largest_credible_p([one.p_value for one in paired.values()], 1 - confidence)
            for group, one in paired.items():
                heading = {"variant": name, "by": by, "group": group, "jobs": jobs[group], "metric": metric}
                yield heading | one.row(confidence, largest_p)


def _paired_groups(section: str, baseline: Summaries, variant: Summaries) -> dict[str, list[tuple[Row, Row]]]:
    """Each group's figures, from the replications in which it has jobs under both."""
    groups: dict[str, list[tuple[Row, Row]]] = {}
    for before, after in zip(baseline, variant, strict=True):
        for group, figures in before.get(section, {}).items():
            if group in after.get(section, {}):
                groups.setdefault(group, []).append((figures, after[section][group]))
    return groups


def smallest_size(size_class: str) -> int:
    return int(size_class.rstrip("+").partition("-")[0])
