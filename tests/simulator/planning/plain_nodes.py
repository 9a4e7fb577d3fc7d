"""What a job asks of a node and which nodes it gets, read from docs/reference/clusters.md as literally as possible."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby
from math import floor, inf

from workloads._common.hostlist import expand_hostlist


def counts(text):
    pairs = [(*item.split(":"), 1) for item in text.split(",") if item]
    return Counter({pair[0]: int(pair[1]) for pair in pairs})


class Node:
    def __init__(self, number, name, group):
        self.number, self.name, self.group = number, name, group
        limited = {"slots": group.slots, "unreserved": group.slots, "memory": group.memory, "gpus": group.gpus}
        self.has = Counter({name: inf if amount is None else amount for name, amount in limited.items()})
        self.has.update({f"gpu:{name}": count for name, count in group.gpu_types.items()})
        self.has.update({f"gres:{name}": count for name, count in group.gres.items()})


def nodes_of(cluster, series):
    nodes = []
    for group in cluster.groups:
        for name in expand_hostlist(group.hosts) or [""] * group.nodes:
            nodes.append(Node(len(nodes), name, group))
    for block in (one.first for one in series if one.first.cores):
        for node in nodes:
            node.has[f"slots of {block.name}"] = block.cores * covers(block, node)
    return nodes


def covers(block, node):
    return block.node_ids is None or node.number in block.node_ids


class Way:
    """A job in one of its partitions, within a reservation that it names or outside all."""

    def __init__(self, job, cluster, partition, series, opens):
        self.job, self.cluster, self.partition, self.series, self.opens = job, cluster, partition, series, opens
        self.task = job.cores_per_task or 1
        self.tasks = job.cores // self.task
        self.required = set(expand_hostlist(job.required_nodes))
        self.in_cores = bool(series and series.first.cores)
        self.exclusive = job.exclusive or not cluster.shared
        self.exclusive_user = cluster.shared and (job.exclusive_user or bool(partition and partition.exclusive_user))
        self.least_loaded = cluster.placement == "least_loaded" or bool(partition and partition.least_loaded)
        self.licenses = counts(job.licenses)

    def may_start(self, time):
        return time >= self.opens and (not self.series or any(one.start <= time < one.end for one in self.series))

    def is_admitted(self, block):
        if block.cores:
            return self.in_cores
        return self.job.user in block.users or bool(block.named and self.series and block.name == self.job.reservation)

    def suits(self, node):
        job = self.job
        return (
            (not self.partition or node.group.name in self.partition.groups)
            and (node.group.features is None or job.features in ("", *node.group.features))
            and node.name not in expand_hostlist(job.excluded_nodes)
            and (len(self.required) < job.nodes or node.name in self.required)
            and (not self.series or covers(self.series.first, node))
            and self.asks(self.task_counts()[-1]) <= node.has
        )

    def task_counts(self):
        """How many such tasks one node may offer, falling. Best fit also counts those that the job does not need."""
        if self.job.any_nodes:
            return range(max(group.cores for group in self.cluster.groups), 0, -1)
        return sorted({self.tasks // self.job.nodes, -(-self.tasks // self.job.nodes)}, reverse=True)

    def asks(self, tasks):
        """What it needs of a node that gets so many of its tasks."""
        job = self.job
        pieces, here = (self.tasks, tasks) if job.any_nodes else (job.nodes, 1)
        asked = Counter({f"gres:{name}": count for name, count in counts(job.gres).items()})
        asked["slots"] = asked[f"slots of {job.reservation}" if self.in_cores else "unreserved"] = tasks * self.task
        if job.memory > 0 and not job.all_memory:
            asked["memory"] = here * floor(job.memory / pieces * 2**20) / 2**20
        asked["gpus"] = here * -(-job.gpus // pieces)
        if job.gpu_type:
            asked[f"gpu:{job.gpu_type}"] = asked["gpus"]
        return +asked

    def holds(self, node, tasks):
        held = self.asks(tasks)
        if self.exclusive:
            held |= Counter(dict.fromkeys({"slots", "unreserved"} & held.keys(), node.has["slots"]))
        if self.job.all_memory and node.has["memory"] < inf:
            held["memory"] = node.has["memory"]
        if not self.cluster.memory_is_consumable:
            del held["memory"]
        return held

    def assign(self, offers, order):
        """Each node's tasks, taking the nodes in this order; None if they do not hold the job."""
        given = {}
        if self.job.any_nodes:
            for node in order:
                given[node] = min(offers[node], self.tasks - sum(given.values()))
        else:
            even, wide = divmod(self.tasks, self.job.nodes)
            narrow = self.job.nodes - wide
            for node in order:
                if wide and offers[node] > even:
                    given[node], wide = even + 1, wide - 1
                elif narrow:
                    given[node], narrow = even, narrow - 1
        given = {node: tasks for node, tasks in given.items() if tasks}
        has_required = len(self.required) >= self.job.nodes or self.required <= {node.name for node in given}
        return given if sum(given.values()) == self.tasks and has_required else None

    def place(self, offers, rank):
        """The first place by `rank`, which gives each node's sort key."""
        order = sorted(offers, key=lambda node: (node.name not in self.required, rank(node), node.number))
        if self.cluster.placement != "contiguous" or self.required:
            return self.assign(offers, order)
        for first in order:
            row = next(row for row in stretches(offers) if first in row)
            row = row[row.index(first) :]
            if given := self.assign(offers, row if self.job.any_nodes else row[: self.job.nodes]):
                return given
        return None

    def best_fit_order(self, offers, tier, free):
        """The nodes that `best_fit` takes first, from the tier that completes the job."""

        def size(nodes):
            return sum(offers[node] for node in nodes) if self.job.any_nodes else len(nodes)

        rest, order = self.tasks if self.job.any_nodes else self.job.nodes, []
        for level in sorted(set(map(tier, offers))):
            rows = stretches([node for node in offers if tier(node) == level])
            if sum(map(size, rows)) < rest:
                rest -= sum(map(size, rows))
                continue
            while size(largest := max(rows, key=size)) < rest:
                order, rest = order + largest, rest - size(largest)
                rows.remove(largest)
            last = min((row for row in rows if size(row) >= rest), key=size)
            alone = sorted((node for node in last if size([node]) >= rest), key=lambda n: (size([n]), free(n)))
            return order + alone[:1] + last
        return []


def stretches(nodes):
    """Rising nodes, as runs of consecutive ones."""
    return [[node for _, node in run] for _, run in groupby(enumerate(nodes), lambda pair: pair[1].number - pair[0])]


@dataclass(eq=False)
class Hold:
    """An attempt or a booking."""

    way: Way
    amounts: dict
    """By node."""
    start: float
    end: float
    limit_end: float
    whole_nodes: bool = False
    suspended: bool = False
    licenses: Counter = field(default_factory=Counter)

    def on(self, node, without_slots=False):
        held = self.amounts.get(node, {})
        if self.suspended or without_slots:
            return {name: amount for name, amount in held.items() if "slots" not in name and name != "unreserved"}
        return held
