"""Random small sites that use every resource rule. As a program, it prints their schedules without the extensions."""

import json
import random
import sys

POLICIES = ("easy", "conservative", "slurm")


def random_cluster(rng):
    def group(name):
        nodes = rng.randint(1, 3)
        return {
            "name": name,
            "hosts": f"{name}[1-{nodes}]",
            "nodes": nodes,
            "cores": rng.choice([4, 4, 6]),
            "memory": f"{rng.choice([24, 48])}MB",
            "gpu_types": rng.choice([{}, {"a100": 2}, {"a100": 1, "t4": 2}]) if name != "a" else {"t4": 2},
            "gres": rng.choice([{}, {"disk": 3}]) if name != "a" else {"disk": 2},
            "features": rng.choice([[], ["ssd"]]),
            "weight": rng.choice([1, 1, 2]),
        }

    def period():
        start = rng.randint(0, 30) * 10
        repeats = {"every": 150, "until": start + 400} if rng.random() < 0.25 else {}
        return {"start": start, "duration": rng.randint(1, 9) * 10, "nodes": rng.choice([None, 1, 2, "b"]), **repeats}

    def partition(name, groups):
        flags = {"least_loaded": rng.random() < 0.1, "exclusive_user": rng.random() < 0.1}
        return {"name": name, "groups": list(groups), "default": name == "p", **flags}

    shared = rng.random() < 0.8
    kinds = [{}, {"users": ["ann"]}, {"named": True}] + [{"named": True, "cores": 2}, {"cores": 1}] * shared
    return {
        "groups": [group(name) for name in "abc"],
        "partitions": [partition("p", "abc"), partition("q", rng.choice(["ac", "b", "bc"]))],
        "shared": shared,
        "placement": rng.choice(["first_fit", "pack", "spread", "best_fit", "best_fit", "contiguous", "least_loaded"]),
        "memory_is_consumable": rng.random() < 0.85,
        "licenses": {"cfd": 3},
        "reservations": [period() | rng.choice(kinds) | {"name": f"r{n}"} for n in range(rng.choice([0, 0, 1, 2]))],
        "outages": [period() | {"jobs": rng.choice(["requeue", "fail", "drain"])}] * (rng.random() < 0.3),
        "power": {"sleep_after": 30, "boot_time": rng.choice([0, 10])} if rng.random() < 0.15 else None,
    }


def random_jobs(rng, count):
    """Times lie on a coarse grid, so there are ties. Each site uses some of the rare requests, and repeats jobs."""
    rare = {
        "features": ["ssd"],
        "exclusive": [True],
        "gres": ["disk", "disk:2"],
        "licenses": ["cfd", "cfd:2"],
        "required_nodes": ["a1", "a1,c1"],
        "excluded_nodes": ["a1", "b1,c1"],
        "all_memory": [True],
        "exclusive_user": [True],
        "reservation": ["r0", "r1"],
        "gpu_type": ["a100", "t4"],
    }
    used = rng.sample(sorted(rare), rng.randint(1, 6))

    def job():
        nodes, task = rng.choice([0, 0, 1, 1, 1, 2, 3]), rng.choice([0, 0, 1, 2])
        tasks = rng.randint(max(nodes, 1), (4 * nodes or 10) // (task or 1))
        asked = {name: rng.choice(rare[name]) if rng.random() < 0.2 else type(rare[name][0])() for name in used}
        has_gpus = asked.get("gpu_type") or rng.random() < 0.2
        return asked | {
            "submit": rng.randint(0, 20) * 10,
            "limit": rng.randint(1, 10) * 10,
            "nodes": nodes,
            "cores": tasks * (task or 1),
            "cores_per_task": task,
            "memory": tasks * rng.choice([0, 3, 5, 10]),
            "gpus": (nodes or min(tasks, 3)) * rng.choice([1, 1, 2]) if has_gpus else 0,
            "queue": rng.choice(["p", "p", "q", "q,p"]),
            "user": rng.choice(["ann", "bob", "cy"]),
            "qos": rng.choice(["high", "low"]),
        }

    rows = [job()]
    while len(rows) < count:
        rows.append(rng.choice(rows[-3:]) | {"limit": rng.randint(1, 10) * 10} if rng.random() < 0.3 else job())
    rows = [row | {"run": rng.randint(0, row["limit"] // 10 + 1) * 10} for row in rows]
    rows[0] = {name: type(value)() for name, value in rows[0].items()} | {"limit": 10, "cores": 1, "queue": "p"}
    return {name: [row[name] for row in rows] for name in rows[0]}


def random_policy(rng, name):
    if name == "easy":
        return rng.choice([{"name": "easy", "depth": rng.choice([1, 1, 3])}, "easy", "easy++", "easy-sjbf"])
    if name == "conservative":
        return name
    return {
        "name": "slurm",
        "weights": rng.choice([{}, {"age": 1000, "size": 300}]),
        "max_age": 400,
        "calc_period": 45,
        "bf_window": rng.choice([60, 10_000]),
        "bf_resolution": rng.choice([1, 20]),
        "bf_licenses": rng.random() < 0.5,
        "per_user": rng.choice([{}, {}, {"jobs": 2}, {"nodes": 3}, {"cores": 12}]),
        "qos": {"high": {"preempt": ["low"]}, "low": {"grace_time": rng.choice([0, 0, 20])}},
        "partitions": {"q": {"tier": rng.choice([1, 2])}},
        "preemption": {
            "by": rng.choice([None, "qos", "qos", "partition"]),
            "mode": rng.choice(["cancel", "requeue", "suspend"]),
            "reclaim_licenses": rng.random() < 0.5,
            "requeue_delay": 20,
        },
    }


def schedule_of(policy, seed, count=24):
    """Each attempt as a line of text: its job, times, state and nodes."""
    from simulator import simulate
    from workloads import Workload

    rng = random.Random(f"{policy} {seed}")
    workload, cluster = Workload.from_columns(random_jobs(rng, count)), random_cluster(rng)
    table = simulate(workload, random_policy(rng, policy), cluster=cluster).schedule.table()
    columns = [table[name].tolist() for name in ("job_id", "start", "end", "state", "cores", "node_ids")]
    return [" ".join(map(str, row)) for row in zip(*columns, strict=True)]


if __name__ == "__main__":
    from tests.uncompiled import import_sources_only

    import_sources_only()
    from simulator.planning.nodes import planner

    assert planner.__file__.endswith(".py")
    print(json.dumps({name: [schedule_of(name, seed) for seed in range(int(sys.argv[1]))] for name in POLICIES}))
