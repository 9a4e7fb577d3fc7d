"""Metrics as text, by the units and labels that they declare."""

from collections.abc import Mapping
from typing import Any, Self

from simulator.core.metric import Metric
from simulator.metrics.catalog import BUILT_IN, nested_metric
from workloads._common.units import DAY, HOUR, MINUTE

STANDARD_SECTIONS = {"input", "jobs", "skipped", "rejected", "notes", "cluster", "window", "attempts"}
_SPELLINGS = {"cpu": "CPU", "qos": "QOS", "ceil": "CEIL", "alice": "ALICE", "p95": "95th percentile"}
# For each unit: the least amount that is written in a multiple, its size and its name.
_SCALES: dict[str, list[tuple[float, float, str]]] = {
    "seconds": [
        (100 * DAY, DAY, "days"),
        (2 * DAY, DAY, "d"),
        (2 * HOUR, HOUR, "h"),
        (300, MINUTE, "min"),
        (0, 1, "s"),
    ],
    "joules": [(3.6e12, 3.6e12, "GWh"), (3.6e9, 3.6e9, "MWh"), (3.6e6, 3.6e6, "kWh"), (0, 3600, "Wh")],
    "watts": [(1e6, 1e6, "MW"), (1e3, 1e3, "kW"), (0, 1, "W")],
    "kilograms": [(1e3, 1e3, "t"), (1, 1, "kg"), (0, 1e-3, "g")],
    "core-seconds": [(HOUR, HOUR, "core-hours"), (0, 1, "core-seconds")],
}
_MAX_PERCENT_CHANGE = 4


def scale_of(amount: float, unit: str) -> tuple[float, str]:
    """The size and name of the multiple of a unit, such as "watts", that suits an amount."""
    return next((size, name) for least, size, name in _SCALES[unit] if not abs(amount) < least)


def format_value(value: object, unit: str = "", *, like: float | None = None) -> str:
    """A value with its unit, one of those that `Metric` describes; in the multiple that suits `like`, if given."""
    if not isinstance(value, int | float) or isinstance(value, bool):
        return "not known" if value is None else str(value)
    if unit == "share":
        return f"{value:,.1%}"
    if unit in _SCALES:
        size, name = scale_of(value if like is None else like, unit)
        scaled = value / size
        is_small = 0 < abs(scaled) < (0.1 if unit == "seconds" else 10) and size != 1
        digits = 0 if name == "days" or abs(scaled) >= 1000 else 2 if is_small else 1
        return f"{scaled:,.{digits}f} {name}"
    whole = abs(value) >= 1000 or (value % 1 == 0 and unit != "ratio")
    number = f"{value:,.0f}" if whole else f"{value:.2g}" if 0 < abs(value) < 0.01 else f"{value:.2f}"
    return number if unit in ("", "ratio") else f"{number} {unit}"


def format_change(change: float, unit: str = "", *, like: float | None = None) -> str:
    """A signed difference. That of a share is in points, so that it is not taken for a relative one."""
    size = f"{change * 100:.2f} pt" if unit == "share" else format_value(change, unit, like=like)
    return "+" * (change > 0) + size if change else "0"


def format_range(low: float, high: float, unit: str = "", *, signed: bool = False, between: str = "to") -> str:
    """Two values, or two changes, in one unit that is written once."""
    show, like = format_change if signed else format_value, max(abs(low), abs(high))
    first, second = show(low, unit, like=like), show(high, unit, like=like)
    return f"{first.partition(' ')[0] if ' ' in second else first} {between} {second}"


def format_relative(change: float, digits: int = 1) -> str:
    """A relative change as +12.3%, or as the factor "2,666 times" where percent would be hard to read."""
    if change > _MAX_PERCENT_CHANGE:
        return f"{change + 1:,.{int(change < 9)}f} times"
    return f"{change:+,.{digits}%}"


class Catalog(dict[str, Metric]):
    """Metrics by dotted key, such as `ceil.mean_wait`. A key that nothing declares is a plain number."""

    @classmethod
    def of(cls, *summaries: Mapping[str, Any]) -> Self:
        """The built-in metrics, and those that these summaries' policies and models declared."""
        stored = (item for summary in summaries for item in summary.get("declared_metrics", {}).items())
        return cls({metric: metric for metric in (*BUILT_IN, *(Metric(key, **fields) for key, fields in stored))})

    def __missing__(self, key: str) -> Metric:
        return nested_metric(key) or Metric(key)

    def label(self, key: str, *, in_section: bool = False) -> str:
        """The metric in words, after the name of its section unless `in_section` or its label is clear without."""
        section, dot, name = key.rpartition(".")
        label = self[key].label or " ".join(_SPELLINGS.get(word, word) for word in name.split("_"))
        if dot and not in_section and not (self[key].label and key in BUILT_IN) and not nested_metric(key):
            return f"{self.label(section)}{'' if section in STANDARD_SECTIONS else ':'} {label}"
        return label[:1].upper() + label[1:]

    def format(self, key: str, value: object) -> str:
        """A value of the metric, with its unit."""
        return format_value(value, self[key].unit)

    def format_change(self, key: str, change: float) -> str:
        """A signed difference in the metric."""
        return format_change(change, self[key].unit)
