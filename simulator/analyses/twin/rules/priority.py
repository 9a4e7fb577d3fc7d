"""A first guess at the priority: a conditional logit on which job started, among the waiting ones that fitted."""

from typing import Any

import numpy as np
from scipy.optimize import minimize

from simulator.analyses.twin.record import Record, members_of
from workloads._common.seeds import random_stream
from workloads._common.units import DAY
from workloads.table import Column

HALF_LIFE = 3 * DAY
WEIGHTS = ("age", "size", "limit", "usage")
OFFSETS = {"queues": "queue", "qos": "qos"}
"""The priority's keys that add a number by name, and the columns that hold those names."""
_CHOICES, _RIVALS, _NAMES = 1000, 20, 12
_LEAST_CHOICES = 20
_IDLE_USAGE = 0.001
_RIDGE = 1.0


def infer_priority(record: Record, released: Column, free_to_start: Column) -> dict[str, Any] | None:
    """The policy's `priority`; None if too few starts had a rival. A job competes from when it is `released`."""
    choices = _choices(record, released, free_to_start)
    if len(choices) < _LEAST_CHOICES:
        return None
    jobs, sizes = np.concatenate(choices), [len(choice) for choice in choices]
    firsts = np.cumsum([0, *sizes[:-1]])
    times = np.repeat(record.start[jobs[firsts]], sizes)
    limits = np.nan_to_num(record.jobs["limit"][jobs], nan=record.limit.max())
    measures = [1 + np.maximum(times - record.jobs["submit"][jobs], 0), record.cores[jobs], limits]
    features = [*np.log([*measures, _recent_usage(record, jobs, times) + _IDLE_USAGE])]
    names = [(key, name) for key, column in OFFSETS.items() for name in common_names(record, column)]
    features += [record.jobs[OFFSETS[key]][jobs] == name for key, name in names]
    weights = _fit_logit(np.array(features, dtype=float).T, firsts, sizes)
    # Only ratios matter. Age keeps some weight, as like jobs run in order of arrival.
    weights = (weights / max(weights[0], np.abs(weights[1:]).max() / 10, 1e-9)).round(2)
    priority: dict[str, Any] = dict(zip(WEIGHTS, [1.0, *weights[1:4].tolist()], strict=True))
    for (key, name), offset in zip(names, weights[4:].tolist(), strict=True):
        priority.setdefault(key, {})[name] = offset
    return priority


def common_names(record: Record, column: str) -> list[str]:
    """The queues or QOS in which most of the waiting was done, if there are several."""
    if not record.tells_apart(column):
        return []
    codes = record.groups(column)
    waits, rows = np.bincount(codes, record.wait * record.inside), np.unique(codes, return_index=True)[1]
    return [record.jobs[column][rows[code]] for code in np.argsort(-waits, kind="stable")[:_NAMES] if waits[code]]


def _choices(record: Record, released: Column, free_to_start: Column) -> list[Column]:
    """Each is a job that started, and then the oldest of each other kind of job that would have fitted instead."""
    rng, kinds = random_stream(0, "twin priority"), record.groups("user", "queue", "qos", "cores", "limit")
    queued = np.flatnonzero(record.inside & free_to_start & (record.start - released > record.patience / 5))
    queued = queued[np.argsort(released[queued], kind="stable")]
    since, start, cores = released[queued], record.start[queued], record.cores[queued]
    # A burst of like jobs that start together is one decision.
    decisions = np.unique(np.array([kinds[queued], start // record.patience]), axis=1, return_index=True)[1]
    sampled = rng.permutation(decisions)[:_CHOICES]
    room = np.maximum(record.cluster.slot_count - record.usage.at(start[sampled]), 0) + cores[sampled]
    choices = []
    for chosen, free in zip(sampled.tolist(), room.tolist(), strict=True):
        arrived = np.searchsorted(since, start[chosen])
        rivals = queued[:arrived][(start[:arrived] > start[chosen] + record.patience / 5) & (cores[:arrived] <= free)]
        rivals = rivals[np.unique(kinds[rivals], return_index=True)[1]]
        if len(rivals := rivals[kinds[rivals] != kinds[queued[chosen]]]):
            choices.append(np.append(queued[chosen], rng.permutation(rivals)[:_RIVALS]))
    return choices


def _recent_usage(record: Record, jobs: Column, times: Column) -> Column:
    """The share of the machine that each job's user had held by its time, with weights that decay."""
    usage, half_life = np.zeros(len(jobs)), HALF_LIFE * record.pace
    users = record.groups("user")
    of_user = members_of(users)
    for user, asked in enumerate(members_of(users[jobs]) if record.tells_apart("user") else ()):
        if len(asked):
            own = of_user[user]
            events = np.append(record.start[own], record.end[own])
            order = np.argsort(events, kind="stable")
            events, steps = events[order], np.append(record.cores[own], -record.cores[own])[order]
            past = np.searchsorted(events, times[asked])
            # Each step adds step × (1 − 2^(−age / half-life)); sums of logarithms keep the powers from overflowing.
            exponents, now = ((moments - events[0]) * np.log(2) / half_life for moments in (events, times[asked]))
            usage[asked] = np.append(0, np.cumsum(steps))[past]
            for sign in (1, -1):
                terms = np.where(steps * sign > 0, np.log(np.abs(steps)) + exponents, -np.inf)
                usage[asked] -= sign * np.exp(np.append(-np.inf, np.logaddexp.accumulate(terms))[past] - now)
    return np.asarray(np.maximum(usage, 0) / record.cluster.slot_count)


def _fit_logit(features: Column, firsts: Column, sizes: list[int]) -> Column:
    def cost(weights: Column) -> tuple[float, Column]:
        scores = features @ weights
        totals = np.logaddexp.reduceat(scores, firsts)
        chances = np.exp(scores - np.repeat(totals, sizes))
        gradient = chances @ features - features[firsts].sum(axis=0) + 2 * _RIDGE * weights
        return float((totals - scores[firsts]).sum() + _RIDGE * weights @ weights), gradient

    return np.asarray(minimize(cost, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x)
