"""A comparison as tables of text."""

from collections.abc import Collection, Iterator, Sequence

from simulator.display.metrics import Catalog
from simulator.display.wording import account_of_jobs
from simulator.report.tables import GROUP_HEADINGS, Table
from simulator.studies.compare.result import Comparison
from simulator.studies.tables import Row, rows_of

_WAITS = ("mean_wait", "median_wait", "p95_wait", "max_wait", "mean_bounded_slowdown")
MAIN_METRICS = (
    *_WAITS,
    "utilization",
    "cpu_utilization",
    "makespan",
    "drain_loss",
    "time_above_95",
    "deadlines_missed",
)
_GROUP_VERDICTS = {"lower": "gains", "higher": "loses"}


def difference_table(comparison: Comparison, variant: str, metrics: Collection[str] = MAIN_METRICS) -> Table:
    """A variant's metrics beside the baseline's."""
    found = {row["metric"]: row for row in rows_of(comparison.differences) if row["variant"] == variant}
    catalog = Catalog.of(*comparison.summaries.values())
    rows = [
        (catalog.label(key), *_cells(found[key], catalog), found[key]["verdict"]) for key in metrics if key in found
    ]
    return Table(f"{variant} against {comparison.variants[0]}", ("Metric", *_header(comparison, variant)), rows)


def group_tables(comparison: Comparison, variant: str, most: int) -> Iterator[Table]:
    """Whose mean wait a variant changes, by size, queue and user. A table has at most `most` rows."""
    waits = comparison.groups[(comparison.groups["variant"] == variant) & (comparison.groups["metric"] == "mean_wait")]
    for kind, heading in GROUP_HEADINGS.items():
        groups = rows_of(waits[waits["by"] == kind])
        if len(groups) < 2 or all(row["verdict"] == "identical" for row in groups):
            continue
        title, note = f"Mean wait by {kind}, under {variant}{_tally(groups)}", ""
        if len(groups) > most:
            note = f"The {most} of {len(groups):,} that fare best and worst in total wait; groups.csv has all."
            ranked = sorted(groups, key=lambda row: row["difference"] * row["jobs"])
            groups = ranked[: most // 2] + ranked[most // 2 - most :]
        if any(row["verdict"] == "within noise" and row["low"] * row["high"] > 0 for row in groups):
            note += " Among many groups, an interval may miss zero by chance; the verdict allows for that."
        rows = [
            (row["group"] or "(none)", f"{row['jobs']:,.0f}", *_cells(row, Catalog.of()), verdict)
            for row in groups
            for verdict in [str(_GROUP_VERDICTS.get(row["verdict"], row["verdict"]))]
        ]
        yield Table(title, (heading, "Jobs", *_header(comparison, variant)), rows, note=note.strip())


def accounts_of_jobs(comparison: Comparison) -> list[str]:
    """What became of the jobs: first what holds for every variant, then what holds for each alone."""
    accounts = {name: account_of_jobs(comparison.summaries[name]) for name in comparison.variants}
    common = [line for line in accounts[comparison.variants[0]] if all(line in lines for lines in accounts.values())]
    return common + [
        f"Under {name}: {line.strip()}" for name, lines in accounts.items() for line in lines if line not in common
    ]


def _tally(groups: Sequence[Row]) -> str:
    if all(row["low"] is None for row in groups):
        return ""
    gain, lose = (sum(row["verdict"] == verdict for row in groups) for verdict in _GROUP_VERDICTS)
    return f": of {len(groups):,}, {gain:,} gain{'s' * (gain == 1)} and {lose:,} lose{'s' * (lose == 1)}"


def _header(comparison: Comparison, variant: str) -> tuple[str, ...]:
    return comparison.variants[0], variant, "Change", f"{comparison.confidence * 100:g}% interval", "Verdict"


def _cells(row: Row, catalog: Catalog) -> tuple[str, ...]:
    metric = row["metric"]
    known = row["low"] is not None and row["verdict"] != "identical"
    interval = " to ".join(catalog.format_change(metric, row[end]) for end in ("low", "high")) if known else ""
    before, after = (catalog.format(metric, row[side]) for side in ("baseline", "value"))
    return before, after, catalog.format_change(metric, row["difference"]), interval
