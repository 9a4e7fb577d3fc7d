"""What a run shows, in plain sentences."""

from collections.abc import Mapping
from typing import Any

from simulator.display.metrics import format_relative, format_value
from simulator.display.wording import machine_sentence, size_label
from simulator.metrics.catalog import RESOURCE_NAMES
from simulator.report.resource_tables import by_shortfall, is_distorted
from simulator.studies.tables import listed
from workloads._common.units import counted, format_duration
from workloads.table import OVER_TIME_LIMIT

NO_RECORD = (
    "The simulation cannot be set against what really happened: these jobs have no recorded start times, "
    "or a transform has changed the jobs."
)


_NOTABLE_SHARE = 0.01
_NOTABLE_SHORTFALL = 0.05
_MAX_SETTINGS = 20


def run_title(summary: Mapping[str, Any]) -> str:
    """The log, the policy and the machine."""
    return f"{summary['input']['name']} under {summary['policy']}, on {machine_of(summary)}"


def machine_of(summary: Mapping[str, Any]) -> str:
    """The size of a run's machine."""
    return machine_sentence(summary["cluster"], summary.get("node_noun", "node"))


def run_finding(summary: Mapping[str, Any]) -> list[str]:
    """How full the machine was, how long jobs waited, and which jobs are missing from the figures."""
    window, span = summary["window"], format_duration(summary["makespan"])
    jobs, use = counted(window["jobs"], "job"), f"{summary['utilization']:.1%}"
    if is_distorted(summary):
        use += f" ({summary['steady_utilization']:.1%} without the log's lead-in and tail)"
    first = (
        f"The simulated machine ran {jobs} in {span}, at a utilization of {use}."
        if window["whole_run"]
        else f"In the {span} that were measured, the simulated machine got {jobs} and had a utilization of {use}."
    )
    sentences = [first, bottleneck_sentence(summary), *_waits(summary), _preemptions(summary), _shares(summary)]
    return [sentence for sentence in (*sentences, _energy(summary), *_left_out(summary["jobs"])) if sentence]


def bottleneck_sentence(summary: Mapping[str, Any]) -> str:
    """The fullest resource, of the machine and of its partitions. Empty for one partition of cores alone."""
    machine = summary.get("resources", {})
    key = "while_jobs_wait" if "while_jobs_wait" in machine.get("cores", {}) else "utilization"
    shares = {name: share for name in RESOURCE_NAMES if (share := machine.get(name, {}).get(key)) is not None}
    when, sentences = " while jobs wait" * (key != "utilization"), []
    if len(shares) > 1:
        fullest = machine["bottleneck"]
        others = " and ".join(f"{shares[name]:.1%} of the {RESOURCE_NAMES[name]}" for name in shares if name != fullest)
        sentences.append(
            f"The {'bottleneck' if when else 'fullest resource'} is the {RESOURCE_NAMES[fullest]}: "
            f"{shares[fullest]:.1%} in use{when}, against {others}."
        )
    partitions = machine.get("partitions", {})
    if len(partitions) > 1:
        use = {name: part[part["bottleneck"]][key] for name, part in partitions.items()}
        name = max(use, key=use.__getitem__)
        resource = RESOURCE_NAMES[partitions[name]["bottleneck"]]
        # The first sentence may have said just that.
        if not sentences or use[name] > shares[machine["bottleneck"]] + _NOTABLE_SHARE:
            sentences.append(f"The fullest partition is {name}, with {use[name]:.1%} of its {resource} in use{when}.")
    if (stranded := machine.get("gpus", {}).get("stranded", 0)) >= _NOTABLE_SHARE:
        lacking = "cores" if 2 * machine["gpus"]["stranded_by_cores"] >= stranded else "memory"
        sentences.append(f"{stranded:.1%} of the GPUs' time is stranded, mostly for lack of {lacking} on their nodes.")
    return " ".join(sentences)


def standing_notes(summary: Mapping[str, Any]) -> list[str]:
    """What must be read with the finding: the jobs that were over-long, and the site's settings that were ignored."""
    lines = [
        f"{counted(count, 'job')} {fate}{reason}."
        for key, fate in (("notes", ""), ("rejected", "rejected: "), ("skipped", "skipped: "))
        for reason, count in summary[key].items()
        if OVER_TIME_LIMIT in reason
    ]
    if ignored := summary.get("ignored_settings"):
        named = [f"{key}={value}" if value not in ("", None) else key for key, value in ignored.items()]
        rest = f" and {len(named) - _MAX_SETTINGS:,} more" * (len(named) > _MAX_SETTINGS)
        lines.append(
            f"These settings are not simulated, and may change the answer: {', '.join(named[:_MAX_SETTINGS])}{rest}."
        )
    return lines


def fidelity_sentence(fidelity: Mapping[str, Any]) -> str:
    """How the replay's mean wait compares with the log's."""
    simulated, recorded = (format_duration(fidelity[f"{side}_mean_wait"]) for side in ("simulated", "recorded"))
    error = fidelity["mean_wait_relative_error"]
    if error is None:
        return f"The log records no waiting at all, and the replay's mean wait is {simulated}."
    gap = "within 1% of" if abs(error) < 0.01 else f"{abs(error):,.0%} {'below' if error < 0 else 'above'}"
    if (factor := format_relative(error)).endswith("times"):
        gap = factor
    return f"The replay's mean wait, {simulated}, is {gap} the {recorded} that the log records."


def provenance(summary: Mapping[str, Any]) -> str:
    """What it takes to make the run again."""
    source = summary["input"]
    digest = f" (SHA-256 {source['sha256']})" if source["sha256"] else ""
    return f"Simulated by schedsim {summary['version']} with seed {summary['seed']}, from {source['name']}{digest}."


def _waits(summary: Mapping[str, Any]) -> list[str]:
    if not summary["max_wait"]:
        return ["No job had to wait."]
    mean, median, p95 = (summary[f"{name}_wait"] for name in ("mean", "median", "p95"))
    spread = f"half started {_within(median)}, and 95% {_within(p95)}" if p95 else "95% started at once"
    sentences = [f"Jobs waited {format_duration(mean)} on average: {spread}."]
    sizes = summary.get("by_size", {})
    if len(sizes) > 1:
        size = max(sizes, key=lambda name: sizes[name]["mean_wait"])
        longest = format_duration(sizes[size]["mean_wait"])
        sentences.append(f"Those of {size_label(size, summary)} waited longest, {longest} on average.")
    return sentences


def _preemptions(summary: Mapping[str, Any]) -> str:
    if not summary.get("preemptions"):
        return ""
    lost = format_value(summary["lost_work"], "core-seconds") if summary["lost_work"] else "no work"
    return f"{counted(summary['preemptions'], 'preemption')} lost {lost}."


def _shares(summary: Mapping[str, Any]) -> str:
    shares = summary.get("account_shares", {})
    ranked = by_shortfall(shares)
    short = [name for name in ranked if shares[name]["shortfall"] >= _NOTABLE_SHORTFALL]
    if not ranked or shares[ranked[0]]["shortfall"] < _NOTABLE_SHARE:
        return ""
    named = listed([f"{name or '(none)'} ({shares[name]['shortfall']:.0%})" for name in short or ranked[:1]], 3)
    if not short:
        return f"No account got {_NOTABLE_SHORTFALL:.0%} below its share while it waited; {named} came nearest."
    return (
        f"Of {len(shares):,} accounts, {len(short):,} got {_NOTABLE_SHORTFALL:.0%} or more below "
        f"{'their' if len(short) > 1 else 'its'} share while {'they' if len(short) > 1 else 'it'} waited: {named}."
    )


def _energy(summary: Mapping[str, Any]) -> str:
    energy = summary.get("energy", {})
    if not {"joules", "peak_watts"} <= energy.keys():
        return ""
    used, peak = format_value(energy["joules"], "joules"), format_value(energy["peak_watts"], "watts")
    text = f"The machine used {used}, with a peak of {peak}"
    text += f", at a cost of {format_value(energy['cost'])}" if "cost" in energy else ""
    text += f", emitting {format_value(energy['carbon'], 'kilograms')} of CO2" if "carbon" in energy else ""
    if "saved_by_sleep" in energy:
        saved, wait = format_value(energy["saved_by_sleep"], "joules"), format_duration(energy["mean_boot_wait"])
        text += f". Sleeping nodes saved {saved}, and their boots took {wait} of the mean wait"
    return f"{text}."


def _within(wait: float) -> str:
    return f"within {format_duration(wait)}" if wait else "at once"


def _left_out(jobs: Mapping[str, int]) -> list[str]:
    fates = [f"{jobs[fate]:,} {fate}" for fate in ("skipped", "rejected") if jobs[fate]]
    return [f"The figures leave out some of the {jobs['read']:,} jobs read: {' and '.join(fates)}."] if fates else []
