"""The report on a fit."""

from collections.abc import Iterator, Sequence

from simulator.analyses.twin.evidence import (
    CAVEATS,
    describe_cap,
    error_rows,
    finding,
    parts_of,
    shown_caps,
    warnings_of,
)
from simulator.analyses.twin.fit import Fit
from simulator.analyses.twin.holdout import EARLIER_SHARE
from simulator.analyses.twin.plots import capacity_figure, caps_figure, waits_figure, week_figure
from simulator.config.loading import config_data
from simulator.display.moments import format_moment
from simulator.display.wording import account_of_jobs
from simulator.report.findings import provenance
from simulator.report.page import Page, Part, Plot, config_listing
from simulator.report.tables import Table, fidelity_tables
from workloads._common.hostlist import compress_hostlist
from workloads._common.units import format_duration

_MAX_ROWS = 25


def twin_page(fit: Fit) -> Page:
    """The page that `schedsim fit` writes."""
    summary = fit.result.summary
    return Page(
        "Fitted twin",
        f"A twin of {fit.site.source.name}",
        finding(fit),
        warnings_of(fit),
        {
            "How far to trust it": [
                errors_table(fit),
                Plot("waits", waits_figure(fit), "The moving mean wait of the record, the twin and plain EASY."),
                list(CAVEATS),
                *fidelity_tables(summary, 15),
            ],
            "What was inferred": [parts_table(fit)],
            "Evidence": [*_machine(fit), *_downtime(fit), *_caps(fit), *_closed_hours(fit), _steps(fit)],
            "What was skipped or assumed": [
                [line.strip() for line in account_of_jobs(summary)],
                provenance(summary),
                config_listing("The config", config_data(fit.config)),
            ],
        },
        [
            ("Error of the mean wait", f"{fit.errors.mean:+,.0%}"),
            ("Error of its moving mean", f"{fit.errors.moving_mean:,.0%}"),
            ("Imposed share", f"{summary['twin']['imposed_share']:.0%}"),
            ("Left on a tenfold machine", f"{fit.tenfold_share:.0%}"),
        ],
    )


def errors_table(fit: Fit) -> Table:
    """The twin and its rivals, on the fitted period and on a later one."""
    note = f"The mean moves over {format_duration(fit.period.span)}."
    if fit.holdout:
        note += (
            f" The later period is the last {1 - EARLIER_SHARE:.0%} of the fitted one, and its mean moves over "
            f"{format_duration(fit.holdout.later.span)}. Its twin is a second one, on the same machine, inferred from "
            "the time before it alone."
        )
    return Table("Error against the log", ("Period", "Model", "Mean wait", "Moving mean"), error_rows(fit), 2, note)


def parts_table(fit: Fit) -> Table:
    """Each part, its key in the config, and its evidence."""
    rows = [(part.name, part.key, part.status, part.evidence) for part in parts_of(fit)]
    note = "A part is left out if the twin is closer to the log without it. To switch one off, delete its key."
    return Table("The twin's parts", ("Part", "Key", "Status", "Evidence"), rows, 4, note)


def _machine(fit: Fit) -> Iterator[Part]:
    if machine := fit.site.machine:
        rows = [
            (
                group.name,
                group.hosts,
                ", ".join(one.name for one in machine.cluster.partitions if group.name in one.groups),
                *(
                    f"{count:,.0f}" if count else ""
                    for count in (group.nodes, group.cores, group.gpus, group.memory, jobs)
                ),
                f"{sharing:.0%}",
            )
            for group, jobs, sharing in zip(machine.cluster.groups, machine.jobs, machine.sharing, strict=True)
        ]
        header = ("Kind", "Hosts", "Partitions", "Nodes", "Cores each", "GPUs", "Memory (MB)", "Jobs", "Time shared")
        note = "Sizes are the most that such nodes were seen to hold at once. Nodes that no job used are unseen."
        yield Table("Nodes", header, rows, 3, note)


def _downtime(fit: Fit) -> Iterator[Part]:
    yield Plot(
        "capacity", capacity_figure(fit), "The machine's recorded use over time, and the twin's usable capacity."
    )
    spells = sorted(fit.parts.outages + fit.parts.lost_hosts, key=lambda one: one.start - one.end)
    rows = [
        (
            _moment(fit, one.start),
            compress_hostlist(one.hosts) or "all",
            format_duration(one.end - one.start),
            f"{one.witnesses:,}",
        )
        for one in spells
    ]
    yield from _cut("Outages, longest first", ("Start", "Hosts", "Length", "Jobs that waited"), rows, 2)


def _caps(fit: Fit) -> Iterator[Part]:
    if figure := caps_figure(fit):
        caption = (
            "Each dot is a start. Jobs that had waited line up under a cap, as each takes the place of one that ended."
        )
        yield Plot("caps", figure, "What each start brought its user or queue to, under the inferred cap.", caption)
    rows = [
        (
            *describe_cap(fit, cap),
            "always" if cap.standing else _moment(fit, cap.start),
            f"{cap.handovers:,}",
            f"{cap.at_cap:,}",
        )
        for cap in shown_caps(fit)
    ]
    yield from _cut("Caps", ("On", "Level", "Fortnight from", "Handovers", "At the cap"), rows, 3)


def _closed_hours(fit: Fit) -> Iterator[Part]:
    if figure := week_figure(fit):
        yield Plot("week", figure, "How often jobs of each length started in each hour of the week.")


def _steps(fit: Fit) -> Table:
    rows = [
        (
            step.label,
            f"{step.errors.mean:+,.0%}",
            f"{step.errors.moving_mean:,.0%}",
            f"{step.imposed_share:.0%}",
            f"{step.loss:.2f}",
        )
        for step in fit.steps
    ]
    return Table("The search's improvements", ("Change", "Mean wait", "Moving mean", "Inferred holds", "Loss"), rows)


def _cut(title: str, header: tuple[str, ...], rows: Sequence[Sequence[str]], text_columns: int) -> Iterator[Table]:
    if rows:
        note = f"{len(rows) - _MAX_ROWS:,} more are not shown." if len(rows) > _MAX_ROWS else ""
        yield Table(title, header, rows[:_MAX_ROWS], text_columns, note)


def _moment(fit: Fit, time: float) -> str:
    return format_moment(time, fit.site.source.dated)
