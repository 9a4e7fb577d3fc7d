"""Whole-node partitioning: pilots hold nodes for a fixed time, and split them among payloads."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from math import inf
from typing import Any

import numpy as np

from policies.pilots.metrics import PilotRecord, pilot_metrics
from policies.queueing import orders
from policies.queueing.intake import QueuePolicy
from policies.queueing.job_queue import JobQueue
from policies.queueing.line import Entry
from policies.units import DAY
from simulator import Column, Count, Duration, JobView, PolicyError, RunView, Schedule, SystemView
from workloads import InputError

Windows = list[tuple[int, float]]
"""Pairs (cores, until), with cores falling: a job fits if it is within both of some pair."""

_FRONT = 8
_ROUNDING = 1e-3  # megabytes


class Pilot(QueuePolicy):
    """Pilots hold a node, or `cores` of one, for `lifetime`, and take the payloads that still fit.

    A *place* is where one pilot after another runs. A pilot is launched when a payload fits no living one.
    """

    uses_nodes = True

    def __init__(self, lifetime: Duration = DAY, cores: Count | None = None) -> None:
        if lifetime <= 0:
            raise InputError("policy.lifetime must be above 0.")
        self._lifetime = lifetime
        self._cores = cores

    def begin(self, system: SystemView) -> None:
        super().begin(system)
        slots = system.cluster.per_node("slots").astype(np.int64)
        if self._cores is not None and self._cores > slots.max():
            raise InputError(f"policy.cores: no node has {self._cores} slots for a pilot. Lower it, or leave it out.")
        if not system.cluster.shared and slots.max() > 1:
            raise InputError("Pilots split a node among payloads, so jobs must share nodes: --set cluster.shared=true.")
        # By place.
        self._node = np.repeat(np.arange(len(slots)), 1 if self._cores is None else slots // self._cores)
        self._size = slots if self._cores is None else np.full(len(self._node), self._cores)
        self._node_slots = slots[self._node]
        self._free = self._size.copy()
        self._due = np.full(len(self._node), inf)  # when its pilot's life ends; infinite with no pilot
        self._living: dict[int, PilotRecord] = {}

        self._pilots: list[PilotRecord] = []
        self._expiries: list[tuple[float, int]] = []
        self._expired: set[int] = set()
        self._payloads: dict[JobView, tuple[int, int]] = {}  # each one's place and cores
        self._queue = JobQueue(orders.submit, fixed=True)
        self._arrivals: dict[JobView, None] = {}

    def has(self, job: JobView) -> bool:
        return job in self._queue or job in self._arrivals

    def enqueue(self, job: JobView) -> None:
        self._arrivals[job] = None

    def dequeue(self, job: JobView) -> None:
        if self._arrivals.pop(job, True):
            self._dequeue(job)

    def on_end(self, job: JobView) -> None:
        if job in self._payloads:
            place, cores = self._payloads.pop(job)
            self._free[place] += cores

    def schedule(self, system: SystemView) -> None:
        self._retire_pilots(system)
        for job in filter(self.has, [*self._arrivals]):
            del self._arrivals[job]
            if job.attempt == 1 and (reason := self._misfit(job, system)):
                system.reject(job, reason)
            else:
                self._enqueue(job, system.now)
        self._bind_payloads(system)

    def plan(self, system: SystemView) -> None:
        """Payloads are bound late, so no start is planned."""

    def explain(self, job: JobView, system: SystemView) -> str | None:
        roomy = self._free >= self._cores_of(job)
        if roomy.any() and system.now + job.limit > self._due[roomy].max():
            return "no pilot with room has enough life left"
        return None

    def summarize(self, schedule: Schedule) -> Mapping[str, Mapping[str, Any]]:
        return {"pilots": pilot_metrics(self._pilots, schedule)}

    def _enqueue(self, job: JobView, now: float) -> None:
        self._queue.add(self._queue.entry(job, now))

    def _dequeue(self, job: JobView) -> None:
        self._queue.remove(job)

    def _on_expiry(self, place: int, system: SystemView) -> None:
        """The life of the pilot in this place has run out."""

    def _misfit(self, job: JobView, system: SystemView) -> str | None:
        if job.limit > self._lifetime:
            return "its limit is longer than a pilot's life"
        if job.nodes > 1 or not np.any(self._places_for(job, system) & (self._size >= self._cores_of(job))):
            return "larger than a pilot"
        return None

    def _cores_of(self, job: JobView) -> Column | int:
        """What the job would hold in each place."""
        return np.maximum(self._node_slots, job.cores) if job.exclusive else job.cores

    def _places_for(self, job: JobView, system: SystemView) -> Column:
        """Whether each place is on a node that the job may use."""
        usable = np.zeros(system.cluster.node_count, dtype=bool)
        usable[system.usable_nodes(job)] = True
        return np.asarray(usable[self._node])

    def _retire_pilots(self, system: SystemView) -> None:
        """A pilot at the end of its life takes no more payloads, and leaves with the last of those past their limit."""
        while self._expiries and self._expiries[0][0] <= system.now:
            _, place = heapq.heappop(self._expiries)
            self._expired.add(place)
            self._on_expiry(place, system)
        for place in [place for place in self._expired if self._free[place] == self._size[place]]:
            self._living.pop(place).left = system.now
            self._due[place] = inf
            self._expired.remove(place)

    def _bind_payloads(self, system: SystemView) -> None:
        """Start, in submit order, every waiting job for which some pilot has room and time."""
        refused: dict[tuple[object, ...], float] = {}  # by request, the shortest limit that found no place
        for job in likely_jobs(self._queue, system.now, self._windows):
            if job.limit < refused.get(request_of(job), inf):
                if self._start_payload(job, system):
                    self._dequeue(job)
                else:
                    refused[request_of(job)] = job.limit

    def _windows(self) -> Windows:
        order = np.argsort(-self._free)
        free, until = self._free[order], np.maximum.accumulate(self._due[order])
        last_of_size = free != np.append(free[1:], 0)
        return list(zip(free[last_of_size].tolist(), until[last_of_size].tolist(), strict=True))

    def _start_payload(self, job: JobView, system: SystemView) -> bool:
        fitting = (self._free >= self._cores_of(job)) & (self._due >= system.now + job.limit)
        for resource, needed in (("memory", job.memory - _ROUNDING), ("gpus", job.gpus)):
            if needed > 0:  # or a job that asked for cores on any nodes would be split between pilots
                fitting &= system.free_on_nodes(resource)[self._node] >= needed
        places = np.flatnonzero(fitting)
        places = places[np.argsort(self._due[places] == inf, kind="stable")]  # living pilots first
        nodes = self._node[places]
        run = self._try_start(job, list(dict.fromkeys(nodes.tolist())), reason="payload")
        if run is None:
            return False
        assert run.node_ids is not None
        place = int(places[np.argmax(nodes == run.node_ids[0])])
        if place not in self._living:
            self._launch(place, system)
        self._free[place] -= run.cores
        self._payloads[job] = place, run.cores
        self._living[place].rows.append(run.row)
        return True

    def _try_start(self, job: JobView, nodes: list[int], **how: Any) -> RunView | None:
        """Start the job on the first of `nodes` that takes it: memory, a reservation or the load may bar any."""
        self.starting = job
        try:
            return self._system.start(job, nodes=nodes, **how)
        except PolicyError:
            return None
        finally:
            self.starting = None

    def _launch(self, place: int, system: SystemView) -> None:
        due = self._due[place] = system.now + self._lifetime
        self._living[place] = PilotRecord(int(self._size[place]), system.now, due, due)
        self._pilots.append(self._living[place])
        heapq.heappush(self._expiries, (due, place))
        system.wake_at(due)


def likely_jobs(queue: JobQueue, now: float, windows: Callable[[], Windows]) -> Iterator[JobView]:
    """Yield, in queue order, the jobs that fit the windows, which shrink as the caller starts jobs.

    The front of a long queue usually fills the room. Only if it does not is the rest looked up, by size and limit.
    """
    room = windows() if len(queue) else []
    front = queue.ranked(now, _FRONT)

    def rest() -> Iterator[Entry]:
        if room and len(queue):
            yield from sorted(entry for entry in queue.within(room.copy(), now) if entry > front[-1])

    for _, _, job in chain(front, rest()):
        if not room or not len(queue) or room[0][0] < queue.claims[0]:
            return
        if job in queue and any(job.cores <= cores and now + job.limit <= until for cores, until in room):
            yield job
            room = windows()


def request_of(job: JobView) -> tuple[object, ...]:
    """Return all but the limit of what decides where a job can start."""
    return job.cores, job.memory if job.memory > 0 else 0, job.gpus, job.queue, job.features, job.user, job.exclusive
