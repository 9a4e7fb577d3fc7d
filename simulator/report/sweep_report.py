"""The report on a sweep."""

from collections.abc import Iterator, Sequence
from math import isnan
from pathlib import Path

from simulator.display.metrics import format_relative, format_value
from simulator.display.wording import key_labels
from simulator.metrics.groups import GROUPINGS, WAITS, size_order
from simulator.report.changes import changes_to_the_log
from simulator.report.findings import NO_RECORD
from simulator.report.page import Page, Part, Plot, config_listing
from simulator.report.sweep_plots import Grid, sweep_figure
from simulator.report.tables import Table, group_words
from simulator.studies.sweep.result import Sweep
from simulator.studies.tables import Row, rows_of
from workloads._common.units import counted

_MAIN = ("mean_wait", "p95_wait", "mean_bounded_slowdown", "utilization", "makespan")
_IF_KNOWN = ("resources.gpus.utilization", "energy.joules", "lost_work")
_PLOTTED_IF_VARIED = (*_MAIN[1:], "cpu_utilization", "deadlines_missed", *_IF_KNOWN)
_NOT_SHOWN = ("fidelity.", "account_shares.", "resources.cores.")
_ERROR = "fidelity.mean_wait_relative_error"
_MAX_SETTINGS = 100
_MAX_FAILURES = 20
_MAX_VALUES = 8
_MAX_GROUPS = 8
_COLUMNS = 6
_MAX_OTHER_TABLES = 6


def sweep_page(sweep: Sweep) -> Page:
    """The report on a sweep."""
    grid = Grid.of(sweep)
    varied = ", ".join(key_labels(sweep.keys).values())
    failures = [f"{counted(len(sweep.failed), 'point')} failed, and no table or plot counts them."]
    chart, *plots = _plots(grid)
    return Page(
        kind=f"Sweep of {counted(len(sweep.table), 'simulation')}{_of_log(sweep)}",
        title=f"{counted(len(sweep.table), 'run')}{_of_log(sweep)}, varying {varied}",
        question=f"How do the waits depend on {varied}?",
        finding=sweep.finding,
        chart=chart,
        changes=[*_swept_values(sweep), *changes_to_the_log(_without_swept_transforms(sweep), "In every run")],
        warnings=[*(failures if len(sweep.failed) else ()), *sweep.warnings],
        sections={
            "How far to trust it": _trust(grid),
            "Metrics": list(_tables(grid, sweep.metrics)),
            "Who waits": list(_group_tables(sweep, grid)),
            "Plots": plots,
            "What was skipped or assumed": [
                *_failures(sweep),
                sweep.assumed,
                config_listing("The config", sweep.config),
            ],
        },
    )


def _swept_values(sweep: Sweep) -> Iterator[str]:
    for key, label in key_labels(sweep.keys).items():
        values = [str(value) for value in sweep.table[key].unique()]
        listed = values if len(values) <= _MAX_VALUES else [*values[: _MAX_VALUES - 1], "…", values[-1]]
        yield f"{label} takes the value{'s' * (len(values) > 1)} {', '.join(listed)}."


def _without_swept_transforms(sweep: Sweep) -> Row:
    transforms = enumerate(sweep.config.get("workload", {}).get("transforms", ()))
    swept = " ".join(sweep.keys)
    return {"workload": {"transforms": [spec for place, spec in transforms if f"transforms[{place}]" not in swept]}}


def _group_tables(sweep: Sweep, grid: Grid) -> Iterator[Table]:
    """For each kind of group and each wait, a row for each setting and a column for each of the largest groups."""
    groups = sweep.groups
    for kind in GROUPINGS if len(groups) else ():
        own = groups[groups["by"] == kind]
        names = own.groupby("group")["jobs"].mean().nlargest(_MAX_GROUPS).index.tolist()
        names = sorted(names, key=size_order) if kind == "size" else names
        total, (noun, _) = own["group"].nunique(), group_words(kind, sweep.config)
        note = f"The {len(names)} of {total:,} with most jobs; groups.csv has all." * (total > len(names))
        for wait in WAITS if total > 1 else ():
            means = own.pivot_table(wait, grid.keys, "group", sort=False)[names][:_MAX_SETTINGS]
            rows = [
                (
                    *map(str, key if isinstance(key, tuple) else [key]),
                    *("" if isnan(one) else format_value(one, "seconds") for one in values),
                )
                for key, values in zip(means.index, means.to_numpy().tolist(), strict=True)
            ]
            header = (*key_labels(grid.keys).values(), *(name or "(none)" for name in names))
            yield Table(
                f"{grid.catalog.label(wait)} by {noun}", header, rows, len(grid.keys), note, wait != "mean_wait"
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
    low, high = (format_relative(error, 0) for error in (errors.min(), errors.max()))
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
    if len(settings) > _MAX_SETTINGS:
        note += f"The {_MAX_SETTINGS} of {len(settings):,} settings with the lowest mean wait; sweep.csv has all."
        settings = settings.nsmallest(_MAX_SETTINGS, "mean_wait")
    rows, main = rows_of(settings), [*_MAIN, *filter(grid.varies, _IF_KNOWN)]
    yield _table("Main metrics", grid, ["runs"] * grid.has_seeds + main, rows, note.strip())
    others = [name for name in metrics if name not in main and grid.varies(name) and not name.startswith(_NOT_SHOWN)]
    for first in range(0, len(others), _COLUMNS)[:_MAX_OTHER_TABLES]:
        left_out = len(others) - first - _COLUMNS if first == _COLUMNS * (_MAX_OTHER_TABLES - 1) else 0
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
        alt = f"{grid.catalog.label(metric)} by {grid.axis_key}. It goes from {low} to {high}."
        yield Plot(metric.replace(".", "_"), figure, alt, caption)


def _failures(sweep: Sweep) -> Iterator[Table]:
    if failed := len(sweep.failed):
        rows = [[" ".join(str(cell).split()) for cell in row.values()] for row in rows_of(sweep.failed[:_MAX_FAILURES])]
        note = f"The first {len(rows)} of {failed:,}; sweep.csv has all." * (len(rows) < failed)
        header = (*key_labels(sweep.keys).values(), "Error")
        yield Table("Points that failed", header, rows, len(header), note)
