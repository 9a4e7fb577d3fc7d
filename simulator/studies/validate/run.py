"""Runs the checks into one document. docs/studies/validation.md describes it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

from simulator.analyses.risk.checks import Case, full_node_cases
from simulator.analyses.wait_bound.model import bound_rank
from simulator.core.engine import Progress
from simulator.studies.validate.published import STUDIES, Published
from simulator.studies.validate.queues import LOADS, QUEUES, Queue, simulated_delay
from simulator.studies.validate.recorded import REPLAYS, campus_cases
from simulator.studies.validate.worked import WORKED
from workloads._common.seeds import random_stream

KINDS = ("exact", "statistical", "recorded", "published")
FALSE_ALARM = 0.001
"""The chance, shared among all the statistical checks, that a sound simulator fails one."""
CONFIDENCE = 1 - FALSE_ALARM / (len(QUEUES) * len(LOADS) + 3)  # 3 for the full node's two and the wait bound's one
_HISTORIES = 20_000

Row = dict[str, Any]


def validate(kinds: Collection[str] = KINDS, seed: int = 0, progress: Progress | None = None) -> dict[str, Any]:
    """The checks, each with its verdict, and apart from them the published figures, which have none."""
    steps = [step for step in _steps(seed) if step[0] in kinds]
    rows: list[Row] = []
    for done, (kind, name, step) in enumerate(steps):
        if progress:
            progress(done, len(steps))
        try:
            rows += [{"kind": kind, **_row(found)} for found in step()]
        except Exception as error:  # a broken engine may raise anything, and that too is a finding
            failure = {"expected": None, "measured": None, "tolerance": None, "passed": False}
            rows.append({"kind": "exact", "name": name, **failure, "error": f"{type(error).__name__}: {error}"})
    checks = [row for row in rows if row["kind"] != "published"]
    return {
        "format_version": 1,
        "version": version("schedsim"),
        "seed": seed,
        "passed": all(check["passed"] for check in checks),
        "checks": checks,
        "published": [row for row in rows if row["kind"] == "published"],
    }


def _steps(seed: int) -> Iterator[tuple[str, str, Callable[[], Iterable[Case | Published | Row]]]]:
    for name, cases in WORKED.items():
        yield "exact", name, cases
    for queue in QUEUES:
        for load in LOADS:
            yield "statistical", f"{queue.name} at load {load}", partial(_queue_check, queue, load, seed)
    yield "statistical", "Full node", partial(full_node_cases, seed=seed, confidence=CONFIDENCE)
    yield "statistical", "Wait bound", partial(_wait_bound_cases, seed)
    for replay in REPLAYS:
        yield "recorded", replay.name, partial(campus_cases, replay)
    for name, study in STUDIES.items():
        yield "published", name, partial(study, seed)


def _row(case: Case | Published | Row) -> Row:
    if not isinstance(case, Case):
        return case._asdict() if isinstance(case, Published) else case
    figures = {key: float(getattr(case, key)) for key in ("expected", "measured", "tolerance")}
    return {"name": case.name, **figures, "passed": bool(case.passed)}


def _queue_check(queue: Queue, load: float, seed: int) -> list[Row]:
    delay = simulated_delay(queue, load, seed, CONFIDENCE)
    case = Case(f"{queue.name} at load {load}: mean delay", queue.formula(load), delay.mean, delay.half_width)
    return [_row(case) | {"queue": queue.name, "load": load}]


def _wait_bound_cases(seed: int) -> Iterator[Case]:
    """The bound from 59 independent waits should lie above their true 0.95 quantile with a chance of 1 − 0.95⁵⁹."""
    from scipy.special import ndtri

    waits = np.sort(random_stream(seed, "wait bound").exponential(size=(_HISTORIES, 59)))
    covered = float(np.mean(waits[:, (bound_rank(59) or 1) - 1] >= -np.log(0.05)))
    expected = 1 - 0.95**59
    half_width = ndtri((1 + CONFIDENCE) / 2) * np.sqrt(expected * (1 - expected) / _HISTORIES)
    yield Case("Wait bound: share of histories in which it holds", expected, covered, half_width)
