"""Metrics as text, by the units and labels that they declare."""

from collections.abc import Mapping
from typing import Any, Self

from simulator.core.metric import Metric
from simulator.metrics.catalog import BUILT_IN
from workloads._common.units import format_duration

STANDARD_SECTIONS = {"input", "jobs", "skipped", "rejected", "notes", "cluster", "window", "attempts"}
_SPELLINGS = {"cpu": "CPU", "qos": "QOS", "ceil": "CEIL", "alice": "ALICE", "p95": "95th percentile"}


def format_value(value: object, unit: str = "") -> str:
    """A value with its unit, one of those that `Metric` describes."""
    if not isinstance(value, int | float) or isinstance(value, bool):
        return "not known" if value is None else str(value)
    if unit in ("share", "seconds"):
        return f"{value:,.1%}" if unit == "share" else format_duration(value)
    whole = abs(value) >= 1000 or (value % 1 == 0 and unit != "ratio")
    number = f"{value:,.0f}" if whole else f"{value:.2g}" if 0 < abs(value) < 0.01 else f"{value:.2f}"
    return number if unit in ("", "ratio") else f"{number} {unit}"


class Catalog(dict[str, Metric]):
    """Metrics by dotted key, such as `ceil.mean_wait`. A key that nothing declares is a plain number."""

    @classmethod
    def of(cls, *summaries: Mapping[str, Any]) -> Self:
        """The built-in metrics, and those that these summaries' policies and models declared."""
        stored = (item for summary in summaries for item in summary.get("declared_metrics", {}).items())
        return cls({metric: metric for metric in (*BUILT_IN, *(Metric(key, **fields) for key, fields in stored))})

    def __missing__(self, key: str) -> Metric:
        return Metric(key)

    def label(self, key: str, *, in_section: bool = False) -> str:
        """The metric in words, after the name of its section unless `in_section`."""
        section, dot, name = key.rpartition(".")
        label = self[key].label or " ".join(_SPELLINGS.get(word, word) for word in name.split("_"))
        if dot and not in_section:
            return f"{self.label(section)}{'' if section in STANDARD_SECTIONS else ':'} {label}"
        return label[:1].upper() + label[1:]

    def format(self, key: str, value: object) -> str:
        """A value of the metric, with its unit."""
        return format_value(value, self[key].unit)

    def format_change(self, key: str, change: float) -> str:
        """A signed difference. That of a share is in points, so that it is not taken for a relative one."""
        size = f"{change * 100:.2f} pt" if self[key].unit == "share" else self.format(key, change)
        return "+" * (change > 0) + size if change else "0"
