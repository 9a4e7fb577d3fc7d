"""A comparison's plots. Each takes the variants to show, the baseline first, and a variant keeps its colour in all."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from simulator.display.metrics import Catalog, format_value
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
from simulator.display.wording import size_heading
from simulator.metrics.groups import size_order
from simulator.report.comparison_tables import MAIN_METRICS
from simulator.studies.compare.result import Comparison

VARIANT_COLOURS = (GREY, *COLOURS[:-1])
_MAX_REPLICATIONS = 200
_ONE_UNIT_SPAN = 20
_LARGEST_LINEAR_CHANGE = 3


def overview_figure(comparison: Comparison, variants: Sequence[str], metrics: Sequence[str]) -> Figure:
    """A panel for each metric, with a bar for each variant and the interval of its change from the baseline."""
    catalog, means = Catalog.of(), comparison.runs.groupby("variant")[list(metrics)].mean().loc[list(variants)]
    intervals = comparison.differences.set_index(["metric", "variant"])
    figure, panels = new_figure(len(metrics), height=len(metrics) * (0.55 + 0.3 * len(variants)), share_x=False)
    for axes, metric in zip(panels, metrics, strict=True):
        values = means[metric].to_numpy()
        axes.barh(range(len(variants)), values, 0.7, color=VARIANT_COLOURS[: len(variants)])
        changes = intervals.reindex([(metric, name) for name in variants])
        low, high = (np.maximum(0, values[0] + changes[end].to_numpy(dtype=float)) for end in ("low", "high"))
        axes.hlines(range(len(variants)), low, high, color="black", linewidth=1.2)
        top = float(np.nanmax(np.fmax(values, high))) or 1.0
        for place, value in enumerate(values.tolist()):
            if value == value:
                text = format_value(value, catalog[metric].unit, like=top if value > top / _ONE_UNIT_SPAN else None)
                axes.text(float(np.fmax(value, high[place])) + 0.01 * top, place, text, va="center", fontsize=10)
        label_rows(axes, list(_labels(variants).values()))
        axes.set(xlim=(0, 1.15 * top), xticks=[])
        axes.spines["bottom"].set_visible(False)
        axes.grid(False)
        axes.set_title(catalog.label(metric), loc="left")
    return figure


def changes_figure(comparison: Comparison, variants: Sequence[str]) -> Figure | None:
    """Each main metric's change over the baseline, with its interval. None if all the baseline's metrics are zero."""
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
    shown = waits.to_numpy()[:, :_MAX_REPLICATIONS] / unit
    figure, (axes,) = new_figure(height=1.3 + 0.5 * len(variants))
    axes.plot(shown, range(len(variants)), color="#CCCCCC", linewidth=0.7)
    for index, values in enumerate(shown):
        axes.plot(values, np.full(len(values), index), "o", color=VARIANT_COLOURS[index], alpha=0.7, clip_on=False)
    label_rows(axes, list(_labels(variants).values()))
    axes.set_xlim(0, 1.05 * shown.max() or 1)
    axes.set_xlabel(f"Mean wait ({unit_name})")
    which = "each" if shown.shape == waits.shape else f"the first {_MAX_REPLICATIONS}"
    axes.set_title(f"Mean wait in {which} of {comparison.replications:,} replications", loc="left")
    return figure


def sizes_figure(comparison: Comparison, variants: Sequence[str]) -> Figure | None:
    """The mean wait of each size class. None unless there are several, and some wait."""
    table = comparison.groups
    table = table[table["variant"].isin(variants) & (table["by"] == "size") & (table["metric"] == "mean_wait")]
    sizes = sorted(set(table["group"]), key=size_order)
    if len(sizes) < 2 or not table[["baseline", "value"]].to_numpy().any():
        return None
    waits = table.pivot(index="group", columns="variant", values="value").reindex(columns=list(variants))
    waits[variants[0]] = table.groupby("group")["baseline"].first()
    figure, (axes,) = new_figure()
    series = {label: waits[name].reindex(sizes).to_numpy() for name, label in _labels(variants).items()}
    draw_wait_bars(axes, size_heading(comparison.summaries[variants[0]]), sizes, series, VARIANT_COLOURS)
    legend_above(figure)
    return figure


def _labels(variants: Sequence[str]) -> dict[str, str]:
    return dict(zip(variants, distinct([plain(name) for name in variants]), strict=True))
