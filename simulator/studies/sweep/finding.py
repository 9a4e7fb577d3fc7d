"""A sweep in words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from simulator.studies.sweep.point import Outcome
from simulator.studies.tables import Row, differing_keys, listed
from workloads._common.units import counted, format_duration

Completed = Sequence[tuple[Row, Outcome]]
"""The labels and outcome of each point that did not fail."""

_MAX_LINES = 20


def describe_point(labels: Row) -> str:
    """Return a point's settings as `key = value, ...`."""
    return ", ".join(f"{key} = {value}" for key, value in labels.items())


def finding(ran: Completed, points: int) -> str:
    """Say where the mean wait is lowest and highest, averaged over any seeds; and what cannot be answered."""
    failures = f" {points - len(ran):,} more failed." if len(ran) < points else ""
    unanswered = _unanswered_keys(ran)
    keys = [key for key in ran[0][0] if key not in unanswered]
    if unanswered:
        settings = listed(differing_keys([outcome.unfollowed for _, outcome in ran]))
        refusal = (
            f"The simulation cannot answer what {listed(unanswered)} would do: "
            f"the points differ there in {settings}, which the runs do not follow."
        )
        if not set(keys) - {"seed"}:
            return refusal + failures
        failures = f" {refusal}{failures}"
    over_seeds = "seed" in keys and len(keys) > 1
    waits: dict[str, list[float]] = defaultdict(list)
    for labels, outcome in ran:
        point = describe_point({key: labels[key] for key in keys if key != "seed" or not over_seeds})
        waits[point].append(outcome.metrics["mean_wait"] or 0.0)
    means = {point: fmean(values) for point, values in waits.items()}
    best, worst = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
    subject = f"Over {counted(len(ran), 'point')}, the mean wait" + ", averaged over seeds," * over_seeds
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
    unanswered = _unanswered_keys(ran)
    for key in (key for key in ran[0][0] if key not in unanswered):
        if settings := _unfollowed_along(key, ran):
            yield f"Along {key}, the points also differ in {listed(settings)}, which the runs do not follow."
        elif _changes_nothing(key, ran):
            hint = " To vary a recorded log by seed, add the transform `shake`." if key == "seed" else ""
            yield f"{key} changes no figure.{hint}"
    if all(outcome.differs_from_log for _, outcome in ran):
        yield "Every point is far from the log's recorded waits. If one is your real set-up, run it alone to see why."
    yield from _with_point_counts(Counter(line for _, outcome in ran for line in outcome.warnings), len(ran))


def _unanswered_keys(ran: Completed) -> list[str]:
    """Return the keys that change no metric, but change a setting that the runs do not follow."""
    return [key for key in ran[0][0] if _unfollowed_along(key, ran) and _changes_nothing(key, ran)]


def _unfollowed_along(key: str, ran: Completed) -> list[str]:
    return sorted({name for line in _along(key, ran) for name in differing_keys([one.unfollowed for one in line])})


def _changes_nothing(key: str, ran: Completed) -> bool:
    lines = _along(key, ran)
    return len(lines) < len(ran) and all(outcome.metrics == line[0].metrics for line in lines for outcome in line)


def _along(key: str, ran: Completed) -> list[list[Outcome]]:
    """Group the points that differ in this key alone."""
    lines: dict[str, list[Outcome]] = defaultdict(list)
    for labels, outcome in ran:
        lines[describe_point({name: value for name, value in labels.items() if name != key})].append(outcome)
    return list(lines.values())


def _span(counts: Sequence[int]) -> str:
    return f"{min(counts):,}" if min(counts) == max(counts) else f"{min(counts):,} to {max(counts):,}"


def _with_point_counts(lines: Counter[str], points: int) -> list[str]:
    shown = [
        line + f" ({count:,} of {points:,} points)" * (count < points) for line, count in lines.most_common(_MAX_LINES)
    ]
    rest = len(lines) - len(shown)
    return shown + [f"{rest:,} more such lines apply to fewer points. Run a point alone to see its own."] * (rest > 0)
