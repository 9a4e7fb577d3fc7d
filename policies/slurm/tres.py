"""A job's trackable resources, by Slurm's names, and what they are billed and weigh in its priority."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from math import inf

from policies.slurm.options import Site
from policies.slurm.records import Scope
from simulator import Cluster, JobView, RunView


class Tres:
    """Amounts are totals over the job. `jobs` is always 1, so that a limit on jobs is like any other."""

    def __init__(self, site: Site, cluster: Cluster) -> None:
        self._cluster = cluster
        flags = set(site.priority_flags)
        self._weights = site.weights.tres
        self._normalized = not flags & {"no_normal_tres", "no_normal_all"}
        self._in_maximum: tuple[str, ...] = ()
        if flags & {"max_tres", "max_tres_gres"}:
            self._in_maximum = ("cpu", "mem", "node") if "max_tres_gres" in flags else ("cpu", "mem", "node", "gres/")
        self._groups = [group for group in cluster.groups for _ in range(group.nodes)] if cluster.shared else []
        self._totals: dict[Scope, Mapping[str, float]] = {}

    def requested(self, job: JobView, partition: Scope) -> dict[str, float]:
        """The least that the job will hold."""
        return self._amounts(job, partition, job.nodes, job.cores, job.memory, job.gpu_type)

    def allocated(self, run: RunView, partition: Scope) -> dict[str, float]:
        """What the attempt holds. Its GPUs have a type if it asked for one, or if its nodes have only one."""
        job = run.job
        memory, gpu_type = job.memory, job.gpu_type
        if self._groups and (job.all_memory or (job.gpus and not gpu_type)) and run.node_ids is not None:
            groups = [self._groups[node] for node in run.node_ids.tolist()]
            if job.all_memory:
                memory = sum(group.memory or 0.0 for group in groups)
            if not gpu_type and len(types := {name for group in groups for name in group.gpu_types}) == 1:
                [gpu_type] = types
        return self._amounts(job, partition, run.nodes, run.cores, memory, gpu_type)

    def priority(self, amounts: Mapping[str, float], partition: Scope) -> float:
        """PriorityWeightTRES: each weight times the job's share of what its partition has."""
        if not self._normalized:
            return sum(weight * amounts.get(name, 0.0) for name, weight in self._weights.items())
        totals = self._totals.get(partition) or self._totals.setdefault(partition, self._totals_of(partition))
        return sum(
            weight * amounts.get(name, 0.0) / (totals.get(name) or inf) for name, weight in self._weights.items()
        )

    def _amounts(
        self, job: JobView, partition: Scope, nodes: int, cores: int, memory: float, gpu_type: str
    ) -> dict[str, float]:
        amounts: dict[str, float] = {"jobs": 1, "node": nodes, "cpu": cores, "mem": round(memory) if memory > 0 else 0}
        if job.gpus:
            amounts["gres/gpu"] = job.gpus
            if gpu_type:
                amounts[f"gres/gpu:{gpu_type.lower()}"] = job.gpus
        if job.gres or job.licenses:
            amounts.update((f"gres/{name}", count * nodes) for name, count in counted_names(job.gres))
            amounts.update((f"license/{name}", count) for name, count in counted_names(job.licenses))
        weights = partition.settings.billing
        amounts["billing"] = self._billing(amounts, weights) if weights else cores
        return amounts

    def _billing(self, amounts: Mapping[str, float], weights: Mapping[str, float]) -> float:
        largest = added = 0.0
        for name, weight in weights.items():
            term = weight * amounts.get(name, 0.0)
            if name.startswith(self._in_maximum):
                largest = max(largest, term)
            else:
                added += term
        return largest + added

    def _totals_of(self, partition: Scope) -> dict[str, float]:
        totals = defaultdict(float, {f"license/{name.lower()}": float(n) for name, n in self._cluster.licenses.items()})
        for place, group in enumerate(self._cluster.groups):
            if partition.groups >> place & 1:
                each = {"node": 1, "cpu": group.slots, "mem": group.memory, "gres/gpu": group.gpus}
                each |= {f"gres/gpu:{name}": count for name, count in group.gpu_types.items()}
                each |= {f"gres/{name}": count for name, count in group.gres.items()}
                for name, amount in each.items():
                    totals[name.lower()] += group.nodes * (amount or 0)
        return totals


def counted_names(text: str) -> Iterator[tuple[str, int]]:
    """The names, in lower case, and counts of a list such as `matlab:2,ansys`."""
    for item in filter(None, text.lower().replace(" ", "").split(",")):
        name, _, count = item.rpartition(":")
        yield (name, int(count)) if name and count.isdecimal() else (item, 1)
