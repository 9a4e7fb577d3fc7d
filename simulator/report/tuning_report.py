"""The report on a search for the best settings."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from matplotlib.figure import Figure

from simulator.display.style import BLUE, GREEN, GREY, ORANGE, RED, duration_unit, legend_above, new_figure, plain
from simulator.report.page import Page, Plot, config_listing
from simulator.report.tables import Table
from simulator.report.tuning_tables import tuning_tables
from simulator.studies.sweep.grid import as_text
from simulator.studies.tables import listed
from simulator.studies.tune.result import Tuning
from simulator.studies.tune.slurm_lines import HEADINGS

_MAX_ROWS = 12


def tuning_page(tuning: Tuning) -> Page:
    """Return the report on a search."""
    objective, other = tuning.goals[:2]
    verb = "raise" if objective["higher_is_better"] else "cut"
    label = objective["label"][:1].lower() + objective["label"][1:]
    question = tuning.question or f"Which settings best {verb} the {label}?"
    trade_off, *confirmation = tuning_tables(tuning, _MAX_ROWS)
    alt = f"{objective['label']} against {other['label'].lower()}, for each trial."
    caption = "Each dot is a trial on the earlier period. The line joins those that no other beats in both metrics."
    searched = [f"{key} was searched {_space(space)}." for key, space in tuning.config["tune"]["search"].items()]
    return Page(
        kind="Search for settings",
        title=question,
        question=question,
        finding=tuning.finding,
        warnings=tuning.warnings,
        chart=Plot("trade-off", trade_off_figure(tuning), alt, caption),
        changes=searched,
        sections={
            "What to change": list(_lines_to_change(tuning.lines)),
            "Whether the gain holds": list(confirmation),
            "The trade-off": [trade_off],
            "What was skipped or assumed": [tuning.assumed, config_listing("The config", tuning.config)],
        },
    )


def _space(space: Mapping[str, float] | Sequence[object]) -> str:
    if isinstance(space, Mapping):
        return f"from {space['low']:,} to {space['high']:,}"
    return f"over {listed([as_text(value) for value in space])}"


def _lines_to_change(lines: Sequence[str]) -> Iterator[Table]:
    starts = [place for place, line in enumerate(lines) if line in HEADINGS]
    for start, end in pairwise([*starts, len(lines)]):
        yield Table(lines[start].strip("# :"), ("",), [(line,) for line in lines[start + 1 : end]])


def trade_off_figure(tuning: Tuning) -> Figure:
    """Plot each trial's objective against the first constraint, or else against a metric of all jobs."""
    figure, (axes,) = new_figure(height=4.4)
    trials = tuning.trials[tuning.trials["error"] == ""]
    scaled = {}
    for axis, goal in zip((axes.yaxis, axes.xaxis), tuning.goals, strict=False):
        scale, unit = _scale(goal, trials[goal["key"]].max())
        scaled[goal["key"]] = trials[goal["key"]] / scale
        axis.set_label_text(textwrap.fill(" ".join(map(plain, goal["label"].split())) + f" ({unit})" * bool(unit), 50))
        if goal["limit"] is not None:
            line = axes.axvline if axis is axes.xaxis else axes.axhline
            line(goal["limit"] / scale, color=RED, linestyle="--", linewidth=1, label="Limit")
    y, x = scaled.values()
    front = x[trials["front"]].sort_values().index
    axes.plot(x[front], y[front], color=BLUE, linewidth=1, alpha=0.5)
    for label, chosen, colour, marker, size in (
        ("Trial", trials["feasible"] & (trials["trial"] > 0), BLUE, "o", 24),
        ("Trial over a limit", ~trials["feasible"] & (trials["trial"] > 0), GREY, "x", 24),
        ("Today", trials["trial"] == 0, ORANGE, "s", 80),
        ("Best", trials["chosen"] & trials["feasible"], GREEN, "*", 200),
    ):
        if chosen.any():
            axes.scatter(x[chosen], y[chosen], s=size, color=colour, marker=marker, label=label, zorder=3)
    legend_above(figure)
    return figure


def _scale(goal: Mapping[str, Any], largest: float) -> tuple[float, str]:
    if goal["unit"] == "seconds":
        return duration_unit(largest)
    return (0.01, "%") if goal["unit"] == "share" else (1.0, goal["unit"].removeprefix("ratio"))
