"""The plot of overload risk and throughput against slots."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from simulator.analyses.risk.tables import Document
from simulator.display.style import BLUE, GREEN, GREY, ORANGE, new_figure, plain

_MOST_MARKERS = 40


def risk_figure(document: Document) -> Figure:
    """Plot risk above gain, and below them the measured utilization if there is one."""
    figure, panels = new_figure(3 if "measured" in document else 2, height=7, share_x=False)
    risk, gain = panels[:2]
    rows = document["rows"]
    _draw_model(risk, rows, "overload_probability", "time_overloaded", "Overload probability")
    _draw_model(gain, rows, "throughput_gain", "time_weighted_throughput_gain", "Throughput gain")
    _draw_simulated(risk, [row for row in rows if "simulated" in row])
    most, within = document["most_slots"], f"{100 * document['max_risk']:g}%"
    if most is not None and most < rows[-1]["slots"]:
        for axes in (risk, gain):
            axes.axvline(most, color=GREY, linestyle=":", label=f"Most within a risk of {within}: {most}")
    risk.set_ylim(-0.02 * (top := max(risk.get_ylim()[1], 0.01)), top)
    risk.legend(frameon=False)
    risk.set_title(f"{plain(document['source'])}, a die for each {document['dice']}\n{document['sentence']}", size=11)
    gain.set_xlabel(f"Slots on {document['cores']:,} cores")
    if "measured" in document:
        _draw_measured(panels[2], document["measured"])
    return figure


def _draw_model(axes: Axes, rows: list[Document], key: str, weighted_key: str, label: str) -> None:
    slots = [row["slots"] for row in rows]
    dots: dict[str, Any] = {"marker": "o", "markersize": 3} if len(rows) <= _MOST_MARKERS else {}
    axes.plot(slots, [row[key] for row in rows], color=BLUE, label="Plain dice", **dots)
    axes.plot(slots, [row[weighted_key] for row in rows], "--", color=ORANGE, label="Weighted by time", **dots)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylabel(label)


def _draw_simulated(axes: Axes, rows: list[Document]) -> None:
    if rows:
        found = [row["simulated"]["time_overloaded"] for row in rows]
        means, errors = [one["mean"] for one in found], [one["high"] - one["mean"] for one in found]
        slots = [row["slots"] for row in rows]
        axes.errorbar(slots, means, errors, fmt="s", markersize=4, capsize=4, color=GREEN, label="Simulated")


def _draw_measured(axes: Axes, measured: Document) -> None:
    utilization = [one["utilization"] for one in measured["bins"]]
    for key, colour, label in (("measured", GREY, "Measured"), ("model", ORANGE, "Model, weighted by time")):
        axes.plot(utilization, [one[key] for one in measured["bins"]], "o-", markersize=3, color=colour, label=label)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel=f"CPU utilization with {measured['slots']:,} slots", ylabel="Share of time", ylim=(0, None))
    axes.legend(frameon=False)
