"""The simulated queues against their formulas."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from simulator.display.style import BLUE, COLOURS, GREY, RED, label_rows, new_figure
from simulator.studies.validate.queues import QUEUES

Checks = Sequence[Mapping[str, Any]]


def validation_figures(checks: Checks) -> dict[str, Figure]:
    queues = [check for check in checks if "queue" in check]
    return {"delay-against-load": _delay_figure(queues), "relative-errors": _error_figure(queues)} if queues else {}


def _delay_figure(checks: Checks) -> Figure:
    figure, (axes,) = new_figure(height=4.6)
    loads = np.linspace(0.3, 0.94, 65)
    for queue, colour in zip(QUEUES, COLOURS, strict=False):
        # Processor sharing has M/M/1's curve, which dashes and open marks let show through.
        line, face, size = ("--", "none", 10) if queue.shared else ("-", colour, 5)
        axes.plot(loads, [queue.formula(load) for load in loads], line, color=colour, label=queue.name)
        own = [check for check in checks if check["queue"] == queue.name]
        points = [check["load"] for check in own], [check["measured"] for check in own]
        axes.plot(*points, "o", color=colour, markerfacecolor=face, markersize=size)
    axes.set(xlabel="Load", ylabel="Mean delay (mean run times)", ylim=(0, 18))
    axes.set_title("Queueing formulas (lines) and the simulator (points)", loc="left")
    axes.legend(frameon=False)
    return figure


def _error_figure(checks: Checks) -> Figure:
    figure, (axes,) = new_figure(height=4.6)
    for row, check in enumerate(checks):
        error, width = check["measured"] / check["expected"] - 1, check["tolerance"] / check["expected"]
        axes.errorbar(error, row, xerr=width, fmt="o", markersize=4, color=BLUE if check["passed"] else RED)
    label_rows(axes, [f"{check['queue']} at {check['load']}" for check in checks])
    for level, line in ((-0.1, ":"), (0, "-"), (0.1, ":")):
        axes.axvline(level, color=GREY, linestyle=line, linewidth=1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel("Simulated mean delay against the formula, with its interval")
    return figure
