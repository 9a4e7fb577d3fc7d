"""Runs points on local workers or on Dask, and reuses those that an earlier run stored."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simulator.core.engine import Progress
from simulator.studies.sweep.inputs import input_digests, package_digest, required_packages
from simulator.studies.sweep.point import Outcome, Task, run_point
from simulator.studies.sweep.store import PointStore
from simulator.studies.tables import Row
from simulator.studies.workers import Pool, WorkerLostError, worker_count
from workloads import InputError

if TYPE_CHECKING:
    from simulator.studies.sweep.dask_cluster import DaskPool


class PointRunner:
    """Its workers start with the first point that is not stored in `out`, and last until `close`."""

    def __init__(self, workers: int | None, dask: Any, out: str | Path | None) -> None:
        if workers is not None and dask is not None:
            raise InputError("--workers counts local processes, so it has no effect with --dask. Remove one of them.")
        self._workers, self._dask = worker_count(workers), dask
        self._store = PointStore(None if out is None else Path(out))
        self._package_digest = cache(package_digest)
        self._done: dict[str, Outcome] = {}
        self.reused = 0
        """How many points came from the store."""

    def plan(self, config: Row | InputError, make: Callable[..., Task] = Task) -> Task | Outcome:
        """Return a config's task, or its failure if it cannot even begin."""
        if isinstance(config, InputError):
            return Outcome(str(config))
        try:
            packages = {name: self._package_digest(name) for name in required_packages(config)}
            return make(config, input_digests(config), packages)
        except InputError as error:
            return Outcome(str(error))

    def run(self, plans: Sequence[Task | Outcome], progress: Progress | None = None) -> list[Outcome]:
        """Return the outcomes in order. Each is stored as it ends, and equal tasks run once."""
        keys = [plan.fingerprint if isinstance(plan, Task) else "" for plan in plans]
        tasks = {key: plan for key, plan in zip(keys, plans, strict=True) if isinstance(plan, Task)}
        found = {key: one for key, task in tasks.items() if key not in self._done and (one := self._store.find(task))}
        self.reused += sum(key in found for key in keys)
        self._done |= found
        missing = [task for key, task in tasks.items() if key not in self._done]
        for done, (task, answer) in enumerate(
            self._pool.run(missing) if missing else (), len(tasks) - len(missing) + 1
        ):
            outcome = Outcome(str(answer)) if isinstance(answer, WorkerLostError) else answer
            self._done[task.fingerprint] = outcome
            self._store.keep(task, outcome)
            if progress:
                progress(done, len(tasks))
        return [self._done[key] if isinstance(plan, Task) else plan for key, plan in zip(keys, plans, strict=True)]

    def close(self) -> None:
        """End the workers."""
        if "_pool" in vars(self):
            self._pool.close()

    @cached_property
    def _pool(self) -> "Pool[Task, Outcome] | DaskPool":
        if self._dask is None:
            return Pool(run_point, self._workers)
        from simulator.studies.sweep.dask_cluster import DaskPool

        return DaskPool(self._dask)
