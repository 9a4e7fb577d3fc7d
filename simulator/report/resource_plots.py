"""A run's resources, power and accounts over time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from simulator.core.schedule import Schedule
from simulator.display.metrics import scale_of
from simulator.display.style import BLUE, GREEN, ORANGE, RED, TimeAxis, fill_steps, legend_above, new_figure, plain
from simulator.metrics.catalog import RESOURCE_NAMES
from simulator.metrics.resources import amounts_in_use
from simulator.report.resource_tables import by_shortfall
from simulator.report.run_marks import shade_unmeasured, whole_span
from simulator.report.run_plots import even_edges, step_means
from workloads._common.usage import Usage

MAX_ACCOUNTS = 6
_COLOURS = {"cores": BLUE, "memory": GREEN, "gpus": ORANGE}


def resources_figure(schedule: Schedule, resources: Mapping[str, Any]) -> Figure | None:
    """The share of the cores, the memory and the GPUs in use. None if only cores are known."""
    amounts = amounts_in_use(schedule)
    if len(amounts) < 2 or not resources:
        return None
    figure, panels = new_figure(len(amounts), height=0.8 + 1.3 * len(amounts))
    start, end = whole_span(schedule)
    place, edges = TimeAxis(panels[-1], start, end, schedule.dated), even_edges(start, end)
    for axes, (name, values) in zip(panels, amounts.items(), strict=True):
        shares = step_means(Usage.of(schedule["start"], schedule["end"], values), edges) / resources[name]["capacity"]
        fill_steps(axes, place(edges), shares, _COLOURS[name])
        axes.set_title(f"{RESOURCE_NAMES[name][:1].upper()}{RESOURCE_NAMES[name][1:]} in use", loc="left")
        axes.set_ylim(0, 1.02 * max(1, shares.max()))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        shade_unmeasured(axes, schedule, place)
    legend_above(figure)
    return figure


def power_figure(summary: Mapping[str, Any]) -> Figure | None:
    """The mean power in equal steps of the window, under any cap. None if the run has no energy."""
    energy, window = summary.get("energy", {}), summary["window"]
    if not {"timeline", "peak_watts"} <= energy.keys():
        return None
    figure, (axes,) = new_figure(height=3.2)
    place = TimeAxis(axes, window["start"], window["end"], summary["input"]["dated"])
    size, unit = scale_of(energy["peak_watts"], "watts")
    watts = np.array(energy["timeline"])
    fill_steps(axes, place(np.linspace(window["start"], window["end"], len(watts) + 1)), watts / size, BLUE)
    axes.axhline(energy["peak_watts"] / size, color="black", linestyle=":", linewidth=1, label="Peak")
    if steps := summary.get("power_cap", {}).get("steps"):
        axes.stairs(
            np.array(steps[1]) / size, place(np.array(steps[0])), baseline=None, color=RED, label="Cap", zorder=3
        )
    axes.set_title("Power", loc="left")
    axes.set(ylabel=unit, ylim=(0, 1.05 * max(axes.dataLim.y1, energy["peak_watts"] / size) or 1))
    legend_above(figure)
    return figure


def shares_figure(summary: Mapping[str, Any]) -> Figure | None:
    """The delivered share of the accounts with the largest shortfall, period by period, against their targets."""
    shares, window = summary.get("account_shares"), summary["window"]
    if not shares:
        return None
    shown = by_shortfall(shares)[:MAX_ACCOUNTS]
    figure, panels = new_figure(len(shown), height=0.9 + 0.95 * len(shown))
    place = TimeAxis(panels[-1], window["start"], window["end"], summary["input"]["dated"])
    for axes, name in zip(panels, shown, strict=True):
        delivered, target = np.array(shares[name]["over_time"]), shares[name]["target"]
        edges = place(np.linspace(window["start"], window["end"], len(delivered) + 1))
        fill_steps(axes, edges, delivered, BLUE, label="Share of the core-time delivered")
        axes.axhline(target, color=RED, linewidth=1.5, label="Target")
        axes.set_title(plain(name or "(none)"), loc="left", fontsize=10)
        axes.set_ylim(0, 1.1 * max(target, delivered.max()) or 1)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.locator_params(axis="y", nbins=3)
    legend_above(figure)
    return figure
