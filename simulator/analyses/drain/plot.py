"""Use over time, with the drains shaded."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from simulator.analyses.drain.model import DrainAnalysis, Row
from simulator.display.style import BLUE, GREY, ORANGE, PINK, TimeAxis, fill_steps, new_figure, plain
from workloads._common.usage import Usage
from workloads.table import Column

# Beyond this many steps, a plot shows the mean of each of as many equal spans.
_MOST_STEPS = 1500


def drain_figure(analysis: DrainAnalysis) -> Figure:
    """Plot the nodes in use and the threshold. A drain's shaded area is its node-hours."""
    summary, load = analysis.summary, analysis.load
    start, end = summary["window"]["start"], summary["window"]["end"]
    if start < load.occupied.times[0] < end:  # a log's first job may have waited for weeks
        start = load.occupied.times[0]
    figure, [axes] = new_figure(height=4.0)
    place = TimeAxis(axes, start, end, analysis.schedule.dated)
    changes = np.union1d(load.occupied.times, [row["drain_start"] for row in summary["by_job"]])
    edges = np.unique(np.clip(np.concatenate([[start, end], changes]), start, end))
    if averaged := len(edges) > _MOST_STEPS:
        edges = np.linspace(start, end, _MOST_STEPS)
    layers = [
        ("In use", BLUE, _mean(load.use, edges)),
        ("Reserved or out", GREY, _mean(load.occupied, edges) - _mean(load.use, edges)),
        ("Drain for a large job", ORANGE, _mean_drain(analysis, summary["by_job"], edges)),
        ("Drain for a reservation", PINK, _mean_drain(analysis, summary["by_reservation"], edges)),
    ]
    handles, below = [], np.zeros(len(edges) - 1)
    for label, colour, heights in layers:
        if np.any(heights > 1e-6):
            fill_steps(axes, place(edges), below + heights, colour, bottoms=below)
            handles.append(Patch(color=colour, label=label))
            below = below + heights
    line = axes.axhline(load.threshold, color="black", linewidth=0.9, linestyle="--", label="Threshold")
    axes.set_ylim(0, 1.03 * max(summary["nodes"], load.occupied.levels.max()))
    axes.set_ylabel(f"{analysis.schedule.node_noun.title()}s" + " (mean over short spans)" * averaged)
    axes.set_title(f"{plain(analysis.schedule.name)}: drop-off loss {summary['drop_off_loss']:.1%}", loc="left")
    figure.legend(handles=[*handles, line], loc="outside lower center", ncols=5, frameon=False)
    return figure


def _mean(usage: Usage, edges: Column) -> Column:
    return np.asarray(np.diff(usage.area_until(edges)) / np.diff(edges))


def _mean_drain(analysis: DrainAnalysis, drains: list[Row], edges: Column) -> Column:
    load = analysis.load
    draining = Usage.of(*(np.array([row[key] for row in drains], dtype=float) for key in ("drain_start", "start")))
    times = np.union1d(draining.times, load.occupied.times)
    return _mean(Usage(times, draining.at(times) * (load.threshold - load.occupied.at(times))), edges)
