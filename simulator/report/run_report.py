"""The report on one run."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from simulator.analyses.drain.analysis import analyze_drains
from simulator.analyses.drain.plot import drain_figure
from simulator.display.wording import HEADLINE, MEANINGS, account_of_jobs, figure_label, format_figure, headline_rows
from simulator.metrics.window import Window
from simulator.report.cpu_plot import cpu_figures
from simulator.report.fidelity_plot import fidelity_figure
from simulator.report.findings import NO_RECORD, fidelity_sentence, provenance, run_finding, run_title
from simulator.report.gantt_plot import gantt_figure
from simulator.report.page import Items, Page, Part, Plot, config_listing
from simulator.report.run_plots import utilization_figure, wait_figure
from simulator.report.tables import GROUP_HEADINGS, Table, fidelity_tables, group_table, section_tables
from simulator.runs.result import Result
from simulator.studies.tables import config_as_json

_KEY_FIGURES = ("utilization", "mean_wait", "p95_wait", "mean_queue_length", "makespan")
_MOST_GROUPS = 15
_CPU_PLOTS = {
    "cpu_use": "The cores that regular and extra jobs used over time, and any demand that was not met.",
    "cpu_slowdown": "The share of attempts that overloaded nodes slowed by more than each factor.",
}


def write_run_report(result: Result, folder: Path) -> None:
    """Write report.html and the plots into a folder."""
    run_page(result).write(folder)


def run_page(result: Result) -> Page:
    summary = result.summary
    return Page(
        kind="Scheduler simulation",
        title=run_title(summary),
        finding=" ".join(run_finding(summary)),
        key_figures=[(HEADLINE[key], format_figure(key, summary[key])) for key in _KEY_FIGURES],
        warnings=summary["warnings"],
        sections={
            "How far to trust it": _fidelity(result),
            "Figures": _tables(summary),
            "Plots": [*_plots(result), *_drain_plot(result), *_cpu_plots(result)],
            "What was skipped or assumed": [
                Items([line.strip() for line in account_of_jobs(summary)]),
                provenance(summary),
                config_listing("The config", config_as_json(result.config)),
            ],
        },
    )


def _fidelity(result: Result) -> list[Part]:
    fidelity = result.summary.get("fidelity")
    figure = fidelity_figure(result.schedule, Window(*result.schedule.window))
    if fidelity is None or figure is None:
        return [NO_RECORD]
    verdict = fidelity_sentence(fidelity)
    text = (
        f"{verdict} Half the jobs start within {format_figure('wait', fidelity['median_start_error'])} of the record."
    )
    if (moving := fidelity["moving_mean_relative_error"]) is not None:
        text += f" The two-week moving mean of the wait is off by {moving:,.0%} on average."
    return [
        text,
        Plot("fidelity", figure, f"Recorded and simulated waits, over time and by job size. {verdict}"),
        *fidelity_tables(fidelity, _MOST_GROUPS),
    ]


def _tables(summary: Mapping[str, Any]) -> list[Part]:
    meanings = {HEADLINE[key]: meaning for key, meaning in MEANINGS.items()}
    rows = [(label, value, meanings.get(label, "")) for label, value in headline_rows(summary)]
    groups = {kind: summary.get(f"by_{kind}", {}) for kind in GROUP_HEADINGS}
    return [
        Table("The whole machine", ("Figure", "Value", "Meaning"), rows, text_columns=3),
        *section_tables(summary),
        *(group_table(kind, groups[kind], _MOST_GROUPS) for kind in groups if len(groups[kind]) > 1),
    ]


def _plots(result: Result) -> list[Part]:
    schedule = result.schedule
    said = {key: format_figure(key, result.summary[key]) for key in HEADLINE}
    return [
        Plot(
            "utilization",
            utilization_figure(schedule),
            f"Utilization and queue length over time. They average {said['utilization']} and "
            f"{said['mean_queue_length']} jobs.",
            "Idle nodes beside a long queue mean that the waiting jobs did not fit, or were held back.",
        ),
        Plot(
            "waits",
            wait_figure(schedule),
            f"Jobs by length of wait. The median is {said['median_wait']}, and the longest {said['max_wait']}.",
        ),
        Plot(
            "gantt",
            gantt_figure(schedule),
            "A Gantt chart of the jobs, with time across and the nodes upwards.",
            "White is idle. Where a pixel holds several jobs, it shows their typical size and how full the nodes were. "
            "The node numbers are the simulation's, not the site's.",
        ),
    ]


def _drain_plot(result: Result) -> Iterator[Plot]:
    drains = analyze_drains(result)
    large, reserved = drains.summary["drain_node_hours"], drains.summary["reservations"]["drain_node_hours"]
    if large or reserved:
        cost = f"Use was {format_figure('hours', large)} node-hours short of the threshold before large jobs"
        cost += f", and {format_figure('hours', reserved)} before reservations." if reserved else "."
        caption = " ".join([cost, *drains.summary["warnings"]])
        yield Plot("drain", drain_figure(drains), "The nodes in use over time, with the drains shaded.", caption)


def _cpu_plots(result: Result) -> Iterator[Plot]:
    for name, figure in cpu_figures(result).items():
        yield Plot(name, figure, _CPU_PLOTS.get(name, figure_label(name)))
