"""What a NodeName line says that its nodes offer."""

import re
from typing import NamedTuple

from workloads._common.hostlist import expand_hostlist
from workloads.readers.log import naming
from workloads.readers.slurm.values import Counts, name_and_count
from workloads.slurm.entries import Entries

_OUT_OF_SERVICE = {"down", "drain", "fail", "failing", "future"}


class Node(NamedTuple):
    """What a node offers to jobs: specialised cores and memory are left out."""

    cpus: int
    memory: float | None
    gpus: int
    features: tuple[str, ...]
    weight: int
    in_service: bool
    gpu_types: Counts = ()
    gres: Counts = ()


def node_of(line: Entries) -> Node:
    """Return the node that a line describes, with Slurm's defaults for what it leaves out."""

    def count(*names: str) -> int:
        return line.count(*names, default=1, least=1)

    sockets = count("boards") * count("socketsperboard") if "socketsperboard" in line else count("sockets")
    cores, threads = sockets * count("corespersocket"), count("threadspercore")
    cpus = line.count("cpus", "procs", default=cores * threads, least=1)
    cpus -= _specialised_cores(line, threads) * (threads if cpus == cores * threads else 1)
    memory = float(count("realmemory") - line.count("memspeclimit")) if line.find("realmemory") else None
    if cpus < 1 or (memory is not None and memory <= 0):
        raise line["nodename"].error("has no CPUs or no memory left for jobs. Check CoreSpecCount and MemSpecLimit.")
    gpus, gres = _gres(line, cpus)
    features = {feature.strip() for feature in line.text("features", "feature").split(",")} - {""}
    return Node(
        cpus,
        memory,
        sum(gpus.values()),
        tuple(sorted(features)),
        line.count("weight", default=1),
        line.text("state").lower() not in _OUT_OF_SERVICE,
        tuple(sorted((kind or "untyped", number) for kind, number in gpus.items())) if any(gpus) else (),
        tuple(sorted(gres.items())),
    )


def _specialised_cores(line: Entries, threads: int) -> int:
    """A CPU on CpuSpecList takes its whole core with it."""
    listed = line.find("cpuspeclist")
    if listed is None or line.count("corespeccount"):
        return line.count("corespeccount")
    if not re.fullmatch(r"[0-9, -]+", listed.text):
        raise listed.error("must list CPU numbers, such as 0,8-11.")
    with naming(listed.place):
        return len({int(cpu) // threads for cpu in expand_hostlist(f"[{listed.text}]")})


def _gres(line: Entries, cpus: int) -> tuple[dict[str, int], dict[str, int]]:
    """The GPUs by type, and the other resources by name."""
    gpus: dict[str, int] = {}
    others: dict[str, int] = {}
    for item in filter(None, map(str.strip, re.sub(r"\([^()]*\)", "", line.text("gres").lower()).split(","))):
        typed, count = name_and_count(item.replace(":no_consume", ""))
        name, _, kind = typed.partition(":")
        if count and name == "gpu":
            gpus[kind] = gpus.get(kind, 0) + count
        elif count:  # one that is not consumed must last for as many jobs as the node can hold
            others[name] = others.get(name, 0) + count * (cpus if ":no_consume" in item else 1)
    return gpus, others
