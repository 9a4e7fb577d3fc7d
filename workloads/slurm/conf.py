"""Reads slurm.conf, or what scontrol prints in its place."""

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
from workloads.slurm.nodes import Node, node_of
from workloads.slurm.scontrol import forget_inherited, take_scontrol

MAX_INCLUDES = 200

_COMMENT = re.compile(r"(?<!\\)#.*")
_INCLUDE = re.compile(r'include\s+"?([^"]+)"?', re.IGNORECASE)
_RECORDS = ("nodename", "partitionname", "nodeset", "downnodes")

_Path = str | os.PathLike[str]


class Partition(NamedTuple):
    """A PartitionName line, with its defaults applied."""

    name: str
    hosts: frozenset[str]
    settings: Entries


@dataclass
class SlurmConf:
    """A parsed slurm.conf. `nodes`, and the `node_lines` that describe them, are by host name."""

    path: Path
    settings: Entries = field(default_factory=Entries)
    nodes: dict[str, Node] = field(default_factory=dict)
    node_lines: dict[str, Entries] = field(default_factory=dict)
    node_sets: dict[str, frozenset[str]] = field(default_factory=dict)
    partitions: list[Partition] = field(default_factory=list)
    included: list[Path] = field(default_factory=list)

    @property
    def default_partition(self) -> Partition | None:
        return next((one for one in reversed(self.partitions) if one.settings.is_yes("default")), None)

    def define_nodes(self, hosts: list[str], line: Entries) -> None:
        """Add or replace these nodes."""
        self.nodes.update(dict.fromkeys(hosts, node_of(line)))
        self.node_lines.update(dict.fromkeys(hosts, line))

    def hosts_in(self, listed: Entry | None) -> frozenset[str]:
        """Return the nodes that a list of hosts and node sets, or ALL, names. Each must be defined."""
        if listed is None or listed.text.upper() == "ALL":
            return frozenset(self.nodes if listed else ())
        hosts: set[str] = set()
        for name in listed.hosts():
            if name not in self.nodes and name not in self.node_sets:
                raise listed.error(
                    f"names {name}, which no NodeName line defines. Add that line, or `scontrol show node`."
                )
            hosts.update(self.node_sets.get(name, (name,)))
        return frozenset(hosts)


def read_conf(path: _Path, nodes: _Path | None = None, partitions: _Path | None = None) -> SlurmConf:
    """Read a slurm.conf, with the files that it includes. Those in `nodes` and `partitions` replace its own."""
    conf = SlurmConf(Path(path))
    records = _read_records(conf.path, conf)
    for kind, other in (("nodename", nodes), ("partitionname", partitions)):
        if other is not None:
            records[kind] = _read_records(Path(other), SlurmConf(Path(other)))[kind]
            if not records[kind]:
                entity = kind.removesuffix("name")
                raise InputError(f"{other} describes no {entity}. Export it with `scontrol show {entity}`.")
    is_conf = conf.settings.keys() & {"clustername", "schedulertype", "prioritytype"}
    if not (records["nodename"] or records["partitionname"] or is_conf):
        raise InputError(f"{path} has neither ClusterName nor NodeName lines. Check that it is a slurm.conf.")
    for line in _with_defaults(records["nodename"], "nodename"):
        _add_nodes(conf, line)
    for line in records["downnodes"]:
        for host in conf.hosts_in(line["downnodes"]) if line.text("state").lower() != "unknown" else ():
            conf.define_nodes([host], Entries(conf.node_lines[host] | {"state": Entry("State", "DOWN", "")}))
    for line in records["nodeset"]:
        by_feature = {host for host, node in conf.nodes.items() if line.text("feature") in node.features}
        conf.node_sets[line["nodeset"].text] = conf.hosts_in(line.find("nodes")) | by_feature
    for line in _with_defaults(records["partitionname"], "partitionname"):
        name = line["partitionname"]
        if any(partition.name == name.text for partition in conf.partitions):
            raise name.error("is defined twice. Remove one.")
        forget_inherited(line, conf.settings)
        conf.partitions.append(Partition(name.text, conf.hosts_in(line.find("nodes")), line))
    conf.partitions = conf.partitions or _partitions_of_nodes(conf)
    return conf


def _read_records(path: Path, conf: SlurmConf) -> dict[str, list[Entries]]:
    """The lines of each kind in `_RECORDS`. All others go into `conf.settings`."""
    records: dict[str, list[Entries]] = {kind: [] for kind in _RECORDS}
    for entries in filter(None, _lines(path, conf)):
        if (kind := next(iter(entries))) in records:
            records[kind].append(entries)
        else:
            conf.settings.update(entries)
    return records


def _lines(path: Path, conf: SlurmConf) -> Iterator[Entries]:
    """The entries of each line, with comments removed and continued lines joined."""
    lines = read_text(path).split("\n")
    yield from take_scontrol(lines, path)
    begun: list[str] = []
    for number, written in enumerate([*lines, ""], 1):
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
            yield Entries.of(parse_pairs(line, place))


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


def _add_nodes(conf: SlurmConf, line: Entries) -> None:
    names = line["nodename"]
    hosts, seen = names.hosts(), set()
    if len(conf.nodes) + len(hosts) > MAX_HOSTS:
        raise names.error(f"makes over {MAX_HOSTS:,} nodes, the limit. Check its ranges.")
    for host in hosts:
        if host in conf.nodes or host in seen:
            raise names.error(f"defines {host} a second time. Remove one.")
        seen.add(host)
    conf.define_nodes(hosts, line)


def _partitions_of_nodes(conf: SlurmConf) -> list[Partition]:
    """`scontrol show node` lists each node's partitions, though none of their settings."""
    members: dict[str, list[str]] = {}
    for host, line in conf.node_lines.items():
        for name in filter(None, line.text("partitions").split(",")):
            members.setdefault(name, []).append(host)
    return [Partition(name, frozenset(hosts), Entries()) for name, hosts in members.items()]
