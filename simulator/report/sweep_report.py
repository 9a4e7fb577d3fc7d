"""The report on a sweep."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from simulator.display.wording import key_labels
from simulator.report.findings import NO_RECORD
from simulator.report.page import Page, Part, Plot, config_listing
from simulator.report.sweep_plots import Grid, sweep_figure
from simulator.report.tables import Table
from simulator.studies.sweep.result import Sweep
from simulator.studies.tables import Row, rows_of
from workloads._common.units import counted

_MAIN = ("mean_wait", "p95_wait", "mean_bounded_slowdown", "utilization", "makespan")
_PLOTTED_IF_VARIED = (*_MAIN[1:], "cpu_utilization", "deadlines_missed")
_ERROR = "fidelity.mean_wait_relative_error"
_MOST_SETTINGS = 100
_MOST_FAILURES = 20
_COLUMNS = 6
_MOST_OTHER_TABLES = 6


def sweep_page(sweep: Sweep) -> Page:
    """The report on a sweep."""
    grid = Grid.of(sweep)
    varied = ", ".join(key_labels(sweep.keys).values())
    failures = [f"{counted(len(sweep.failed), 'point')} failed, and no table or plot counts them."]
    return Page(
        kind="Sweep of simulations",
        title=f"{counted(len(sweep.table), 'run')}{_of_log(sweep)}, varying {varied}",
        finding=sweep.finding,
        warnings=[*(failures if len(sweep.failed) else ()), *sweep.warnings],
        sections={
            "How far to trust it": _trust(grid),
            "Metrics": list(_tables(grid, sweep.metrics)),
            "Plots": list(_plots(grid)),
            "What was skipped or assumed": [
                *_failures(sweep),
                sweep.assumed,
                config_listing("The config", sweep.config),
            ],
        },
    )


def _of_log(sweep: Sweep) -> str:
    trace = sweep.config.get("workload", {}).get("trace")
    if not trace or any(key in ("workload", "workload.trace") for key in sweep.keys):
        return ""
    first, *rest = [trace] if isinstance(trace, str) else trace
    return f" of {Path(first).name}" + f" and {len(rest)} more" * bool(rest)


def _trust(grid: Grid) -> list[Part]:
    noise = "Each setting ran with several seeds" if grid.has_seeds else "Each setting ran once"
    advice = f"{noise}. To learn whether two settings differ by more than chance, use schedsim compare."
    if _ERROR not in grid.points or grid.points[_ERROR].isna().all():
        return [NO_RECORD, advice]
    errors = grid.points[_ERROR]
    low, high = (f"{error:+,.0%}" for error in (errors.min(), errors.max()))
    return [
        f"The mean waits differ from those that the log records by {low if low == high else f'{low} to {high}'}. "
        "Only a point with the site's real policy, machine and load should come close to the record.",
        advice,
    ]


def _tables(grid: Grid, metrics: Sequence[str]) -> Iterator[Table]:
    """The main metrics, and then the others that differ between the points, a few to a table."""
    by_setting = grid.points.groupby(grid.keys, sort=False)
    settings = by_setting[list(metrics)].mean().assign(runs=by_setting.size()).reset_index()
    note = "Means over the seeds. " * grid.has_seeds
    if len(settings) > _MOST_SETTINGS:
        note += f"The {_MOST_SETTINGS} of {len(settings):,} settings with the lowest mean wait; sweep.csv has all."
        settings = settings.nsmallest(_MOST_SETTINGS, "mean_wait")
    rows = rows_of(settings)
    yield _table("Main metrics", grid, ["runs"] * grid.has_seeds + list(_MAIN), rows, note.strip())
    others = [name for name in metrics if name not in _MAIN and grid.varies(name) and not name.startswith("fidelity.")]
    for first in range(0, len(others), _COLUMNS)[:_MOST_OTHER_TABLES]:
        left_out = len(others) - first - _COLUMNS if first == _COLUMNS * (_MOST_OTHER_TABLES - 1) else 0
        note = f"sweep.csv has {left_out} more metrics that differ." * (left_out > 0)
        title = "Other metrics that differ" + ", continued" * (first > 0)
        yield _table(title, grid, others[first : first + _COLUMNS], rows, note, folded=True)


def _table(title: str, grid: Grid, metrics: Sequence[str], points: list[Row], note: str, folded: bool = False) -> Table:
    keys = grid.keys
    rows = [
        (
            *(str(point[key]) for key in keys),
            *("" if point[metric] is None else grid.catalog.format(metric, point[metric]) for metric in metrics),
        )
        for point in points
    ]
    return Table(title, (*key_labels(keys).values(), *map(grid.catalog.label, metrics)), rows, len(keys), note, folded)


def _plots(grid: Grid) -> Iterator[Plot]:
    for metric in ("mean_wait", *filter(grid.varies, _PLOTTED_IF_VARIED)):
        figure, caption = sweep_figure(grid, metric)
        low, high = (grid.catalog.format(metric, float(value)) for value in grid.points[metric].agg(["min", "max"]))
        yield Plot(
            metric, figure, f"{grid.catalog.label(metric)} by {grid.axis_key}. It goes from {low} to {high}.", caption
        )


def _failures(sweep: Sweep) -> Iterator[Table]:
    if failed := len(sweep.failed):
        rows = [
            [" ".join(str(cell).split()) for cell in row.values()] for row in rows_of(sweep.failed[:_MOST_FAILURES])
        ]
        note = f"The first {len(rows)} of {failed:,}; sweep.csv has all." * (len(rows) < failed)
        header = (*key_labels(sweep.keys).values(), "Error")
        yield Table("Points that failed", header, rows, len(header), note)
