"""A comparison in words: what it found, and how far that can be trusted."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from simulator.config.study_settings import CompareSettings
from simulator.display.metrics import Catalog, format_relative
from simulator.studies.compare.replications import Measurement
from simulator.studies.compare.tables import is_varied
from simulator.studies.compare.variants import Variant
from simulator.studies.tables import NOT_MODELLED, Row, listed, metrics_of
from workloads._common.units import format_duration

_MAX_NAMED = 3
_SIDE_EFFECTS = {"energy.joules": "the energy goes", "energy.cost": "its cost goes", "preemptions": "preemptions go"}
# Shaking has changed the workload if it moves the mean wait by this share, and by this many standard deviations.
_DISTORTED_SHARE, _DISTORTED_DEVIATIONS = 0.2, 3


def finding(
    baseline: str,
    differences: Sequence[Row],
    groups: Sequence[Row],
    confidence: float,
    different_jobs: Sequence[str],
    unfollowed: Mapping[str, Sequence[str]],
) -> str:
    """Describe the change in mean wait, whom it affects most, and the change in energy and preemptions.

    `different_jobs` are the variants that did not run the baseline's jobs, and `unfollowed` holds for each variant the
    settings without effect in which it differs from the baseline.
    """
    waits = [row for row in differences if row["metric"] == "mean_wait"]
    unanswered = [row["variant"] for row in waits if row["verdict"] == NOT_MODELLED]
    waits = [row for row in waits if row["variant"] not in unanswered]
    named = waits if len(waits) <= _MAX_NAMED else sorted(waits, key=lambda row: row["value"])[:_MAX_NAMED]
    sentences = []
    if len(named) < len(waits):
        sentences.append(f"Of {len(waits)} alternatives, these {len(named)} have the lowest mean wait.")
    for row in named:
        name = row["variant"]
        own = {other["metric"]: other for other in differences if other["variant"] == name}
        same = all(other["verdict"] == "identical" for other in own.values())
        clauses = ["no figure changes" if same else change_in_wait(row, confidence), *_side_effects(own)]
        if name in different_jobs:
            clauses.append("but the two did not run the same jobs")
        if unfollowed[name]:
            clauses.append(f"this leaves out the change in {listed(unfollowed[name])}, which the runs do not follow")
        sentences.append(f'With "{name}" in place of "{baseline}", {"; ".join(clauses)}.')
        sentences += _most_affected([one for one in groups if one["variant"] == name and one["metric"] == "mean_wait"])
    if unanswered:
        names = listed([f'"{name}"' for name in unanswered])
        keys = sorted({key for name in unanswered for key in unfollowed[name]})
        sentences.append(
            f"The simulation cannot answer what {names} would do: "
            f'the difference from "{baseline}" is in {listed(keys)}, which the runs do not follow.'
        )
    return " ".join(sentences)


def _side_effects(rows: Mapping[str, Row]) -> Iterator[str]:
    catalog = Catalog.of()
    for metric, words in _SIDE_EFFECTS.items():
        if (row := rows.get(metric)) and row["verdict"] != "identical":
            before, after = (catalog.format(metric, row[side]) for side in ("baseline", "value"))
            yield f"{words} from {before} to {after}" + ", within the noise" * (row["verdict"] == "within noise")


def _most_affected(waits: Sequence[Row]) -> Iterator[str]:
    """A few jobs' large gain can vanish in the mean of all, so name the partition and QOS that gain and lose most."""
    for by, noun in (("queue", "partition"), ("qos", "QOS")):
        rows = sorted((row for row in waits if row["by"] == by), key=lambda row: row["difference"])
        ends = zip((rows[0], rows[-1]), ("lower", "higher"), strict=True) if len(rows) > 1 else ()
        changes = [
            f"{'falls' if verdict == 'lower' else 'rises'} from {format_duration(row['baseline'])} to "
            f'{format_duration(row["value"])} in the {noun} "{row["group"]}"'
            for row, verdict in ends
            if row["verdict"] == verdict
        ]
        if changes:
            yield f"The mean wait {', and '.join(changes)}."


def ranking(differences: Sequence[Row], pairs: Sequence[Row]) -> str:
    """Say whether the alternative with the lowest mean wait really beats the next."""
    waits = [row for row in differences if row["metric"] == "mean_wait" and row["verdict"] != NOT_MODELLED]
    if len(waits) < 2:
        return ""
    best, second = (row["variant"] for row in sorted(waits, key=lambda row: row["value"])[:2])
    wanted = ("mean_wait", {best, second})
    verdict = next(row["verdict"] for row in pairs if (row["metric"], {row["variant"], row["against"]}) == wanted)
    if verdict in ("lower", "higher"):
        return f'"{best}" has a lower mean wait than "{second}", by more than the noise.'
    return f'The difference between "{best}" and "{second}" is within the noise.' if verdict == "within noise" else ""


def change_in_wait(row: Row, confidence: float) -> str:
    """Return a clause on one variant's mean wait, with its interval."""
    before, after = format_duration(row["baseline"]), format_duration(row["value"])
    if row["verdict"] == "identical":
        return f"the mean wait stays at {before}"
    if row["verdict"] == "no interval":
        return f"the mean wait goes from {before} to {after}, which may be noise: there is no interval"
    low, high = (_format_change(row[end], row["baseline"]) for end in ("low", "high"))
    size = f"{_format_change(row['difference'], row['baseline'])}; {confidence * 100:g}% interval {low} to {high}"
    if row["verdict"] == "within noise":
        return f"the change in mean wait, from {before} to {after}, is within the noise ({size})"
    return f"the mean wait {'falls' if row['verdict'] == 'lower' else 'rises'} from {before} to {after} ({size})"


def _format_change(change: float, baseline: float) -> str:
    return format_relative(change / baseline) if baseline else "+" * (change >= 0) + format_duration(change)


def assumptions(variants: Sequence[Variant], settings: CompareSettings, generated: bool) -> list[str]:
    """Describe how the replications were made, and what their intervals leave out."""
    if settings.replications == 1:
        return ["Each variant ran once, on the workload as it was given, so there are no intervals."]
    varying = {
        "shake": f"moves every submit time by up to {format_duration(settings.shake)}",
        "resample": f"draws each user's periods of {format_duration(settings.period)} afresh, with replacement",
        "none": "draws the config's own random choices afresh",
    }[settings.method]
    covered = {
        "shake": "chance in the order and timing of these same jobs. They do not cover another period's jobs",
        "resample": "other mixes of these users' periods. They do not cover new users, trends",
        "none": "those random choices. They do not cover chance in the timing of the jobs, another period's jobs",
    }[settings.method]
    if generated:
        varying = f"generates the jobs afresh and {varying}"
        covered = "other workloads from the same generator. They do not cover a real site's jobs"
    lines = [
        f"Each of {settings.replications:,} replications {varying}, in the same way for every variant.",
        f"The intervals cover {covered}, users who adapt to the change, or errors of the model.",
        "A group counts as gaining or losing only if that holds after allowing for the number of groups.",
    ]
    if len({variant.config.seed for variant in variants}) > 1:
        lines.append("The workloads are drawn from the baseline's seed. Another variant's seed acts only on its runs.")
    return lines


def cautions(runs: Mapping[str, Sequence[Measurement]], different_jobs: Sequence[str]) -> Iterator[str]:
    """Yield a warning for each reason why a variant is hard to compare with the baseline."""
    baseline, *others = runs
    summaries = {name: [run.summary for run in own] for name, own in runs.items()}

    def mean(name: str, metric: str) -> str:
        value = fmean(metrics_of(summary)[metric] or 0 for summary in summaries[name])
        return f"{value:,.1f}".removesuffix(".0")

    def account(name: str) -> str:
        return f"{mean(name, 'jobs.simulated')} simulated and {mean(name, 'jobs.rejected')} rejected"

    for name in others:
        if name in different_jobs:
            reasons = {reason: None for one in (name, baseline) for run in summaries[one] for reason in run["rejected"]}
            yield (
                f'"{name}" and "{baseline}" did not run the same jobs, so their figures are not like for like: '
                f"{account(name)}, against {account(baseline)}."
                + (f" Reasons: {'; '.join(reasons)}." if reasons else "")
            )
        if (own := mean(name, "attempts.interrupted")) != (theirs := mean(baseline, "attempts.interrupted")):
            yield (
                f'Under "{name}", the average run stops {own} attempts before the job is done, against {theirs} under '
                f'"{baseline}". The waits do not show the work that this may cost.'
            )
        if len(runs[name]) > 1 and not is_varied(summaries[baseline], summaries[name]):
            yield f'The replications of "{name}" are all alike, so they give no interval. Try another compare.method.'


def baseline_note(as_given: Mapping[str, Any], varied: Sequence[Measurement]) -> str:
    """Explain why the baseline's metrics differ from those of a plain run."""
    given, mean = as_given["mean_wait"], fmean(run.summary["mean_wait"] for run in varied)
    return (
        f"The baseline's mean wait is {format_duration(given)} on the workload as it was given, "
        f"and {format_duration(mean)} over the replications."
    )


def shake_warnings(as_given: Mapping[str, Any], shaken: Sequence[Measurement]) -> Iterator[str]:
    """Warn if shaking moves the baseline's mean wait, as it can by spreading out bursts of jobs."""
    given, waits = as_given["mean_wait"], [run.summary["mean_wait"] for run in shaken]
    if abs(fmean(waits) - given) > max(_DISTORTED_SHARE * given, _DISTORTED_DEVIATIONS * stdev(waits)):
        yield (
            f"Shaking itself moves the baseline's mean wait from {format_duration(given)} to "
            f"{format_duration(fmean(waits))}, so the replications are unlike the log. Lower compare.shake."
        )


def twin_warnings(variants: Sequence[Variant]) -> Iterator[str]:
    """Warn of the variants that replace a fitted twin's whole policy."""
    if names := [f'"{variant.name}"' for variant in variants if variant.drops_twin]:
        yield (
            f"Under {listed(names)}, the twin's policy is replaced whole, and its fitted caps and holds go with it. "
            "To keep them, set the twin's own options, such as policy.priority."
        )


def run_warnings(as_given: Mapping[str, Measurement]) -> Iterator[str]:
    """Yield the runs' own warnings, each once."""
    whose: dict[str, list[str]] = {}
    for name, run in as_given.items():
        for warning in run.warnings:
            whose.setdefault(warning, []).append(f'"{name}"')
    for warning, names in whose.items():
        yield warning if len(names) == len(as_given) else f"Under {', '.join(names)}: {warning}"
