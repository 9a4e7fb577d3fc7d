"""A comparison in words: what it found, and how far that can be trusted."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from simulator.config.study_settings import CompareSettings
from simulator.display.metrics import Catalog, format_range, format_relative
from simulator.metrics.steady import NEARLY_EMPTY
from simulator.studies.compare.replications import Measurement
from simulator.studies.compare.tables import is_varied
from simulator.studies.compare.variants import Variant
from simulator.studies.tables import NOT_MODELLED, Row, listed, metrics_of
from workloads._common.units import format_duration

_MAX_NAMED = 3
_NOTABLE = 0.02
# Shaking has changed the workload if it moves the mean wait by this share, and by this many standard deviations.
_DISTORTED_SHARE, _DISTORTED_DEVIATIONS = 0.2, 3


def finding(
    baseline: str,
    differences: Sequence[Row],
    groups: Sequence[Row],
    confidence: float,
    different_jobs: Sequence[str],
    grown: Sequence[str],
    unfollowed: Mapping[str, Sequence[str]],
) -> str:
    """Describe the change in mean wait, whom it affects most, and the change in energy and preemptions.

    `different_jobs` are the variants that did not run the baseline's jobs, as is meant for those that are `grown`.
    `unfollowed` holds for each variant the settings without effect in which it differs from the baseline.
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
        clauses = ["no figure changes" if same else change_in_wait(row, confidence)]
        if name in different_jobs and name not in grown:
            clauses.append("but the two did not run the same jobs")
        if unfollowed[name]:
            clauses.append(f"this leaves out the change in {listed(unfollowed[name])}, which the runs do not follow")
        sentences.append(f'With "{name}" in place of "{baseline}", {"; ".join(clauses)}.')
        sentences += _energy(own)
        sentences += _most_affected([one for one in groups if one["variant"] == name and one["metric"] == "mean_wait"])
        sentences += _preemptions(own)
        sentences += _pieces(own) if name not in different_jobs else []
    if unanswered:
        names = listed([f'"{name}"' for name in unanswered])
        keys = sorted({key for name in unanswered for key in unfollowed[name]})
        sentences.append(
            f"The simulation cannot answer what {names} would do: "
            f'the difference from "{baseline}" is in {listed(keys)}, which the runs do not follow.'
        )
    return " ".join(sentences)


def _energy(rows: Mapping[str, Row]) -> Iterator[str]:
    if not (energy := rows.get("energy.joules")) or energy["verdict"] == "identical":
        return
    cost = f", and its cost {_moves(rows['energy.cost'], with_size=False)}" if "energy.cost" in rows else ""
    yield f"The energy {_moves(energy)}{cost}."
    # Idle nodes are all that sleep saves on, and a log's tail has more of them than the site ever does.
    steady = rows.get("energy.steady_mean_watts")
    if steady and abs((steady["relative"] or 0) - (energy["relative"] or 0)) > _NOTABLE:
        yield f"Without the log's nearly empty lead-in and tail, the mean power {_moves(steady)}."


def _preemptions(rows: Mapping[str, Row]) -> Iterator[str]:
    if (count := rows.get("preemptions")) and count["verdict"] != "identical":
        lost = "" if rows["lost_work"]["verdict"] == "identical" else f", and the work lost {_span(rows['lost_work'])}"
        yield f"Preemptions go from {count['baseline']:,.0f} to {count['value']:,.0f}{lost}."


def _pieces(rows: Mapping[str, Row]) -> Iterator[str]:
    """The same jobs in more pieces have a lower mean wait, even if they wait as long."""
    wait, jobs = rows["mean_wait"], rows["jobs.simulated"]
    if jobs["verdict"] != "identical" and wait["baseline"]:
        total = wait["value"] * jobs["value"] / (wait["baseline"] * jobs["baseline"]) - 1
        yield f"Each piece of a long job counts as a job; all the waiting together changes by {format_relative(total)}."


def _moves(row: Row, *, with_size: bool = True) -> str:
    size = [format_relative(row["relative"])] if row["relative"] else []
    size += ["within the noise"] * (row["verdict"] == "within noise")
    verb = {"lower": "falls", "higher": "rises"}.get(row["verdict"], "goes")
    return f"{verb} {_span(row)}" + f" ({', '.join(size)})" * bool(size and with_size)


def _span(row: Row) -> str:
    return f"from {format_range(row['baseline'], row['value'], Catalog.of()[row['metric']].unit)}"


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
        return f"{value:,.{int(value < 100)}f}".removesuffix(".0")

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
                f'Under "{name}", jobs are stopped before they are done {own} times in a run, against {theirs} under '
                f'"{baseline}". A wait ends at the first start, so the waits leave out the delay that this causes.'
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
            if warning.startswith(NEARLY_EMPTY):  # one window must serve all
                warning = next((known for known in whose if known.startswith(NEARLY_EMPTY)), warning)
            whose.setdefault(warning, []).append(f'"{name}"')
    for warning, names in whose.items():
        yield warning if len(names) == len(as_given) else f"Under {', '.join(names)}: {warning}"
