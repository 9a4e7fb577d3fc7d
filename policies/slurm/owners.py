"""Works out, once, all that follows from a job's user, account, QOS and partition."""

from collections.abc import Sequence
from math import inf

from policies.slurm.accounts import Accounts
from policies.slurm.fair_share import FairShare
from policies.slurm.options import Association, Qos, Site
from policies.slurm.partitions import Partitions
from policies.slurm.preemption import Preemptor
from policies.slurm.records import Owner, Quota, Rank, Scope
from policies.slurm.rulebook import Rulebook
from simulator import Cluster, JobView

_PLAIN_QOS = Qos()


class Owners:
    """The `Owner` of each kind of job. `now` is when the first job arrives, and the given usage holds."""

    def __init__(self, site: Site, cluster: Cluster, preemptor: Preemptor, now: float) -> None:
        self._site = site
        self._preemptor = preemptor
        self._accounts = Accounts(site.associations)
        self.partitions = Partitions(site, cluster)
        self.rulebook = Rulebook(site, cluster, now)
        self.fair_share = FairShare(site.associations, site.half_life, site.priority_flags, site.dampening, now)
        self._owners: dict[tuple[str, str, str, str], list[Owner]] = {}
        self._quotas: dict[tuple[str, ...], Quota] = {}
        self._ranks = {name: Rank() for name in site.qos}
        for name, qos in site.qos.items():
            for victim in qos.preempt:
                if victim != name and site.preemption.by == "qos":
                    self._ranks.setdefault(victim, Rank()).preemptors.append(self._ranks[name])
        self._highest = {
            "part": max((one.priority for one in site.partitions.values()), default=1),
            "qos": max((one.priority for one in site.qos.values()), default=1),
            "assoc": max((one.priority or 0 for one in site.associations), default=1),
        }

    def of(self, job: JobView) -> list[Owner]:
        """One for each of the job's partitions."""
        key = (job.user, job.account, job.qos, job.queue)
        owners = self._owners.get(key)
        if owners is None:
            owners = self._owners[key] = [self._make(job, partition) for partition in self.partitions.of(job.queue)]
        return owners

    def _make(self, job: JobView, partition: Scope) -> Owner:
        site, owner = self._site, Owner(partition, job.qos)
        qos, path = site.qos.get(job.qos, _PLAIN_QOS), self._accounts.path(job.account, job.user)
        self._set_priority(owner, job, qos, path)
        self.rulebook.apply(owner, job, path)
        self._preemptor.apply(owner)
        owner.usage_factor = qos.usage_factor
        owner.counts_tres = bool(owner.limits.counted or site.weights.tres or partition.settings.billing)
        owner.quotas = self._quotas_of(job, partition.name)
        owner.no_reserve = "no_reserve" in qos.flags
        thresholds = (qos.min_prio_threshold, *(one.min_prio_threshold for one in path))
        owner.min_prio_reserve = next(filter(None, thresholds), site.parameters.bf_min_prio_reserve)
        over_time = partition.settings.over_time_limit
        over_time = site.over_time_limit if over_time is None else over_time
        owner.over_time = -1.0 if over_time is None else inf if isinstance(over_time, str) else over_time
        return owner

    def _set_priority(self, owner: Owner, job: JobView, qos: Qos, path: Sequence[Association]) -> None:
        weights = self._site.weights
        if weights.fair_share:
            owner.share = self.fair_share.user(job.account, job.user)
        owner.rank = self._ranks.get(job.qos, owner.rank)
        owner.partition_priority = self._weighted(weights.partition, owner.partition.settings.priority, "part")
        owner.qos_priority = self._weighted(weights.qos, qos.priority, "qos")
        inherited = next((one.priority for one in path if one.priority is not None), 0)
        owner.association_priority = self._weighted(weights.association, inherited, "assoc")

    def _weighted(self, weight: int, priority: int, factor: str) -> float:
        is_raw = {f"no_normal_{factor}", "no_normal_all"}.intersection(self._site.priority_flags)
        return weight * priority / (1 if is_raw else self._highest[factor] or 1)

    def _quotas_of(self, job: JobView, partition: str) -> list[Quota]:
        parameters = self._site.parameters
        maxima: dict[tuple[str, ...], float] = {
            ("user", job.user): parameters.bf_max_job_user,
            ("part", partition): parameters.bf_max_job_part,
            ("user_part", job.user, partition): parameters.bf_max_job_user_part,
            ("assoc", job.user, job.account): parameters.bf_max_job_assoc,
        }
        return [self._quotas.setdefault(key, Quota(maximum)) for key, maximum in maxima.items() if maximum < inf]
