"""A comparison's tables, from the summaries of its runs."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

from simulator.metrics.groups import GROUPINGS, size_order
from simulator.studies.compare.paired import Paired, benjamini_hochberg
from simulator.studies.tables import GROUP_METRICS, Row, metrics_of

Summaries = Sequence[Mapping[str, Any]]
"""One variant's, replication by replication."""

_USER_METRICS = ("mean_wait", "mean_bounded_slowdown")
PAIR_METRICS = (*GROUP_METRICS, "utilization")


def run_rows(runs: Mapping[str, Summaries]) -> list[Row]:
    """Return a row of metrics per variant and replication."""
    return [
        {"variant": name, "replication": number}
        | {metric: value for metric, value in metrics_of(summary).items() if value is not None}
        for name, summaries in runs.items()
        for number, summary in enumerate(summaries, 1)
    ]


def is_varied(*variants: Summaries) -> bool:
    """Whether the replications of any of these variants differ at all."""
    return any(metrics_of(summary) != metrics_of(runs[0]) for runs in variants for summary in runs[1:])


def difference_rows(name: str, baseline: Summaries, variant: Summaries, confidence: float) -> Iterator[Row]:
    """Yield the paired difference in each metric that both have."""
    varied = is_varied(baseline, variant)
    metrics = [(metrics_of(before), metrics_of(after)) for before, after in zip(baseline, variant, strict=True)]
    for metric in metrics[0][0]:
        values = [(before.get(metric), after.get(metric)) for before, after in metrics]
        pairs = [(before, after) for before, after in values if before is not None and after is not None]
        if pairs:
            yield {"variant": name, "metric": metric} | Paired.of(pairs, varied=varied).row(confidence)


def pair_rows(runs: Mapping[str, Summaries], confidence: float) -> Iterator[Row]:
    """Yield the paired differences in the main metrics between every two of these variants."""
    for (against, before), (name, after) in combinations(runs.items(), 2):
        values = {key: [(b[key], a[key]) for b, a in zip(before, after, strict=True)] for key in PAIR_METRICS}
        varied = any(len(set(pairs)) > 1 for pairs in values.values())
        for metric, pairs in values.items():
            heading = {"variant": name, "against": against, "metric": metric}
            yield heading | Paired.of(pairs, varied=varied).row(confidence)


def group_rows(name: str, baseline: Summaries, variant: Summaries, confidence: float) -> Iterator[Row]:
    """Yield the paired differences of each group of jobs, such as a user's."""
    varied = is_varied(baseline, variant)
    for by in GROUPINGS:
        groups = _paired_groups(f"by_{by}", baseline, variant)
        jobs = {group: fmean(before["jobs"] for before, _ in pairs) for group, pairs in groups.items()}
        order = sorted(jobs, key=size_order) if by == "size" else sorted(jobs, key=jobs.__getitem__, reverse=True)
        for metric in _USER_METRICS if by == "user" else GROUP_METRICS:
            paired = {
                group: Paired.of([(before[metric], after[metric]) for before, after in groups[group]], varied=varied)
                for group in order
            }
            # Among hundreds of users, one in twenty would otherwise seem to gain or lose by chance.
            max_p = benjamini_hochberg([one.p_value for one in paired.values()], 1 - confidence)
            for group, one in paired.items():
                heading = {"variant": name, "by": by, "group": group, "jobs": jobs[group], "metric": metric}
                yield heading | one.row(confidence, max_p)


def _paired_groups(section: str, baseline: Summaries, variant: Summaries) -> dict[str, list[tuple[Row, Row]]]:
    """Each group's figures, from the replications in which it has jobs under both."""
    groups: dict[str, list[tuple[Row, Row]]] = {}
    for before, after in zip(baseline, variant, strict=True):
        for group, metrics in before.get(section, {}).items():
            if group in after.get(section, {}):
                groups.setdefault(group, []).append((metrics, after[section][group]))
    return groups
