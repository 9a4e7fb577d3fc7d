"""One run, from a config or a workload to an audited result."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace as replace_fields
from functools import cache, partial
from importlib.metadata import version
from math import inf
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from simulator.cluster.allocations import Allocations
from simulator.cluster.machine import Cluster, resolve_cluster
from simulator.config.loading import load_config, with_settings
from simulator.config.plugins import make_policy, make_slowdowns, policy_label
from simulator.config.schema import Config, Feedback, SlurmFiles
from simulator.core.engine import Progress
from simulator.core.metric import Metric
from simulator.core.policy import Policy
from simulator.core.prediction import Predictor
from simulator.core.schedule import Schedule
from simulator.core.slowdown import Slowdown
from simulator.metrics.audit import audit, audit_nodes
from simulator.metrics.energy import energy_use
from simulator.metrics.fidelity import fidelity
from simulator.metrics.holds import ignored_holds, over_time_limit
from simulator.metrics.no_effect import missed_periods, missing_resources
from simulator.metrics.shares import associations_of
from simulator.metrics.sizes import size_warnings
from simulator.metrics.summary import summarize
from simulator.metrics.window import Window
from simulator.runs.assembly import Assembly, Outcome
from simulator.runs.feedback import feedback_metrics, with_feedback
from simulator.runs.result import FORMAT_VERSION, Result
from simulator.runs.sources import read_workload
from workloads import InputError, Workload
from workloads._common.moments import resolve_moment
from workloads.table import CUSTOM

SlowdownSpec = str | Mapping[str, Any] | Slowdown | Sequence[str | Mapping[str, Any] | Slowdown]


@dataclass(frozen=True)
class Scenario:
    """A config made concrete. `config` is resolved: it spells out the cluster, and needs no Slurm files."""

    config: Config
    workload: Workload
    """After the transforms."""
    assumed: list[str]


def simulate(
    workload: Workload,
    policy: str | Mapping[str, Any] | Policy = "easy",
    *,
    cluster: Cluster | Mapping[str, Any] | None = None,
    slowdown: SlowdownSpec = (),
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
) -> Result:
    """Replay a workload. `policy`, `cluster` and `slowdown` are written as in a config, or are objects.

    `settings` holds any other config keys, as for --set: {"limits.overrun": "kill"}.
    """
    scenario, assembly = assemble_given(workload, policy, cluster, slowdown, seed, settings)
    return result_of(scenario, assembly.run(), workload)


def assemble_given(
    workload: Workload, policy: object, cluster: object, slowdown: object, seed: int, settings: Mapping[str, Any] | None
) -> tuple[Scenario, Assembly]:
    """The run that the arguments of `simulate` describe."""
    if not isinstance(workload, Workload):
        raise InputError(f"simulate needs a Workload, not a {type(workload).__name__}. Pass it through read_trace.")
    models = list(slowdown) if isinstance(slowdown, list | tuple) else [slowdown]
    objects = {"policy": _holds_objects(policy), "slowdown": _holds_objects(models)}
    for key in settings or {}:
        if objects.get(section := re.split(r"[.\[]", key)[0]):
            raise InputError(f"{key}: a setting cannot change a {section} object. Give the object its options.")
    given = {
        "policy": _spec(policy),
        "cluster": msgspec.to_builtins(cluster or {}),
        "slowdown": [_spec(model) for model in models],
        "seed": int(seed),
    }
    scenario = prepare(load_config(given, settings), workload)
    own_policy = make_policy(policy) if objects["policy"] else None
    return scenario, assemble(scenario, own_policy, models if objects["slowdown"] else None)


def run(
    config: str | Path | Mapping[str, Any] | Config,
    settings: Mapping[str, Any] | None = None,
    *,
    progress: Progress | None = None,
) -> Result:
    """Run a config, from a YAML file or a mapping, with `settings` applied as by --set."""
    loaded = with_settings(config, settings or {}) if isinstance(config, Config) else load_config(config, settings)
    return run_scenario(prepare(loaded), progress=progress)


def prepare(config: Config, workload: Workload | None = None) -> Scenario:
    """Read and transform the jobs, and settle the cluster. `workload` stands in for the config's source of jobs."""
    source = read_workload(config.workload, config.seed) if workload is None else workload
    if any(name.startswith(CUSTOM) for name in source.columns):
        from workloads.readers.custom import refuse_outcomes

        refuse_outcomes(source)
    assumed: list[str] = []
    if config.slurm != SlurmFiles():
        from simulator.config.slurm_site import apply_slurm_files

        config, source, assumed = apply_slurm_files(config, source)
    # The machine is read from the log as recorded: a transform must not shrink it.
    cluster, guesses = resolve_cluster(config.cluster, source) if len(source) else (config.cluster, [])
    if config.infer_outages and len(source):
        from simulator.metrics.outages import with_inferred_outages

        cluster, inferred = with_inferred_outages(cluster, source)
        guesses += inferred
    transform = partial(_transformed, config)
    jobs = with_feedback(source, transform) if config.workload.feedback and len(source) else transform(source)
    if not len(jobs):
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in jobs.skipped.items())
        raise InputError(f"{jobs.name} has no job left to simulate ({reasons or 'it is empty'}).")
    return Scenario(replace(config, cluster=cluster, infer_outages=False), jobs, assumed + guesses)


def _transformed(config: Config, workload: Workload) -> Workload:
    if not config.workload.transforms:
        return workload
    from workloads.transforms import apply_transforms

    return apply_transforms(workload, config.workload.transforms, config.seed)


def run_scenario(
    scenario: Scenario,
    *,
    policy: Policy | None = None,
    slowdown: object = None,
    progress: Progress | None = None,
) -> Result:
    """Simulate, audit and summarize. `policy` and `slowdown` are objects to use in place of the config's."""
    return result_of(scenario, assemble(scenario, policy, slowdown, progress).run())


def assemble(
    scenario: Scenario, policy: Policy | None = None, slowdown: object = None, progress: Progress | None = None
) -> Assembly:
    """The run, ready for its first instant."""
    config, workload = scenario.config, scenario.workload
    policy = make_policy(config.policy) if policy is None else policy
    models = make_slowdowns(config.slowdown if slowdown is None else slowdown, config.cluster, policy)
    measured_window(config, workload).measured(workload["submit"])  # an empty one is refused now, not after the run
    return Assembly(config, workload, policy, models, progress)


def result_of(scenario: Scenario, assembly: Assembly, given: Workload | None = None) -> Result:
    """Audit and summarize a finished run. `given` is the workload, if it came as an object and not from the config."""
    config, outcome = scenario.config, assembly.outcome()
    window, workload = measured_window(config, scenario.workload), assembly.with_added(assembly.workload)
    logged, scenario = scenario.workload, replace_fields(scenario, workload=workload)
    schedule = replace_fields(_audited(outcome, workload), window=window)
    summary = _heading(scenario, outcome) | summarize(
        schedule, window, config.metrics.drain, associations_of(config.policy)
    )
    summary["warnings"] += over_time_limit(outcome.jobs)
    summary["warnings"] += missing_resources(outcome.jobs, config.cluster)
    summary["warnings"] += missed_periods(schedule, logged, config.cluster, config.workload.timezone)
    summary["warnings"] += ignored_holds(schedule, outcome.jobs) + size_warnings(workload, outcome.jobs, config.cluster)
    if (against_record := fidelity(schedule, window)) is not None:
        _add_sections(summary, {"fidelity": against_record})
    if feedback := config.workload.feedback:
        _add_sections(
            summary,
            {"feedback": feedback_metrics(schedule, (Feedback() if feedback is True else feedback).session_gap)},
        )
    sleeps = assembly.sleep.sleeps() if assembly.sleep else None
    if energy := energy_use(schedule, window.span(schedule), assembly.energy_rates, config.energy.measured, sleeps):
        _add_sections(summary, {"energy": energy})
    plugins: list[Policy | Slowdown] = [assembly.policy, *assembly.models]
    for plugin in plugins:
        _add_sections(summary, plugin.summarize(schedule))
    return Result(
        schedule, summary, config, workload=given and assembly.with_added(given), tracked_nodes=outcome.tracked_nodes
    )


def measured_window(config: Config, workload: Workload) -> Window:
    """The config's window on the log's time base."""
    window, zone = config.metrics.window, config.workload.timezone
    start = -inf if window.start is None else resolve_moment(window.start, workload, "metrics.window.start", zone)
    if window.start is None and config.workload.start is not None:  # before it, the machine's use is not all known
        opening = resolve_moment(config.workload.start, workload, "workload.start", zone)
        start = opening if opening <= workload["submit"].max() else start
    end = inf if window.end is None else resolve_moment(window.end, workload, "metrics.window.end", zone)
    if end <= start:
        raise InputError("metrics.window: `end` must come after `start`.")
    return Window(start, end)


def _audited(outcome: Outcome, workload: Workload) -> Schedule:
    """The schedule, once it has passed. Node numbers that are found later are checked then."""
    schedule = outcome.schedule
    audit(schedule, outcome.jobs, outcome.rejected.total() - (len(workload) - len(outcome.jobs)))
    find_nodes = cache(partial(_audited_nodes, schedule))
    if outcome.tracked_nodes:
        find_nodes()
    return replace_fields(schedule, find_nodes=find_nodes)


def _audited_nodes(schedule: Schedule) -> Allocations:
    assert schedule.allocations is not None
    audit_nodes(schedule, schedule.allocations)
    return schedule.allocations


def _heading(scenario: Scenario, outcome: Outcome) -> dict[str, Any]:
    workload, schedule = scenario.workload, outcome.schedule
    return {
        "format_version": FORMAT_VERSION,
        "version": _version(),
        "input": {"name": workload.name, "format": workload.format, "sha256": workload.sha256, "dated": workload.dated},
        "policy": policy_label(scenario.config.policy),
        "seed": scenario.config.seed,
        "jobs": {
            "read": workload.read,
            "simulated": len(schedule.first_rows),
            "skipped": sum(workload.skipped.values()),
            "rejected": outcome.rejected.total(),
        },
        "skipped": dict(workload.skipped),
        "rejected": dict(outcome.rejected),
        "notes": dict(outcome.jobs.notes),
        "assumed": scenario.assumed,
        "ignored_settings": dict(scenario.config.slurm.ignored),
        "cluster": msgspec.json.decode(msgspec.json.encode(schedule.cluster)),
        "reservations": msgspec.json.decode(msgspec.json.encode(schedule.blocks)),
    }


def _add_sections(summary: dict[str, Any], sections: Mapping[str, Mapping[str, Any]]) -> None:
    """A section's `warnings` join the run's."""
    for name, section in sections.items():
        if name in summary:
            raise InputError(
                f"The summary's section {name!r} is written twice. Use only one policy or model that writes it."
            )
        summary["warnings"] += section.get("warnings", [])
        summary[name] = {str(key): value for key, value in section.items() if key != "warnings"}
        if declared := {f"{name}.{key}": dict(vars(key)) for key in section if isinstance(key, Metric)}:
            summary.setdefault("declared_metrics", {}).update(declared)


def _holds_objects(spec: object) -> bool:
    if isinstance(spec, Mapping | list | tuple):
        return any(map(_holds_objects, spec.values() if isinstance(spec, Mapping) else spec))
    return isinstance(spec, Policy | Slowdown | Predictor) or callable(spec)


def _spec(value: object) -> object:
    """What a config can record of a plug-in. Of an object, that is only its name, in angle brackets."""
    if isinstance(value, Mapping):
        return {key: _spec(item) if _holds_objects(item) else item for key, item in value.items()}
    return value if isinstance(value, str) else f"<{policy_label(value)}>"


@cache
def _version() -> str:
    return version("schedsim")
