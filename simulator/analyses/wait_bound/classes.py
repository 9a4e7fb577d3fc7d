"""Wait bounds for the queues and size classes of a log, and how well they would have held."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simulator.analyses.wait_bound.model import Method, Prediction, predict
from simulator.core.schedule import Schedule
from workloads import InputError, Workload
from workloads.table import Column, factorize

SIZE_CLASSES = ("1-4", "5-16", "17-64", "65+")
_LARGEST_IN_CLASS = (4, 16, 64)


@dataclass(frozen=True)
class Waits:
    """The first start of each job of one log."""

    log: str
    submit: Column
    start: Column
    queue: Column
    size_class: Column
    size_unit: str
    """What sizes count: nodes or cores."""
    dated: bool
    notes: Sequence[str] = ()
    """What reading the log skipped or assumed."""

    @classmethod
    def simulated(cls, schedule: Schedule, log: str) -> "Waits":
        """Take the waits of a run."""
        rows = schedule.first_rows
        submit, start, queue, size = (schedule[name][rows] for name in ("submit", "start", "queue", "nodes"))
        return cls(log, submit, start, queue, size_classes_of(size), f"{schedule.node_noun}s", schedule.dated)

    @classmethod
    def recorded(cls, jobs: Workload, log: str) -> "Waits":
        """Take the waits of a log. Sizes are its nodes if it counts them, so that no machine is assumed."""
        jobs = jobs.keep(~np.isnan(jobs["recorded_start"]), "no recorded start")
        jobs = jobs.keep(jobs["recorded_start"] >= jobs["submit"], "started before their submit time")
        skipped = [f"{count:,} skipped: {reason}" for reason, count in jobs.skipped.items()]
        if not len(jobs):
            raise InputError(
                f"{log} has no job with a start time ({'; '.join(skipped)}). "
                "Export the starts too, or replay it with `schedsim run` and name the result folder."
            )
        unit = "nodes" if np.count_nonzero(jobs["nodes"]) >= np.count_nonzero(jobs["cores"]) / 2 else "cores"
        notes = skipped + [f"{count:,} noted: {note}" for note, count in jobs.notes.items()]
        if unsized := np.count_nonzero(jobs[unit] == 0):
            notes.append(f"{unsized:,} noted: give no {unit}, and are in the smallest size class")
        sizes = size_classes_of(jobs[unit])
        return cls(log, jobs["submit"], jobs["recorded_start"], jobs["queue"], sizes, unit, jobs.dated, notes)


@dataclass(frozen=True)
class JobClass:
    """Jobs that share one history. A queue or size class of None takes in all."""

    log: str
    queue: str | None
    size_class: str | None
    size_unit: str
    submit: Column
    wait: Column
    prediction: Prediction
    dated: bool

    def today(self) -> dict[str, Any]:
        """Return the prediction for a job submitted at the end of the log; None if the history is too short."""
        history, known = self.prediction.history, not math.isnan(self.prediction.bound)
        return {
            "log": self.log,
            "queue": self.queue,
            "size_class": self.size_class,
            "size_unit": self.size_unit,
            "bound": self.prediction.bound if known else None,
            "median": float(np.median(history)) if known else None,
            "jobs": len(self.wait),
            "history": len(history),
            "change_points": len(self.prediction.change_points),
        }


def size_classes_of(sizes: Column | Sequence[int]) -> Column:
    """Return the name of each size's class."""
    return np.array(SIZE_CLASSES, dtype=object)[np.searchsorted(_LARGEST_IN_CLASS, sizes)]


def job_class(waits: Waits, queue: str | None, size_class: str | None, method: Method) -> JobClass:
    """Return the jobs of this queue and size class, with the bounds that they would have been given."""
    mask = np.ones(len(waits.submit), dtype=bool)
    if queue is not None:
        mask &= waits.queue == queue
    if size_class is not None:
        mask &= waits.size_class == size_class
    submit, start = waits.submit[mask], waits.start[mask]
    prediction = predict(submit, start, method)
    return JobClass(waits.log, queue, size_class, waits.size_unit, submit, start - submit, prediction, waits.dated)


def job_classes(waits: Waits, queues: Sequence[str], size_classes: Sequence[str], method: Method) -> Iterator[JobClass]:
    """Yield each pair of queue and size class that has jobs, among those named; if none are named, among all."""
    names, codes = factorize(waits.queue)
    for code, queue in sorted(enumerate(names), key=lambda item: item[1].zfill(20) if item[1].isdigit() else item[1]):
        if queues and queue not in queues:
            continue
        present = set(waits.size_class[codes == code].tolist())
        for size_class in size_classes or SIZE_CLASSES:
            if size_class in present:
                yield job_class(waits, queue, size_class, method)


def backtest(classes: Sequence[JobClass]) -> dict[str, Any]:
    """Judge each wait by the bound at its submission, unless its class had too short a history then."""
    waits = np.concatenate([np.empty(0), *(one.wait for one in classes)])
    bounds = np.concatenate([np.empty(0), *(one.prediction.bounds for one in classes)])
    judged = ~np.isnan(bounds)
    counts = {"judged": int(judged.sum()), "not_judged": int((~judged).sum())}
    if not judged.any():
        return dict.fromkeys(("coverage", "median_bound", "median_wait", "tightness")) | counts
    waits, bounds = waits[judged], bounds[judged]
    used = np.divide(waits, bounds, out=np.where(waits > 0, np.inf, 1.0), where=bounds > 0)
    return {
        "coverage": float(np.mean(waits <= bounds)),
        "median_bound": float(np.median(bounds)),
        "median_wait": float(np.median(waits)),
        "tightness": float(np.mean(np.minimum(used, 1))),
        **counts,
    }
