"""The waiting jobs, as records: one for each partition of a job, shared by the alike jobs that come with it."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import deque
from math import inf
from operator import attrgetter

import cython
from msgspec.structs import replace

from policies.slurm.ranking import Ranking
from policies.slurm.records import Array, Owner, Record, Request, Scope
from policies.slurm.tres import Tres
from simulator import JobView, SystemView

# With the planner's class, the memory and the least limit, this is all that a pass or a limit sees of a job.
_REQUEST = attrgetter(
    "array", "limit", "user", "account", "qos", "queue", "nice", "reservation", "nodes", "cores", "any_nodes", "gpus",
    "gpu_type", "gres", "licenses",
)  # fmt: skip


class Queue:
    """Makes and empties the records, and tells the ranking of them."""

    def __init__(self, system: SystemView, ranking: Ranking, tres: Tres, reservations: dict[str, Scope]) -> None:
        self._ranking, self._tres, self._reservations = ranking, tres, reservations
        self._request_class = system.planner.request_class
        self.records: dict[int, Record] = {}
        """The (first) record of each waiting job, by its index."""
        self.claims: list[int] = []
        """Of the records, rising."""
        self._requests: dict[int, Request] = {}
        self._arrays: dict[str, Array] = {}
        self._last: Record | None = None
        self._serial = 0

    def add(self, job: JobView, owners: list[Owner], submit: float, eligible: float, accrues_from: float) -> None:
        """Queue a job in each owner's partition. `submit` breaks ties, and its age runs from `accrues_from`."""
        array: Array | None = None
        last: Record | None = self._last
        if job.array:
            array = self.join_array(job)
            last = array.last
        same_times = last is not None and last.submit == submit and last.eligible == eligible
        if same_times and last is not None and last.accrues_from == accrues_from and self._may_join(job, last):
            last.tasks.append(job)
            _set_count(last, last.count + 1)
        else:
            last = self._add_records(job, owners, array, submit, eligible, accrues_from)
        self.records[job.index] = self._last = last
        if array is not None:
            array.last = last

    def remove(self, job: JobView) -> Record:
        """Take a waiting job out, and return its record. It stays a member of its array until `leave_array`."""
        record: Record = self.records.pop(job.index)
        record.tasks.remove(job)
        _set_count(record, record.count - 1)
        if not record.count:
            for sibling in record.siblings or (record,):
                self._retire(sibling)
        else:
            for sibling in record.siblings or (record,):
                self._move_up(sibling, job)
        return record

    def join_array(self, task: JobView) -> Array:
        """Count one more task that waits or runs, and return its array."""
        array: Array | None = self._arrays.get(task.array)
        if array is None:
            array = self._arrays[task.array] = Array(task)
        array.members += 1
        return array

    def leave_array(self, array: Array | None) -> None:
        """A task has ended, or left the queue without a start."""
        if array is not None:
            array.members -= 1
            if not array.members:
                del self._arrays[array.name]

    def withdraw(self, job: JobView) -> None:
        """Take out a job that will not start from here."""
        self.leave_array(self.remove(job).array)

    def start_accruing(self, job: JobView, now: float) -> None:
        """Let a waiting job gain age from now on."""
        sibling: Record
        record: Record = self.records[job.index]
        owners = []
        for sibling in record.siblings or (record,):
            owners.append(sibling.owner)
        self.remove(job)
        self.add(job, owners, record.submit, record.eligible, max(now, record.eligible))
        self.leave_array(record.array)

    def _may_join(self, job: JobView, last: Record) -> bool:
        """Jobs share a record only if no other job could come between them."""
        if not last.count:
            return False
        other = last.tasks[-1]
        if last.array is None and (job.index != other.index + 1 or self._ranking.any_niced or last.accrues_from == inf):
            return False
        return bool(
            _REQUEST(job) == _REQUEST(other)
            and _same(job.memory, other.memory)
            and _same(job.min_limit, other.min_limit)
            and self._request_class(job) == self._request_class(other)
        )

    def _add_records(
        self,
        job: JobView,
        owners: list[Owner],
        array: Array | None,
        submit: float,
        eligible: float,
        accrues_from: float,
    ) -> Record:
        owner: Owner
        tasks, records = deque((job,)), []
        for owner in owners:
            view = replace(job, queue=owner.partition.name) if "," in job.queue else job
            number = self._request_class(view)
            if number not in self._requests:
                self._requests[number] = Request()
            record: Record = Record(view, tasks, owner, self._requests[number])
            record.array, record.eligible, record.accrues_from = array, eligible, accrues_from
            record.submit = submit
            if array is not None and job.submit == array.submit:
                record.index = array.index
            self._serial = record.serial = self._serial + 1
            if self._reservations:
                record.scope = self._reservations.get(job.reservation, record.scope)
            if owner.counts_tres:
                record.amounts = self._tres.requested(view, owner.partition)
            self._ranking.add(record)
            record.scope.records += 1
            insort(self.claims, record.claim)
            records.append(record)
            record.siblings = records if len(owners) > 1 else None
        return records[0]

    def _move_up(self, record: Record, gone: JobView) -> None:
        """Let the first task that is left stand for the record. Only an array keeps the place of its first."""
        if record.job is gone:
            record.job = record.tasks[0]
        if record.array is None:
            self._ranking.move_up(record, record.tasks[0].index)

    def _retire(self, record: Record) -> None:
        record.scope.records -= 1
        del self.claims[bisect_left(self.claims, record.claim)]
        self._ranking.remove(record)
        # Without cycles, a record is freed at once.
        record.siblings = None
        if record.array is not None and record.array.last is record:
            record.array.last = None


def _set_count(record: Record, count: cython.long) -> None:
    sibling: Record
    record.count = count
    if record.siblings is not None:
        for sibling in record.siblings:
            sibling.count = count


def _same(one: float, other: float) -> bool:
    """Equal, or both unknown."""
    return one == other or (one != one and other != other)
