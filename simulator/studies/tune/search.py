"""Proposes the settings to try: every combination if they are few, or else those that Optuna's TPE picks."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from simulator.config.tune_settings import Range, TuneSettings
from simulator.studies.tables import Row

if TYPE_CHECKING:
    import optuna

_RANDOM_TRIALS = 10
_MAX_REPEATS = 20


class Score(NamedTuple):
    """How good a trial is; lower is better. Any trial that meets the constraints beats any that does not."""

    excess: float
    loss: float


def search(settings: TuneSettings, seed: int, score: Callable[[list[Row]], Sequence[Score]]) -> None:
    """Call `score` with batch after batch of new settings. Equal scores give equal proposals, so it can resume."""
    lists = {key: _values(space, settings.trials) for key, space in settings.search.items()}
    if is_exhaustive(settings):
        score([dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())])
        return
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        _optimize(settings, seed, score)
    finally:
        optuna.logging.set_verbosity(verbosity)


def is_exhaustive(settings: TuneSettings) -> bool:
    """Whether there are trials enough for every combination."""
    return 0 < math.prod(len(_values(space, settings.trials)) for space in settings.search.values()) <= settings.trials


def _optimize(settings: TuneSettings, seed: int, score: Callable[[list[Row]], Sequence[Score]]) -> None:
    import optuna

    random_trials = min(_RANDOM_TRIALS, math.ceil(settings.trials / 2))
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=random_trials, seed=seed % 2**32))
    losses: dict[str, float] = {}
    repeats = 0
    while len(losses) < settings.trials and repeats < _MAX_REPEATS:
        size = min(settings.batch if losses else random_trials, settings.trials - len(losses))
        trials = [study.ask() for _ in range(size)]
        proposed = [{key: _suggest(trial, key, space) for key, space in settings.search.items()} for trial in trials]
        new = {repr(values): values for values in proposed if repr(values) not in losses}
        repeats = 0 if new else repeats + 1
        losses |= zip(new, map(_as_loss, score(list(new.values()))), strict=True)
        for trial, values in zip(trials, proposed, strict=True):
            study.tell(trial, losses[repr(values)])


def _as_loss(score: Score) -> float:
    """TPE goes by rank alone, so the trials that break a constraint need only come last, the worst of them last."""
    return 1e100 * (1 + min(score.excess, 1e100)) if score.excess else score.loss


def _suggest(trial: "optuna.Trial", key: str, space: Range | tuple[Any, ...]) -> Any:
    if not isinstance(space, Range):
        return space[trial.suggest_categorical(key, range(len(space)))]
    if space.step is not None:
        return _stepped(space, trial.suggest_int(key, 0, _steps(space)))
    if _is_whole(space):
        return trial.suggest_int(key, int(space.low), int(space.high), log=space.log)
    value = trial.suggest_float(key, space.low, space.high, log=space.log)
    digits = 3 - math.floor(
        math.log10(min(abs(value), space.high - space.low) if space.log else space.high - space.low)
    )
    return min(max(round(value, digits), space.low), space.high)


def _values(space: Range | tuple[Any, ...], most: int) -> Sequence[Any]:
    """Return all of a key's values, or none if there are more than `most`."""
    if not isinstance(space, Range):
        return space
    if (space.step is None and not _is_whole(space)) or _steps(space) >= most:
        return ()
    return [_stepped(space, number) for number in range(_steps(space) + 1)]


def _is_whole(space: Range) -> bool:
    return isinstance(space.low, int) and isinstance(space.high, int)


def _steps(space: Range) -> int:
    return math.floor((space.high - space.low) / (space.step or 1) + 1e-9)


def _stepped(space: Range, number: int) -> float:
    return round(space.low + number * (space.step or 1), 12)
