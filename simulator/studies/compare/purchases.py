"""Variants that cost money, compared by the waiting that they save for it."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from simulator.config.study_settings import CompareSettings
from simulator.display.metrics import format_value
from simulator.studies.compare.paired import Paired
from simulator.studies.compare.tables import Summaries, is_varied
from simulator.studies.tables import Row, listed
from workloads._common.units import HOUR

PURCHASE_COLUMNS = ("variant", "extra_price", "wait_saved", "low", "high", "saved_per_price", "verdict")
PRICE_UNIT = 1000
"""`saved_per_price` is the hours of waiting, summed over the jobs, that are saved for this much money."""


class Purchases(NamedTuple):
    """The table, its finding, and a warning about any variant whose price is not known."""

    rows: list[Row]
    finding: str
    warnings: list[str]


def compare_purchases(runs: Mapping[str, Summaries], settings: CompareSettings) -> Purchases:
    """Rank the variants that cost more than the first, best first."""
    (_, baseline), *others = runs.items()
    prices = {name: settings.prices.get(name, _extra_price(baseline[0], own[0])) for name, own in others}
    rows: list[Row] = []
    yields = {}
    for name, own in others:
        if (price := prices[name]) is not None and price > 0:
            waits = [(after["mean_wait"], before["mean_wait"]) for before, after in zip(baseline, own, strict=True)]
            saved = Paired.of(waits, varied=is_varied(baseline, own)).row(settings.confidence)
            jobs = [run["window"]["jobs"] for run in baseline]
            yields[name] = [(b - a) * n / HOUR / price * PRICE_UNIT for (a, b), n in zip(waits, jobs, strict=True)]
            verdict = {"higher": "lower", "lower": "higher"}.get(saved["verdict"], saved["verdict"])  # of the wait
            values = (price, saved["difference"], saved["low"], saved["high"], sum(yields[name]) / len(jobs), verdict)
            rows.append(dict(zip(PURCHASE_COLUMNS, (name, *values), strict=True)))
    rows.sort(key=lambda row: -row["saved_per_price"])
    unknown = [f'"{name}"' for name, price in prices.items() if price is None] if rows else []
    advice = "Give each node group's `price`, or compare.prices."
    warnings = [f"The price of {listed(unknown)} is not known. {advice}"] if unknown else []
    return Purchases(rows, _finding(rows, yields, settings.confidence), warnings)


def _extra_price(baseline: Mapping[str, Any], variant: Mapping[str, Any]) -> float | None:
    """None if the machines differ in nodes that have no price."""
    total, unpriced = 0.0, Counter[str]()
    for sign, summary in ((-1, baseline), (1, variant)):
        for group in summary["cluster"]["groups"]:
            if group.get("price") is None:
                hardware = [group.get(key) for key in ("cores", "memory", "gpus", "gpu_types", "speed")]
                unpriced[repr(hardware)] += sign * group["nodes"]
            else:
                total += sign * group["nodes"] * group["price"]
    return None if any(unpriced.values()) else total


def _finding(rows: list[Row], yields: Mapping[str, list[float]], confidence: float) -> str:
    if not rows:
        return ""
    best, *rest = rows
    if best["saved_per_price"] <= 0:
        return "No purchase saves any waiting."
    name, saves = f'"{best["variant"]}"', f"saves {_hours(best)} hours of waiting for every {PRICE_UNIT:,} spent"
    if not rest:
        return f"{name} {saves}{', which is within the noise' if best['verdict'] == 'within noise' else ''}."
    pairs = list(zip(yields[rest[0]["variant"]], yields[best["variant"]], strict=True))
    verdict = Paired.of(pairs, varied=len(set(pairs)) > 1).row(confidence)["verdict"]
    saves += f', against {_hours(rest[0])} for "{rest[0]["variant"]}"'
    if verdict == "higher":
        return f"{name} is the {'best' if rest[1:] else 'better'} buy: it {saves}."
    if verdict == "no interval":
        return f"{name} {saves}; that lead may be noise."
    return f"No purchase is clearly the best buy: {name} {saves}, and that lead is within the noise."


def _hours(row: Row) -> str:
    return format_value(row["saved_per_price"], "ratio")
