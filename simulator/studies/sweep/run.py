"""Runs a sweep."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from simulator.config.schema import Config
from simulator.core.engine import Progress
from simulator.studies.sweep.finding import assumptions, cautions, describe_point, finding
from simulator.studies.sweep.grid import Point, grid_points, load_grid
from simulator.studies.sweep.point import Outcome
from simulator.studies.sweep.result import Sweep
from simulator.studies.sweep.runner import PointRunner
from simulator.studies.tables import config_as_json, frame_of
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
    if not isinstance(config, str | Path | Mapping):
        raise InputError(f"sweep needs a YAML file or a mapping, not a {type(config).__name__}.")
    loaded = load_grid(config, settings or {})
    points = grid_points(loaded, settings or ())
    with closing(PointRunner(workers, dask, out)) as runner:
        outcomes = runner.run([runner.plan(point.config) for point in points], progress)
    result = _assemble(loaded, points, outcomes, runner.reused)
    if out is not None:
        result.save(out)
    return result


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
        groups=frame_of([labels | group for labels, outcome in ran for group in outcome.groups]),
        declared_metrics={key: one for _, outcome in ran for key, one in outcome.declared_metrics.items()},
    )
