"""When a slurm.conf has its idle nodes powered down."""

import math
from typing import NamedTuple

from workloads.slurm.conf import SlurmConf
from workloads.slurm.entries import Entries


class Sleep(NamedTuple):
    """The times of a node's power saving, named as in a config's `power`."""

    sleep_after: float
    shutdown_time: float
    boot_time: float
    """ResumeTimeout, which is only the longest that a boot may take."""


def sleep_by_host(conf: SlurmConf) -> dict[str, Sleep]:
    """Return the nodes that are powered down. A node's own times hide its partitions' longest, and that the cluster's.

    An exemption of only some of a list's nodes, as in `n[1-9]:4`, is not followed.
    """
    levels = [conf.settings, *(partition.settings for partition in conf.partitions), *conf.node_lines.values()]
    if not any(settings.limit("suspendtime") for settings in levels):
        return {}
    listed, parts = conf.settings.find("suspendexcnodes"), conf.settings.text("suspendexcparts").split(",")
    exempt = conf.hosts_in(listed) if listed and ":" not in listed.text else frozenset()
    exempt = exempt.union(*(partition.hosts for partition in conf.partitions if partition.name in parts))
    found = {}
    for host in conf.nodes.keys() - exempt:
        tiers = [
            [conf.node_lines[host]],
            [one.settings for one in conf.partitions if host in one.hosts],
            [conf.settings],
        ]
        if (after := _seconds(tiers, "suspendtime", math.inf)) < math.inf:
            found[host] = Sleep(after, _seconds(tiers, "suspendtimeout", 30), _seconds(tiers, "resumetimeout", 60))
    return found


def _seconds(tiers: list[list[Entries]], name: str, default: float) -> float:
    for tier in tiers:
        if given := [one for one in tier if one.text(name).lower() not in ("", "global")]:
            return max(one.count(name) if one.limit(name) else default for one in given)
    return default
