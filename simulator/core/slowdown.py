# cython: annotation_typing=False
"""A job is work done at a rate. Slowdown models set the rate, and the tracker moves the job's end with it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from math import inf, prod
from typing import TYPE_CHECKING, Any

from simulator.cluster.machine import Cluster
from simulator.core.views import RunView
from workloads import InputError, Workload
from workloads.table import Column

if TYPE_CHECKING:
    from simulator.core.schedule import Schedule


class Slowdown:
    """Stretches running jobs by a factor: at 1.2, a second of work takes 1.2 s. Several models' factors multiply."""

    uses_nodes = False
    """Set it if the factor depends on which nodes a job has."""
    next_change = inf
    """When a factor next changes by itself, with no start or end. Read after each call of `factors`."""

    def begin(self, cluster: Cluster, jobs: Workload, seed: int) -> None:
        """Called before the run. Row `job.index` of `jobs` is that job, true run time included."""

    def on_start(self, run: RunView) -> None:
        """An attempt has started, at a factor of 1."""

    def on_end(self, run: RunView, now: float) -> None:
        """An attempt has ended."""

    def factors(self, now: float) -> Iterable[tuple[RunView, float]]:
        """The running attempts whose factor may have changed since the last call, each with its factor from now on."""
        raise NotImplementedError(f"{type(self).__name__} needs a method factors(self, now)")

    def advance(self, now: float) -> None:
        """`next_change` has come. A scheduling pass follows."""

    def cpu_load(self) -> Column | None:
        """The CPU demand on each node, in cores, if this model knows it."""
        return None

    def columns(self, rows: int) -> Mapping[str, Column]:
        """Columns to add to the schedule, indexed by `RunView.row`."""
        return {}

    def summarize(self, schedule: Schedule) -> Mapping[str, Mapping[str, Any]]:
        """Sections to add to the run's summary."""
        return {}


def knows_cpu_load(model: Slowdown) -> bool:
    return type(model).cpu_load is not Slowdown.cpu_load


class _Progress:
    def __init__(self, left: float, since: float, models: int) -> None:
        self.left = left
        self.since = since
        self.factors = [1.0] * models
        self.factor = 1.0


class ProgressTracker:
    """Keeps each running attempt's remaining work under the models' factors."""

    def __init__(self, models: Sequence[Slowdown]) -> None:
        self.models = models
        self.next_change = inf
        self._progress: dict[RunView, _Progress] = {}

    def on_start(self, run: RunView, work: float, start: float) -> None:
        self._progress[run] = _Progress(work, start, len(self.models))
        for model in self.models:
            model.on_start(run)

    def on_end(self, run: RunView, now: float) -> float:
        """Forget the attempt, and return the work that it had left."""
        for model in self.models:
            model.on_end(run, now)
        progress = self._progress.pop(run)
        return max(0.0, progress.left - max(0.0, now - progress.since) / progress.factor)

    def advance(self, now: float) -> None:
        for model in self.models:
            if model.next_change <= now:
                model.advance(now)

    def moved_ends(self, now: float) -> dict[RunView, float]:
        """The new end of every attempt whose rate has changed."""
        ends = {}
        self.next_change = inf
        for position, model in enumerate(self.models):
            for run, factor in model.factors(now):
                progress = self._progress.get(run)
                if progress is None or not 0 < factor < inf:
                    problem = "it is not running" if progress is None else "a factor must be above 0 and finite"
                    raise InputError(f"{type(model).__name__} gave job {run.job.id} the factor {factor}: {problem}.")
                if factor != progress.factors[position]:
                    progress.left = max(0.0, progress.left - max(0.0, now - progress.since) / progress.factor)
                    progress.since = max(now, progress.since)
                    progress.factors[position] = float(factor)
                    progress.factor = prod(progress.factors) if len(progress.factors) > 1 else factor
                    ends[run] = progress.since + progress.left * progress.factor
            if model.next_change <= now:
                raise InputError(f"{type(model).__name__}.next_change must lie after the present, {now:.15g}.")
            self.next_change = min(self.next_change, model.next_change)
        return ends

    def cpu_load(self) -> Column | None:
        return next((load for model in self.models if (load := model.cpu_load()) is not None), None)
