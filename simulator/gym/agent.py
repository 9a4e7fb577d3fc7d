"""The policy behind the environment: a chosen job is kept until it starts."""

from __future__ import annotations

from itertools import islice

import numpy as np

from simulator.core.errors import PolicyError
from simulator.core.jobs import JobState
from simulator.core.policy import Policy
from simulator.core.system import SystemView
from simulator.core.views import JobView, RunView
from simulator.gym.observation import Observe, job_features
from workloads.table import Column


class Agent(Policy):
    """A trained agent as an ordinary policy. Subclass it, write `act`, and set what the environment was given."""

    choices = 128
    """How many of the oldest waiting jobs are on offer."""
    backfill = False
    """Whether other jobs may start, in submit order, where they do not delay the chosen one."""
    observe: Observe = staticmethod(job_features)

    def act(self, observation: Column, mask: Column) -> int:
        """The place of the job to start next, among those on offer: one at which `mask` is true."""
        raise NotImplementedError(f"{type(self).__name__} needs a method act(self, observation, mask)")

    def begin(self, system: SystemView) -> None:
        self._system = system
        self._queue: dict[JobView, None] = {}
        self._chosen: JobView | None = None

    def on_submit(self, job: JobView) -> None:
        if self._system.state(job) is JobState.WAITING:
            self._queue[job] = None
            if job.submit < self._system.now:  # it comes back to its old place
                self._queue = dict.fromkeys(sorted(self._queue, key=lambda job: (job.submit, job.index)))

    def on_release(self, job: JobView) -> None:
        self.on_submit(job)
        self._system.repeat_pass()

    def on_start(self, run: RunView) -> None:
        self._queue.pop(run.job, None)

    def on_withdraw(self, job: JobView) -> None:
        self._queue.pop(job, None)
        self._system.repeat_pass()

    def schedule(self, system: SystemView) -> None:
        while self._needs_choice():
            observation, mask = self._look()
            if not 0 <= (action := int(self.act(observation, mask))) < mask.sum():
                raise PolicyError(f"{type(self).__name__}.act chose {action}, and only {mask.sum()} jobs are on offer.")
            self._choose(action)

    def _look(self) -> tuple[Column, Column]:
        on_offer = list(islice(self._queue, self.choices))
        return self.observe(on_offer, self._system, self.choices), np.arange(self.choices) < len(on_offer)

    def _choose(self, action: int) -> None:
        self._chosen = next(islice(self._queue, action, None))

    def _needs_choice(self) -> bool:
        """Start what can be started, and return whether the agent must now choose."""
        system, chosen = self._system, self._chosen
        if self.backfill:
            system.planner.clear()
        if chosen is not None and chosen in self._queue and system.planner.fits(chosen):
            system.start(chosen, reason="chosen")
        if chosen is None or chosen not in self._queue:
            self._chosen = None
            return bool(self._queue)
        if self.backfill:
            system.planner.book(chosen)
            for job in [*self._queue]:
                if job is not chosen and job in self._queue and system.planner.fits(job):
                    system.start(job, reason="backfill")
        return False


class Relay(Agent):
    """An agent whose choices come from outside, between the steps of a `Simulation`."""

    def schedule(self, system: SystemView) -> None:
        self.waits_for_choice = self._needs_choice()

    def look(self) -> tuple[Column, Column]:
        """The observation and the mask."""
        return self._look()

    def choose(self, action: int) -> None:
        self._choose(action)
        self.schedule(self._system)
