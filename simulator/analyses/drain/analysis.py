"""The drain analysis of a run, or of what a log records."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace as replace_fields
from itertools import takewhile
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from simulator.analyses.drain.idle import idle_causes
from simulator.analyses.drain.model import DrainAnalysis, measure_drains
from simulator.analyses.drain.tables import print_drains, print_idle
from simulator.analyses.explain.replay import stored_window
from simulator.cluster.reservations import resolve_series
from simulator.config.loading import load_config, with_settings
from simulator.config.schema import Config
from simulator.core.schedule import Schedule, with_starts
from simulator.display.terminal import print_json, print_warning, progress_bar
from simulator.metrics.window import Window
from simulator.runs.result import Result, load_result
from simulator.runs.run import measured_window, prepare
from simulator.runs.sources import read_workload, reading_notes
from workloads import InputError, Workload


def analyze_drains(
    source: Result | Workload,
    settings: Mapping[str, Any] | None = None,
    *,
    config: str | Path | None = None,
    users: Collection[str] = (),
    qos: Collection[str] = (),
    exclude_users: Collection[str] = (),
) -> DrainAnalysis:
    """Measure what large jobs and reservations cost, in a run or in the schedule that a log records.

    `settings` holds config keys, as for --set: {"metrics.drain.threshold": 9000}. A log also takes those of `cluster`,
    from there or from the file `config`. `users`, `qos` and `exclude_users` choose the large jobs to report.
    """
    notes: list[str] = []
    if isinstance(source, Result):
        if config is not None or not all(key.startswith("metrics") for key in settings or {}):
            raise InputError("A run has its own log, machine and reservations. Leave out the options for those.")
        schedule, loaded = source.schedule, with_settings(source.config, settings or {})
        window = _window_of_run(source, loaded)
    elif isinstance(source, Workload):
        loaded = load_config(config, settings)
        schedule, notes = _recorded(source, loaded)
        window = measured_window(loaded, source)
    else:
        raise InputError(f"Expected a Result or a Workload, not a {type(source).__name__}. Use read_trace on a log.")
    analysis = measure_drains(schedule, loaded.metrics.drain, window, *map(_names, (users, qos, exclude_users)))
    return replace_fields(analysis, summary=analysis.summary | {"notes": notes})


def report_drains(
    source: Path, settings: dict[str, Any], no_idle: bool, top: int, plot: Path | None, as_json: bool, **options: Any
) -> None:
    """Run `schedsim drain` on a log or a result folder. `options` are those of `analyze_drains`."""
    if source.is_dir():
        opened: Result | Workload = load_result(source)
    else:
        config = load_config(options["config"], settings | {"workload.trace": str(source)})
        opened = read_workload(config.workload, config.seed)
    analysis = analyze_drains(opened, settings, **options)
    document: dict[str, Any] = analysis.summary | {"idle": None}
    if plot is not None:
        from simulator.analyses.drain.plot import drain_figure
        from simulator.display.style import save_figure

        save_figure(drain_figure(analysis), plot)
    if not as_json:  # before the replay, which may take long
        print_drains(document, analysis.schedule, top)
    if isinstance(opened, Result) and not no_idle:
        span = document["window"]["start"], document["window"]["end"]
        try:
            with progress_bar("Replaying") as progress:
                document["idle"] = idle_causes(opened, span=span, progress=progress).summary
        except InputError as error:  # the drains need no replay, so they are still worth having
            document["warnings"].append(f"The causes of idle nodes are not known. {error}")
    if as_json:
        print_json(document)
    elif document["idle"] is not None:
        print_idle(document["idle"], analysis.schedule, top)
    for warning in document["warnings"]:
        print_warning(warning)


def _names(given: Collection[str]) -> list[str]:
    return [given] if isinstance(given, str) else [str(name) for name in given]


def _window_of_run(result: Result, config: Config) -> Window:
    if config.metrics.window == result.config.metrics.window:
        return stored_window(result)
    schedule = result.schedule
    submits = Workload({name: schedule[name] for name in ("job_id", "submit")}, schedule.name, dated=schedule.dated)
    return measured_window(config, submits)


def _recorded(workload: Workload, config: Config) -> tuple[Schedule, list[str]]:
    """The log's own schedule with the config's reservations and outages, and what was left out or assumed."""
    scenario = prepare(replace(config, workload=replace(config.workload, transforms=())), with_starts(workload))
    schedule = Schedule.recorded(scenario.workload, scenario.config.cluster)
    notes = scenario.assumed + reading_notes(scenario.workload, schedule)
    if config.workload.transforms:
        notes.append("The config's transforms were not applied: this is the log as recorded.")
    config, first, last = scenario.config, schedule["submit"].min(), schedule["end"].max()
    blocks = [
        block
        for series in resolve_series(config.cluster, scenario.workload, config.seed, config.workload.timezone)
        for block in takewhile(lambda block: block.start <= last, series)
        if block.end > first
    ]
    return replace_fields(schedule, blocks=tuple(sorted(blocks, key=lambda block: block.start))), notes
