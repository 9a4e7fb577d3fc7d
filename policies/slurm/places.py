"""Limits on how many jobs may be submitted, or gain age: a job waits its turn for a place."""

from collections import OrderedDict
from heapq import heapify, heappop, heappush

from policies.slurm.records import Rules, Tally
from simulator import JobView


class Places:
    """A line of jobs for each set of rules. It is looked at only when the limit that stopped it has room again."""

    def __init__(self) -> None:
        self.waiting: dict[int, Rules] = {}
        """The rules of each job without a place, by its index."""
        self.freed: set[Tally] = set()
        self._holders: dict[int, Rules] = {}
        self._lines: dict[Rules, OrderedDict[int, JobView]] = {}
        self._stopped_by: dict[Tally, dict[Rules, None]] = {}

    def full(self, rules: Rules) -> Tally | None:
        """A limit that has no place left."""
        return next((tally for tally in rules.enforced if tally.held >= tally.maximum), None)

    def take(self, job: JobView, rules: Rules) -> None:
        """Give the job a place, whether or not there is one."""
        self._holders[job.index] = rules
        for tally in rules.counted:
            tally.held += 1

    def ask(self, job: JobView, rules: Rules) -> bool:
        """Give the job a place, or else put it in line."""
        if not self._lines.get(rules) and not self._is_stopped(rules):
            self.take(job, rules)
            return True
        self.waiting[job.index] = rules
        self._lines.setdefault(rules, OrderedDict())[job.index] = job
        return False

    def leave(self, job: JobView) -> None:
        """Take the job out of its place or its line, if it has either."""
        if rules := self.waiting.pop(job.index, None):
            del self._lines[rules][job.index]
        elif rules := self._holders.pop(job.index, None):
            for tally in rules.counted:
                tally.held -= 1
                if tally in self._stopped_by:
                    self.freed.add(tally)

    def admit(self) -> list[JobView]:
        """Give the places that have come free to the jobs that were submitted first, and return those."""
        stopped = {rules for tally in self.freed for rules in self._stopped_by.pop(tally)}
        self.freed.clear()
        heads = [(next(iter(self._lines[rules])), rules) for rules in stopped if self._lines[rules]]
        heapify(heads)
        admitted = []
        while heads:
            index, rules = heappop(heads)
            if not self._is_stopped(rules):
                line = self._lines[rules]
                admitted.append(line.pop(index))
                self.take(admitted[-1], self.waiting.pop(index))
                if line:
                    heappush(heads, (next(iter(line)), rules))
        return admitted

    def _is_stopped(self, rules: Rules) -> bool:
        if tally := self.full(rules):
            self._stopped_by.setdefault(tally, {})[rules] = None
        return tally is not None
