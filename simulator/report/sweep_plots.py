"""A sweep's metrics against its keys."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from simulator.core.metric import Metric
from simulator.display.metrics import Catalog, scale_of
from simulator.display.style import COLOURS, distinct, duration_unit, label_rows, legend_above, new_figure, plain
from simulator.display.wording import key_labels
from simulator.studies.sweep.result import Sweep

_MAX_CATEGORIES = 30
_MAX_TICKS = 10
_LOGARITHMIC_RATIO = 30
_MARKERS = "osD^vPX*"


@dataclass(frozen=True)
class Grid:
    """The points that ran. Those that differ only in their seed are one setting."""

    points: pd.DataFrame
    keys: list[str]
    """Without `seed`, unless there is no other."""
    catalog: Catalog

    @classmethod
    def of(cls, sweep: Sweep) -> Grid:
        keys = [key for key in sweep.keys if key != "seed"] or sweep.keys
        return cls(sweep.table[sweep.table["error"] == ""], keys, Catalog.of(vars(sweep)))

    @property
    def has_seeds(self) -> bool:
        return bool(self.points.duplicated(self.keys).any())

    def varies(self, metric: str) -> bool:
        return metric in self.points and self.points[metric].nunique() > 1

    def is_numeric(self, key: str) -> bool:
        return self.points[key].dtype.kind in "iuf" and self.points[key].nunique() > 1

    @property
    def axis_key(self) -> str:
        """The key with most values, and one with numbers if there is any."""
        return max(self.keys, key=lambda key: (self.is_numeric(key), self.points[key].nunique()))


def sweep_figure(grid: Grid, metric: str) -> tuple[Figure, str]:
    """A metric along one key, in a colour for each setting of the other keys; and a caption on what is shown."""
    key, names = grid.axis_key, key_labels(grid.keys)
    series, caption = _series(grid)
    values = _axis_values(grid)
    if len(values) < grid.points[key].nunique():
        caption += f" Of the values of {key}, the {len(values)} with the lowest mean wait are shown."
    numeric = grid.is_numeric(key)
    figure, (axes,) = new_figure(height=3.8 if numeric else 1.5 + len(values) * (0.2 + 0.07 * len(series)))
    unit, unit_name = _axis_unit(grid.catalog[metric].unit, grid.points[metric].max())
    for index, (label, points) in enumerate(series.items()):
        spread = points.groupby(key)[metric].agg(["mean", "min", "max"]).reindex(values) / unit
        colour, marker = COLOURS[index], _MARKERS[index] if len(values) <= 4 * _MAX_TICKS else ""
        if numeric:
            axes.vlines(values, spread["min"], spread["max"], color=colour, alpha=0.5)
            axes.plot(values, spread["mean"], color=colour, marker=marker, markersize=5, label=label)
        else:
            places = np.arange(len(values)) + 0.7 * ((index + 0.5) / len(series) - 0.5)
            axes.hlines(places, spread["min"], spread["max"], color=colour, alpha=0.5)
            axes.plot(spread["mean"], places, marker, color=colour, markersize=6, label=label)
    if numeric:
        _label_numbers(axes, values)
        axes.set_xlabel(plain(names[key]))
    else:
        label_rows(axes, distinct([plain(value) for value in values]))
    _label_metric(axes, grid.catalog[metric], unit_name, upright=numeric)
    others = ", ".join(names[other] for other in grid.keys if other != key)
    axes.set_title(f"{plain(grid.catalog.label(metric))} by {plain(names[key])}", loc="left")
    legend_above(figure, title=plain(others))
    return figure, ("A mark is the mean over the seeds, and its bar their range." * grid.has_seeds + caption).strip()


def _axis_unit(unit: str, largest: float) -> tuple[float, str]:
    if unit == "seconds":
        return duration_unit(largest)
    return scale_of(largest, unit) if unit in ("joules", "core-seconds") else (1.0, "")


def _series(grid: Grid) -> tuple[dict[str, pd.DataFrame], str]:
    others = [key for key in grid.keys if key != grid.axis_key]
    if not others:
        return {"": grid.points}, ""
    groups, caption = list(grid.points.groupby(others, sort=False)), ""
    if len(groups) > len(COLOURS):
        caption = (
            f" Of the {len(groups):,} settings of {', '.join(others)}, {len(COLOURS)} are shown: "
            "those with the lowest and the highest mean wait, and others at even steps between."
        )
        groups.sort(key=lambda group: group[1]["mean_wait"].mean())
        groups = [groups[round(rank)] for rank in np.linspace(0, len(groups) - 1, len(COLOURS))]
    labels = distinct([", ".join(map(plain, values)) for values, _ in groups])
    return {label: points for label, (_, points) in zip(labels, groups, strict=True)}, caption


def _axis_values(grid: Grid) -> pd.Index:
    waits = grid.points.groupby(grid.axis_key, sort=False)["mean_wait"].mean()
    if grid.is_numeric(grid.axis_key):
        return waits.index.sort_values()
    return waits.index if len(waits) <= _MAX_CATEGORIES else waits.nsmallest(_MAX_CATEGORIES).index


def _label_numbers(axes: Axes, values: pd.Index) -> None:
    if values[0] > 0 and values[-1] >= _LOGARITHMIC_RATIO * values[0] and values[len(values) // 2] < values[-1] / 4:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    elif values.dtype.kind != "f":
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if len(values) <= _MAX_TICKS:
        axes.set_xticks(values)
    axes.xaxis.set_major_formatter("{x:,.10g}")


def _label_metric(axes: Axes, metric: Metric, unit_name: str, *, upright: bool) -> None:
    """The axis starts at zero, so that a small difference looks small."""
    axis, set_limits = (axes.yaxis, axes.set_ylim) if upright else (axes.xaxis, axes.set_xlim)
    top = 1.07 * axis.get_data_interval()[1] or 1.0
    set_limits(-0.02 * top, top)
    axis.set_label_text(plain(metric.label) + (f" ({unit_name})" if unit_name else ""))
    if metric.unit == "share":
        axis.set_major_formatter(PercentFormatter(1))
