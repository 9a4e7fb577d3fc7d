"""A report's parts, and the single HTML file that they make."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import yaml
from matplotlib.figure import Figure

from simulator.display.style import render
from simulator.display.terminal import printable
from simulator.report.cautions import in_full, merged_cautions
from simulator.report.tables import Table

# These keep a page small whatever a log holds.
_MAX_ITEMS = 40
_MAX_CONFIG_LINES = 120
_LONGEST_TEXT = 2000


@dataclass(frozen=True)
class Plot:
    """`name` is the stem of its file, and `alt` what it shows, for a reader who cannot see it."""

    name: str
    figure: Figure
    alt: str
    caption: str = ""

    @cached_property
    def png(self) -> bytes:
        return render(self.figure)


@dataclass(frozen=True)
class Listing:
    """Text that is shown as it is, folded away."""

    title: str
    text: str


Part = str | list[str] | Table | Plot | Listing


@dataclass(frozen=True)
class Page:
    """The question and its finding, one chart, what was changed and the cautions; then the sections that have parts.

    `key_metrics` are pairs of label and value. `notes` must be read with the finding. The warnings' advice on options
    goes to the end of the page.
    """

    kind: str
    title: str
    finding: str
    warnings: Sequence[str]
    sections: Mapping[str, Sequence[Part]]
    key_metrics: Sequence[tuple[str, str]] = ()
    question: str = ""
    notes: Sequence[str] = ()
    chart: Plot | None = None
    changes: Sequence[str] = ()

    @property
    def plots(self) -> list[Plot]:
        """All its plots, in order."""
        return [part for parts in ([self.chart], *self.sections.values()) for part in parts if isinstance(part, Plot)]

    def html(self) -> str:
        """The whole page, with its style and plots."""
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("simulator.report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters |= {"text": _text, "first_few": _first_few, "kind": lambda part: type(part).__name__}
        environment.filters["base64"] = lambda data: base64.b64encode(data).decode("ascii")
        sections = {title: parts for title, parts in self.sections.items() if parts}
        if advice := in_full(self.warnings):
            sections["Advice for whoever runs the simulation"] = [advice]
        noted = " ".join(self.notes)
        cautions = [one for one in merged_cautions(self.warnings) if one.partition(";")[0].rstrip(".") not in noted]
        return environment.get_template("report.html").render(
            page=self, sections=sections, cautions=cautions, version=version("schedsim")
        )

    def write(self, folder: Path) -> None:
        """Write report.html, and each plot as a PNG file."""
        (folder / "report.html").write_text(self.html(), encoding="utf-8")
        for plot in self.plots:
            (folder / f"{plot.name}.png").write_bytes(plot.png)


def config_listing(title: str, config: Mapping[str, Any]) -> Listing:
    """A config as YAML. Inline jobs and inferred outages can make one very long, so it may be cut."""
    lines = yaml.safe_dump(_shortened(config), sort_keys=False, allow_unicode=True).splitlines()
    cut = ["# The rest is cut."] if len(lines) > _MAX_CONFIG_LINES else []
    return Listing(title, "\n".join([*map(_text, lines[:_MAX_CONFIG_LINES]), *cut]))


def _shortened(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _shortened(item) for key, item in value.items()}
    return _first_few([_shortened(item) for item in value], 12) if isinstance(value, list | tuple) else value


def _first_few(items: Sequence[object], most: int = _MAX_ITEMS) -> list[object]:
    return [*items[:most], f"… and {len(items) - most:,} more"] if len(items) > most else list(items)


def _text(value: object, longest: int = _LONGEST_TEXT) -> str:
    """Control characters are spelled out, as in the terminal: one could reverse the figures that follow it."""
    return printable(str(value)[:longest]) + "…" * (len(str(value)) > longest)
