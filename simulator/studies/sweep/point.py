"""One point's run, as a worker carries it out."""

import json
from functools import cache

import msgspec
from msgspec.structs import replace

from simulator.config.loading import load_config, map_paths
from simulator.config.schema import Config
from simulator.metrics.groups import GROUPINGS
from simulator.runs.result import Result
from simulator.runs.run import prepare, run_scenario
from simulator.runs.sources import read_workload
from simulator.studies.sweep.inputs import OpenedFiles, digest_of, environment, file_digest, package_digest
from simulator.studies.tables import GROUP_METRICS, Row, fidelity_warnings, metrics_of, unfollowed_settings
from workloads import InputError, Workload


class Task(msgspec.Struct, frozen=True):
    """What to run, with the digests that its inputs must have."""

    config: Row
    files: dict[str, str]
    packages: dict[str, str]
    copies: dict[str, str] = {}
    """Where a worker with another file system has each file."""

    @property
    def fingerprint(self) -> str:
        """A digest that is equal for tasks with the same result, as long as `Outcome.also_read` is unchanged."""
        return digest_of([msgspec.to_builtins(replace(self, copies={})), environment()])

    def simulate(self, config: Config, log: Workload | None) -> tuple[Result, Row]:
        """Return the run, and any metrics beyond its summary's. `log` is the config's, if it names one."""
        return run_scenario(prepare(config, log)), {}


class Outcome(msgspec.Struct, frozen=True):
    """What the table needs of a run."""

    error: str = ""
    metrics: dict[str, int | float | None] = {}
    counts: dict[str, int] = {}
    """The jobs that were skipped, rejected or noted, by reason."""
    assumed: list[str] = []
    warnings: list[str] = []
    differs_from_log: bool = False
    """It stands for the warnings that say so, which would differ in each point."""
    declared_metrics: dict[str, dict[str, str]] = {}
    groups: list[Row] = []
    """The waits by size, queue, account and QOS."""
    unfollowed: dict[str, str] = {}
    """The site's settings that had no effect on it."""
    also_read: dict[str, str] | None = None
    """The digests of the files that it read and the config does not name. None if the outcome must not be reused."""


_opened_files = cache(OpenedFiles)
_loaded_digest = cache(package_digest)
_last_log: dict[str, Workload] = {}


def run_point(task: Task) -> Outcome:
    """Run a task. A failed run is an outcome too; this raises only if an input changed during the sweep."""
    opened = _opened_files()
    opened.ignore([task.copies.get(path, path) for path in task.files], list(task.packages))
    _check_inputs(task)
    try:
        config = load_config(map_paths(task.config, lambda path: task.copies.get(path, path)))
        outcome = _outcome(*task.simulate(config, _log(task, config)), task)
    except (Exception, SystemExit) as error:
        text = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        outcome = Outcome(error=_client_paths(text, task))
    _check_inputs(task)
    return outcome if outcome.error else replace(outcome, also_read=opened.digests())


def _check_inputs(task: Task) -> None:
    for name, digest in task.packages.items():
        if _loaded_digest(name) != digest:
            raise InputError(
                f"A worker's copy of the package {name!r} differs from the one that the sweep began with. "
                "Install the same code everywhere, and run the sweep again to resume it."
            )
    for path, digest in task.files.items():
        if file_digest(task.copies.get(path, path)) != digest:
            _last_log.clear()
            raise InputError(f"{path} changed during the sweep. Run the sweep again.")


def _log(task: Task, config: Config) -> Workload | None:
    """Points that follow each other mostly share their log, so the last is kept."""
    if config.workload.trace is None:
        return None
    key = digest_of({name: value for name, value in task.config["workload"].items() if name != "transforms"})
    if key not in _last_log:
        _last_log.clear()
        _last_log[key] = read_workload(config.workload, config.seed)
    return _last_log[key]


def _outcome(result: Result, more_metrics: Row, task: Task) -> Outcome:
    summary, expected = result.summary, fidelity_warnings(result)
    fates = {"skipped": "skipped", "rejected": "rejected", "notes": "noted"}
    return Outcome(
        metrics=json.loads(json.dumps(metrics_of(summary) | more_metrics)),  # a policy's figure may be a NumPy float
        counts={f"{fate}: {why}": count for key, fate in fates.items() for why, count in summary[key].items()},
        assumed=[_client_paths(line, task) for line in summary["assumed"]],
        warnings=[_client_paths(line, task) for line in dict.fromkeys(summary["warnings"]) if line not in expected],
        differs_from_log=bool(expected),
        groups=[
            {"by": by, "group": name} | {key: group[key] for key in ("jobs", *GROUP_METRICS)}
            for by in GROUPINGS
            for name, group in summary.get(f"by_{by}", {}).items()
            if by != "user"
        ],
        unfollowed=unfollowed_settings(result),
        declared_metrics=summary.get("declared_metrics", {}),
    )


def _client_paths(text: str, task: Task) -> str:
    for path, copy in task.copies.items():
        text = text.replace(copy, path)
    return text
