"""A search in words."""

from collections.abc import Mapping, Sequence

from simulator.config.schema import Config
from simulator.config.tune_settings import TuneSettings
from simulator.display.metrics import format_change, format_range, format_relative, format_value
from simulator.studies.sweep.finding import describe_point
from simulator.studies.sweep.grid import as_text
from simulator.studies.tables import NOT_MODELLED, Row, listed
from simulator.studies.tune.search import is_exhaustive
from simulator.studies.tune.trial import EARLIER_JOBS, LATER_JOBS, SPLIT
from workloads._common.units import counted, format_duration

_REJECTED = {"key": "jobs.rejected", "label": "Number of rejected jobs", "unit": ""}


def finding(
    verdict: str,
    settings: TuneSettings,
    goals: Sequence[Row],
    trials: Sequence[Row],
    changes: Row,
    confirmation: Sequence[Row],
    unfollowed: Sequence[str],
) -> str:
    """State the verdict with its numbers. The first of `goals` and of `confirmation` is the objective."""
    by_key = {goal["key"]: goal for goal in (_REJECTED, *goals)}
    objective, tried = goals[0], counted(len(trials) - 1, "trial")
    today, best = trials[0], next(trial for trial in trials if trial["chosen"])
    if verdict == NOT_MODELLED:
        return f"The simulation cannot answer: the trials differ in {listed(unfollowed)}, which the runs do not follow."
    if verdict == "infeasible":
        unmet = [
            f"the {_name(by_key[one.key])} is {_shown(by_key[one.key], best[one.key])}, against a limit of "
            f"{_shown(by_key[one.key], one.limit(today[one.key]))}"
            for one in settings.constraints
            if one.excess(best[one.key], today[one.key])
        ]
        nearest = f" At the nearest, {listed(unmet)}." if unmet else ""
        return f"The constraints cannot be met by today's settings, or by any of {tried}.{nearest}"
    if verdict == "no gain":
        within = " within the constraints" * bool(settings.constraints)
        now = _shown(objective, today[objective["key"]])
        return f"Keep today's settings: after {tried}, no {_name(objective)}{within} is better than their {now}."
    values = describe_point({key: as_text(value) for key, value in changes.items()})
    earlier = " to ".join(_shown(objective, trial[objective["key"]]) for trial in (today, best))
    later = _change(objective, confirmation[0], settings.confidence)
    if verdict == "not confirmed":
        needed = " Today's settings break a constraint there, so it may be needed even so." * (not today["feasible"])
        return (
            f"The gain does not hold. The best of {tried}, {values}, takes the {_name(objective)} from {earlier} on "
            f"the earlier period.{needed} On the later one, {later}."
        )
    limited = [row for row in confirmation if row["limit"] is not None and (verdict == "confirmed" or not row["met"])]
    sides = [
        f" The {_name(goal)} goes from {_shown(goal, row['baseline'])} to {_shown(goal, row['value'])}, "
        f"{_against_limit(row)} the limit of {_shown(goal, row['limit'])}."
        for row in limited
        for goal in [by_key[row["metric"]]]
    ]
    lead = f"Set {values}." if verdict == "confirmed" else f"The best of {tried}, {values}, breaks a constraint later."
    return f"{lead} On a later period, which the search did not see, {later}.{''.join(sides)}"


def method(config: Config, today: Mapping[str, float], trials: int, confirmed: bool) -> list[str]:
    """Describe how the settings were chosen and confirmed, and what the intervals leave out."""
    settings = config.tune
    how = "every combination" if is_exhaustive(settings) else "proposed by Optuna's TPE; better ones may exist"
    lines = [
        f"The search ran {counted(trials, 'trial')} ({how}) on the {today[EARLIER_JOBS]:,.0f} jobs of the first "
        f"{format_duration(today[SPLIT])}."
    ]
    if confirmed:
        varying = "generates the jobs afresh and " * bool(config.workload.generate)
        lines += [
            f"The best and today's settings then ran on the whole log, measured on its later {today[LATER_JOBS]:,.0f} "
            f"jobs. Each of {settings.replications:,} replications {varying}moves every submit time by up to "
            f"{format_duration(settings.shake)}, in the same way for both.",
            "The intervals do not cover another mix of jobs, users who adapt to the change, or errors of the model.",
        ]
    return lines


def _change(goal: Row, row: Row, confidence: float) -> str:
    before, after = (_shown(goal, row[side]) for side in ("baseline", "value"))
    if row["verdict"] == "identical":
        return f"the {_name(goal)} stays at {before}"
    if row["verdict"] == "no interval":
        return (
            f"the {_name(goal)} goes from {before} to {after}, but the replications are alike, so there is no interval"
        )
    size = format_change(row["difference"], goal["unit"])
    change = f"{format_relative(row['relative'])}, or {size}" if row["baseline"] > 0 else size
    interval = format_range(row["low"], row["high"], goal["unit"], signed=True)
    verb = {"lower": "falls", "higher": "rises"}.get(row["verdict"], "goes")
    noise = ", which is within the noise" * (row["verdict"] == "within noise")
    return f"the {_name(goal)} {verb} from {before} to {after} ({change}; {confidence:.0%} interval {interval}){noise}"


def _against_limit(row: Row) -> str:
    if not row["met"]:
        return "beyond"
    near = row["low"] is not None and row["low"] < row["limit"] - row["baseline"] < row["high"]
    return "within, but not clearly within," if near else "within"


def _name(goal: Row) -> str:
    label: str = goal["label"]
    return label if label[:2].isupper() else label[:1].lower() + label[1:]


def _shown(goal: Row, value: float) -> str:
    return format_value(value, goal["unit"])
