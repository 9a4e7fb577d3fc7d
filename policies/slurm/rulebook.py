"""Which limits bind a job: Slurm's order, in which one limit hides another of its kind."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from policies.slurm.fair_share import Usage
from policies.slurm.options import Association, Limit, Qos, Site
from policies.slurm.records import Owner, Rules, Tally
from policies.units import MINUTE
from simulator import Cluster, JobView

_UNITS = {"jobs": "running job", "node": "node", "cpu": "core", "mem": "megabyte", "gres/gpu": "GPU"}
_UNITS |= {"billing": "billing unit", "submitted": "submitted job", "accruing": "job that gains age"}
_NO_LIMIT = Limit()


class _Source(NamedTuple):
    """A limit, whose it is, and its kind. It hides the later limits of the kinds in `hides`."""

    whose: str
    limit: Limit
    kind: str
    hides: tuple[str, ...] = ()
    used: Limit = _NO_LIMIT
    decays: bool = True


class Rulebook:
    """Makes each limit's tally once, and gives every owner those that apply to it."""

    def __init__(self, site: Site, cluster: Cluster, now: float) -> None:
        self._site = site
        self._nodes_are_shared = bool(cluster.shared) and cluster.slot_count > cluster.node_count
        self._began = now
        self._tallies: dict[tuple[str, str, str, float], Tally] = {}
        self.budgets: list[Tally] = []
        """The limits on past minutes."""

    def apply(self, owner: Owner, job: JobView, path: Sequence[Association]) -> None:
        """Set the owner's limits. `path` leads from the job's association up to the root."""
        qos = self._site.qos_in_order(job.qos, owner.partition.settings)
        overall = _Source(f"user {job.user}", self._site.per_user, "overall")
        sources = [overall, *_of_qos(qos, job), *_of_associations(path, job)]
        hidden: set[tuple[str, str]] = set()
        for source in sources:
            for resource, maximum in _maxima(source.limit):
                if resource == "accruing":
                    continue
                rules = owner.submit_limits if resource == "submitted" else owner.limits
                tally = self._tally(source, resource, maximum)
                if tally not in rules.counted:  # sacctmgr repeats an account's MaxJobs for all below it
                    rules.counted.append(tally)
                    if (source.kind, resource) not in hidden:
                        rules.enforced.append(tally)
                hidden.update((kind, resource) for kind in source.hides)
        owner.node_limits = [tally for tally in owner.limits.enforced if tally.nodes is not None]
        if "accrue_always" not in self._site.priority_flags:
            own = [(name, one) for name, one in qos if name == job.qos]
            owner.accrue_limits = self._accrue_rules([overall, *_of_qos(own, job)], path, job)

    def _accrue_rules(self, of_qos: Iterable[_Source], path: Sequence[Association], job: JobView) -> Rules:
        """All of the job QOS's apply, or else the first association's that has one."""
        rules = Rules()
        for sources in (of_qos, *(_of_associations([one], job) for one in path)):
            level = [
                self._tally(one, "accruing", one.limit.accruing) for one in sources if one.limit.accruing is not None
            ]
            rules.counted.extend(tally for tally in level if tally not in rules.counted)
            rules.enforced.extend([] if rules.enforced else level)
        return rules

    def _tally(self, source: _Source, resource: str, maximum: float) -> Tally:
        key = (source.whose, source.kind, resource, maximum)
        if key in self._tallies:
            return self._tallies[key]
        in_minutes = "minutes" in source.kind
        tally = self._tallies[key] = Tally(source.whose, resource, maximum * MINUTE if in_minutes else maximum)
        tally.counts_remaining = in_minutes and (source.kind != "minutes" or self._site.safe_limits)
        if source.kind == "minutes":
            half_life = self._site.half_life if source.decays else 0.0
            tally.held = tally.used = MINUTE * dict(_maxima(source.used)).get(resource, 0.0)
            tally.usage, tally.decays = Usage(half_life, tally.used, self._began), half_life > 0
            self.budgets.append(tally)
        elif resource == "node" and self._nodes_are_shared and not in_minutes:
            tally.nodes = {}
        return tally


def describe(tally: Tally) -> str:
    """The limit in words."""
    unit = _UNITS.get(tally.resource, f"{tally.resource} unit")
    if tally.usage is not None:
        return f"{tally.whose} may use {tally.maximum / MINUTE:,.0f} {unit}-minutes"
    if tally.counts_remaining:
        return f"{tally.whose} may have {tally.maximum / MINUTE:,.0f} {unit}-minutes left to run"
    return f"{tally.whose} may have {tally.maximum:,.0f} {unit}" + "s" * (tally.maximum != 1)


def _of_qos(in_order: Iterable[tuple[str, Qos]], job: JobView) -> Iterator[_Source]:
    for name, qos in in_order:
        group, user, account = f"QOS {name}", f"user {job.user} in QOS {name}", f"account {job.account} in QOS {name}"
        yield _Source(group, qos.total, "total", ("total",))
        yield _Source(user, qos.per_user, "user", ("user", "association"))
        yield _Source(account, qos.per_account, "account", ("account", "association"))
        yield _Source(group, qos.minutes, "minutes", ("minutes",), decays="no_decay" not in qos.flags)
        yield _Source(group, qos.running_minutes, "running minutes", ("running minutes",))
        yield _Source(user, qos.running_minutes_per_user, "user's minutes", ("user's minutes",))
        yield _Source(account, qos.running_minutes_per_account, "account's minutes", ("account's minutes",))


def _of_associations(path: Iterable[Association], job: JobView) -> Iterator[_Source]:
    """Every account's group limits apply. A user has the nearest `per_user`."""
    user = f"user {job.user} in account {job.account}"
    for one in path:
        group = user if one.user else f"account {one.account}"
        yield _Source(group, one.total, "total")
        yield _Source(user, one.per_user, "association", ("association",))
        yield _Source(group, one.minutes, "minutes", used=one.used_minutes)
        yield _Source(group, one.running_minutes, "running minutes")


def _maxima(limit: Limit) -> list[tuple[str, float]]:
    named = {"jobs": limit.jobs, "node": limit.nodes, "cpu": limit.cores, "mem": limit.memory, "gres/gpu": limit.gpus}
    named |= {"billing": limit.billing, "submitted": limit.submitted, "accruing": limit.accruing, **limit.tres}
    return [(resource, maximum) for resource, maximum in named.items() if maximum is not None]
