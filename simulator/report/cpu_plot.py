"""Plots of a run with CPU sharing, drawn from its summary and its jobs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from simulator.display.style import BLUE, GREY, ORANGE, PINK, TimeAxis, fill_steps, legend_above, new_figure
from simulator.runs.result import Result
from simulator.slowdown.cpu.metrics import regular_slowdowns
from workloads.table import Column

_LAYERS = (("regular", "Regular jobs", BLUE), ("extra", "Extra jobs", ORANGE), ("unmet", "Demand not met", PINK))


def cpu_figures(result: Result) -> dict[str, Figure]:
    """The figures by name; none if the run did not model CPU sharing."""
    section = result.summary.get("cpu_sharing")
    if not section or not section["timeline"]:
        return {}
    figures = {"cpu_use": _use_figure(section["timeline"], result.schedule.dated)}
    if section["slowed_job_share"]:
        window = result.summary["window"]
        figures["cpu_slowdown"] = _slowdown_figure(regular_slowdowns(result.schedule, window["start"], window["end"]))
    return figures


def _use_figure(timeline: Mapping[str, Any], dated: bool) -> Figure:
    machine, node = timeline["machine"], timeline["node"]
    shown = {f"CPU use of node {node['id']}": node}
    if machine["cores"] > node["cores"]:
        shown["CPU use of the machine"] = machine
    figure, panels = new_figure(len(shown), height=1 + 2.4 * len(shown))
    for axes, (title, series) in zip(panels, shown.items(), strict=True):
        _draw_use(axes, series, TimeAxis(axes, timeline["start"], timeline["end"], dated), timeline)
        axes.set_title(title, loc="left")
        axes.label_outer()
    legend_above(figure)
    return figure


def _draw_use(axes: Axes, series: Mapping[str, Any], place: TimeAxis, timeline: Mapping[str, Any]) -> None:
    below: Column = np.zeros(1)
    for key, label, colour in _LAYERS:
        if key in series:
            top = below + np.array(series[key])
            edges = place(np.linspace(timeline["start"], timeline["end"], len(top) + 1))
            fill_steps(axes, edges, top, colour, bottoms=np.broadcast_to(below, top.shape), label=label)
            below = top
    axes.axhline(series["cores"], color=GREY, linestyle="--", linewidth=1, label="All cores")
    axes.set(ylabel="Cores", ylim=(0, 1.05 * max(series["cores"], below.max())))


def _slowdown_figure(slowdowns: Column) -> Figure:
    figure, (axes,) = new_figure(height=3)
    shares = np.linspace(0, 1, 1001)
    axes.plot(np.quantile(slowdowns, 1 - shares), shares)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_title("Slowdown from overloaded nodes", loc="left")
    axes.set_xlabel("Run time over undisturbed run time")
    axes.set(ylabel="Jobs slowed by more", xlim=(1, None), ylim=(0, min(1.0, 1.1 * np.mean(slowdowns > 1))))
    return figure
