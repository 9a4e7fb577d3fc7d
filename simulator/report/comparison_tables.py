"""A comparison as tables of text."""

from collections.abc import Collection, Iterator, Sequence

from simulator.display.metrics import Catalog, format_range
from simulator.display.wording import account_of_jobs
from simulator.metrics.groups import GROUPINGS, WAITS
from simulator.report.tables import Table, group_words
from simulator.studies.compare.result import Comparison
from simulator.studies.tables import Row, rows_of

_USE = ("utilization", "cpu_utilization", *(f"resources.{name}.utilization" for name in ("memory", "gpus")))
_ENERGY = ("energy.joules", "energy.steady_mean_watts", "energy.peak_watts", "energy.cost", "energy.carbon")
_OTHERS = (
    "makespan",
    "drain_loss",
    "time_above_95",
    "deadlines_missed",
    "preemptions",
    "lost_work",
    "mean_requeued_time",
)
MAIN_METRICS = (
    *WAITS,
    "mean_bounded_slowdown",
    *_USE,
    "steady_utilization",
    "resources.gpus.steady_utilization",
    "resources.gpus.stranded",
    *_ENERGY,
    *_OTHERS,
)
_SHOWN_UNLESS_ZERO = ("preemptions", "lost_work", "mean_requeued_time")
_GROUP_VERDICTS = {"lower": "gains", "higher": "loses"}


def difference_table(comparison: Comparison, variant: str, metrics: Collection[str] = MAIN_METRICS) -> Table:
    """A variant's metrics beside the baseline's."""
    found = {row["metric"]: row for row in rows_of(comparison.differences) if row["variant"] == variant}
    found = {key: row for key, row in found.items() if key not in _SHOWN_UNLESS_ZERO or row["baseline"] or row["value"]}
    catalog = Catalog.of(*comparison.summaries.values())
    rows = [
        (catalog.label(key), *_cells(found[key], catalog), found[key]["verdict"]) for key in metrics if key in found
    ]
    return Table(f"{variant} against {comparison.variants[0]}", ("Metric", *_header(comparison, variant)), rows)


def group_tables(comparison: Comparison, variant: str, most: int, kinds: Sequence[str] = GROUPINGS) -> Iterator[Table]:
    """Whose waits a variant changes: for each kind of group, the mean and then the spread, in at most `most` rows."""
    own, catalog = comparison.groups[comparison.groups["variant"] == variant], Catalog.of()
    for kind in kinds:
        found = {(row["group"], row["metric"]): row for row in rows_of(own[own["by"] == kind])}
        groups = [row for (_, metric), row in found.items() if metric == "mean_wait"]
        if len(groups) < 2 or all(row["verdict"] == "identical" for row in found.values()):
            continue
        noun, heading = group_words(kind, comparison.summaries[comparison.variants[0]])
        title, note = f"Mean wait by {noun}, under {variant}{_tally(groups)}", ""
        if len(groups) > most and kind != "size":
            note = f"The {most} of {len(groups):,} that fare best and worst in total wait; groups.csv has all."
            ranked = sorted(groups, key=lambda row: row["difference"] * row["jobs"])
            groups = ranked[: most // 2] + ranked[most // 2 - most :]
        if any(row["verdict"] == "within noise" and row["low"] * row["high"] > 0 for row in groups):
            note += " Among many groups, an interval may miss zero by chance; the verdict allows for that."
        rows = [
            (row["group"] or "(none)", f"{row['jobs']:,.0f}", *_cells(row, catalog), _group_verdict(row["verdict"]))
            for row in groups
        ]
        yield Table(title, (heading, "Jobs", *_header(comparison, variant)), rows, note=note.strip())
        if kind != "user" and all((row["group"], metric) in found for row in groups for metric in WAITS):
            spread = [
                (row["group"] or "(none)", *(_before_and_after(found[row["group"], metric]) for metric in WAITS[1:]))
                for row in groups
            ]
            title = f"Other waits by {noun}, from {comparison.variants[0]} to {variant}"
            yield Table(title, (heading, "Median", "95% within", "Longest"), spread, folded=True)


def accounts_of_jobs(comparison: Comparison) -> list[str]:
    """What became of the jobs: first what holds for every variant, then what holds for each alone."""
    accounts = {name: account_of_jobs(comparison.summaries[name]) for name in comparison.variants}
    common = [line for line in accounts[comparison.variants[0]] if all(line in lines for lines in accounts.values())]
    own = [f"Under {name}: {line.strip()}" for name, lines in accounts.items() for line in lines if line not in common]
    # The notes on the jobs are indented under their count.
    return common + own if accounts[comparison.variants[0]][0] in common else own + [line.strip() for line in common]


def _group_verdict(verdict: str) -> str:
    return _GROUP_VERDICTS.get(verdict, verdict)


def _before_and_after(row: Row) -> str:
    return format_range(row["baseline"], row["value"], "seconds", between="→")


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
    interval = format_range(row["low"], row["high"], catalog[metric].unit, signed=True) if known else ""
    before, after = (catalog.format(metric, row[side]) for side in ("baseline", "value"))
    return before, after, catalog.format_change(metric, row["difference"]), interval
