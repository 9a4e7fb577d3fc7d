"""The report on a comparison."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isnan

from simulator.display.metrics import Catalog
from simulator.report.changes import changes_from_baseline, changes_to_the_log
from simulator.report.comparison_plots import (
    VARIANT_COLOURS,
    changes_figure,
    overview_figure,
    replications_figure,
    sizes_figure,
)
from simulator.report.comparison_tables import MAIN_METRICS, accounts_of_jobs, difference_table, group_tables
from simulator.report.decision_tables import decision_tables
from simulator.report.findings import (
    NO_RECORD,
    bottleneck_sentence,
    fidelity_sentence,
    machine_of,
    provenance,
    standing_notes,
)
from simulator.report.page import Page, Part, Plot, config_listing
from simulator.report.resource_tables import is_distorted
from simulator.report.tables import Table, fidelity_tables
from simulator.studies.compare.result import Comparison
from simulator.studies.tables import rows_of

_OVERVIEW = ("mean_wait", "p95_wait", "mean_bounded_slowdown", "utilization")
_AT_STAKE = ("energy.joules", "lost_work", "resources.gpus.utilization")
_STEADY = {
    "utilization": "steady_utilization",
    "resources.gpus.utilization": "resources.gpus.steady_utilization",
    "energy.joules": "energy.steady_mean_watts",
}
_MAX_PANELS = 3
_MAX_GROUPS = 12
_MAX_LISTED = 200


def comparison_page(comparison: Comparison) -> Page:
    """The report on a comparison."""
    baseline, *others = comparison.variants
    shown = _shown_in_full(comparison)
    names = " or ".join(others) if len(others) <= 2 else f"{len(others):,} alternatives"
    return Page(
        kind=f"Comparison of simulations, on {comparison.summaries[baseline]['input']['name']}",
        title=f"{names} against {baseline}, on {comparison.summaries[baseline]['input']['name']}",
        question=comparison.question or f"What changes with {names} in place of {baseline}?",
        finding=comparison.finding,
        notes=_standing_notes(comparison, shown),
        chart=_chart(comparison, shown),
        changes=_changes(comparison, shown),
        warnings=comparison.warnings,
        sections={
            "How far to trust it": _trust(comparison),
            "Metrics": [
                _overview(comparison, shown),
                *decision_tables(comparison),
                *_bottlenecks(comparison, shown),
                *_differences(comparison, shown[1:]),
            ],
            "Who gains and who loses": [
                table for name in shown[1:] for table in group_tables(comparison, name, _MAX_GROUPS)
            ],
            "Plots": list(_plots(comparison, shown)),
            "What was skipped or assumed": [
                [line.strip() for line in accounts_of_jobs(comparison)],
                *dict.fromkeys(provenance(comparison.summaries[name]) for name in shown),
                *(config_listing(f"The config of {name}", comparison.configs[name]) for name in shown),
            ],
        },
    )


def _shown_in_full(comparison: Comparison) -> list[str]:
    """The baseline, and as many of the others as there are colours: those with the lowest mean wait."""
    baseline, *others = comparison.variants
    waits = comparison.runs.groupby("variant")["mean_wait"].mean()
    best = sorted(others, key=lambda name: waits[name])[: len(VARIANT_COLOURS) - 1]
    return [baseline, *(name for name in others if name in best)]


def _standing_notes(comparison: Comparison, shown: Sequence[str]) -> list[str]:
    notes = {name: standing_notes(comparison.summaries[name]) for name in shown}
    common = [note for note in notes[shown[0]] if all(note in own for own in notes.values())]
    return common + [f"Under {name}: {note}" for name, own in notes.items() for note in own if note not in common]


def _known(comparison: Comparison, metrics: Sequence[str]) -> list[str]:
    """Those that some run has, and that are not always zero."""
    return [key for key in metrics if key in comparison.runs and comparison.runs[key].fillna(0).any()]


def _chart(comparison: Comparison, shown: Sequence[str]) -> Plot:
    metrics = ["mean_wait", *_known(comparison, ("p95_wait", *_AT_STAKE))][:_MAX_PANELS]
    if is_distorted(comparison.summaries[shown[0]]):
        metrics = [(_known(comparison, [_STEADY.get(metric, metric)]) or [metric])[0] for metric in metrics]
    caption = f"A black line is the {comparison.confidence * 100:g}% interval of the change from {shown[0]}."
    figure = overview_figure(comparison, shown, metrics)
    return Plot(
        "overview",
        figure,
        f"Each variant's main metrics. {comparison.finding}",
        caption * (comparison.replications > 1),
    )


def _changes(comparison: Comparison, shown: Sequence[str]) -> list[str]:
    baseline, noun = comparison.configs[shown[0]], comparison.summaries[shown[0]].get("node_noun", "node")
    own = [f"{name}: {changes_from_baseline(baseline, comparison.configs[name], noun)}." for name in shown[1:]]
    transforms = [config.get("workload", {}).get("transforms") for config in comparison.configs.values()]
    alike = all(one == transforms[0] for one in transforms)
    return own + changes_to_the_log(baseline, "In every variant" if alike else f"In the baseline, {shown[0]}")


def _trust(comparison: Comparison) -> list[Part]:
    baseline = comparison.variants[0]
    summary = comparison.summaries[baseline]
    method = " ".join(comparison.assumed)
    if "fidelity" not in summary:
        return [NO_RECORD, method]
    sentence = f"The baseline, {baseline}, was also run on the log as it is. {fidelity_sentence(summary['fidelity'])}"
    return [sentence, *fidelity_tables(summary, _MAX_GROUPS), method]


def _overview(comparison: Comparison, shown: Sequence[str]) -> Table:
    catalog, metrics = Catalog.of(), [*_OVERVIEW, *_known(comparison, _AT_STAKE)]
    if is_distorted(comparison.summaries[comparison.variants[0]]):
        metrics[len(_OVERVIEW) : len(_OVERVIEW)] = _known(comparison, ["steady_utilization"])
    means = comparison.runs.groupby("variant")[metrics].mean().to_dict("index")
    rows = [
        (
            name,
            comparison.summaries[name]["policy"],
            machine_of(comparison.summaries[name]),
            *("" if isnan(value) else catalog.format(str(metric), value) for metric, value in means[name].items()),
        )
        for name in comparison.variants[:_MAX_LISTED]
    ]
    note = f"Means over {comparison.replications:,} replications. " * (comparison.replications > 1)
    if len(rows) < len(comparison.variants):
        note += f"These are the first {len(rows)} of {len(comparison.variants):,} variants. "
    if len(shown) < len(comparison.variants):
        note += f"The rest of this page shows the {len(shown) - 1} with the lowest mean wait; the CSV files have all."
    return Table("The variants", ("Variant", "Policy", "Machine", *map(catalog.label, metrics)), rows, 3, note.strip())


def _bottlenecks(comparison: Comparison, shown: Sequence[str]) -> list[Table]:
    rows = [(name, text) for name in shown if (text := bottleneck_sentence(comparison.summaries[name]))]
    return [Table("What is full", ("Variant", "On the workload as it was given"), rows, 2)] if rows else []


def _differences(comparison: Comparison, variants: Sequence[str]) -> Iterator[Table]:
    """The main metrics; and, folded away, the others that moved or that only one side has."""
    for name in variants:
        rows = rows_of(comparison.differences[comparison.differences["variant"] == name])
        moved = [row["metric"] for row in rows if row["verdict"] != "identical" and _is_shown(row["metric"])]
        yield difference_table(comparison, name)
        table = difference_table(comparison, name, [metric for metric in moved if metric not in MAIN_METRICS])
        if others := [*table.rows, *_one_sided(comparison, name)]:
            yield replace(table, title=f"Other metrics that differ under {name}", rows=others, folded=True)


def _one_sided(comparison: Comparison, variant: str) -> Iterator[tuple[str, ...]]:
    catalog = Catalog.of(*comparison.summaries.values())
    means = comparison.runs.drop(columns="replication").groupby("variant").mean()
    before, after = rows_of(means.loc[[comparison.variants[0], variant]])
    for metric in filter(_is_shown, before):
        values = before[metric], after[metric]
        if values.count(None) == 1:
            cells = ("" if value is None else catalog.format(metric, value) for value in values)
            yield catalog.label(metric), *cells, "", "", ""


def _is_shown(metric: str) -> bool:
    # Only the baseline is meant to match the record, and the rest would run to pages; differences.csv has them.
    hidden = metric.startswith(("fidelity.", "account_shares.", "resources.cores.")) or metric.endswith(
        (".capacity", ".steady_utilization")
    )
    return not hidden and ".stranded_by_" not in metric


def _plots(comparison: Comparison, variants: Sequence[str]) -> Iterator[Plot]:
    if figure := changes_figure(comparison, variants):
        intervals = (
            f"A line is a {comparison.confidence * 100:g}% interval; one that crosses zero is within the noise. "
        )
        caption = intervals * (comparison.replications > 1) + "A metric that is zero in the baseline is left out."
        yield Plot("changes", figure, f"The relative change in each main metric. {comparison.finding}", caption)
    if figure := replications_figure(comparison, variants):
        alt = "The mean wait of each variant, with a dot for each replication."
        yield Plot("replications", figure, alt, "A line joins the runs on the same workload.")
    if figure := sizes_figure(comparison, variants):
        yield Plot("sizes", figure, "The mean wait of each variant by job size, as in the tables above.")
