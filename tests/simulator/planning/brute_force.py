"""Random small machines and jobs, and a planner that tries every set of nodes at every time."""

import random
from dataclasses import dataclass
from itertools import combinations

from simulator import Layer
from tests.support import jobs


def random_cluster(rng: random.Random, outages=False):
    def group(name):
        return {
            "name": name,
            "nodes": rng.randint(1, 2),
            "cores": rng.choice([2, 4, 6]),
            "memory": f"{rng.choice([12, 24, 48])}MB",
            "gpus": rng.choice([0, 2]),
            "features": rng.choice([[], ["ssd"]]),
        }

    def period():
        return {"start": rng.randint(0, 30), "duration": rng.randint(1, 8), "nodes": rng.choice([None, 1, 2, "b"])}

    return {
        "groups": [group(name) for name in "abc"],
        "partitions": [{"name": "all", "groups": list("abc"), "default": True}, {"name": "ac", "groups": list("ac")}],
        "shared": rng.random() < 0.7,
        "placement": rng.choice(["first_fit", "pack", "spread", "best_fit", "contiguous"]),
        "reservations": [period() | {"users": rng.choice([[], ["ann"]])} for _ in range(rng.randint(0, 2))],
        "outages": [period() for _ in range(rng.randint(0, 2) * outages)],
    }


def random_jobs(rng: random.Random, exact=False, count=20):
    """The first job fits any machine, and is submitted at 0 so that reservations count from there."""

    def draw(first, options):
        return [first, *rng.choices(options, k=count - 1)]

    limit, nodes = draw(1, range(1, 11)), draw(1, [0, 0, 1, 1, 2, 3])
    cores = [1] + [rng.randint(max(n, 1), 4 * n or 10) for n in nodes[1:]]
    return jobs(
        sorted(draw(0, range(20))),
        limit if exact else [rng.randint(0, time + 2) for time in limit],
        nodes,
        limit,
        cores=cores,
        memory=[size * each for size, each in zip(cores, draw(0, [0, 3, 6, 9]), strict=True)],
        gpus=[n * each for n, each in zip(nodes, draw(0, [0, 0, 0, 1]), strict=True)],
        features=draw("", ["", "", "", "ssd"]),
        exclusive=draw(False, [False] * 5 + [True]),
        queue=draw("", ["", "all", "ac"]),
        user=draw("bob", ["ann", "bob"]),
    )


@dataclass
class Holding:
    start: float
    end: float
    node: int
    amounts: tuple


def holdings_of(run, end):
    """What a run holds. A job with loose cores on whole nodes leaves no slot, so its memory does not matter."""
    job = run.job
    return [
        Holding(run.start, end, node, (cores, job.memory * share, job.gpus / run.nodes))
        for node, cores in zip(run.node_ids.tolist(), run.node_cores.tolist(), strict=True)
        for share in [min(cores / run.cores, 1) if job.any_nodes else 1 / run.nodes]
    ]


def earliest(job, cluster, holdings, blocks, now):
    times = sorted({now} | {one.end for one in [*holdings, *blocks] if one.end > now})
    return next((time for time in times if can_start(job, cluster, holdings, blocks, time, time + job.limit)), None)


def can_start(job, cluster, holdings, blocks, start, end):
    groups = [group for group in cluster.groups for _ in range(group.nodes)]
    room = {
        node: _room(group, [one for one in holdings if one.node == node], start, end)
        for node, group in enumerate(groups)
        if _open_to(job, node, group, blocks, start, end)
    }
    if job.exclusive or not cluster.shared:
        room = {node: left for node, left in room.items() if left[0] == groups[node].cores}
    return any(
        _holds(job, [room[node] for node in nodes])
        for size in (range(1, len(room) + 1) if job.any_nodes else [job.nodes])
        for nodes in combinations(room, size)
        if cluster.placement != "contiguous" or nodes[-1] - nodes[0] == size - 1
    )


def _open_to(job, node, group, blocks, start, end):
    barred = any(
        block.start < end and start < block.end and job.user not in block.users and node in (block.node_ids or [node])
        for block in blocks
    )
    return not barred and (job.queue != "ac" or group.name != "b") and job.features in ("", *group.features)


def _room(group, holdings, start, end):
    moments = {start} | {one.start for one in holdings if start < one.start < end}
    return [
        total - max(sum(one.amounts[i] for one in holdings if one.start <= time < one.end) for time in moments)
        for i, total in enumerate((group.cores, group.memory, group.gpus))
    ]


def _holds(job, rooms):
    if job.any_nodes:
        each = job.memory / job.cores
        cores = [min(slots, (memory + 1e-3) // each if each else slots) for slots, memory, _ in rooms]
        return min(cores) > 0 and sum(cores) >= job.cores
    shares = [(job.cores + i) // job.nodes for i in range(job.nodes)]
    return all(
        slots >= share and memory + 1e-3 >= job.memory / job.nodes and gpus >= job.gpus / job.nodes
        for (slots, memory, gpus), share in zip(sorted(rooms), shares, strict=True)
    )


class Watched(Layer):
    """Calls `check(system, started)` after each pass of a policy."""

    uses_nodes = True

    def __init__(self, base, check):
        super().__init__(base)
        self._check = check

    def schedule(self, system):
        before = set(system.running)
        super().schedule(system)
        self._check(system, [run for run in system.running if run not in before])
