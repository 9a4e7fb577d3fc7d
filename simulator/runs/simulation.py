"""A run that its caller drives."""

from __future__ import annotations

import gc
import io
import pickle
from collections.abc import Mapping
from math import inf
from types import MappingProxyType
from typing import Any

from cloudpickle import Pickler

from simulator.cluster.machine import Cluster
from simulator.config.schema import Config
from simulator.core.policy import Policy
from simulator.core.system import SystemView
from simulator.core.views import JobView, RunView
from simulator.runs.result import Result
from simulator.runs.run import SlowdownSpec, assemble_given, result_of
from simulator.slowdown.speed import NodeSpeed
from workloads import InputError, Workload


class Simulation:
    """A run that can be stepped, given more jobs and forked. It takes the arguments of `simulate`.

    With the setting `workload.start`, it begins at that moment, with the jobs that the log shows running and waiting.
    """

    def __init__(
        self,
        workload: Workload,
        policy: str | Mapping[str, Any] | Policy = "easy",
        *,
        cluster: Cluster | Mapping[str, Any] | None = None,
        slowdown: SlowdownSpec = (),
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self._given = workload
        self._scenario, self._assembly = assemble_given(workload, policy, cluster, slowdown, seed, settings)
        self._until = -inf
        self._submitted = 0

    @property
    def now(self) -> float:
        """The time that the run has reached."""
        return max(self._until, self.system.now)

    @property
    def system(self) -> SystemView:
        """The machine as the last pass left it. Decisions made through it take effect at that pass's time."""
        return self._assembly.system

    @property
    def policy(self) -> Policy:
        """This run's policy object. A fork has its own."""
        return self._assembly.policy

    def peek(self) -> float:
        """The time of the next scheduling pass, or infinity if none is due."""
        with self._assembly.blame:
            return self._assembly.engine.peek()

    def step(self) -> bool:
        """Run up to and through the next scheduling pass. Return False if every job had already ended."""
        with self._assembly.blame:
            return self._assembly.engine.step()

    def run(self, until: float = inf) -> None:
        """Run everything that happens before `until`, a time on the log's time base; by default, to the end."""
        if not until >= self.now:
            raise InputError(f"Cannot run until {until}: the time is already {self.now:.15g}.")
        self._assembly.run(until)
        self._until = until if until < inf else self._until

    def submit(self, **columns: Any) -> None:
        """Add a job by a workload's columns, as `submit(run=600, limit=3600, nodes=2)`. By default it arrives now."""
        if any(not isinstance(model, NodeSpeed) for model in self._assembly.models):
            raise InputError("A slowdown model must know all jobs before the run. Put this job in the workload.")
        given = {"job_id": f"submitted-{self._submitted + 1}", "submit": self.now} | columns
        job = Workload.from_columns({name: [value] for name, value in given.items()})
        if not len(job) or job["submit"][0] < self.now:
            raise InputError(f"A job needs `run`, `nodes` or `cores`, and a `submit` of {self.now:.15g} or later.")
        self._assembly.add(job)
        self._submitted += 1

    def fork(self) -> Simulation:
        """An independent copy, with its own policy and random streams, which goes on exactly as this one would."""
        file, shared = io.BytesIO(), list[object]()
        try:
            _Copier(file, shared).dump(self)
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(f"Cannot fork: the policy or a slowdown model cannot be copied ({error}).") from None
        file.seek(0)
        copy: Simulation = _Restorer(file, shared).load()
        return copy

    def result(self) -> Result:
        """Run to the end, and return the audited result."""
        return result_of(self._scenario, self._assembly.run(), self._given)


class _Copier(Pickler):  # type: ignore[misc]
    """Unlike `copy.deepcopy` it also copies closures, through which a fork would reach into its parent."""

    def __init__(self, file: io.BytesIO, shared: list[object]) -> None:
        super().__init__(file)
        self._shared = shared

    def persistent_id(self, value: object) -> int | None:
        if not isinstance(value, JobView | RunView | Workload | Config | Cluster | type):
            return None
        self._shared.append(value)
        return len(self._shared) - 1

    def reducer_override(self, value: Any) -> Any:
        if type(value).__name__ == "_memoryviewslice":  # a compiled module's view of an array
            return _same, (value.base,)
        if isinstance(value, MappingProxyType):  # it must go on showing its mapping
            return MappingProxyType, tuple(gc.get_referents(value))
        return super().reducer_override(value)


class _Restorer(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, shared: list[object]) -> None:
        super().__init__(file)
        self._shared = shared

    def persistent_load(self, position: int) -> object:
        return self._shared[position]


def _same(value: object) -> object:
    return value
