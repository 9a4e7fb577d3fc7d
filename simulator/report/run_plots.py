"""A run's utilization and queue over time, and the distribution of its waits."""

import math
from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from simulator.core.schedule import Schedule
from simulator.display.style import BLUE, ORANGE, TimeAxis, fill_steps, legend_above, new_figure
from simulator.metrics.jobs import JobMetrics
from simulator.metrics.series import queue_length, slots_in_use
from simulator.metrics.window import Window
from simulator.report.run_marks import draw_blocks, shade_unmeasured, whole_span
from workloads._common.units import DAY, format_duration, parse_duration
from workloads._common.usage import Usage
from workloads.table import Column

_STEPS = 400
_ROUND_STEPS = ("0.1s", "1s", "5s", "15s", "1m", "2m", "5m", "15m", "30m", "1h", "2h", "3h", "6h", "12h")
_PALE_ORANGE = "#F7E2B2"
_WAIT_EDGES = "0.01 s,0.1 s,1 s,3 s,10 s,30 s,1 min,3 min,10 min,30 min,1 h,3 h,6 h,12 h,1 d,2 d,4 d,7 d,14 d,30 d"
_MAX_WAIT_CLASSES = 11


def utilization_figure(schedule: Schedule) -> Figure:
    """The share of the machine in use, above the number of jobs that wait."""
    figure, (upper, lower) = new_figure(2, height=5.2)
    start, end = whole_span(schedule)
    place = TimeAxis(lower, start, end, schedule.dated)
    use, queue = slots_in_use(schedule), queue_length(schedule)
    edges = np.unique(np.concatenate([[start, end], use.times, queue.times]))
    exact = len(edges) <= _STEPS + 1
    edges = edges if exact else even_edges(start, end)
    averaged = "" if exact else f", mean of each {format_duration(edges[1] - edges[0])}".replace(".0 ", " ")

    shares = step_means(use, edges) / schedule.cluster.slot_count
    fill_steps(upper, place(edges), shares, BLUE)
    node_shares = schedule.cluster.per_node("slots") / schedule.cluster.slot_count
    draw_blocks(upper, schedule.blocks, place, lambda nodes: [(1 - node_shares[nodes].sum(), 1)], (0, 1))
    upper.set_title(f"Utilization{averaged}", loc="left")
    upper.set_ylim(0, 1.02)
    upper.yaxis.set_major_formatter(PercentFormatter(1))

    peaks = step_peaks(queue, edges)
    if not exact:
        fill_steps(lower, place(edges), peaks, _PALE_ORANGE, label="Most jobs waiting at once")
    fill_steps(lower, place(edges), step_means(queue, edges), ORANGE)
    lower.set_title(f"Jobs waiting{averaged}", loc="left")
    lower.set_ylim(0, 1.05 * max(1, peaks.max()))
    lower.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    lower.yaxis.set_major_formatter("{x:,.0f}")
    for axes in (upper, lower):
        shade_unmeasured(axes, schedule, place)
    legend_above(figure)
    return figure


def even_edges(start: float, end: float) -> Column:
    """Steps of a round length, which keeps the daily cycle from beating against them. The last may be shorter."""
    least = (end - start) / _STEPS
    step = next((step for step in map(parse_duration, _ROUND_STEPS) if step >= least), math.ceil(least / DAY) * DAY)
    return np.unique(np.append(np.arange(start, end, step), end))


def step_means(usage: Usage, edges: Column) -> Column:
    """The exact mean level between each edge and the next."""
    return np.asarray(np.diff(usage.area_until(edges)) / np.diff(edges))


def step_peaks(usage: Usage, edges: Column) -> Column:
    """The highest level between each edge and the next."""
    peaks = usage.at(edges[:-1])
    inside = (usage.times >= edges[0]) & (usage.times < edges[-1])
    np.maximum.at(peaks, np.searchsorted(edges, usage.times[inside], side="right") - 1, usage.levels[inside])
    return peaks


def wait_figure(schedule: Schedule) -> Figure:
    """The share of the measured jobs in each class of wait."""
    figure, (axes,) = new_figure(height=3.2)
    classes = wait_classes(JobMetrics.of(schedule, Window(*schedule.window)).wait)
    shares = np.array(list(classes.values())) / sum(classes.values())
    bars = axes.bar(range(len(classes)), shares, color=BLUE, tick_label=list(classes))
    axes.bar_label(bars, ["<0.1%" if 0 < share < 0.001 else f"{share:.1%}" for share in shares], padding=2, fontsize=9)
    axes.set(xlim=(-0.6, max(len(classes), 5) - 0.4), ylim=(0, 1.12 * shares.max()), ylabel="Share of jobs")
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.tick_params(axis="x", labelsize=9)
    axes.grid(False, axis="x")
    axes.set_title("How long jobs waited", loc="left")
    return figure


def wait_classes(waits: Column) -> dict[str, int]:
    """The number of jobs with no wait, and in each class up to the longest. A class includes its upper end."""
    classes = {"no wait": int(np.sum(waits <= 0))}
    waits = waits[waits > 0]
    if not len(waits):
        return classes
    names = _WAIT_EDGES.split(",")
    places = np.searchsorted([parse_duration(name) for name in names], waits)
    last = int(places.max())
    first = max(int(places.min()), last + 1 - _MAX_WAIT_CLASSES)
    labels = [f"up to\n{names[0]}", *(_between(low, high) for low, high in pairwise(names)), f"over\n{names[-1]}"]
    if first > places.min():
        labels[first] = f"up to\n{names[first]}"
    counts = np.bincount(np.maximum(places, first))
    return classes | dict(zip(labels[first : last + 1], counts[first:].tolist(), strict=True))


def _between(low: str, high: str) -> str:
    number, unit = low.split()
    return f"{number}–{high}" if high.split()[1] == unit else f"{low}\nto {high}"
