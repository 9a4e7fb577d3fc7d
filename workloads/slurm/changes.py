"""Applies `slurm.set`: changes to a site's settings, as if its files had been edited."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from itertools import count, islice
from typing import Any

from workloads._common.hostlist import MAX_HOSTS, name_order
from workloads.errors import InputError, suggestion
from workloads.slurm.conf import Partition, SlurmConf
from workloads.slurm.entries import Entries, Entry
from workloads.slurm.site import Site, short_name
from workloads.table import Workload

# Setting one of these removes the others, which are its synonyms or exclude it.
_RIVALS = (
    {"defmempercpu", "defmempernode"},
    {"maxmempercpu", "maxmempernode"},
    {"cpus", "procs"},
    {"features", "feature"},
    {"sockets", "socketsperboard"},
    {"corespeccount", "cpuspeclist"},
    {"oversubscribe", "shared"},
    {"allowqos", "denyqos"},
    {"allowaccounts", "denyaccounts"},
)
_RECORD_KEYS = {"nodename": "node.HOSTS", "partitionname": "partition.NAME", "downnodes": "node.HOSTS"}
_RECORD_KEYS |= {"nodes": "node.HOSTS", "partitions": "partition.NAME", "users": "user.NAME", "assoc": "user.NAME"}


def apply_changes(site: Site, changes: Mapping[str, Any], workload: Workload) -> None:
    """Change `site` in place. A QOS, account or user must be in its files or in the log."""
    for key, value in changes.items():
        kind, place = key.lower(), f"slurm.set.{key}"
        if kind in _RECORD_KEYS:
            raise InputError(f"{place}: write it like slurm.set.{_RECORD_KEYS[kind]}.KEY=VALUE.")
        if kind in ("qos", "account", "user"):
            logged = set(workload[kind].tolist()) - {""}
            for name, edits in _mapping(value, place).items():
                change = _change_qos if kind == "qos" else _change_associations
                change(site, kind, name, _mapping(edits, f"{place}.{name}"), workload, logged)
        elif site.conf is None:
            raise InputError(f"{place}: there is no slurm.conf to change. Give --slurm-conf.")
        elif kind in _OF_CONF:
            for name, edits in _mapping(value, place).items():
                _OF_CONF[kind](site.conf, name, edits, f"{place}.{name}")
        else:
            _edit(site.conf.settings, {key: value}, "slurm.set")


def resized_hosts(hosts: list[str], number: int, taken: Collection[str]) -> list[str]:
    """Return the first `number` of `hosts`, going on with names that are not `taken` if there are too few."""
    last = re.fullmatch(r"(.*?)([0-9]{0,9})", hosts[-1])
    assert last is not None
    names = (f"{last[1]}{n:0{len(last[2]) or 1}}" for n in count(int(last[2] or 0) + 1))
    return [*hosts[:number], *islice((name for name in names if name not in taken), max(0, number - len(hosts)))]


def _change_partition(conf: SlurmConf, name: str, edits: object, place: str) -> None:
    """A new partition needs its Nodes, and null removes one."""
    by_name = {partition.name: partition for partition in conf.partitions}
    changes = {} if edits is None else _mapping(edits, place)
    keys = {key.lower() for key in changes}
    if name not in by_name and "nodes" not in keys:
        raise InputError(f"{place}: there is no such partition. {suggestion(name, by_name)} A new one needs its Nodes.")
    partition = by_name.get(name, Partition(name, frozenset(), Entries()))
    _edit(partition.settings, changes, place)
    if "default" in keys and partition.settings.is_yes("default"):
        for other in conf.partitions:
            if other.name != name:
                other.settings.pop("default", None)
    hosts = conf.hosts_in(partition.settings.find("nodes")) if "nodes" in keys else partition.hosts
    by_name[name] = partition._replace(hosts=hosts)
    conf.partitions = [one for one in by_name.values() if edits is not None or one.name != name]


def _change_nodes(conf: SlurmConf, listed: str, edits: object, place: str) -> None:
    for host in conf.hosts_in(Entry("node", listed, place)):
        line = Entries(conf.node_lines[host])
        _edit(line, _mapping(edits, place), place)
        conf.define_nodes([host], line)


def _change_count(conf: SlurmConf, host: str, number: object, place: str, add: bool = False) -> None:
    """Nodes are like `host` if they have its hardware and its partitions."""
    if host not in conf.nodes:
        raise InputError(f"{place}: name one node of the kind. {suggestion(host, list(conf.nodes)[:30])}")
    if type(number) is not int:
        raise InputError(f"{place}: expected a whole number of nodes, not {number!r}.")
    alike = {name for name, node in conf.nodes.items() if node == conf.nodes[host]}
    for partition in conf.partitions:
        alike = alike & partition.hosts if host in partition.hosts else alike - partition.hosts
    wanted = number + len(alike) * add
    if not 0 <= wanted <= MAX_HOSTS - len(conf.nodes):
        raise InputError(
            f"{place}: that leaves {wanted:,} such nodes. There must be from 0 to {MAX_HOSTS:,}, the limit."
        )
    hosts = resized_hosts(sorted(alike, key=name_order), wanted, conf.nodes)
    conf.define_nodes(hosts, conf.node_lines[host])
    for name in alike.difference(hosts):
        del conf.nodes[name], conf.node_lines[name]
    conf.partitions = [
        one._replace(hosts=(one.hosts - alike).union(hosts)) if host in one.hosts else one for one in conf.partitions
    ]


_OF_CONF: dict[str, Callable[[SlurmConf, str, object, str], None]] = {
    "partition": _change_partition,
    "node": _change_nodes,
    "count": _change_count,
    "add": partial(_change_count, add=True),
}


def _change_qos(site: Site, kind: str, name: str, edits: dict[str, Any], _: Workload, logged: set[str]) -> None:
    place, rows = f"slurm.set.{kind}.{name}", {row.text("name"): row for row in site.qos}
    if name not in rows:
        _require_known(name, logged.union(rows), place)
        rows[name] = Entries.of([Entry("Name", name, place)])
        site.qos.append(rows[name])
    _edit(rows[name], edits, place, of_accounting=True)


def _change_associations(
    site: Site, kind: str, name: str, edits: dict[str, Any], workload: Workload, logged: set[str]
) -> None:
    place = f"slurm.set.{kind}.{name}"
    rows = [row for row in site.associations if row.text(kind) == name and (kind == "user" or not row.find("user"))]
    if not rows:
        _require_known(name, logged | {row.text(kind) for row in site.associations} - {""}, place)
        accounts = sorted(set(workload["account"][workload["user"] == name].tolist())) if kind == "user" else [name]
        if "" in accounts:
            raise InputError(f"{place}: the log has no accounts. For a limit on each user, set policy.per_user.")
        user = Entry("User", name * (kind == "user"), place)
        parent = Entry("ParentName", "", place)
        rows = [Entries.of([Entry("Account", account, place), user, parent]) for account in accounts]
        site.associations += rows
    for row in rows:
        before = Entries(row)
        _edit(row, edits, place, of_accounting=True)
        # sacctmgr prints an account's Max limits and its QOS again on the associations that inherit them.
        inherited = [key for key in map(short_name, edits) if key.startswith(("max", "qos", "defaultqos"))]
        for below in _below(site.associations, name, {name}) if kind == "account" and inherited else ():
            for key in inherited:
                if below.text(key) == before.text(key):
                    below[key] = row.get(key, Entry(key, "", place))


def _below(rows: list[Entries], account: str, seen: set[str]) -> Iterator[Entries]:
    for row in rows:
        if row.find("user") and row.text("account") == account:
            yield row
        elif not row.find("user") and row.text("parentname") == account and row.text("account") not in seen:
            seen.add(row.text("account"))
            yield row
            yield from _below(rows, row.text("account"), seen)


def _require_known(name: str, known: set[str], place: str) -> None:
    if name not in known:
        raise InputError(f"{place}: neither the files nor the log have it. {suggestion(name, sorted(known)[:30])}")


def _mapping(value: object, place: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{place}: expected keys under it, as in slurm.set.partition.cpu.MaxTime=3-0.")
    return {str(key): item for key, item in value.items()}


def _edit(entries: Entries, edits: Mapping[str, Any], place: str, of_accounting: bool = False) -> None:
    """A mapping changes single items of a list. Null removes a key, as -1 does for sacctmgr."""
    for key, value in edits.items():
        name = short_name(key) if of_accounting else key.lower()
        if isinstance(value, Mapping):
            items = entries.within(name)
            for item, given in value.items():
                items[str(item).lower()] = Entry(str(item), "" if given is True else _text(given), place)
                if given is None or given is False:
                    del items[str(item).lower()]
            value = [str(item) for item in items.values()]
        for rival in next((names for names in _RIVALS if name in names and value is not None), {name}):
            entries.pop(rival, None)
        if value is not None and not (of_accounting and value == -1):
            entries[name] = Entry(key, _text(value), place)


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "YES" if value else "NO"
    return ",".join(map(_text, value)) if isinstance(value, list | tuple) else str(value)
