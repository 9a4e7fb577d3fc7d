"""Runs a check."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from simulator.config.loading import config_data, load_config, named_paths
from simulator.config.study_settings import Tolerance, plain_data
from simulator.core.engine import Progress
from simulator.runs.folders import finish_pending, writing_folder
from simulator.runs.result import Result, load_result, write_result
from simulator.runs.run import run
from simulator.studies.check.changes import changed_log, changed_settings
from simulator.studies.check.decisions import first_difference
from simulator.studies.check.result import Check, Condition
from simulator.studies.tables import Row, metrics_of
from workloads import InputError
from workloads.errors import suggestion

_ROUNDING = 1e-9


def check(
    source: str | Path | Mapping[str, Any] | Result,
    baseline: str | Path,
    settings: Mapping[str, Any] | None = None,
    *,
    tolerances: Mapping[str, float | str] | None = None,
    update: bool = False,
    progress: Progress | None = None,
) -> Check:
    """Set a run against the result folder `baseline`. `source` is a result, or a config to run with `settings`.

    `tolerances` adds to the config's: {"mean_wait": "2%"}. With none, the schedule must be the same.
    `update` makes this run the baseline.
    """
    folder = Path(baseline)
    if isinstance(source, Result) and settings:
        raise InputError("`settings` cannot change a finished result. Pass a config, or leave them out.")
    if not isinstance(source, str | Path | Mapping | Result):
        raise InputError(f"check needs a config or the Result of a run, not a {type(source).__name__}.")
    config = source.config if isinstance(source, Result) else load_config(plain_data(source), plain_data(settings))
    given = {**config.check.tolerances, **(tolerances or {})}
    limits = {metric: Tolerance.parse(metric, amount) for metric, amount in given.items()}
    stored = _stored(folder, update)
    result = source if isinstance(source, Result) else run(config, progress=progress)
    _check_names(limits, result, stored)
    outcome = None if stored is None else compare_results(stored, result, limits)
    if outcome is not None and not update:
        return outcome
    given_config = [source] if isinstance(source, str | Path) else []
    with writing_folder(folder, [*given_config, *named_paths(config_data(result.config))]) as draft:
        write_result(result, draft)
    finding = f"This run is now the baseline in {folder}."
    return replace(Check("", [], [], None, []) if outcome is None else outcome, finding=finding, updated=True)


def _stored(folder: Path, update: bool) -> Result | None:
    for other in ("comparison", "sweep"):  # --update would replace it
        if (folder / f"{other}.json").exists():
            raise InputError(f"{folder} holds a {other}, and a baseline is a single run. Choose another folder.")
    try:
        finish_pending(folder)
        if not (folder / "summary.json").exists():
            raise InputError(f"There is no baseline in {folder}. Store one by running the same command with --update.")
        return load_result(folder)
    except InputError:
        if update:
            return None
        raise


def _check_names(limits: Mapping[str, Tolerance], result: Result, stored: Result | None) -> None:
    """A tolerance for a figure that does not exist would make a check that cannot fail."""
    summaries = [result.summary] if stored is None else [result.summary, stored.summary]
    known = {name for summary in summaries for name, value in metrics_of(summary).items() if value is not None}
    for metric in limits:
        if metric not in known:
            raise InputError(f"check.tolerances: this run has no metric {metric!r}. {suggestion(metric, known)}")


def compare_results(baseline: Result, result: Result, limits: Mapping[str, Tolerance]) -> Check:
    """Check a result against a baseline. With no `limits`, the schedule and all metrics must be the same."""
    decision, jobs = first_difference(baseline.schedule, result.schedule, node_numbers=result.tracked_nodes)
    figures = list(_metric_rows(baseline, result, limits))
    log = changed_log(baseline, result)
    same = decision is None and not any(row["moved"] for row in figures)
    difference = f"{jobs:,} job{' is' if jobs == 1 else 's are'} scheduled differently, first {decision}." * (jobs > 0)
    # A log that was only compressed afresh, or given another header, changes nothing.
    conditions = [Condition("input log", "" if same else log)]
    if not limits:
        conditions.append(Condition("schedule", difference))
    conditions += [Condition(row["metric"], _failure(row)) for row in figures if row["allowed"] is not None]
    if same:
        finding = "Passed: the schedule and every figure are the baseline's."
    else:
        finding = " ".join(filter(None, [_verdict(conditions, bool(limits)), log, difference]))
    changes = [log] * bool(same and log) + list(changed_settings(baseline, result))
    return Check(finding, conditions, figures, decision, changes)


def _metric_rows(baseline: Result, result: Result, limits: Mapping[str, Tolerance]) -> Iterator[Row]:
    old, new = metrics_of(baseline.summary), metrics_of(result.summary)
    # A policy could better any figure by rejecting jobs, so their number always counts.
    gates = {"jobs.simulated": Tolerance(0.0), **limits} if limits else dict.fromkeys(new, Tolerance(0.0))
    for metric in new | old:
        before, after = old.get(metric), new.get(metric)
        if before is after is None or (metric not in limits and not (metric in old and metric in new)):
            continue
        allowed = gates[metric].around(before or 0.0) if metric in gates else None
        difference = None if before is None or after is None else after - before
        excess = math.inf if difference is None else abs(difference) - _ROUNDING * abs(before or 0.0)
        yield {
            "metric": metric,
            "baseline": before,
            "value": after,
            "difference": difference,
            "allowed": allowed,
            "moved": excess > 0,
            "passed": allowed is None or excess <= allowed,
        }


def _failure(row: Row) -> str:
    if row["passed"]:
        return ""
    before, after = ("not known" if row[side] is None else f"{row[side]:.10g}" for side in ("baseline", "value"))
    return f"{row['metric']} was {before} and is {after}; it may move by {row['allowed']:.6g}."


def _verdict(conditions: list[Condition], tolerant: bool) -> str:
    failed = [condition.name for condition in conditions if condition.failure]
    if not failed:
        return "Passed: the figures are within their tolerances."
    beyond = [name for name in failed if name != "input log"]
    if tolerant and beyond:
        return f"Failed: {', '.join(beyond)} moved by more than is allowed."
    return "Failed: the run differs from the baseline."
