"""What all plots share. Figures are made without pyplot, so they need no display and leave no global state."""

import io
import warnings
from collections.abc import Mapping, Sequence
from datetime import UTC
from pathlib import Path

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workloads import InputError
from workloads._common.files import replacing
from workloads._common.units import DAY, HOUR, MINUTE
from workloads.table import Column

# Okabe and Ito's palette, which stays distinct to the colour-blind.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#666666")
BLUE, ORANGE, GREEN, RED, PINK, SKY, YELLOW, GREY = COLOURS
DPI = 110
_LONGEST_LABEL, _KEPT_END = 40, 12
_LEGEND_LETTERS = 100
_LEGEND_ROW_INCHES = 0.22


def new_figure(rows: int = 1, *, height: float = 3.6, share_x: bool = True) -> tuple[Figure, list[Axes]]:
    """A figure with `rows` plots, one above the other."""
    figure = Figure(figsize=(9, height), dpi=DPI, layout="constrained")
    panels: list[Axes] = list(figure.subplots(rows, sharex=share_x, squeeze=False)[:, 0])
    for axes in panels:
        axes.set_prop_cycle(color=COLOURS)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#E5E5E5", linewidth=0.6)
        axes.set_axisbelow(True)
    return figure, panels


def fill_steps(
    axes: Axes, places: Column, tops: Column, colour: str, *, bottoms: Column | None = None, label: str = ""
) -> None:
    """Fill up to a level between each place and the next. `Axes.stairs` draws the same, many times more slowly."""
    lower = 0 if bottoms is None else np.append(bottoms, bottoms[-1])
    axes.fill_between(places, lower, np.append(tops, tops[-1]), step="post", color=colour, linewidth=0, label=label)


def legend_above(figure: Figure, title: str = "") -> None:
    """One legend for all of a figure's plots, with each label once."""
    entries = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        columns = max(1, min(len(entries), _LEGEND_LETTERS // (max(map(len, entries)) + 8)))
        figure.legend(entries.values(), entries, title=title, loc="outside upper right", ncols=columns, frameon=False)
        figure.set_figheight(figure.get_figheight() + _LEGEND_ROW_INCHES * ((len(entries) - 1) // columns))


def label_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Name the places 0, 1, 2… of the y axis, from the top down."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def draw_wait_bars(
    axes: Axes, heading: str, groups: Sequence[str], waits: Mapping[str, Column], colours: Sequence[str]
) -> None:
    """Bars of mean waits: for each size class, one of each labelled series. `heading` is what the classes count."""
    unit, unit_name = duration_unit(float(np.nanmax(list(waits.values()))))
    width = 0.8 / len(waits)
    for index, (label, values) in enumerate(waits.items()):
        places = np.arange(len(groups)) - 0.4 + (index + 0.5) * width
        axes.bar(places, values / unit, width, color=colours[index], label=label)
    axes.set_xticks(range(len(groups)), groups, fontsize=10 if len(groups) < 9 else 8)
    axes.grid(False, axis="x")
    axes.set(xlabel=heading, ylabel=f"Mean wait ({unit_name})")
    axes.set_title("Mean wait by size", loc="left")


def distinct(labels: Sequence[str]) -> list[str]:
    """The labels, numbered where shortening has made two alike."""
    return [f"{label} ({place})" if labels.count(label) > 1 else label for place, label in enumerate(labels, 1)]


def plain(text: object) -> str:
    """A user's text as a label: never mathematics, never hidden from a legend, and of a length that fits."""
    shown = "".join(char if char.isprintable() else " " for char in str(text))
    if len(shown) > _LONGEST_LABEL:  # long names often differ only at the end
        shown = shown[: _LONGEST_LABEL - _KEPT_END - 1] + "…" + shown[-_KEPT_END:]
    return (" " if shown.startswith("_") else "") + shown.replace("$", r"\$")


def duration_unit(longest: float) -> tuple[float, str]:
    """The seconds in, and the name of, a unit that suits durations up to `longest`."""
    units = ((DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes"))
    return next((unit for unit in units if longest >= 4 * unit[0]), (1.0, "seconds"))


class TimeAxis:
    """Labels an x axis with dates, or with the time since `start`. Call it on times to get their places.

    A close-up gives the span of the whole `run`, and is then labelled on the same scale as that.
    """

    def __init__(
        self, axes: Axes, start: float, end: float, dated: bool, *, run: tuple[float, float] | None = None
    ) -> None:
        first, last = run or (start, end)
        self._unit, name = (DAY, "") if dated else duration_unit(last - first)
        self._origin = 0.0 if dated else first
        if dated:
            locator = dates.AutoDateLocator(tz=UTC)  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_locator(locator)
            formatter = dates.ConciseDateFormatter(locator, tz=UTC)  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_formatter(formatter)
        else:
            axes.ticklabel_format(axis="x", useOffset=False)
        axes.set_xlabel("Date (UTC)" if dated else f"Time ({name})")
        axes.set_xlim(float(self(start)), float(self(end if end > start else start + 1)))

    def __call__(self, times: Column | float) -> Column:
        return np.asarray((np.asarray(times) - self._origin) / self._unit)


def save_figure(figure: Figure, path: Path) -> None:
    """Write a figure in the format that the path's suffix names."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"Cannot write a plot to {path}. End the name in .png, .svg or .pdf.")
    with replacing(path) as draft:
        draft.write_bytes(render(figure, path.suffix.lower()[1:]))


def render(figure: Figure, file_format: str = "png") -> bytes:
    """The contents of an image file of the figure."""
    stream = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
        figure.savefig(stream, format=file_format, dpi=DPI)
    return stream.getvalue()
