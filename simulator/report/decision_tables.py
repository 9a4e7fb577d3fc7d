"""A comparison's tables for choosing: purchases by value for money, and the alternatives against each other."""

from collections.abc import Iterator

from simulator.display.metrics import format_change, format_range, format_value
from simulator.report.tables import Table
from simulator.studies.compare.purchases import PRICE_UNIT
from simulator.studies.compare.result import Comparison
from simulator.studies.tables import Row, rows_of

_MAX_PAIRS = 28


def decision_tables(comparison: Comparison) -> Iterator[Table]:
    """Yield those of the tables that apply."""
    interval = f"{comparison.confidence * 100:g}% interval"
    if purchases := rows_of(comparison.purchases):
        header = ("Variant", "Extra price", "Mean wait saved", interval, f"Job-hours saved per {PRICE_UNIT:,}")
        rows = [
            (
                row["variant"],
                f"{row['extra_price']:,.0f}",
                format_value(row["wait_saved"], "seconds"),
                _interval(row, signed=False),
                format_value(row["saved_per_price"], "ratio"),
            )
            for row in purchases
        ]
        yield Table("Waiting saved for the money", header, rows)
    if pairs := [row for row in rows_of(comparison.pairs) if row["metric"] == "mean_wait"]:
        note = f"The first {_MAX_PAIRS} of {len(pairs):,}; pairs.csv has all." * (len(pairs) > _MAX_PAIRS)
        cells = [(row["variant"], row["against"], *_change(row)) for row in pairs[:_MAX_PAIRS]]
        header = ("Variant", "Against", "Change", interval, "Verdict")
        yield Table("The alternatives' mean waits against each other", header, cells, text_columns=2, note=note)
    if len(comparison.feedback):
        ways = {"Fixed submit times": comparison.differences, "Users who react": comparison.feedback}
        cells = [
            (row["variant"], way, *_change(row))
            for name in comparison.variants[1:]
            for way, table in ways.items()
            for row in rows_of(table[(table["metric"] == "mean_wait") & (table["variant"] == name)])
        ]
        header = ("Variant", "With", "Change", interval, "Verdict")
        yield Table("The change in mean wait, without and with feedback", header, cells, text_columns=2)


def _change(row: Row) -> tuple[str, str, str]:
    return format_change(row["difference"], "seconds"), _interval(row, signed=True), row["verdict"]


def _interval(row: Row, *, signed: bool) -> str:
    known = row["low"] is not None and row["low"] != row["high"]
    return format_range(row["low"], row["high"], "seconds", signed=signed) if known else ""
