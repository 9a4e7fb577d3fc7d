"""The report on one run."""

from collections.abc import Iterator, Mapping
from typing import Any

from simulator.analyses.drain.analysis import analyze_drains
from simulator.analyses.drain.plot import drain_figure
from simulator.display.metrics import Catalog, format_value
from simulator.display.wording import account_of_jobs
from simulator.metrics.catalog import HEADLINE
from simulator.metrics.window import Window
from simulator.report.cpu_plot import cpu_figures
from simulator.report.fidelity_plot import fidelity_figure
from simulator.report.findings import NO_RECORD, fidelity_sentence, provenance, run_finding, run_title
from simulator.report.gantt_plot import gantt_figure
from simulator.report.page import Page, Part, Plot, config_listing
from simulator.report.run_plots import utilization_figure, wait_figure
from simulator.report.tables import GROUP_HEADINGS, Table, fidelity_tables, group_table, headline_rows, section_tables
from simulator.runs.result import Result
from simulator.studies.tables import config_as_json
from workloads._common.units import format_duration

_KEY_METRICS = ("utilization", "mean_wait", "p95_wait", "mean_queue_length", "makespan")
_MOST_GROUPS = 15
_CPU_PLOTS = {
    "cpu_use": "The cores that regular and extra jobs used over time, and any demand that was not met.",
    "cpu_slowdown": "The share of attempts that overloaded nodes slowed by more than each factor.",
}


def run_page(result: Result) -> Page:
    """The report on a run."""
    summary, catalog = result.summary, Catalog.of()
    cpu_plots = [Plot(name, figure, _CPU_PLOTS[name]) for name, figure in cpu_figures(result).items()]
    return Page(
        kind="Scheduler simulation",
        title=run_title(summary),
        finding=" ".join(run_finding(summary)),
        key_metrics=[(catalog.label(key), catalog.format(key, summary[key])) for key in _KEY_METRICS],
        warnings=summary["warnings"],
        sections={
            "How far to trust it": _fidelity(result),
            "Metrics": _tables(summary),
            "Plots": [*_plots(result), *_drain_plot(result), *cpu_plots],
            "What was skipped or assumed": [
                [line.strip() for line in account_of_jobs(summary)],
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
    text = f"{verdict} Half the jobs start within {format_duration(fidelity['median_start_error'])} of the record."
    if (moving := fidelity["moving_mean_relative_error"]) is not None:
        text += f" The two-week moving mean of the wait is off by {moving:,.0%} on average."
    return [
        text,
        Plot("fidelity", figure, f"Recorded and simulated waits, over time and by job size. {verdict}"),
        *fidelity_tables(fidelity, _MOST_GROUPS),
    ]


def _tables(summary: Mapping[str, Any]) -> list[Part]:
    groups = {kind: summary.get(f"by_{kind}", {}) for kind in GROUP_HEADINGS}
    return [
        Table("The whole machine", ("Metric", "Value", "Meaning"), headline_rows(summary), text_columns=3),
        *section_tables(summary),
        *(group_table(kind, groups[kind], _MOST_GROUPS) for kind in groups if len(groups[kind]) > 1),
    ]


def _plots(result: Result) -> list[Part]:
    schedule = result.schedule
    said = {str(key): format_value(result.summary[key], key.unit) for key in HEADLINE}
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
        cost = f"Use was {format_value(large)} node-hours short of the threshold before large jobs"
        cost += f", and {format_value(reserved)} before reservations." if reserved else "."
        caption = " ".join([cost, *drains.summary["warnings"]])
        yield Plot("drain", drain_figure(drains), "The nodes in use over time, with the drains shaded.", caption)
