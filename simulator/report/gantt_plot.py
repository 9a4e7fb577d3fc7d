"""A Gantt chart: which job held which nodes, and when. Jobs are painted into pixels, so any number may be shown."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from simulator.core.schedule import Schedule
from simulator.display.style import TimeAxis, legend_above, new_figure, plain
from simulator.metrics.groups import size_noun
from simulator.metrics.series import queue_length
from simulator.metrics.window import Window
from simulator.report.gantt_boxes import Boxes, boxes_of, paint
from simulator.report.run_marks import draw_blocks, shade_unmeasured, whole_span
from workloads.table import Column

_WIDTH, _HEIGHT = 850, 290  # about a panel's pixels
_CLOSE_UP_JOBS = 150
_MAX_JOBS_WITHOUT_CLOSE_UP = 400
_MAX_JOBS_OUTLINED = 2000
_MAX_RULED_NODES = 16
_SMALLEST_OUTLINED = 4
_LETTER_WIDTH, _LETTER_HEIGHT = 7, 13
_MAX_LABELS = 80
_DARK = 0.65  # from here on the scale of colours, a label is white
_SIZE_COLOURS = ListedColormap(colormaps["viridis_r"](np.linspace(0.05, 0.8, 128)))


def gantt_figure(schedule: Schedule) -> Figure:
    """The whole run and, if that is crowded, a close-up of the time of the longest queue."""
    close_up = close_up_span(schedule)
    figure, panels = new_figure(2, height=6.8, share_x=False) if close_up else new_figure(height=3.9)
    unit = "cores" if schedule.cluster.shared else "nodes"
    sizes = np.log2(np.maximum(schedule[unit], 1))
    margin = float(sizes.min() == sizes.max())  # jobs that are all alike get the middle colour
    colours = ScalarMappable(Normalize(sizes.min() - margin, sizes.max() + margin), _SIZE_COLOURS)
    place = _draw_panel(panels[0], schedule, whole_span(schedule), sizes, colours)
    panels[0].set_title(f"Jobs on the {schedule.node_noun}s", loc="left", pad=12)
    if close_up:
        _draw_panel(panels[1], schedule, close_up, sizes, colours)
        panels[1].set_title("Close-up, where the queue is longest (▼)", loc="left")
        middle = place(sum(close_up) / 2)
        panels[0].plot(middle, 1.02, "kv", transform=panels[0].get_xaxis_transform(), clip_on=False)
    if not margin:
        bar = figure.colorbar(
            colours, ax=panels, label=f"Job size ({size_noun(schedule)}s)", aspect=20 * len(panels) + 10, pad=0.015
        )
        bar.locator = MaxNLocator(7, integer=True)
        bar.ax.yaxis.set_major_formatter(lambda power, _: f"{2**power:,.0f}")
    legend_above(figure)
    return figure


def close_up_span(schedule: Schedule) -> tuple[float, float] | None:
    """A time around the longest measured queue, in which a readable number of jobs start."""
    if len(schedule) <= _MAX_JOBS_WITHOUT_CLOSE_UP:
        return None
    queue, (first, last) = queue_length(schedule), whole_span(schedule)
    peak = queue.times[np.argmax(np.where(Window(*schedule.window).holds(queue.times), queue.levels, -1))]
    starts = np.unique(schedule["start"])
    middle = int(np.searchsorted(starts, peak))
    around = starts[max(0, middle - _CLOSE_UP_JOBS // 2) : middle + _CLOSE_UP_JOBS // 2]
    # On a large machine so many start within minutes, in which the jobs that fill it do nothing.
    reach = _typical_length(schedule)
    start, end = float(max(first, min(around[0], peak - reach))), float(min(last, max(around[-1], peak + reach)))
    return (start, end) if queue.levels.any() and 0 < end - start < (last - first) / 2 else None


def _typical_length(schedule: Schedule) -> float:
    """Half the work is in attempts that are shorter."""
    lengths = schedule["end"] - schedule["start"]
    work = lengths * schedule["cores"]
    return float(np.quantile(lengths, 0.5, weights=work, method="inverted_cdf")) if work.any() else 0.0


def _draw_panel(
    axes: Axes, schedule: Schedule, span: tuple[float, float], sizes: Column, colours: ScalarMappable
) -> TimeAxis:
    nodes = schedule.cluster.node_count
    boxes = boxes_of(schedule, *span)
    place = TimeAxis(axes, *span, schedule.dated, run=whole_span(schedule))
    covered, mean_size = paint(boxes, sizes, span, nodes, (_HEIGHT, _WIDTH))
    image = colours.to_rgba(mean_size)
    image[..., 3] = np.clip(covered, 0, 1)
    # Node n lies from n - 0.5 to n + 0.5, so that its tick is in its middle.
    extent = (float(place(span[0])), float(place(span[1])), -0.5, nodes - 0.5)
    axes.imshow(
        (255 * image).astype(np.uint8), extent=extent, origin="lower", aspect="auto", zorder=2, interpolation="bilinear"
    )
    if span != whole_span(schedule) or len(schedule) <= _MAX_JOBS_OUTLINED:
        _outline(axes, schedule, boxes, span, place, dark=np.asarray(colours.norm(sizes)) > _DARK)
    if len(schedule) <= _MAX_JOBS_WITHOUT_CLOSE_UP:
        _mark_instants(axes, boxes, place)
    if schedule.cluster.shared and nodes <= _MAX_RULED_NODES:
        axes.hlines(np.arange(1, nodes) - 0.5, *extent[:2], "black", linewidth=0.8, zorder=3)
    draw_blocks(axes, schedule.blocks, place, _node_ranges, (-0.5, nodes - 0.5))
    shade_unmeasured(axes, schedule, place)
    axes.set(xlim=extent[:2], ylim=extent[2:], ylabel=schedule.node_noun.capitalize())
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.grid(False)
    return place


def _outline(
    axes: Axes, schedule: Schedule, boxes: Boxes, span: tuple[float, float], place: TimeAxis, dark: Column
) -> None:
    """Part the boxes that are large enough with white lines, and name those that have room."""
    width = (boxes.end - boxes.start) / (span[1] - span[0]) * _WIDTH
    height = (boxes.top - boxes.bottom) / schedule.cluster.node_count * _HEIGHT
    large = np.flatnonzero((np.minimum(width, height) >= _SMALLEST_OUTLINED) & (boxes.share == 1))
    left, right = place(boxes.start[large]), place(boxes.end[large])
    bottom, top = boxes.bottom[large] - 0.5, boxes.top[large] - 0.5
    corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top]]).transpose(2, 0, 1)
    outlines = PolyCollection(list(corners), facecolor="none", edgecolor="white", linewidth=0.7, zorder=3)
    axes.add_collection(outlines, autolim=False)
    for index in np.argsort(-(width * height)[large], kind="stable")[:_MAX_LABELS]:
        box = large[index]
        name = plain(schedule["job_id"][boxes.row[box]])
        if height[box] >= _LETTER_HEIGHT and width[box] >= _LETTER_WIDTH * (len(name) + 1):
            x, y = corners[index].mean(axis=0)
            colour = "white" if dark[boxes.row[box]] else "black"
            axes.text(x, y, name, color=colour, ha="center", va="center", fontsize=8, zorder=3, in_layout=False)


def _mark_instants(axes: Axes, boxes: Boxes, place: TimeAxis) -> None:
    instant = boxes.start == boxes.end
    if instant.any():
        heights = boxes.bottom[instant] - 0.5, boxes.top[instant] - 0.5
        axes.vlines(place(boxes.start[instant]), *heights, "black", zorder=3, clip_on=False, label="Job of no length")


def _node_ranges(nodes: Column) -> list[tuple[float, float]]:
    ordered = np.sort(nodes)
    runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)
    return [(run[0] - 0.5, run[-1] + 0.5) for run in runs if len(run)]
