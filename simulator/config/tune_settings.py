"""The config's `tune` section: where to search, and for what."""

import math
import re
from typing import Annotated, Any, Literal

import msgspec

from simulator.metrics.groups import WAITS
from workloads import InputError
from workloads._common.moments import Moment
from workloads._common.settings import Duration, Settings
from workloads._common.units import MINUTE, parse_duration
from workloads.transforms.selection import Selection

JOB_METRICS = (*WAITS, "mean_bounded_slowdown")
_RELATIVE = re.compile(r"([-+−][0-9]+(?:\.[0-9]+)?)\s*%")


def _number_or_seconds(value: object) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value):
        return value
    seconds = parse_duration(value)
    return int(seconds) if seconds.is_integer() else seconds


Bound = Annotated[int | float, msgspec.Meta(extra={"parse": _number_or_seconds})]


class Range(Settings, frozen=True):
    """Numbers from `low` to `high`, both included. They are whole if both bounds and any step are."""

    low: Bound
    high: Bound
    step: Bound | None = None
    log: bool = False
    """Whether 1 to 10 is searched as closely as 100 to 1,000."""

    def __post_init__(self) -> None:
        if not -1e15 <= self.low < self.high <= 1e15:
            raise InputError("`high` must be above `low`, and both within 1e15 of zero")
        if self.log and (self.low <= 0 or self.step is not None):
            raise InputError("with `log`, `low` must be above 0, and there can be no `step`")
        if self.step is not None and not 0 < self.step <= self.high - self.low:
            raise InputError("`step` must be above 0, and at most `high` less `low`")


class Goal(Settings, frozen=True):
    """A metric of the summary, by its dotted key; or with `jobs`, a wait or the slowdown of those jobs."""

    metric: str = "mean_wait"
    jobs: Selection | None = None
    name: str = ""
    """What the report calls those jobs, such as "small jobs"."""

    def __post_init__(self) -> None:
        if self.jobs is not None and self.metric not in JOB_METRICS:
            raise InputError(f"with `jobs`, the metric must be one of {', '.join(JOB_METRICS)}")

    @property
    def key(self) -> str:
        """Its column in the tables."""
        return f"{self.metric} of {self.whose}" if self.jobs else self.metric

    @property
    def whose(self) -> str:
        """The jobs in words."""
        conditions = ", ".join(f"{key} {value}" for key, value in msgspec.to_builtins(self.jobs or {}).items())
        return self.name or f"jobs with {conditions}"


class Objective(Goal, frozen=True):
    """What is to be made as low, or as high, as possible."""

    direction: Literal["minimize", "maximize"] = "minimize"


class Constraint(Goal, frozen=True):
    """A limit on a metric: an amount such as 0.9 or 2h, or a change from today's value such as +10%."""

    at_most: float | str | None = None
    at_least: float | str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.at_most is None) == (self.at_least is None):
            raise InputError("give one of `at_most` and `at_least`")
        self.limit(0.0)

    def limit(self, today: float) -> float:
        """Return the bound, given the metric's value under the config as it is."""
        given = self.at_least if self.at_most is None else self.at_most
        if relative := _RELATIVE.fullmatch(str(given).strip()):
            return today + abs(today) * float(relative[1].replace("−", "-")) / 100
        try:
            return _number_or_seconds(given)
        except InputError:
            raise InputError(
                f"{given!r} is no limit. Write an amount such as 0.9 or 2h, or a change with its sign, such as +10%"
            ) from None

    def excess(self, value: float, today: float) -> float:
        """Return how far `value` lies beyond the bound, as a share of the bound. It is 0 if the constraint is met."""
        limit = self.limit(today)
        beyond = (limit - value if self.at_most is None else value - limit) / (abs(limit) or 1)
        return beyond if beyond > 1e-12 else 0.0


class TuneSettings(Settings, frozen=True):
    """The `tune` section."""

    search: dict[str, Range | tuple[Any, ...]] = msgspec.field(default_factory=dict)
    """For each dotted key, a range or a list of values."""
    objective: str | Objective = "mean_wait"
    constraints: tuple[Constraint, ...] = ()
    trials: Annotated[int, msgspec.Meta(ge=1, le=5000)] = 40
    batch: Annotated[int, msgspec.Meta(ge=1, le=5000)] = 4
    """How many trials are proposed at once. If the number of workers decided that, it would change the result."""
    holdout: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.5
    """The share of the jobs, the latest, that is kept for the confirmation."""
    confirm_from: Moment | None = None
    """When the later period begins, in place of `holdout`."""
    replications: Annotated[int, msgspec.Meta(ge=2, le=10_000)] = 10
    shake: Duration = 5 * MINUTE
    confidence: Annotated[float, msgspec.Meta(ge=0.5, lt=1)] = 0.95
    question: str = ""
    """What the search is to answer, in the user's words, for the report."""

    @property
    def target(self) -> Objective:
        """The objective, even if it was given as a metric's name."""
        return Objective(self.objective) if isinstance(self.objective, str) else self.objective

    @property
    def goals(self) -> dict[str, Goal]:
        """What is measured in each run, by key: the objective, the constraints, and the usual metrics of all jobs."""
        usual = map(Goal, ("mean_wait", "p95_wait", "max_wait", "utilization"))
        found: dict[str, Goal] = {}
        for goal in (self.target, *self.constraints, *usual):
            if found.setdefault(goal.key, goal).jobs != goal.jobs:
                raise InputError(f"tune: two different sets of jobs have the name {goal.name!r}. Rename one.")
        return found
