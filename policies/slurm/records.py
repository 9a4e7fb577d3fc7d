"""What the scheduler keeps about waiting and running jobs, and about the groups that they belong to.

A field that ends in `_in` holds the number of a pass. What it marks is true in that pass only, so nothing is reset.
"""

from __future__ import annotations

from collections import deque
from math import inf
from typing import Any

from policies.slurm.fair_share import Share, Usage
from policies.slurm.options import Partition
from simulator import JobView, RunView


class Scope:
    """A partition, or a named reservation: the jobs that the main pass stops when one of them must wait."""

    def __init__(self, name: str, settings: Partition, groups: int) -> None:
        self.name = name
        self.settings = settings
        self.groups = groups
        """Its node groups, as bits."""
        self.within: list[Scope] = []
        """The other partitions whose nodes are all among its own."""
        self.overlapping: list[Scope] = []
        """Those that have some of its nodes, and others too."""
        self.records = 0
        self.stopped_in = self.tried_in = self.tried = 0


class Quota:
    """How many jobs of some group backfill may test in a pass."""

    def __init__(self, maximum: float) -> None:
        self.maximum = maximum
        self.used_in = self.used = 0


class Tally:
    """One limit, and what its group of jobs holds of it."""

    def __init__(self, whose: str, resource: str, maximum: float) -> None:
        self.whose = whose
        self.resource = resource
        self.maximum = maximum
        self.held = 0.0
        self.nodes: dict[int, int] | None = None
        """For a limit on distinct nodes: the group's jobs on each."""
        self.counts_remaining = False
        """Whether a job holds its amount for each minute that is left of its limit."""
        self.usage: Usage | None = None
        """For a limit on past minutes: the group's usage. `used`, its last reading, is part of `held`."""
        self.used = 0.0
        self.decays = True


class Rules:
    """The limits on some jobs. `counted` has also those that another limit hides from them, as they bind others."""

    def __init__(self) -> None:
        self.enforced: list[Tally] = []
        self.counted: list[Tally] = []


class Rank:
    """The waiting jobs of one QOS, which go behind those that may preempt them."""

    def __init__(self) -> None:
        self.preemptors: list[Rank] = []
        self.unplaced = 0


class Owner:
    """What the jobs of one user, account and QOS in one partition have in common."""

    def __init__(self, partition: Scope, qos: str) -> None:
        self.partition = partition
        self.qos = qos
        self.share: Share | None = None
        self.usage_factor = 1.0
        self.partition_priority = self.qos_priority = self.association_priority = 0.0
        self.rank = Rank()
        self.limits, self.submit_limits, self.accrue_limits = Rules(), Rules(), Rules()
        self.node_limits: list[Tally] = []
        self.counts_tres = False
        """Whether a limit, a bill or a priority needs the amounts of all that its jobs ask for."""
        self.quotas: list[Quota] = []
        self.min_prio_reserve = 0
        self.no_reserve = False
        self.over_time = -1.0
        """How long its jobs may run past their limits; negative if the policy leaves that to the run."""
        self.preempt_mode = "off"
        self.grace_time = self.exempt_time = 0.0
        self.pools: list[Any] = []
        """The `Candidates` that its jobs may preempt."""


class Request:
    """The jobs that may use the same room. Room only shrinks in a pass, so once a limit fails, all longer ones do."""

    def __init__(self) -> None:
        self.refused_in = 0
        self.refused = self.refused_despite_preemption = inf
        self.pools: list[Any] | None = None
        """What the jobs to which `refused_despite_preemption` applies may preempt."""


class Array:
    """A job array with tasks that wait or run. Its place in the queue is that of its first task."""

    def __init__(self, job: JobView) -> None:
        self.name = job.array
        self.submit = job.submit
        self.index = job.index
        self.throttle = job.throttle or inf
        self.members = self.running = 0
        self.last: Record | None = None
        self.tested_in = self.booked = 0
        self.tested_scope: Scope | None = None
        self.skipped = False


class Record:
    """An entry of the queue: one job in one partition, or many that are alike, such as an array's waiting tasks."""

    def __init__(self, job: JobView, tasks: deque[JobView], owner: Owner, request: Request) -> None:
        self.job = job
        """One of the tasks, as the planner is asked about it: with this partition alone as its queue."""
        self.tasks = tasks
        self.count = 1
        self.siblings: list[Record] | None = None
        """For jobs of several partitions, the records of all, which share `tasks`."""
        self.owner = owner
        self.scope = owner.partition
        self.request = request
        self.array: Array | None = None
        self.claim = job.claim
        self.limit = job.limit
        self.least_limit = job.min_limit if job.min_limit < job.limit else job.limit
        self.has_licenses = bool(job.licenses)
        self.amounts: dict[str, float] = {}
        self.eligible = self.accrues_from = self.fixed_priority = 0.0
        self.nice = job.nice
        # The sort keys.
        self.precedence = self.priority = self.serial = 0
        self.submit, self.index = job.submit, job.index
        self.is_ranked = False
        self.blocker: Tally | None = None
        """The limit that last held it back, and what it needs of that."""
        self.blocker_need = 0.0
        self.booked_in = self.booked = 0
        self.no_victims_until = -inf


class Attempt:
    """A job that runs or is suspended."""

    def __init__(self, run: RunView, owner: Owner) -> None:
        self.run = run
        self.owner = owner
        self.array: Array | None = None
        self.priority = 0
        self.amounts: dict[str, float] = {}
        self.billed = 0.0
        """What it adds to its user's usage each second."""
        self.held: list[float] = []
        """Of each limit that counts it."""
        self.is_charged = self.is_suspended = self.is_preempted = False
