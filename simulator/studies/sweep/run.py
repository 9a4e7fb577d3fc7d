"""Runs a sweep."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from simulator.config.schema import Config
from simulator.core.engine import Progress
from simulator.studies.sweep.finding import assumptions, cautions, describe_point, finding
from simulator.studies.sweep.grid import Point, grid_points, load_grid
from simulator.studies.sweep.inputs import input_digests, package_digest, required_packages
from simulator.studies.sweep.point import Outcome, Task, run_point
from simulator.studies.sweep.result import Sweep
from simulator.studies.sweep.store import PointStore
from simulator.studies.tables import config_as_json, frame_of
from simulator.studies.workers import WorkerLostError, in_workers, worker_count
from workloads import InputError


def sweep(
    config: str | Path | Mapping[str, Any],
    settings: Mapping[str, Any] | None = None,
    *,
    workers: int | None = None,
    dask: Any = None,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Run every point of a config's `sweep` section. `settings` applies to all, as --set does.

    The points run in `workers` processes, by default one per core, or on `dask`: a scheduler's address, a cluster or
    a client. With `out`, each point is kept there as it ends and is reused while it holds; the table goes there too.
    """
    if workers is not None and dask is not None:
        raise InputError("--workers counts local processes, so it has no effect with --dask. Remove one of them.")
    if not isinstance(config, str | Path | Mapping):
        raise InputError(f"sweep needs a YAML file or a mapping, not a {type(config).__name__}.")
    loaded = load_grid(config, settings or {})
    points = grid_points(loaded, settings or ())
    store = PointStore(None if out is None else Path(out))
    digest_once = cache(package_digest)
    plans = [_plan(point, digest_once) for point in points]
    tasks = {plan.fingerprint: plan for plan in plans if isinstance(plan, Task)}
    done = {fingerprint: outcome for fingerprint, task in tasks.items() if (outcome := store.find(task))}
    reused = sum(isinstance(plan, Task) and plan.fingerprint in done for plan in plans)
    with closing(_execute([task for key, task in tasks.items() if key not in done], workers, dask)) as finished:
        for task, answer in finished:
            outcome = done[task.fingerprint] = Outcome(str(answer)) if isinstance(answer, WorkerLostError) else answer
            store.keep(task, outcome)
            if progress:
                progress(len(done), len(tasks))
    outcomes = [done[plan.fingerprint] if isinstance(plan, Task) else plan for plan in plans]
    result = _assemble(loaded, points, outcomes, reused)
    if out is not None:
        result.save(out)
    return result


def _plan(point: Point, digest: Callable[[str], str]) -> Task | Outcome:
    """The point's task, or its failure if it cannot even begin."""
    if isinstance(point.config, InputError):
        return Outcome(str(point.config))
    try:
        packages = {name: digest(name) for name in required_packages(point.config)}
        return Task(point.config, input_digests(point.config), packages)
    except InputError as error:
        return Outcome(str(error))


def _execute(
    tasks: Sequence[Task], workers: int | None, dask: Any
) -> Generator[tuple[Task, Outcome | WorkerLostError], None, None]:
    if dask is None or not tasks:
        return in_workers(run_point, tasks, worker_count(workers))
    from simulator.studies.sweep.dask_cluster import on_dask

    return on_dask(tasks, dask)


def _assemble(config: Config, points: Sequence[Point], outcomes: Sequence[Outcome], reused: int) -> Sweep:
    labelled = [(point.labels, outcome) for point, outcome in zip(points, outcomes, strict=True)]
    ran = [(labels, outcome) for labels, outcome in labelled if not outcome.error]
    if not ran:
        raise InputError(f"Every point failed. The first, {describe_point(points[0].labels)}: {outcomes[0].error}")
    metrics = dict.fromkeys(name for _, outcome in ran for name, value in outcome.metrics.items() if value is not None)
    rows = [outcome.metrics | labels | {"error": outcome.error} for labels, outcome in labelled]
    return Sweep(
        finding=finding(ran, len(points)),
        keys=list(config.sweep),
        table=frame_of(rows, [*config.sweep, *(name for name in metrics if name not in config.sweep), "error"]),
        config=config_as_json(config),
        assumed=assumptions(ran),
        warnings=list(cautions(ran)),
        reused=reused,
        declared_metrics={key: one for _, outcome in ran for key, one in outcome.declared_metrics.items()},
    )
