"""The error on a later period: a second twin, built from the earlier part of the log alone, replays the rest."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from simulator.analyses.twin.model import SWITCHES, Choices, Model
from simulator.analyses.twin.parts import CLOSED_BELOW, Parts, Stated, infer_parts
from simulator.analyses.twin.record import Record, members_of
from simulator.analyses.twin.replay import ROW, Errors, Period
from simulator.analyses.twin.rules.capacity import Spell
from simulator.runs.run import Scenario
from workloads._common.seeds import random_stream
from workloads._common.units import DAY, WEEK
from workloads.table import Column

EARLIER_SHARE = 0.6
LEAST_JOBS = 20
_OWN_HISTORY = 50
_LEAST_PAIRS, _LEAST_SERIAL_SHARE, _LEAST_DEPENDENCIES = 10, 0.7, 3


@dataclass(frozen=True, eq=False)
class Holdout:
    """The waits and errors on the `later` period, of "twin", "easy" and "earlier_mean"."""

    later: Period
    waits: Mapping[str, Column]
    errors: Mapping[str, Errors]


def hold_out(
    scenario: Scenario,
    record: Record,
    stated: Stated,
    given: Mapping[str, Any],
    folder: Path,
    tick: Callable[[int], None],
) -> Holdout | None:
    """None if either period has too few jobs. `given` and `folder` are as for `Model`, and `tick` as for `Period`."""
    split = record.first + round(EARLIER_SHARE * (record.last - record.first))
    submit = record.jobs["submit"]
    seen = (submit >= record.first) & (record.start < split)
    if min(seen.sum(), np.sum((submit >= split) & (submit <= record.last))) < LEAST_JOBS:
        return None
    earlier = infer_parts(record.before(split), stated)
    origin, cluster = float(scenario.workload["submit"].min()), record.cluster
    model = Model(_carried_forward(earlier, record, scenario.config.seed), given, origin, folder)
    choices = Choices(closed_below=CLOSED_BELOW[0], on=frozenset(SWITCHES))
    later = Period(scenario, split, record.last, tick)
    waits = {
        "twin": later.replay(model.policy(choices), cluster),
        "easy": later.replay("easy", cluster),
        "earlier_mean": np.full(len(scenario.workload), (record.start - submit)[seen].mean()),
    }
    return Holdout(later, waits, {name: later.errors(one) for name, one in waits.items()})


def _carried_forward(earlier: Parts, record: Record, seed: int) -> Parts:
    """The parts that say something of the future, for the later jobs of `record`, whose outcomes are not read.

    Outages and caps on single groups do not: carried forward, they did more harm than good.
    """
    later = (record.jobs["submit"] >= earlier.record.last) & record.named_once
    seen = np.flatnonzero(np.isin(record.jobs[ROW], earlier.record.jobs[ROW]))
    return replace(
        earlier,
        record=record,
        outages=[],
        lost_hosts=[],
        caps=[cap for cap in earlier.caps if cap.standing],
        capacity=_recent_capacity(earlier, record, later),
        after=_chains(earlier, record, seen, later),
        holds=_drawn_holds(earlier, record, seen, later, seed),
    )


def _recent_capacity(earlier: Parts, record: Record, later: Column) -> list[Spell]:
    """If capacity was short in the last 90 days: the 99th percentile of their use, or the largest job to come."""
    split = earlier.record.last
    since = max(record.first, split - 90 * DAY * record.pace)
    if not any(spell.end > since for spell in earlier.capacity):
        return []
    levels, durations = earlier.record.usage.spells(since, split)
    usual = np.quantile(levels, 0.99, weights=durations, method="inverted_cdf")
    slots = max(usual, record.cores[record.start >= split].max(initial=0))
    return [Spell(split, record.last, float(slots))] if slots < record.cluster.slot_count else []


def _drawn_holds(earlier: Parts, record: Record, seen: Column, later: Column, seed: int) -> Column:
    """Each job draws the hold of one of its user's earlier jobs, or of anyone's if the user had few."""
    rng, users, holds = random_stream(seed, "twin holds"), record.groups("user"), np.zeros(len(record))
    past = np.full(len(record), np.nan)
    past[seen[earlier.record.inside]] = np.minimum(earlier.holds, WEEK * record.pace)[earlier.record.inside]
    known = ~np.isnan(past)
    everyone = past[known]
    for rows in members_of(users):
        own, coming = past[rows[known[rows]]], rows[later[rows]]
        holds[coming] = rng.choice(own if len(own) >= _OWN_HISTORY else everyone, len(coming))
    return holds


def _chains(earlier: Parts, record: Record, seen: Column, later: Column) -> Column:
    """The like jobs of a user who mostly ran them one after another go on doing so."""
    users, shapes, submit = record.groups("user"), record.groups("user", "cores", "limit"), record.jobs["submit"]
    order = np.lexsort((submit, shapes))
    alike = shapes[order[1:]] == shapes[order[:-1]]
    before, job = order[:-1][alike], order[1:][alike]
    start, end = np.full((2, len(record)), np.nan)
    start[seen], end[seen] = earlier.record.start, earlier.record.end
    overlap = (submit[job] < end[before]) & ~np.isnan(start[job])
    pairs, serial, found = (
        np.bincount(users[rows], minlength=users.max() + 1)
        for rows in (job[overlap], job[overlap & (start[job] >= end[before])], seen[earlier.after >= 0])
    )
    chains = (pairs >= _LEAST_PAIRS) & (serial >= _LEAST_SERIAL_SHARE * pairs) & (found >= _LEAST_DEPENDENCIES)
    chained = chains[users[job]] & later[job] & later[before]
    after = np.full(len(record), -1)
    after[job[chained]] = before[chained]
    return after
