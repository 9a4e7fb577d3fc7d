"""What keeps a job from starting, read from the planner after a pass. docs/guides/explain.md lists the causes."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from simulator.cluster.reservations import Block
from simulator.core.policy import Policy
from simulator.core.system import SystemView
from simulator.core.views import JobView, RunView
from simulator.planning.nodes.planner import NodePlanner
from simulator.planning.nodes.shapes import Machine
from workloads.table import Column

_RESOURCE_NAMES = {"memory": "memory", "gpus": "GPUs"}


class Obstacle(NamedTuple):
    cause: str
    subject: int | str | None = None
    """A job's id, the name of a reservation, an outage or a resource, or the policy's own words."""


class Obstacles:
    """Ask while the planner holds the policy's plan."""

    def __init__(self, policy: Policy, system: SystemView) -> None:
        self._policy = policy
        self._system = system
        self._machine = Machine(system.cluster) if isinstance(system.planner, NodePlanner) else None
        self.nodes_of = cache(self._mask)

    def find(self, job: JobView, first: JobView | None, idle_slots: int) -> Obstacle:
        """The first obstacle that applies. `first` is the job that is planned to start next."""
        system = self._system
        if reason := self._policy.explain(job, system):
            return Obstacle("limit", reason)
        planned = system.planner.bookings[job] if job is first else system.now
        for block in system.reservations:
            if block.start < max(system.now + job.limit, planned) and self._leaves_too_few(block, job):
                return self._of_block(block)
        return self._shortage(job, idle_slots) or self._in_the_plan(job)

    def still_to_gather(self, job: JobView, running: Iterable[RunView]) -> int:
        """The slots of a booked job that the ends before its start will not provide: those kept idle for it."""
        start = self._system.planner.bookings[job]
        ending = [run for run in running if run.limit_end <= start and not run.extra]
        if self._machine is None:
            return max(0, job.claim - sum(run.job.claim for run in ending))
        usable = self._machine.shape(job).offers(self._machine.totals) > 0
        coming = sum(int(run.node_cores[usable[run.node_ids]].sum()) for run in ending if run.node_cores is not None)
        return max(0, min(job.claim - coming, int(self._system.free_on_nodes()[usable].sum())))

    def _shortage(self, job: JobView, idle_slots: int) -> Obstacle | None:
        if self._machine is None:
            return Obstacle("resource", "nodes") if job.cores > idle_slots else None
        system, machine = self._system, self._machine
        shape, free = machine.shape(job), machine.totals.copy()
        slots = "cores" if system.cluster.shared and not job.exclusive else "nodes"
        # Each resource is limited in turn, so the first that leaves too little is the one to name.
        for row, resource in enumerate(machine.resources):
            free[row] = system.free_on_nodes(resource)
            if not shape.enough(shape.offers(free)):
                return Obstacle("resource", _RESOURCE_NAMES.get(resource, slots))
        offers = shape.offers(free)
        if system.cluster.placement == "contiguous" and not shape.stretches(offers).any():
            return Obstacle("resource", "consecutive nodes")
        for block in system.reservations:
            if block.start < system.now + job.limit and job.user not in block.users:
                offers[self.nodes_of(block.node_ids)] = 0
                if not self._holds(job, offers):
                    return self._of_block(block)
        if system.cluster.load_threshold is not None:
            offers[system.cpu_load > system.cluster.load_threshold * system.cluster.per_node("cores") + 1e-9] = 0
            if not self._holds(job, offers):
                return Obstacle("resource", "nodes under the load threshold")
        return None

    def _in_the_plan(self, job: JobView) -> Obstacle:
        """For a job that has room on the machine."""
        planner = self._system.planner
        if self._policy.ceiling < 1 and job.claim > planner.free:
            return Obstacle("ceiling")
        if planner.fits(job):
            return Obstacle("passed_over")
        until, end = planner.room(job), self._system.now + job.limit
        others = [(start, other) for other, start in planner.bookings.items() if start < end and other is not job]
        if others:
            return Obstacle("job_ahead", min(others, key=lambda booking: abs(booking[0] - until))[1].id)
        # With no one in its way, only a ceiling can count more slots than its claim against it.
        return Obstacle("ceiling" if self._policy.ceiling < 1 and job not in planner.bookings else "passed_over")

    def _of_block(self, block: Block) -> Obstacle:
        return Obstacle(block.kind if block.start <= self._system.now else "reservation_ahead", block.name)

    def _leaves_too_few(self, block: Block, job: JobView) -> bool:
        """Whether the job could not run beside the block even on an empty machine."""
        if job.user in block.users:
            return False
        if self._machine is None or block.node_ids is None:
            return True
        return not self._holds(
            job, self._machine.shape(job).offers(self._machine.totals) * ~self.nodes_of(block.node_ids)
        )

    def _holds(self, job: JobView, offers: Column) -> bool:
        assert self._machine is not None
        shape = self._machine.shape(job)
        contiguous = self._system.cluster.placement == "contiguous"
        return bool(shape.stretches(offers).any()) if contiguous else shape.enough(offers)

    def _mask(self, node_ids: tuple[int, ...] | None) -> Column:
        covered = np.full(self._system.cluster.node_count, node_ids is None)
        covered[list(node_ids or ())] = True
        return covered
