"""Finds the scheduler's settings, and the parts that earn their place, by changing one thing at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from simulator.analyses.twin.model import SWITCHES, Choices, Model
from simulator.analyses.twin.parts import CLOSED_BELOW
from simulator.analyses.twin.replay import ROW, Errors, Period
from simulator.analyses.twin.rules.priority import OFFSETS, WEIGHTS, common_names
from simulator.cluster.machine import Cluster
from workloads._common.units import DAY
from workloads.table import Column

LEAST_GAIN = 0.02
"""Smaller gains are chance: shaking the submit times by a minute moves the loss as much."""
_PRICE_OF_HOLDS = 0.25
_DEPTHS = (0, 1, 2, 5, 16, 100)
_BUDGET_FOR_TWO_DESCENTS = 80
_SUGGESTED = "the order that the starts suggest"
_ORDERS = {
    "order of arrival": {"age": 1.0},
    "shortest first": {"limit": -1.0},
    "largest first": {"size": 1.0},
    "wait over limit, by size": {"age": 3.0, "size": 1.0, "limit": -3.0},
}
_GAIN_TO_LEAVE_OUT = {"holds": -LEAST_GAIN, "dependencies": -LEAST_GAIN, "capacity": 0.0, "caps": 0.0}
"""These parts come closest to copying the record, so they must earn their place."""
_NEED_BACKFILL = frozenset({"holds", "dependencies", "capacity"})
"""Their evidence is that a job waited with room, which without backfill proves nothing."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One replay. Its `loss` counts imposed wait against it, as copying the record always lowers the error."""

    label: str
    choices: Choices
    waits: Column
    errors: Errors
    imposed_share: float

    @property
    def loss(self) -> float:
        return self.errors.loss + _PRICE_OF_HOLDS * self.imposed_share


class Search:
    """`steps` are the trials that were the best so far. No more than `budget` replays are made."""

    def __init__(self, model: Model, period: Period, cluster: Cluster, budget: int) -> None:
        self._model, self._period, self._cluster, self._budget = model, period, cluster, budget
        self._tried: set[str] = set()
        self.steps: list[Trial] = []

    @property
    def best(self) -> Trial:
        return self.steps[-1]

    @property
    def replays(self) -> int:
        return len(self._tried)

    def run(self, sample: Period) -> Trial:
        """Start from all parts in the best of a few orders, or from a plain policy; go on while any change gains."""
        plain, loss = self._best_plain_policy(sample)
        if loss < LEAST_GAIN:
            self._attempt("a plain policy", plain)
        everything = Choices(outages="unannounced", closed_below=CLOSED_BELOW[0], on=frozenset(SWITCHES))
        self._attempt("all parts, in order of arrival", everything)
        self._set("outages", "announced")
        for name, priority in self._orders().items():
            self._attempt(name, replace(self.best.choices, priority=priority))
        self._attempt("a plain policy", plain)
        self._attempt("no inferred part", Choices())
        if self.best.loss >= LEAST_GAIN and "base" not in self._model.given:
            self._try_slurms_backfill(everything)
        for scale in (1.0, 0.5, 1.0, 0.25):
            self._descend(scale)
            if scale == 0.5:
                self._drop_backfill()
        return self.best

    def confirm(self, found: Choices) -> Trial:
        """Take what was found on a stretch of this period, unless the parts that it left out matter elsewhere."""
        self._attempt("as on the stretch, over the whole period", found)
        if found.depth is not None:
            self._attempt("with all parts", replace(found, on=frozenset(SWITCHES)))
            self._attempt("order of arrival", replace(self.best.choices, priority=_ORDERS["order of arrival"]))
        return self.best

    def _orders(self) -> dict[str, dict[str, Any]]:
        guess = self._model.parts.priority
        return _ORDERS | ({_SUGGESTED: guess} if guess else {})

    def _try_slurms_backfill(self, everything: Choices) -> None:
        """Many jobs get a reservation, but only within a day. No single change leads there, so start afresh."""
        is_thorough = self._budget >= _BUDGET_FOR_TWO_DESCENTS
        if is_thorough:
            self._descend(1.0)
        steps, self.steps = self.steps, []
        window = round(DAY * self._model.parts.record.pace)
        self._attempt("Slurm's backfill", replace(everything, depth=_DEPTHS[-1], window=window, outages="announced"))
        if self.steps and (guess := self._model.parts.priority):
            self._attempt(_SUGGESTED, replace(self.best.choices, priority=guess))
        if self.steps and is_thorough:
            self._descend(1.0)
        if not self.steps or steps[-1].loss <= self.best.loss:
            self.steps = steps

    def _descend(self, scale: float) -> None:
        for axis in self._axes(scale):
            axis()

    def _choose_window(self) -> None:
        if window := self.best.choices.window:
            self._choose("window", (3 * window, None))

    def _best_plain_policy(self, sample: Period) -> tuple[Choices, float]:
        """Of each order with and without backfill, the one that is best on a short sample, and its loss there."""
        caps = frozenset({"standing_caps"})
        guesses = [Choices(priority, depth, on=caps) for priority in self._orders().values() for depth in (1, None)]
        losses: list[float] = []
        for choices in guesses[:1] if "base" in self._model.given else guesses:
            losses.append(sample.errors(sample.replay(self._model.policy(choices), self._cluster)).loss)
            if losses[-1] < LEAST_GAIN:
                break
        return guesses[np.argmin(losses)], min(losses)

    def _attempt(self, label: str, choices: Choices, least_gain: float = LEAST_GAIN) -> bool:
        """Replay these choices, unless that is known or needless. Returns whether they are now the best."""
        policy, cluster = self._model.policy(choices), self._model.cluster(self._cluster, choices)
        key = repr((policy, cluster.reservations, cluster.outages))
        if key in self._tried or self.replays >= self._budget or (self.steps and self.best.loss < LEAST_GAIN):
            return False
        self._tried.add(key)
        waits = self._period.replay(policy, cluster)
        trial = Trial(
            label, choices, waits, self._period.errors(waits), self._imposed(waits) if "holds" in policy else 0
        )
        better = not self.steps or trial.loss < self.best.loss - least_gain
        if better:
            self.steps.append(trial)
        return better

    def _imposed(self, waits: Column) -> float:
        parts, holds = self._model.parts, np.zeros(len(waits))
        holds[parts.record.jobs[ROW]] = parts.holds
        judged = waits[self._period.rows]
        return float(np.nansum(np.minimum(holds[self._period.rows], judged)) / max(np.nansum(judged), 1))

    def _axes(self, scale: float) -> Iterator[Callable[[], object]]:
        yield partial(self._climb, "depth", _DEPTHS)
        yield self._choose_window
        yield partial(self._choose, "outages", ("announced", "unannounced", "off"))
        yield self._choose_ageing
        for name in (*WEIGHTS[1:], WEIGHTS[0]):
            yield partial(self._move_weight, name, scale)
        for key in OFFSETS:
            yield partial(self._move_offsets, key, scale)
        yield partial(self._choose, "closed_below", (0.0, *CLOSED_BELOW))
        pace = self._model.parts.record.pace
        yield partial(self._climb, "turnaround", tuple(round(seconds * pace) for seconds in (0, 60, 180)))
        for name in SWITCHES:
            yield partial(self._switch, name)

    def _set(self, name: str, value: Any) -> bool:
        return self._attempt(f"{name.replace('_', ' ')}: {value}", replace(self.best.choices, **{name: value}))

    def _choose(self, name: str, values: tuple[object, ...]) -> None:
        for value in values:
            self._set(name, value)

    def _climb(self, name: str, values: tuple[int, ...]) -> None:
        """Go up through the values for as long as that gains, or else down."""
        present = getattr(self.best.choices, name)
        higher = [value for value in values if present is None or value > present]
        lower = [value for value in values[::-1] if present is not None and value < present]
        for direction in (higher, lower):
            if list(takewhile(partial(self._set, name), direction)):
                return

    def _with_priority(self, label: str, **changes: object) -> bool:
        choices = self.best.choices
        return self._attempt(label, replace(choices, priority={**choices.priority, **changes}))

    def _choose_ageing(self) -> None:
        for origin in ("last_start", "release", None) if self.best.choices.priority.get("age") else ():
            self._with_priority(f"age from {(origin or 'submit').replace('_', ' ')}", age_from=origin)

    def _move_weight(self, name: str, scale: float) -> None:
        """Step either way, and go on in a direction for as long as it gains."""
        record = self._model.parts.record
        if (name == "usage" and not record.tells_apart("user")) or (
            name == "limit" and not record.tells_apart("limit")
        ):
            return
        for direction in (1, -1):
            steps = len(self.steps)
            while True:
                weight = self.best.choices.priority.get(name, 0.0)
                if name == "age":
                    weight = weight * 3.0 ** (direction * scale) or 0.3
                else:
                    weight += direction * scale * max(0.5, abs(weight) / 2)
                if not self._with_priority(f"weight of {name}: {weight:.2f}", **{name: round(weight, 2)}):
                    break
            if len(self.steps) > steps:
                return

    def _move_offsets(self, key: str, scale: float) -> None:
        """Raise the queues or QOS that wait longer than they did, and lower the others."""
        record = self._model.parts.record
        members = {name: record.jobs[OFFSETS[key]] == name for name in common_names(record, OFFSETS[key])}
        recorded = record.start - record.jobs["submit"]
        while members:
            waits, offsets = self.best.waits[record.jobs[ROW]], dict(self.best.choices.priority.get(key, {}))
            for name, jobs in members.items():
                if (jobs := jobs & record.inside & ~np.isnan(waits)).any():
                    excess = np.log((waits[jobs].mean() + record.patience) / (recorded[jobs].mean() + record.patience))
                    offsets[name] = round(offsets.get(name, 0.0) + 2 * scale * float(excess), 2)
            if not self._with_priority(f"offsets by {OFFSETS[key]}", **{key: offsets}):
                return

    def _switch(self, name: str) -> None:
        choices = self.best.choices
        is_on = name in choices.on
        if is_on or choices.depth is not None or name not in _NEED_BACKFILL:
            label = f"{'without' if is_on else 'with'} {name.replace('_', ' ')}"
            least_gain = _GAIN_TO_LEAVE_OUT.get(name, LEAST_GAIN) if is_on else LEAST_GAIN
            self._attempt(label, replace(choices, on=choices.on ^ {name}), least_gain)

    def _drop_backfill(self) -> None:
        choices = self.best.choices
        self._attempt("no backfill", replace(choices, depth=None, closed_below=0.0, on=choices.on - _NEED_BACKFILL))
