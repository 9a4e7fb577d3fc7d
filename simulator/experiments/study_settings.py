"""The config sections of `compare` and `check`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from workloads import InputError
from workloads.settings import Duration, Settings
from workloads.units import MINUTE, WEEK, parse_duration


class CompareSettings(Settings, frozen=True):
    variants: dict[str, dict[str, Any] | None] = msgspec.field(default_factory=dict)
    """Each variant's name, and its dotted keys over the rest of the config. The first is the baseline."""
    replications: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 10
    method: Literal["shake", "resample", "none"] = "shake"
    shake: Duration = 5 * MINUTE
    """The most by which `shake` moves a submit time."""
    period: Duration = WEEK
    """The length of the pieces that `resample` draws."""
    confidence: Annotated[float, msgspec.Meta(ge=0.5, lt=1)] = 0.95


class Tolerance(NamedTuple):
    """How far a metric may move, either way."""

    amount: float
    relative: bool = False

    @classmethod
    def parse(cls, metric: str, given: float | str) -> Tolerance:
        """From a share of the baseline's value such as 2%, or an amount such as 0.01 or 5m."""
        text = str(given).strip()
        relative = text.endswith("%")
        try:
            amount = float(text[:-1]) / 100 if relative else parse_duration(given)
        except ValueError:
            amount = math.nan
        if not 0 <= amount < math.inf:
            raise InputError(f"{given!r} is no tolerance for {metric}. Write a share such as 2%, or 0.01, or 5m")
        return cls(amount, relative)

    def around(self, value: float) -> float:
        return self.amount * abs(value) if self.relative else self.amount


class CheckSettings(Settings, frozen=True):
    tolerances: dict[str, float | str] = msgspec.field(default_factory=dict)
    """By metric. With none, the schedule must be the baseline's exactly."""

    def __post_init__(self) -> None:
        for metric, given in self.tolerances.items():
            Tolerance.parse(metric, given)


def outer_keys_first(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in an order in which `policy` cannot undo `policy.depth`."""
    return dict(sorted(settings.items(), key=lambda item: item[0].count(".") + item[0].count("[")))
