"""A university's Slurm site, for benchmarks and guides: python -m benchmarks.university JOBS LOAD SEED FOLDER"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

CONF = """\
ClusterName=campus
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
GresTypes=gpu
SchedulerType=sched/backfill
SchedulerParameters=bf_window=4320
PriorityType=priority/multifactor
PriorityWeightFairshare=10000
PriorityWeightAge=2000
PriorityWeightJobSize=1000
NodeName=c[001-{cpu:03}] CPUs=32 RealMemory=192000 Weight=1
NodeName=m[01-{bigmem:02}] CPUs=64 RealMemory=1024000 Weight=2
NodeName=g[01-{gpu:02}] CPUs=32 RealMemory=384000 Gres=gpu:4 Weight=3
PartitionName=cpu Nodes=c[001-{cpu:03}],m[01-{bigmem:02}] MaxTime=3-00:00:00 Default=YES
PartitionName=bigmem Nodes=m[01-{bigmem:02}] MaxTime=3-00:00:00
PartitionName=gpu Nodes=g[01-{gpu:02}] MaxTime=3-00:00:00
"""
NODES = {"cpu": 340, "bigmem": 60, "gpu": 40}
CPU_CORES, GPUS, USERS, ACCOUNTS = 340 * 32 + 60 * 64, 40 * 4, 200, 40
HOUR, DAY = 3600, 86400
BACKLOG = 12 * HOUR  # this much work arrives at the first instant, so that a short log also fills the machine
SMALL, BIGMEM, WIDE, GPU = range(4)
PARTITIONS = ("cpu", "bigmem", "cpu", "gpu")
LIMIT_HOURS = {0.5: 6, 1: 12, 2: 10, 4: 14, 8: 12, 12: 12, 24: 18, 48: 9, 72: 7}


def pick(rng: np.random.Generator, weights: dict[float, int], count: int, unit: int = 1) -> Ints:
    shares = np.array(list(weights.values()))
    return np.array(unit * rng.choice(list(weights), count, p=shares / shares.sum()), dtype=np.int64)


def arrivals(rng: np.random.Generator, count: int, span: float) -> Ints:
    """Rising times, four times as dense at 14:00 as at 02:00. The log opens at 08:00."""
    grid = np.linspace(-BACKLOG, span - BACKLOG, 100_000)
    density = np.cumsum(1 + 0.6 * np.sin(2 * np.pi * grid / DAY))
    return np.interp(np.sort(rng.random(count)), density / density[-1], grid).clip(0).astype(np.int64)


def make_jobs(count: int, load: float, seed: int) -> dict[str, Ints]:
    """`load` is offered both to the CPU nodes' cores and to the GPUs. About half of the jobs are tasks of arrays."""
    rng = np.random.default_rng(seed)
    kind = pick(rng, {SMALL: 70, BIGMEM: 4, WIDE: 10, GPU: 16}, count)
    tasks = (10 * np.where(kind == SMALL, 100, 10) ** rng.random(count)).astype(np.int64)
    tasks = np.where((kind != WIDE) & (rng.random(count) < 0.0065), tasks, 1)
    activity = 1 / np.arange(1, USERS + 1)
    user = rng.choice(USERS, count, p=activity / activity.sum())
    nodes = np.where(kind == WIDE, pick(rng, {2: 45, 3: 10, 4: 28, 8: 13, 16: 4}, count), 1)
    gpus = np.where(kind == GPU, pick(rng, {1: 78, 2: 14, 4: 8}, count), 0)
    cores = np.where(tasks > 1, pick(rng, {1: 60, 2: 15, 4: 18, 8: 7}, count), 0)
    cores = np.where(tasks > 1, cores, pick(rng, {1: 30, 2: 10, 4: 20, 8: 18, 12: 4, 16: 14, 32: 4}, count))
    cores = np.select([kind == WIDE, kind == GPU], [32 * nodes, gpus * pick(rng, {2: 2, 4: 5, 8: 3}, count)], cores)
    per_core = pick(rng, {1: 15, 2: 30, 3: 5, 4: 30, 5: 5, 8: 12, 16: 3}, count, 1000)
    per_core = np.where(kind == BIGMEM, pick(rng, {16: 6, 24: 2, 32: 2}, count, 1000), per_core)
    memory = np.minimum(cores * per_core, nodes * np.array([180_000, 1_000_000, 128_000, 360_000])[kind])
    limit = pick(rng, LIMIT_HOURS, count, HOUR)
    used = rng.beta(0.7, 1.8, count)

    parent = np.repeat(np.arange(count), tasks)[:count]
    task = np.where(tasks[parent] > 1, np.arange(count) - parent.searchsorted(parent), -1)
    columns = {"kind": kind, "user": user, "nodes": nodes, "cores": cores, "memory": memory, "gpus": gpus}
    jobs = {name: column[parent] for name, column in (columns | {"limit": limit}).items()}
    run = jobs["limit"] * used[parent] * rng.lognormal(0, 0.3, count)
    run = np.where(rng.random(count) < 0.08, rng.uniform(1, 120, count), run).clip(1, jobs["limit"])  # early failures
    on_gpu = jobs["gpus"] > 0
    span = float((run * jobs["cores"])[~on_gpu].sum()) / CPU_CORES / load
    for _ in range(5):  # limits cut what the scaling adds
        run[on_gpu] *= load * GPUS * span / max(1, (run * jobs["gpus"]).sum())
        run = run.clip(1, jobs["limit"])
    submit = arrivals(rng, int(parent[-1]) + 1, span)[parent]
    return jobs | {"parent": parent + 1, "task": task, "submit": submit, "run": run.astype(np.int64)}


def duration(seconds: int) -> str:
    days = f"{seconds // DAY}-" if seconds >= DAY else ""
    return f"{days}{seconds % DAY // HOUR:02}:{seconds % HOUR // 60:02}:{seconds % 60:02}"


def write_site(count: int, load: float, seed: int, folder: Path, shrink: int = 1) -> None:
    """With `shrink`, the machine is that many times smaller, and the same jobs arrive over that much longer."""
    jobs = make_jobs(count, load / shrink, seed)
    dates = (np.datetime64("2025-03-03T08:00:00") + jobs["submit"]).astype(str).tolist()
    names = ("parent", "task", "user", "kind", "run", "limit", "nodes", "cores", "memory", "gpus")
    lines = ["JobID|User|Account|Partition|Submit|Elapsed|Timelimit|NNodes|NCPUS|ReqTRES|State"]
    for date, row in zip(dates, np.column_stack([jobs[name] for name in names]).tolist(), strict=True):
        parent, task, user, kind, run, limit, nodes, cores, memory, gpus = row
        tres = f"cpu={cores},mem={memory}M,node={nodes}" + (f",gres/gpu={gpus}" if gpus else "")
        lines.append(
            f"{parent}{f'_{task}' if task >= 0 else ''}|u{user:03}|lab{user % ACCOUNTS:02}|{PARTITIONS[kind]}|{date}|"
            f"{duration(run)}|{duration(limit)}|{nodes}|{cores}|{tres}|{'TIMEOUT' if run == limit else 'COMPLETED'}"
        )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "slurm.conf").write_text(CONF.format(**{kind: nodes // shrink for kind, nodes in NODES.items()}))
    (folder / "sacct.psv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument, convert in {"count": int, "load": float, "seed": int, "folder": Path}.items():
        parser.add_argument(argument, type=convert)
    parser.add_argument("--shrink", type=int, default=1, choices=(1, 2, 4, 5, 10, 20))
    write_site(**vars(parser.parse_args()))
