"""Plots and reports from Python."""

from pathlib import Path

from matplotlib.figure import Figure

from simulator.report.comparison_report import comparison_page
from simulator.report.page import Page
from simulator.report.run_report import run_page
from simulator.report.sweep_report import sweep_page
from simulator.report.tuning_report import tuning_page
from simulator.runs.result import Result
from simulator.studies.compare.result import Comparison
from simulator.studies.sweep.result import Sweep
from simulator.studies.tune.result import Tuning
from workloads import InputError
from workloads._common.files import replacing


def plots(result: Result | Comparison | Sweep | Tuning) -> dict[str, Figure]:
    """The report's plots as matplotlib figures, by the names of their files."""
    return {plot.name: plot.figure for plot in page_of(result).plots}


figures = plots


def write_report(result: Result | Comparison | Sweep | Tuning, path: str | Path) -> None:
    """Write the report as one HTML file, which holds its plots. An earlier file stays whole if this fails."""
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write a report to {path}. End the name in .html.")
    html = page_of(result).html()
    with replacing(path) as draft:
        draft.write_text(html, encoding="utf-8")


def page_of(result: object) -> Page:
    """The report on a result of any kind."""
    if isinstance(result, Result):
        return run_page(result)
    if isinstance(result, Comparison):
        return comparison_page(result)
    if isinstance(result, Sweep):
        return sweep_page(result)
    if isinstance(result, Tuning):
        return tuning_page(result)
    raise InputError(
        f"Expected a Result, a Comparison, a Sweep or a Tuning, not a {type(result).__name__}. "
        "Open a folder with load_result, load_comparison, load_sweep or load_tuning."
    )
