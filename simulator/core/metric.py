"""How a number in a summary declares its unit and label."""

from typing import Self


class Metric(str):
    """A summary key with its unit and label: `{Metric("mean_delay", "seconds"): 90.0}`. It equals the plain key.

    "seconds", "share" (of 1), "ratio", "joules", "watts", "kilograms" and "core-seconds" are formatted as such; any
    other unit follows the number. The label defaults to the key's words. A plain key's value is a plain number.
    """

    unit: str
    label: str
    meaning: str

    def __new__(cls, key: str, unit: str = "", label: str = "", meaning: str = "") -> Self:
        metric = super().__new__(cls, key)
        metric.unit, metric.label, metric.meaning = unit, label, meaning
        return metric
