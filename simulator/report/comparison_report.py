"""The report on a comparison."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from simulator.display.metrics import Catalog
from simulator.display.wording import machine_sentence
from simulator.report.comparison_plots import VARIANT_COLOURS, changes_figure, replications_figure, sizes_figure
from simulator.report.comparison_tables import MAIN_METRICS, accounts_of_jobs, difference_table, group_tables
from simulator.report.findings import NO_RECORD, fidelity_sentence, provenance
from simulator.report.page import Page, Part, Plot, config_listing
from simulator.report.tables import Table, fidelity_tables
from simulator.studies.compare.result import Comparison
from simulator.studies.tables import rows_of

_OVERVIEW = ("mean_wait", "p95_wait", "mean_bounded_slowdown", "utilization")
_MOST_GROUPS = 12
_MOST_LISTED = 200


def comparison_page(comparison: Comparison) -> Page:
    """The report on a comparison."""
    baseline, *others = comparison.variants
    shown = _shown_in_full(comparison)
    names = " and ".join(others) if len(others) <= 2 else f"{len(others):,} alternatives"
    return Page(
        kind="Comparison of simulations",
        title=f"{names} against {baseline}, on {comparison.summaries[baseline]['input']['name']}",
        finding=comparison.finding,
        warnings=comparison.warnings,
        sections={
            "How far to trust it": _trust(comparison),
            "Metrics": [_overview(comparison, shown), *_differences(comparison, shown[1:])],
            "Who gains and who loses": [
                table for name in shown[1:] for table in group_tables(comparison, name, _MOST_GROUPS)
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


def _trust(comparison: Comparison) -> list[Part]:
    baseline = comparison.variants[0]
    summary = comparison.summaries[baseline]
    method = " ".join(comparison.assumed)
    if "fidelity" not in summary:
        return [NO_RECORD, method]
    sentence = f"The baseline, {baseline}, was also run on the log as it is. {fidelity_sentence(summary['fidelity'])}"
    return [sentence, *fidelity_tables(summary["fidelity"], _MOST_GROUPS), method]


def _overview(comparison: Comparison, shown: Sequence[str]) -> Table:
    catalog = Catalog.of()
    means = comparison.runs.groupby("variant")[list(_OVERVIEW)].mean().to_dict("index")
    rows = [
        (
            name,
            comparison.summaries[name]["policy"],
            machine_sentence(comparison.summaries[name]["cluster"]),
            *(catalog.format(metric, means[name][metric]) for metric in _OVERVIEW),
        )
        for name in comparison.variants[:_MOST_LISTED]
    ]
    note = f"Means over {comparison.replications:,} replications. " * (comparison.replications > 1)
    if len(rows) < len(comparison.variants):
        note += f"These are the first {len(rows)} of {len(comparison.variants):,} variants. "
    if len(shown) < len(comparison.variants):
        note += f"The rest of this page shows the {len(shown) - 1} with the lowest mean wait; the CSV files have all."
    return Table(
        "The variants", ("Variant", "Policy", "Machine", *map(catalog.label, _OVERVIEW)), rows, 3, note.strip()
    )


def _differences(comparison: Comparison, variants: Sequence[str]) -> Iterator[Table]:
    """The main metrics, the others that moved, and those that only one side has."""
    for name in variants:
        rows = rows_of(comparison.differences[comparison.differences["variant"] == name])
        moved = [row["metric"] for row in rows if row["verdict"] != "identical" and _is_shown(row["metric"])]
        table = difference_table(comparison, name, dict.fromkeys([*MAIN_METRICS, *moved]))
        yield replace(table, rows=[*table.rows, *_one_sided(comparison, name)])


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
    # Only the baseline is meant to match the record.
    return not metric.startswith("fidelity.")


def _plots(comparison: Comparison, variants: Sequence[str]) -> Iterator[Plot]:
    if figure := changes_figure(comparison, variants):
        intervals = (
            f"A line is a {comparison.confidence * 100:g}% interval; one that crosses zero is within the noise. "
        )
        caption = intervals * (comparison.replications > 1) + "A figure that is zero in the baseline is left out."
        yield Plot("changes", figure, f"The relative change in each main figure. {comparison.finding}", caption)
    if figure := replications_figure(comparison, variants):
        alt = "The mean wait of each variant, with a dot for each replication."
        yield Plot("replications", figure, alt, "A line joins the runs on the same workload.")
    if figure := sizes_figure(comparison, variants):
        yield Plot("sizes", figure, "The mean wait of each variant by job size, as in the tables above.")
