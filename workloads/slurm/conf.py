"""Reads slurm.conf."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from workloads._common.hostlist import MAX_HOSTS
from workloads.errors import InputError
from workloads.readers.source import read_text
from workloads.slurm.entries import Entries, Entry, parse_pairs

MAX_INCLUDES = 200

_COMMENT = re.compile(r"(?<!\\)#.*")
_INCLUDE = re.compile(r'include\s+"?([^"]+)"?', re.IGNORECASE)
_GPUS = re.compile(r"gpu(?::[^:]+)*?(?::([0-9]{1,6}))?", re.IGNORECASE)
_OUT_OF_SERVICE = {"down", "drain", "fail", "failing", "future"}


class Node(NamedTuple):
    """What a node offers to jobs."""

    cpus: int
    memory: float | None
    gpus: int
    features: tuple[str, ...]
    weight: int
    in_service: bool


class Partition(NamedTuple):
    """A PartitionName line, with its defaults applied."""

    name: str
    hosts: frozenset[str]
    settings: Entries


@dataclass
class SlurmConf:
    """A parsed slurm.conf. `nodes` are by host name, in the order of the file."""

    path: Path
    settings: Entries = field(default_factory=Entries)
    nodes: dict[str, Node] = field(default_factory=dict)
    partitions: list[Partition] = field(default_factory=list)
    included: list[Path] = field(default_factory=list)
    default_partition: Partition | None = None


def read_conf(path: str | os.PathLike[str]) -> SlurmConf:
    """Read a slurm.conf, with the files that it includes."""
    conf = SlurmConf(Path(path))
    records: dict[str, list[Entries]] = {"nodename": [], "partitionname": [], "nodeset": [], "downnodes": []}
    for entries in _lines(conf.path, conf):
        if (kind := entries[0].name.lower()) in records:
            records[kind].append(Entries.of(entries))
        else:
            conf.settings.update(Entries.of(entries))
    if not (records["nodename"] or conf.settings.keys() & {"clustername", "schedulertype", "prioritytype"}):
        raise InputError(f"{path} has neither ClusterName nor NodeName lines. Check that it is a slurm.conf.")
    for line in _with_defaults(records["nodename"], "nodename"):
        _add_nodes(conf.nodes, line)
    for line in records["downnodes"]:
        for host in _known_hosts(line["downnodes"], conf.nodes, {}):
            conf.nodes[host] = conf.nodes[host]._replace(in_service=False)
    sets = {line["nodeset"].text: _node_set(line, conf.nodes) for line in records["nodeset"]}
    for line in _with_defaults(records["partitionname"], "partitionname"):
        name = line["partitionname"]
        if any(partition.name == name.text for partition in conf.partitions):
            raise name.error("is defined twice. Remove one.")
        conf.partitions.append(Partition(name.text, _known_hosts(line.find("nodes"), conf.nodes, sets), line))
        if line.text("default").lower() == "yes":
            conf.default_partition = conf.partitions[-1]
    return conf


def _lines(path: Path, conf: SlurmConf) -> Iterator[list[Entry]]:
    """The entries of each line, with comments removed and continued lines joined."""
    begun: list[str] = []
    for number, written in enumerate([*read_text(path).split("\n"), ""], 1):
        text = _COMMENT.sub("", written).replace("\\#", "#").rstrip()
        if text.endswith("\\"):
            begun.append(text[:-1])
            continue
        line, place = "".join([*begun, text]).strip(), f"{path}, line {number - len(begun)}"
        begun = []
        if match := _INCLUDE.fullmatch(line):
            for other in _included_files(match[1].replace("%c", conf.settings.text("clustername")), path, place):
                conf.included.append(other)
                if len(conf.included) > MAX_INCLUDES:
                    raise InputError(f"{place}: over {MAX_INCLUDES} files are included. Does one include itself?")
                yield from _lines(other, conf) if other.stat().st_size else ()
        elif line:
            yield parse_pairs(line, place)


def _included_files(name: str, parent: Path, place: str) -> list[Path]:
    """A copy of a site's files keeps their absolute paths, so a file of that name beside `parent` comes first."""
    wanted = Path(name)
    folders = [parent.parent, wanted.parent] if wanted.is_absolute() else [parent.parent / wanted.parent]
    for folder in folders:
        try:
            if found := sorted(path for path in folder.glob(wanted.name) if path.is_file() and path != parent):
                return found
        except (OSError, ValueError):
            continue
    raise InputError(f"{place}: cannot find the included {name[:200]}. Copy it beside {parent.name}.")


def _with_defaults(lines: list[Entries], kind: str) -> Iterator[Entries]:
    """A line named DEFAULT adds to the defaults of the lines after it."""
    defaults = Entries()
    for line in lines:
        if line[kind].text.upper() == "DEFAULT":
            defaults.update(line)
        else:
            yield Entries(defaults | line)


def _add_nodes(nodes: dict[str, Node], line: Entries) -> None:
    names = line["nodename"]
    node, hosts = _node(line), names.hosts()
    if node.cpus < 1 or (node.memory is not None and node.memory <= 0):
        raise names.error("has no CPUs or no memory left for jobs. Check CoreSpecCount and MemSpecLimit.")
    if len(nodes) + len(hosts) > MAX_HOSTS:
        raise names.error(f"makes over {MAX_HOSTS:,} nodes, the limit. Check its ranges.")
    for host in hosts:
        if host in nodes:
            raise names.error(f"defines {host} a second time. Remove one.")
        nodes[host] = node


def _node(line: Entries) -> Node:
    def count(*names: str) -> int:
        return line.count(*names, default=1, least=1)

    sockets = count("boards") * count("socketsperboard") if "socketsperboard" in line else count("sockets")
    cores, threads = sockets * count("corespersocket"), count("threadspercore")
    cpus = line.count("cpus", "procs", default=cores * threads, least=1)
    cpus -= line.count("corespeccount") * (threads if cpus == cores * threads else 1)
    memory = float(count("realmemory") - line.count("memspeclimit")) if line.find("realmemory") else None
    gpus = [_GPUS.fullmatch(item.partition("(")[0].strip()) for item in line.text("gres").split(",")]
    features = {feature.strip() for feature in line.text("features", "feature").split(",")} - {""}
    return Node(
        cpus,
        memory,
        sum(int(match[1] or 1) for match in gpus if match),
        tuple(sorted(features)),
        line.count("weight", default=1),
        line.text("state").lower() not in _OUT_OF_SERVICE,
    )


def _node_set(line: Entries, nodes: dict[str, Node]) -> frozenset[str]:
    by_feature = {host for host, node in nodes.items() if line.text("feature") in node.features}
    return _known_hosts(line.find("nodes"), nodes, {}) | by_feature


def _known_hosts(listed: Entry | None, nodes: dict[str, Node], sets: dict[str, frozenset[str]]) -> frozenset[str]:
    if listed is None or listed.text.upper() == "ALL":
        return frozenset(nodes if listed else ())
    hosts: set[str] = set()
    for name in listed.hosts():
        if name not in nodes and name not in sets:
            raise listed.error(f"names {name}, which no NodeName line defines. Add that line.")
        hosts.update(sets.get(name, (name,)))
    return frozenset(hosts)
