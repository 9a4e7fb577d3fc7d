"""Makes a search's tables and verdict from its finished runs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from simulator.config.schema import Config
from simulator.config.tune_settings import Constraint, Goal, TuneSettings
from simulator.display.metrics import Catalog
from simulator.display.wording import jobs_in_words
from simulator.studies.compare.paired import Paired
from simulator.studies.sweep.finding import assumptions, describe_point
from simulator.studies.sweep.grid import as_text
from simulator.studies.sweep.point import Outcome
from simulator.studies.tables import NOT_MODELLED, Row, config_as_json, differing_keys, frame_of, is_number, listed
from simulator.studies.tune.finding import finding, method
from simulator.studies.tune.result import CONFIRMATION_COLUMNS, Tuning
from simulator.studies.tune.search import Score
from simulator.studies.tune.slurm_lines import slurm_lines
from workloads._common.units import counted


class Tried(NamedTuple):
    """A trial on the earlier period."""

    values: Row
    outcome: Outcome
    score: Score


def values_of(outcome: Outcome) -> dict[str, float]:
    """Return the outcome's metrics that are known, which include every goal's."""
    return {key: value for key, value in outcome.metrics.items() if value is not None}


def assemble(
    config: Config,
    tried: Sequence[Tried],
    best: Tried,
    changes: Row,
    later: Sequence[tuple[Outcome, Outcome]],
    reused: int,
) -> Tuning:
    """Return the result. `tried` begins with today's settings, and `later` pairs them with `changes`."""
    settings, today = config.tune, tried[0].outcome
    ran = [trial.outcome for trial in tried if not trial.outcome.error]
    unfollowed = differing_keys([outcome.unfollowed for outcome in ran])
    confirmation = list(_confirmation_rows(settings, later)) if later else []
    if unfollowed and all(outcome.metrics == today.metrics for outcome in ran):
        verdict = NOT_MODELLED
    else:
        verdict = "infeasible" if best.score.excess else _verdict(settings, confirmation) if later else "no gain"
    catalog = Catalog.of({"declared_metrics": today.declared_metrics})
    goals = [_described(goal, settings, values_of(today), catalog) for goal in settings.goals.values()]
    trials = _trial_rows(settings, tried, best, goals)
    return Tuning(
        finding=finding(verdict, settings, goals, trials, changes, confirmation, unfollowed),
        verdict=verdict,
        best=changes,
        lines=slurm_lines(config, changes) if verdict == "confirmed" else [],
        keys=list(settings.search),
        goals=list(goals),
        trials=frame_of(trials),
        confirmation=frame_of(confirmation, CONFIRMATION_COLUMNS),
        confidence=settings.confidence,
        question=settings.question,
        config=config_as_json(config),
        assumed=[*method(config, values_of(today), len(tried) - 1, bool(later)), *assumptions([({}, today)])],
        warnings=list(_warnings(tried, best, unfollowed if verdict != NOT_MODELLED else [])),
        reused=reused,
    )


def _described(goal: Goal, settings: TuneSettings, today: dict[str, float], catalog: Catalog) -> Row:
    limits = [limit for limit in settings.constraints if limit.key == goal.key]
    # A group's metric, such as by_account.bio.mean_wait, has the unit of its last part.
    unit = catalog[goal.metric].unit or catalog[goal.metric.rpartition(".")[2]].unit
    label = goal.metric if goal.metric.startswith("by_") else catalog.label(goal.metric)
    first = limits[0] if limits and goal is not settings.goals[settings.target.key] else None
    rising = first.at_most is None if first else goal.metric == "utilization"
    return {
        "key": goal.key,
        "label": f"{label} of {goal.name or jobs_in_words(msgspec.to_builtins(goal.jobs))}" if goal.jobs else label,
        "unit": unit,
        "limit": limits[0].limit(today[goal.key]) if limits else None,
        "higher_is_better": settings.target.direction == "maximize" if goal.key == settings.target.key else rising,
    }


def _trial_rows(settings: TuneSettings, tried: Sequence[Tried], best: Tried, goals: Sequence[Row]) -> list[Row]:
    places = {
        number: tuple(
            values_of(trial.outcome)[one["key"]] * (-1 if one["higher_is_better"] else 1) for one in goals[:2]
        )
        for number, trial in enumerate(tried)
        if not trial.outcome.error
    }
    front: list[int] = []
    for number in sorted(places, key=places.__getitem__):
        if not front or places[number][1] < places[front[-1]][1]:
            front.append(number)
    numeric = {key for key in settings.search if all(is_number(trial.values[key]) for trial in tried[1:])}
    return [
        {"trial": number}
        | {key: None if key in numeric else "" for key in settings.search}
        | {key: value if key in numeric else as_text(value) for key, value in trial.values.items()}
        | {goal["key"]: trial.outcome.metrics.get(goal["key"]) for goal in goals}
        | {"feasible": not trial.score.excess, "front": number in front, "chosen": trial is best}
        | {"error": trial.outcome.error}
        for number, trial in enumerate(tried)
    ]


def _confirmation_rows(settings: TuneSettings, later: Sequence[tuple[Outcome, Outcome]]) -> Iterator[Row]:
    values = [(values_of(before), values_of(after)) for before, after in later]
    varied = any(pair != values[0] for pair in values)
    for key in (*settings.goals, "jobs.rejected"):
        row = Paired.of([(before[key], after[key]) for before, after in values], varied=varied).row(settings.confidence)
        limits = [one for one in (*settings.constraints, Constraint("jobs.rejected", at_most="+0%")) if one.key == key]
        broken = [limit for limit in limits if limit.excess(row["value"], row["baseline"])]
        if key in settings.goals or broken:
            limit = (broken or limits)[0].limit(row["baseline"]) if limits else None
            yield {"metric": key} | row | {"limit": limit, "met": not broken}


def _verdict(settings: TuneSettings, confirmation: Sequence[Row]) -> str:
    if confirmation[0]["verdict"] != ("lower" if settings.target.direction == "minimize" else "higher"):
        return "not confirmed"
    return "confirmed" if all(row["met"] for row in confirmation) else "constraint broken"


def _warnings(tried: Sequence[Tried], best: Tried, unfollowed: Sequence[str]) -> Iterator[str]:
    today = tried[0].outcome
    if failed := [trial for trial in tried if trial.outcome.error]:
        first = f"{describe_point(failed[0].values)}: {' '.join(failed[0].outcome.error.split())}"
        yield f"{counted(len(failed), 'trial')} failed. The first, {first}"
    rejected = [values_of(trial.outcome).get("jobs.rejected", 0) for trial in tried]
    if more := sum(count > rejected[0] for count in rejected):
        yield f"{counted(more, 'trial')} rejected more jobs than today's settings, and so could not be chosen."
    if unfollowed:
        yield f"The trials also differ in {listed(unfollowed)}, which the runs do not follow."
    if today.differs_from_log:
        yield "Today's settings give waits far from those that the log records. Run the config alone to see why."
    yield from dict.fromkeys([*today.warnings, *best.outcome.warnings])
