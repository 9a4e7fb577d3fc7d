"""The backtest of wait bounds: each job's wait against the bound that it was given."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simulator.analyses.wait_bound.classes import JobClass, backtest
from simulator.analyses.wait_bound.model import Method
from simulator.display.style import BLUE, RED, TimeAxis, new_figure, plain
from workloads import InputError
from workloads._common.units import DAY, HOUR, MINUTE, WEEK

_MOST_PANELS = 6
_TICKS = {0: "0", MINUTE: "1 min", 10 * MINUTE: "10 min", HOUR: "1 h", 6 * HOUR: "6 h", DAY: "1 d", WEEK: "7 d"}
_TICKS |= {30 * DAY: "30 d", 180 * DAY: "180 d"}


def backtest_figure(classes: Sequence[JobClass], method: Method) -> Figure:
    """Plot a panel for each of the classes with the most jobs."""
    judged = [one for one in classes if not np.isnan(one.prediction.bounds).all()]
    if not judged:
        raise InputError(f"There is nothing to plot: no job came after {method.least_history:,} starts in its class.")
    shown = sorted(judged, key=lambda one: -len(one.wait))[:_MOST_PANELS]
    figure, panels = new_figure(len(shown), height=1 + 2.3 * len(shown), share_x=False)
    for axes, one in zip(panels, shown, strict=True):
        same_log = [other.submit for other in shown if other.log == one.log]
        time = TimeAxis(axes, min(map(np.min, same_log)), max(map(np.max, same_log)), one.dated)
        _draw(axes, time, one)
    part = f" (the {len(shown)} largest of {len(judged)} classes)" if len(shown) < len(judged) else ""
    figure.suptitle(f"Waits against the bound for {100 * method.quantile:g}% of jobs, by submit time{part}")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, markerscale=3)
    return figure


def _draw(axes: Axes, time: TimeAxis, one: JobClass) -> None:
    order = np.argsort(one.submit, kind="stable")
    x, waits, bounds = time(one.submit[order]), one.wait[order], one.prediction.bounds[order]
    missed = waits > bounds
    for jobs, colour, label in ((~missed, "#B0B0B0", "Wait"), (missed, RED, "Wait above its bound")):
        axes.plot(x[jobs], waits[jobs], ".", markersize=2, color=colour, label=label, rasterized=True)
    axes.step(x, bounds, where="post", color=BLUE, linewidth=1.2, label="Bound")
    cuts = time(one.prediction.change_points)
    top = axes.get_xaxis_transform()
    axes.plot(cuts, np.full(len(cuts), 0.98), "|", markersize=4, color="black", transform=top, label="Change point")

    axes.set_yscale("symlog", linthresh=MINUTE, linscale=0.5)
    axes.set_yticks(list(_TICKS), list(_TICKS.values()))
    axes.set_ylim(-5, 2.5 * max(MINUTE, waits.max()))
    axes.set_ylabel("Wait")
    size = one.size_class and f"{one.size_class} {one.size_unit}"
    names = [plain(one.log), one.queue and f"queue {plain(one.queue)}", size]
    title = f"{', '.join(filter(None, names))}: coverage {backtest([one])['coverage']:.1%}"
    axes.set_title(title, loc="left", fontsize="medium")
