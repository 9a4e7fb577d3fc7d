"""The replay's waits beside the recorded ones."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simulator.core.schedule import Schedule
from simulator.display.style import BLUE, GREY, TimeAxis, draw_wait_bars, duration_unit, new_figure
from simulator.metrics.fidelity import MOVING_SPAN, WaitPairs, fidelity
from simulator.metrics.groups import size_noun
from simulator.metrics.window import WHOLE_RUN, Window
from workloads._common.units import format_duration

_SIDES = ("Recorded", "Simulated")
_FEWEST_SPANS = 5  # a short log gets a shorter span, so that its line has a shape


def fidelity_figure(schedule: Schedule, window: Window = WHOLE_RUN) -> Figure | None:
    """The moving mean wait over time, and the mean wait by size; None if the log has no starts."""
    pairs, metrics = WaitPairs.of(schedule, window), fidelity(schedule, window)
    if pairs is None or metrics is None:
        return None
    length = float(pairs.submit[-1] - pairs.submit[0])
    figure, panels = new_figure(2, height=6, share_x=False) if length else new_figure()
    if length:
        _draw_moving_means(panels[0], pairs, min(MOVING_SPAN, length / _FEWEST_SPANS), schedule.dated)
    sizes = metrics["by_size"]
    waits = {side: np.array([size[f"{side.lower()}_mean_wait"] for size in sizes.values()]) for side in _SIDES}
    draw_wait_bars(
        panels[-1],
        f"{size_noun(schedule).capitalize()}s",
        [f"{name}\n{size['jobs']:,} jobs" for name, size in sizes.items()],
        waits,
        (GREY, BLUE),
    )
    figure.legend(*panels[-1].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
    return figure


def _draw_moving_means(axes: Axes, pairs: WaitPairs, span: float, dated: bool) -> None:
    times, recorded, simulated = pairs.moving_means(span)
    place = TimeAxis(axes, float(times[0] - span / 2), float(times[-1] + span / 2), dated)
    unit, unit_name = duration_unit(max(recorded.max(), simulated.max()))
    axes.plot(place(times), recorded / unit, color=GREY)
    axes.plot(place(times), simulated / unit, color=BLUE)
    axes.set_title(f"Mean wait by time of submission, over a moving {format_duration(span)}", loc="left")
    axes.set(ylabel=f"Mean wait ({unit_name})", ylim=(0, None))
