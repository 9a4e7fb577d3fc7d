"""A sweep in words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from simulator.studies.sweep.point import Outcome
from simulator.studies.tables import Row
from workloads._common.units import counted, format_duration

Completed = Sequence[tuple[Row, Outcome]]
"""The labels and outcome of each point that did not fail."""

_MAX_LINES = 20


def describe_point(labels: Row) -> str:
    """Return a point's settings as `key = value, ...`."""
    return ", ".join(f"{key} = {value}" for key, value in labels.items())


def finding(ran: Completed, points: int) -> str:
    """Say where the mean wait is lowest and highest, averaged over any seeds."""
    keys = list(ran[0][0])
    over_seeds = "seed" in keys and len(keys) > 1
    waits: dict[str, list[float]] = defaultdict(list)
    for labels, outcome in ran:
        point = describe_point(_without(labels, "seed") if over_seeds else labels)
        waits[point].append(outcome.metrics["mean_wait"] or 0.0)
    means = {point: fmean(values) for point, values in waits.items()}
    best, worst = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
    subject = f"Over {counted(len(ran), 'point')}, the mean wait" + ", averaged over seeds," * over_seeds
    failures = f" {points - len(ran):,} more failed." if len(ran) < points else ""
    if means[best] == means[worst]:
        return f"{subject} is {format_duration(means[best])}{' throughout' * (len(means) > 1)}.{failures}"
    return (
        f"{subject} is lowest, {format_duration(means[best])}, at {best}; "
        f"and highest, {format_duration(means[worst])}, at {worst}.{failures}"
    )


def assumptions(ran: Completed) -> list[str]:
    """Describe what the points skipped, rejected, noted and assumed, each once."""
    counts: dict[str, list[int]] = defaultdict(list)
    for _, outcome in ran:
        for reason, count in outcome.counts.items():
            counts[reason].append(count)
    lines = Counter({f"{_span(values)} {reason}": len(values) for reason, values in counts.items()})
    return _with_point_counts(lines + Counter(line for _, outcome in ran for line in outcome.assumed), len(ran))


def cautions(ran: Completed) -> Iterator[str]:
    """Yield warnings about the grid as a whole, then the points' own."""
    rejected = [int(outcome.metrics["jobs.rejected"] or 0) for _, outcome in ran]
    if min(rejected) < max(rejected):
        yield f"The points reject {_span(rejected)} jobs, so their figures are not like for like. See jobs.rejected."
    for key in ran[0][0]:
        if _changes_nothing(key, ran):
            hint = " To vary a recorded log by seed, add the transform `shake`." if key == "seed" else ""
            yield f"{key} changes no figure.{hint}"
    if all(outcome.differs_from_log for _, outcome in ran):
        yield "Every point is far from the log's recorded waits. If one is your real set-up, run it alone to see why."
    yield from _with_point_counts(Counter(line for _, outcome in ran for line in outcome.warnings), len(ran))


def _changes_nothing(key: str, ran: Completed) -> bool:
    alike: dict[str, list[Row]] = defaultdict(list)
    for labels, outcome in ran:
        alike[describe_point(_without(labels, key))].append(outcome.metrics)
    return len(alike) < len(ran) and all(metrics == group[0] for group in alike.values() for metrics in group)


def _without(labels: Row, key: str) -> Row:
    return {name: value for name, value in labels.items() if name != key}


def _span(counts: Sequence[int]) -> str:
    return f"{min(counts):,}" if min(counts) == max(counts) else f"{min(counts):,} to {max(counts):,}"


def _with_point_counts(lines: Counter[str], points: int) -> list[str]:
    shown = [
        line + f" ({count:,} of {points:,} points)" * (count < points) for line, count in lines.most_common(_MAX_LINES)
    ]
    rest = len(lines) - len(shown)
    return shown + [f"{rest:,} more such lines apply to fewer points. Run a point alone to see its own."] * (rest > 0)
