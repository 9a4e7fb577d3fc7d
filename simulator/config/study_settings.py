"""What a study is given: the config sections of `compare` and `check`, and dotted keys and objects from Python."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import msgspec
import numpy as np

from simulator.core.policy import Policy
from workloads import InputError
from workloads._common.settings import Duration, Settings
from workloads._common.units import MINUTE, WEEK, parse_duration

Given = TypeVar("Given")
STUDY_SECTIONS = ("sweep", "compare", "check", "tune")


class CompareSettings(Settings, frozen=True):
    """The `compare` section."""

    variants: dict[str, dict[str, Any] | None] = msgspec.field(default_factory=dict)
    """Each variant's name, and its dotted keys over the rest of the config. The first is the baseline."""
    replications: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 10
    method: Literal["shake", "resample", "none"] = "shake"
    shake: Duration = 5 * MINUTE
    """The most by which `shake` moves a submit time."""
    period: Duration = WEEK
    """The length of the pieces that `resample` draws."""
    confidence: Annotated[float, msgspec.Meta(ge=0.5, lt=1)] = 0.95
    feedback: Literal["as_given", "both"] = "as_given"
    """With `both`, every variant runs with fixed submit times, and again with `workload.feedback`."""
    question: str = ""
    """What the comparison is to answer, in the user's words, for the report."""
    prices: dict[str, Annotated[float, msgspec.Meta(ge=0, le=1e15)]] = msgspec.field(default_factory=dict)
    """What each variant costs beyond the baseline, by name, where its node groups' prices do not tell."""


class Tolerance(NamedTuple):
    """How far a metric may move, either way."""

    amount: float
    relative: bool = False

    @classmethod
    def parse(cls, metric: str, given: float | str) -> Tolerance:
        """Parse a share of the baseline's value such as 2%, or an amount such as 0.01 or 5m."""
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
        """Return the change that is allowed from this baseline value."""
        return self.amount * abs(value) if self.relative else self.amount


class CheckSettings(Settings, frozen=True):
    """The `check` section."""

    tolerances: dict[str, float | str] = msgspec.field(default_factory=dict)
    """By metric. With none, the schedule must be the baseline's exactly."""

    def __post_init__(self) -> None:
        for metric, given in self.tolerances.items():
            Tolerance.parse(metric, given)


def is_study_key(key: str) -> bool:
    """Whether a dotted key says how to sweep, compare, check or tune, and so has no effect on one run."""
    return key.partition(".")[0] in STUDY_SECTIONS


def plain_data(value: Any) -> Any:
    """Convert tuples, ranges and NumPy values to what YAML can hold. Refuse policy objects and functions."""
    if isinstance(value, Mapping):
        return {key: plain_data(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [plain_data(item) for item in value]
    if isinstance(value, Policy) or callable(value):
        name = getattr(value, "__name__", type(value).__name__)
        raise InputError(
            f'A config cannot hold an object such as {name}. Put it in a file, and write "FILE.py:{name}".'
        )
    return value


def fresh_copy(policy: Given) -> Given:
    """Deep-copy a policy object, so that no run sees the state of an earlier one."""
    try:
        return copy.deepcopy(policy)
    except (TypeError, copy.Error) as error:
        raise InputError(
            f"Each run needs its own copy of the policy, which failed: {error}. Make that part in `begin`, or give "
            'the policy as "FILE.py:Class".'
        ) from None


def outer_keys_first(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Order the settings so that `policy` cannot undo `policy.depth`."""
    return dict(sorted(settings.items(), key=lambda item: item[0].count(".") + item[0].count("[")))
