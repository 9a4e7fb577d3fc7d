"""Limits on what the running jobs of a user, an account or a QOS may hold."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import asdict

from policies.slurm.accounts import Accounts
from policies.slurm.options import Limit, Partition, Qos
from simulator import JobView, RunView

_UNITS = {"jobs": "running job", "nodes": "node", "cores": "core", "memory": "megabyte", "gpus": "GPU"}


class _Tally(NamedTuple):
    """One resource that some group of jobs holds."""

    whose: str
    resource: str
    maximum: float


class _Rules(NamedTuple):
    enforced: list[_Tally]
    counted: list[_Tally]
    """Also those that another limit overrides for this job: they still bind others."""


class Limits:
    """As in Slurm, the partition's QOS overrides the job's, and both override the associations' limits of that kind."""

    def __init__(
        self, per_user: Limit, partitions: Mapping[str, Partition], qos: Mapping[str, Qos], accounts: Accounts
    ) -> None:
        self._per_user = per_user
        self._partitions = partitions
        self._qos = qos
        self._accounts = accounts
        self._rules_of_kind: dict[tuple[str, ...], _Rules] = {}
        self._rules: dict[int, _Rules] = {}  # by job index, for the jobs that have any
        self._held: Counter[_Tally] = Counter()
        self._running: dict[int, dict[str, float]] = {}

    def add(self, job: JobView, partition: str) -> str | None:
        """Take on a job; or return the limit that it is over by itself."""
        kind = (job.user, job.account, job.qos, partition)
        rules = self._rules_of_kind.get(kind)
        if rules is None:
            rules = self._rules_of_kind[kind] = self._find_rules(job, partition)
        if not rules.counted:
            return None
        need = _amounts(job, job.nodes, job.cores)
        for tally in rules.enforced:
            if need[tally.resource] > tally.maximum:
                return _describe(tally)
        self._rules[job.index] = rules
        return None

    def reached(self, job: JobView) -> str | None:
        """The limit that the job would pass if it started now."""
        rules = self._rules.get(job.index)
        if rules is None:
            return None
        need = _amounts(job, job.nodes, job.cores)
        return next((_describe(t) for t in rules.enforced if self._held[t] + need[t.resource] > t.maximum), None)

    def start(self, run: RunView) -> None:
        if rules := self._rules.get(run.job.index):
            amounts = self._running[run.job.index] = _amounts(run.job, run.nodes, run.cores)
            self._held.update({tally: amounts[tally.resource] for tally in rules.counted})

    def end(self, job: JobView) -> None:
        if amounts := self._running.pop(job.index, None):
            self._held.subtract({tally: amounts[tally.resource] for tally in self._rules.pop(job.index).counted})

    def _find_rules(self, job: JobView, partition: str) -> _Rules:
        rules = _Rules([], [])
        overridden: set[tuple[str, str]] = set()
        for scope, whose, limit, overrides in self._limits(job, partition):
            for resource, maximum in asdict(limit).items():
                if maximum is None:
                    continue
                rules.counted.append(_Tally(whose, resource, maximum))
                if (scope, resource) not in overridden:
                    rules.enforced.append(rules.counted[-1])
                if overrides:
                    overridden.add((scope, resource))
        return rules

    def _limits(self, job: JobView, partition: str) -> Iterator[tuple[str, str, Limit, bool]]:
        """(scope, whose, limit, whether it overrides later ones of that scope), in order of precedence."""
        yield "everywhere", f"user {job.user}", self._per_user, False
        for name in dict.fromkeys((self._partitions.get(partition, Partition()).qos, job.qos)):
            if qos := self._qos.get(name):
                yield "total", f"QOS {name}", qos.total, True
                yield "user", f"user {job.user} in QOS {name}", qos.per_user, True
                yield "account", f"account {job.account} in QOS {name}", qos.per_account, True
        user = f"user {job.user} in account {job.account}"
        for one in self._accounts.path(job.account, job.user):
            yield "total", user if one.user else f"account {one.account}", one.total, False
            yield "user", user, one.per_user, True


def _amounts(job: JobView, nodes: int, cores: int) -> dict[str, float]:
    memory = round(job.memory) if job.memory > 0 else 0
    return {"jobs": 1, "nodes": nodes, "cores": cores, "memory": memory, "gpus": job.gpus}


def _describe(tally: _Tally) -> str:
    return f"{tally.whose} may have {tally.maximum:,.0f} {_UNITS[tally.resource]}" + "s" * (tally.maximum != 1)
