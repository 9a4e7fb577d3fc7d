"""The plots of a fit: its waits beside the record, and the evidence for its parts."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simulator.analyses.twin.evidence import cap_noun, describe_cap, shown_caps, size_noun
from simulator.analyses.twin.fit import Fit
from simulator.analyses.twin.parts import CLOSED_BELOW
from simulator.analyses.twin.replay import Period
from simulator.analyses.twin.rules.closed_hours import DAYS
from simulator.display.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    SKY,
    TimeAxis,
    duration_unit,
    fill_steps,
    legend_above,
    new_figure,
    plain,
)
from workloads._common.units import format_duration
from workloads._common.usage import Usage
from workloads.table import Column

_MODELS = {"twin": ("Twin", BLUE), "easy": ("Plain EASY", ORANGE), "earlier_mean": ("Earlier mean wait", GREEN)}
_BINS = 400
_MAX_CAPS = 3
_MAX_DOTS = 5_000


def waits_figure(fit: Fit) -> Figure:
    """The moving mean wait on the fitted period, and on the later one that a second twin did not see."""
    figure, panels = new_figure(2, height=6, share_x=False) if fit.holdout else new_figure()
    dated = fit.site.source.dated
    _draw_waits(
        panels[0],
        "The fitted period",
        fit.period,
        {"twin": fit.steps[-1].waits, "easy": fit.easy_waits},
        fit.period,
        dated,
    )
    if fit.holdout:
        _draw_waits(panels[1], "The later period, unseen", fit.holdout.later, fit.holdout.waits, fit.period, dated)
    legend_above(figure)
    return figure


def _draw_waits(
    axes: Axes, title: str, period: Period, waits: Mapping[str, Column], whole: Period, dated: bool
) -> None:
    place = TimeAxis(axes, period.first, period.last, dated, run=(whole.first, whole.last))
    means = {name: period.pairs(one).moving_means(period.span) for name, one in waits.items()}
    times, recorded, _ = means["twin"]
    unit, unit_name = duration_unit(recorded.max(initial=0))
    axes.plot(place(times), recorded / unit, color=GREY, linewidth=2.5, label="Recorded")
    for name, (times, _, simulated) in means.items():
        axes.plot(place(times), simulated / unit, color=_MODELS[name][1], label=_MODELS[name][0])
    axes.set_title(f"{title}: mean wait over a moving {format_duration(period.span)}", loc="left")
    axes.set_ylabel(f"Mean wait ({unit_name})")
    axes.set_ylim(bottom=0)


def capacity_figure(fit: Fit) -> Figure:
    """The recorded use, under the capacity that the twin leaves to jobs."""
    parts, record, choices = fit.parts, fit.parts.record, fit.choices
    cluster = record.cluster
    figure, (axes,) = new_figure()
    place = TimeAxis(axes, record.first, record.last, record.jobs.dated)
    edges = np.linspace(record.first, record.last, _BINS + 1)
    fill_steps(axes, place(edges), np.diff(record.usage.area_until(edges)) / np.diff(edges), SKY, label="Recorded use")
    losses = [
        (one.start, one.end, cluster.slot_count - one.slots) for one in parts.capacity if "capacity" in choices.on
    ]
    losses += [(one.start, one.end, cluster.slot_count) for one in parts.outages if choices.outages != "off"]
    for one in parts.lost_hosts if "lost_hosts" in choices.on else ():
        losses.append((one.start, one.end, len(one.hosts) * (cluster.groups[one.group].slots or 1)))
    lost = Usage.of(*np.array([(record.first, record.last, 0), *losses]).T)
    usable = np.maximum(cluster.slot_count - lost.levels, 0)
    axes.step(place(lost.times), usable, where="post", color=RED, linewidth=1, label="Usable in the twin")
    axes.set_title("Capacity and use", loc="left")
    axes.set_ylabel(f"{size_noun(fit) if cluster.slot_count == cluster.node_count else 'core'}s".capitalize())
    axes.set_ylim(0, 1.1 * cluster.slot_count)
    legend_above(figure)
    return figure


def caps_figure(fit: Fit) -> Figure | None:
    """For the caps that most handovers reached: the level that each start brought its group to."""
    caps, record = shown_caps(fit)[:_MAX_CAPS], fit.parts.record
    if not caps:
        return None
    figure, panels = new_figure(len(caps), height=1 + 1.9 * len(caps), share_x=False)
    for axes, cap in zip(panels, caps, strict=True):
        rows = cap.rows[:: 1 + len(cap.rows) // _MAX_DOTS]
        span = max(cap.start, record.first), min(cap.end, record.last)
        place = TimeAxis(axes, *span, record.jobs.dated, run=(record.first, record.last))
        waited = record.wait[rows] > record.patience
        for jobs, colour, label in ((rows[~waited], SKY, "Started at once"), (rows[waited], BLUE, "Had waited")):
            axes.plot(
                place(record.start[jobs]), cap.levels.at_start[jobs], ".", markersize=3, color=colour, label=label
            )
        axes.axhline(cap.level, color=RED, linewidth=1, label="Cap")
        whose, level = describe_cap(fit, cap)
        axes.set_title(f"{level} for {plain(whose)}", loc="left", fontsize="medium")
        noun = cap_noun(fit, cap)
        axes.set_ylabel(f"{noun[0].upper()}{noun[1:]}s running")
        axes.set_ylim(bottom=0)
    legend_above(figure)
    return figure


def week_figure(fit: Fit) -> Figure | None:
    """How often a job started in each hour of the week, when one could have; None if no hour seems closed."""
    weeks, threshold = fit.parts.weeks, fit.choices.closed_below or CLOSED_BELOW[0]
    if not any(week.closed(threshold).any() for week in weeks):
        return None
    figure, (axes,) = new_figure(height=1.6 + 0.35 * len(weeks))
    rates = np.array([np.where(week.chances > 0, week.rate, np.nan) for week in weeks])
    image = axes.imshow(rates, aspect="auto", cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    rows, hours = np.nonzero([week.closed(threshold) for week in weeks])
    axes.plot(hours, rows, "|", color=RED, markersize=8, label="Closed")
    limits = [
        f"up to {format_duration(one.up_to)}" if one.up_to < np.inf else f"over {format_duration(one.above)}"
        for one in weeks
    ]
    axes.set_yticks(range(len(weeks)), limits)
    axes.set_xticks(np.arange(len(DAYS)) * 24 - 0.5, DAYS, ha="left")
    axes.set_xlabel("Hour of the week (UTC)" if fit.site.source.dated else "Hour of the week, if time 0 is a Thursday")
    axes.set_ylabel("Time limit")
    axes.grid(False)
    axes.set_title("The share of hours with a start, of those in which a job could start", loc="left")
    figure.colorbar(image, ax=axes)
    legend_above(figure)
    return figure
