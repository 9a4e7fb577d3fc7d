"""The base classes of policies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from simulator.core.prediction import Predictor
from simulator.core.schedule import Schedule
from simulator.core.system import SystemView
from simulator.core.views import JobView, RunView

INTERFACE_VERSION = 1


class Order(Protocol):
    """A queue order: the job with the lowest key goes first, and ties go to the one submitted first."""

    def __call__(self, job: JobView, now: float, /) -> float: ...


class Policy:
    """Decides which jobs start. Only `schedule` must be written; the constructor's parameters are its options."""

    interface_version = INTERFACE_VERSION
    uses_nodes = False
    """Set it to choose nodes, or to see them. Without it, identical whole nodes are only counted, which is faster."""
    places_jobs = False
    """Set it to have `place` asked. Unlike `uses_nodes`, it leaves the planning of identical nodes to counting."""
    uses_cpu_load = False
    """Set it to have CPU sharing modelled even where slots do not outnumber cores."""
    predictor: Predictor | None = None
    """Set it to have jobs planned with its run times in place of their limits."""
    ceiling = 1.0
    """The share of the machine that may be in use. A job larger than that runs alone."""

    def begin(self, system: SystemView) -> None:
        """Called before the first job arrives. Set up state here, so that the object can serve another run."""

    def on_submit(self, job: JobView) -> None:
        """A job has arrived, or has been queued again."""

    def on_start(self, run: RunView) -> None:
        """An attempt has started or resumed, whoever started it. It is called within `system.start`."""

    def on_end(self, job: JobView) -> None:
        """An attempt has ended or been suspended; `system.outcome` says how."""

    def on_withdraw(self, job: JobView) -> None:
        """A job has been held or rejected; `system.state` says which. It may be one that this policy never had."""

    def on_release(self, job: JobView) -> None:
        """A held job waits again. A policy that dropped it in `on_withdraw` takes it back."""

    def schedule(self, system: SystemView) -> None:
        """One scheduling pass, after all the ends and arrivals of an instant."""
        raise NotImplementedError(f"{type(self).__name__} needs a method schedule(self, system)")

    def place(self, job: JobView, system: SystemView) -> Sequence[int] | None:
        """With `places_jobs`: the nodes to try, in order, for a start that names none. None leaves it open."""
        return None

    def plan(self, system: SystemView) -> None:
        """After a pass, book the starts that the policy means to protect. It must change no later decision.

        Flex jobs fill the gaps before these starts, and `explain` and the causes of idle nodes are read from them.
        Whoever calls it cancels the bookings that it added, before the next pass.
        """
        if not system.planner.bookings:
            for job in system.waiting[:1]:
                system.planner.book(job)

    def explain(self, job: JobView, system: SystemView) -> str | None:
        """A reason of the policy's own for which the job waits now, such as a limit on its user."""
        return None

    def summarize(self, schedule: Schedule) -> Mapping[str, Mapping[str, Any]]:
        """Sections to add to the run's summary."""
        return {}


class Layer(Policy):
    """A policy around another, which may hold, release, reject or start any job.

    It passes `on_submit` on at once, or holds the job and does so after releasing it. It passes every end on, as `base`
    must learn that nodes came free. `on_start`, `on_withdraw` and `on_release` come to each layer from the engine.
    """

    def __init__(self, base: Policy) -> None:
        self.base = base
        self.uses_nodes = self.uses_nodes or base.uses_nodes
        self.places_jobs = self.places_jobs or base.places_jobs
        self.uses_cpu_load = self.uses_cpu_load or base.uses_cpu_load
        self.predictor = self.predictor or base.predictor
        self.ceiling = min(self.ceiling, base.ceiling)

    def begin(self, system: SystemView) -> None:
        self.base.begin(system)

    def on_submit(self, job: JobView) -> None:
        self.base.on_submit(job)

    def on_end(self, job: JobView) -> None:
        self.base.on_end(job)

    def schedule(self, system: SystemView) -> None:
        self.base.schedule(system)

    def place(self, job: JobView, system: SystemView) -> Sequence[int] | None:
        return self.base.place(job, system)

    def plan(self, system: SystemView) -> None:
        self.base.plan(system)

    def explain(self, job: JobView, system: SystemView) -> str | None:
        return self.base.explain(job, system)

    def summarize(self, schedule: Schedule) -> Mapping[str, Mapping[str, Any]]:
        return self.base.summarize(schedule)


def layers_of(policy: Policy) -> list[Policy]:
    """The policy and all its bases, outermost first."""
    return [policy, *layers_of(policy.base)] if isinstance(policy, Layer) else [policy]
