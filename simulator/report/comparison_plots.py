"""A comparison's plots. Each takes the variants to show, the baseline first, and a variant keeps its colour in all."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from simulator.display.metrics import Catalog
from simulator.display.style import (
    COLOURS,
    GREY,
    distinct,
    draw_wait_bars,
    duration_unit,
    label_rows,
    legend_above,
    new_figure,
    plain,
)
from simulator.report.comparison_tables import MAIN_METRICS
from simulator.studies.compare.result import Comparison
from simulator.studies.compare.tables import smallest_size

VARIANT_COLOURS = (GREY, *COLOURS[:-1])
_MOST_REPLICATIONS = 200
_LARGEST_LINEAR_CHANGE = 3


def changes_figure(comparison: Comparison, variants: Sequence[str]) -> Figure | None:
    """Each main figure's change over the baseline, with its interval. None if all the baseline's figures are zero."""
    table = comparison.differences
    table = table[table["variant"].isin(variants) & (table["baseline"] != 0)]
    metrics = [metric for metric in MAIN_METRICS if metric in set(table["metric"])]
    if not metrics:
        return None
    others = variants[1:]
    figure, (axes,) = new_figure(height=1.4 + len(metrics) * (0.2 + 0.1 * len(others)))
    for index, name in enumerate(others):
        rows = table[table["variant"] == name].set_index("metric").reindex(metrics)
        change, low, high = (rows[key] / rows["baseline"].abs() for key in ("difference", "low", "high"))
        places = np.arange(len(metrics)) + 0.7 * ((index + 0.5) / len(others) - 0.5)
        axes.hlines(places, low, high, color=VARIANT_COLOURS[index + 1], linewidth=2)
        axes.plot(change, places, "o", color=VARIANT_COLOURS[index + 1], markersize=5, label=_labels(variants)[name])
    axes.axvline(0, color="black", linewidth=0.8, zorder=1)
    label_rows(axes, [Catalog.of().label(metric) for metric in metrics])
    _label_changes(axes)
    axes.set_title(f"Change from {plain(variants[0])}", loc="left")
    legend_above(figure)
    return figure


def _label_changes(axes: Axes) -> None:
    label = "Change, as a share of the baseline's figure"
    # A figure that is nearly zero in the baseline may grow a hundredfold, which would flatten all the others.
    if np.abs(axes.dataLim.intervalx).max() > _LARGEST_LINEAR_CHANGE:
        axes.set_xscale("symlog", linthresh=1, linscale=2)
        axes.autoscale(axis="x")
        label += " (logarithmic beyond 100%)"
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel(label)


def replications_figure(comparison: Comparison, variants: Sequence[str]) -> Figure | None:
    """The mean wait of each run, with those on the same workload joined. None if each variant ran once."""
    if comparison.replications < 2:
        return None
    waits = comparison.runs.pivot(index="variant", columns="replication", values="mean_wait").loc[list(variants)]
    unit, unit_name = duration_unit(waits.to_numpy().max())
    shown = waits.to_numpy()[:, :_MOST_REPLICATIONS] / unit
    figure, (axes,) = new_figure(height=1.3 + 0.5 * len(variants))
    axes.plot(shown, range(len(variants)), color="#CCCCCC", linewidth=0.7)
    for index, values in enumerate(shown):
        axes.plot(values, np.full(len(values), index), "o", color=VARIANT_COLOURS[index], alpha=0.7, clip_on=False)
    label_rows(axes, list(_labels(variants).values()))
    axes.set_xlim(0, 1.05 * shown.max() or 1)
    axes.set_xlabel(f"Mean wait ({unit_name})")
    which = "each" if shown.shape == waits.shape else f"the first {_MOST_REPLICATIONS}"
    axes.set_title(f"Mean wait in {which} of {comparison.replications:,} replications", loc="left")
    return figure


def sizes_figure(comparison: Comparison, variants: Sequence[str]) -> Figure | None:
    """The mean wait of each size class. None unless there are several, and some wait."""
    table = comparison.groups
    table = table[table["variant"].isin(variants) & (table["by"] == "size") & (table["metric"] == "mean_wait")]
    sizes = sorted(set(table["group"]), key=smallest_size)
    if len(sizes) < 2 or not table[["baseline", "value"]].to_numpy().any():
        return None
    waits = table.pivot(index="group", columns="variant", values="value").reindex(columns=list(variants))
    waits[variants[0]] = table.groupby("group")["baseline"].first()
    figure, (axes,) = new_figure()
    series = {label: waits[name].reindex(sizes).to_numpy() for name, label in _labels(variants).items()}
    draw_wait_bars(axes, sizes, series, VARIANT_COLOURS)
    legend_above(figure)
    return figure


def _labels(variants: Sequence[str]) -> dict[str, str]:
    return dict(zip(variants, distinct([plain(name) for name in variants]), strict=True))
