"""The report on one run."""

from collections.abc import Iterator, Mapping
from typing import Any

from simulator.analyses.drain.analysis import analyze_drains
from simulator.analyses.drain.plot import drain_figure
from simulator.display.metrics import Catalog, format_value
from simulator.display.wording import account_of_jobs
from simulator.metrics.catalog import HEADLINE
from simulator.metrics.window import Window
from simulator.report.changes import changes_to_the_log
from simulator.report.cpu_plot import cpu_figures
from simulator.report.fidelity_plot import fidelity_figure
from simulator.report.findings import (
    NO_RECORD,
    fidelity_sentence,
    machine_of,
    provenance,
    run_finding,
    run_title,
    standing_notes,
)
from simulator.report.gantt_plot import gantt_figure
from simulator.report.page import Page, Part, Plot, config_listing
from simulator.report.resource_plots import power_figure, resources_figure, shares_figure
from simulator.report.resource_tables import is_distorted, resource_tables, share_tables
from simulator.report.run_plots import utilization_figure, wait_figure
from simulator.report.tables import Table, fidelity_tables, group_tables, headline_rows, section_tables
from simulator.runs.result import Result
from simulator.studies.tables import config_as_json, metrics_of
from workloads._common.units import format_duration

_MAX_KEY_METRICS = 5
_MAX_GROUPS = 15
_CPU_PLOTS = {
    "cpu_use": "The cores that regular and extra jobs used over time, and any demand that was not met.",
    "cpu_slowdown": "The share of attempts that overloaded nodes slowed by more than each factor.",
}


def run_page(result: Result) -> Page:
    """The report on a run."""
    summary = result.summary
    config = config_as_json(result.config)
    chart, *plots = [*_resource_plot(result), *_plots(result), *_power_plot(summary), *_drain_plot(result)]
    plots += [Plot(name, figure, _CPU_PLOTS[name]) for name, figure in cpu_figures(result).items()]
    return Page(
        kind="Scheduler simulation",
        title=run_title(summary),
        question=f"How does {summary['policy']} serve {summary['input']['name']} on {machine_of(summary)}?",
        finding=" ".join(run_finding(summary)),
        notes=standing_notes(summary),
        key_metrics=_key_metrics(summary),
        chart=chart,
        changes=changes_to_the_log(config),
        warnings=summary["warnings"],
        sections={
            "How far to trust it": _fidelity(result),
            "Metrics": _tables(summary),
            "Who waits": [
                *group_tables(summary, _MAX_GROUPS),
                *share_tables(summary, _MAX_GROUPS),
                *_share_plot(summary),
            ],
            "Plots": plots,
            "What was skipped or assumed": [
                [line.strip() for line in account_of_jobs(summary)],
                provenance(summary),
                config_listing("The config", config),
            ],
        },
    )


def _key_metrics(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    catalog, values = Catalog.of(), metrics_of(summary)
    steady = "steady_" * is_distorted(summary)
    keys = ["utilization", f"{steady}utilization", f"resources.gpus.{steady}utilization", "mean_wait", "p95_wait"]
    keys += ["energy.joules", "mean_queue_length", "makespan"]
    known = [key for key in dict.fromkeys(keys) if values.get(key) is not None]
    return [(catalog.label(key), catalog.format(key, values[key])) for key in known[:_MAX_KEY_METRICS]]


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
        *fidelity_tables(result.summary, _MAX_GROUPS),
    ]


def _tables(summary: Mapping[str, Any]) -> list[Part]:
    return [
        Table("The whole machine", ("Metric", "Value", "Meaning"), headline_rows(summary), text_columns=3),
        *resource_tables(summary, _MAX_GROUPS),
        *section_tables(summary),
    ]


def _resource_plot(result: Result) -> Iterator[Plot]:
    if figure := resources_figure(result.schedule, result.summary.get("resources", {})):
        yield Plot("resources", figure, "The share of the cores, memory and GPUs in use, over time.")


def _power_plot(summary: Mapping[str, Any]) -> Iterator[Plot]:
    if figure := power_figure(summary):
        yield Plot(
            "power", figure, "The machine's power over time.", "Each step is a mean, so a short peak may not show."
        )


def _share_plot(summary: Mapping[str, Any]) -> Iterator[Plot]:
    if figure := shares_figure(summary):
        caption = (
            "The accounts with the largest shortfall. One may also lie below its target because it submits little."
        )
        yield Plot("shares", figure, "Accounts' delivered shares over time, against their targets.", caption)


def _plots(result: Result) -> list[Plot]:
    schedule, nodes = result.schedule, f"{result.schedule.node_noun}s"
    said = {str(key): format_value(result.summary.get(key), key.unit) for key in HEADLINE}
    return [
        Plot(
            "utilization",
            utilization_figure(schedule),
            f"Utilization and queue length over time. They average {said['utilization']} and "
            f"{said['mean_queue_length']} jobs.",
            f"Idle {nodes} beside a long queue mean that the waiting jobs did not fit, or were held back.",
        ),
        Plot(
            "waits",
            wait_figure(schedule),
            f"Jobs by length of wait. The median is {said['median_wait']}, and the longest {said['max_wait']}.",
        ),
        Plot(
            "gantt",
            gantt_figure(schedule),
            f"A Gantt chart of the jobs, with time across and the {nodes} upwards.",
            "White is idle. Where a pixel holds several jobs, it shows their typical size and how full the "
            f"{nodes} were. Their numbers are the simulation's, not the site's.",
        ),
    ]


def _drain_plot(result: Result) -> Iterator[Plot]:
    drains = analyze_drains(result)
    large, reserved = drains.summary["drain_node_hours"], drains.summary["reservations"]["drain_node_hours"]
    if large or reserved:
        cost = (
            f"Use was {format_value(large)} {result.schedule.node_noun}-hours short of the threshold before large jobs"
        )
        cost += f", and {format_value(reserved)} before reservations." if reserved else "."
        caption = " ".join([cost, *drains.summary["warnings"]])
        yield Plot("drain", drain_figure(drains), "The machine's use over time, with the drains shaded.", caption)
