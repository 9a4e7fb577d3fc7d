"""Runs a search: trials on the earlier period, then the best against today's settings on the later one."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from simulator.config.loading import load_config, with_settings
from simulator.config.schema import Config
from simulator.config.study_settings import is_study_key, plain_data
from simulator.core.engine import Progress
from simulator.studies.compare.replications import AS_GIVEN
from simulator.studies.sweep.finding import describe_point
from simulator.studies.sweep.grid import point_config
from simulator.studies.sweep.point import Outcome
from simulator.studies.sweep.runner import PointRunner
from simulator.studies.tables import Row
from simulator.studies.tune.assembly import Tried, assemble, values_of
from simulator.studies.tune.result import Tuning
from simulator.studies.tune.search import Score, search
from simulator.studies.tune.trial import Trial
from workloads import InputError

_SEARCH = "tune.search."


def tune(
    config: str | Path | Mapping[str, Any],
    settings: Mapping[str, Any] | None = None,
    *,
    workers: int | None = None,
    dask: Any = None,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> Tuning:
    """Search the ranges in a config's `tune` section. `settings` applies to every run, as --set does.

    `workers`, `dask` and `out` are as for `sweep`: with `out`, a search that was cut short resumes.
    """
    if not isinstance(config, str | Path | Mapping):
        raise InputError(f"tune needs a YAML file or a mapping, not a {type(config).__name__}.")
    loaded = _load(config, plain_data(settings or {}))
    with closing(PointRunner(workers, dask, out)) as runner:
        tuner = _Tuner(loaded, runner, progress)
        search(loaded.tune, loaded.seed, tuner.score)
        best = min(tuner.tried, key=lambda trial: trial.score)  # today's settings come first, and so win a tie
        changes = {} if best.score.excess else tuner.needed(best)
        result = assemble(loaded, tuner.tried, best, changes, tuner.confirm(changes) if changes else [], runner.reused)
    if out is not None:
        result.save(out)
    return result


def _load(source: str | Path | Mapping[str, Any], settings: Mapping[str, Any]) -> Config:
    """In `tune.search.policy.depth`, all that follows `tune.search.` is the key to search."""
    spaces = {key.removeprefix(_SEARCH): space for key, space in settings.items() if key.startswith(_SEARCH)}
    fixed = {key: value for key, value in settings.items() if not key.startswith(_SEARCH)}
    config = load_config(plain_data(source), fixed)
    config = with_settings(config, {"tune.search": msgspec.to_builtins(config.tune.search) | spaces})
    if not config.tune.search:
        raise InputError("The config has nothing to tune. Add, for one, `tune: {search: {policy.depth: [1, 2, 4]}}`.")
    for key, space in config.tune.search.items():
        if space == ():
            raise InputError(f"{_SEARCH}{key}: the list is empty. Give it values, or remove it.")
        if is_study_key(key) or key.startswith("metrics"):
            raise InputError(f"{_SEARCH}{key}: this key does not affect a schedule. Remove it.")
    return config


class _Tuner:
    def __init__(self, config: Config, runner: PointRunner, progress: Progress | None) -> None:
        self._config, self._settings, self._runner, self._progress = config, config.tune, runner, progress
        self._runs = 0
        [self._today] = self._run([{}])
        if self._today.error:
            raise InputError(self._today.error)
        self.tried = [Tried({}, self._today, self._score(self._today))]

    def score(self, proposed: list[Row]) -> list[Score]:
        """Run these settings on the earlier period, and add them to `tried`."""
        new = [Tried(values, one, self._score(one)) for values, one in zip(proposed, self._run(proposed), strict=True)]
        self.tried += new
        if all(trial.outcome.error for trial in self.tried[1:]):
            raise InputError(f"Every trial failed. The first, {describe_point(new[0].values)}: {new[0].outcome.error}")
        return [trial.score for trial in new]

    def needed(self, best: Tried) -> Row:
        """Return the best trial's values, without those that change nothing: the search leaves them at random."""
        if len(best.values) < 2:
            return best.values
        without = self._run([{key: best.values[key] for key in best.values if key != left} for left in best.values])
        kept = {key: best.values[key] for key, one in zip(best.values, without, strict=True) if not _alike(one, best)}
        return kept if _alike(self._run([kept])[0], best) else best.values

    def confirm(self, changes: Row) -> list[tuple[Outcome, Outcome]]:
        """Return today's outcome and that with `changes`, for each replication of the later period."""
        numbers = range(1, self._settings.replications + 1)
        outcomes = self._run([{}, changes], numbers)
        for failed in (outcome for outcome in outcomes if outcome.error):
            raise InputError(f"Confirming {describe_point(changes)} failed: {failed.error}")
        return list(zip(outcomes[::2], outcomes[1::2], strict=True))

    def _run(self, changes: Sequence[Row], replications: Sequence[int] = (AS_GIVEN,)) -> list[Outcome]:
        settings, before = self._settings, self._runs
        goals = tuple(settings.goals.values())
        trial = partial(Trial, goals=goals, holdout=settings.holdout, confirm_from=settings.confirm_from)
        plans = [
            self._runner.plan(config, partial(trial, replication=number, shake=settings.shake if number else 0.0))
            for number in replications
            for config in (point_config(self._config, values) for values in changes)
        ]
        self._runs += len(plans)
        total = max(self._runs, 2 + settings.trials + len(settings.search) + 2 * settings.replications)
        progress = self._progress
        return self._runner.run(plans, progress and (lambda done, _: progress(before + done, total)))

    def _score(self, outcome: Outcome) -> Score:
        if outcome.error:
            return Score(math.inf, math.inf)
        own, today, target = values_of(outcome), values_of(self._today), self._settings.target
        excess = sum(limit.excess(own[limit.key], today[limit.key]) for limit in self._settings.constraints)
        # Settings could better any wait by turning jobs away.
        excess += max(0, own["jobs.rejected"] - today["jobs.rejected"]) / today["jobs.read"]
        return Score(excess, own[target.key] if target.direction == "minimize" else -own[target.key])


def _alike(outcome: Outcome, trial: Tried) -> bool:
    return outcome.metrics == trial.outcome.metrics
