"""A site's limits on what one job may ask for, as options of the transform `submit_limits`."""

import math
from typing import Any

from workloads._common.units import MINUTE
from workloads.slurm.entries import Entries
from workloads.slurm.site import Site
from workloads.slurm.tres import tres_amounts
from workloads.table import Workload

SIZE_LIMITS = {"maxtres": "max_size", "maxtrespernode": "max_per_node", "maxtresmins": "max_minutes"}
SIZE_LIMITS |= {"mintres": "min_size"}
OVERRIDES = {"partitiontimelimit": "max_time", "partitionmaxnodes": "max_nodes", "partitionminnodes": "min_nodes"}
OVERRIDES |= {"overpartqos": "qos"}

_FOREVER = 1e9


def is_requested(tres: str) -> bool:
    """Whether the job table tells how much of this resource a job asks for."""
    return tres in ("cpu", "node", "mem") or tres.startswith(("gres/", "license/"))


def job_limits(site: Site, workload: Workload) -> dict[str, Any]:
    """Return the options, or none if the site limits nothing."""
    settings, partitions = site.settings, site.conf.partitions if site.conf else []
    parents = {row.text("account"): row.text("parentname") for row in site.associations if not row.find("user")}
    by_partition = {partition.name: _partition(partition.settings, settings, parents) for partition in partitions}
    if site.conf and (default := site.conf.default_partition):
        by_partition[default.name]["default"] = True
    options: dict[str, Any] = {
        "qos": {row.text("name"): limits for row in site.qos if (limits := _qos(row, site))},
        "associations": _associations(site, parents, workload),
    }
    if options["qos"] or any(limits.keys() - {"default", "qos"} for limits in by_partition.values()):
        options["partitions"] = by_partition
        options["every_partition"] = settings.text("enforcepartlimits").lower() == "all"
    if any(options.values()):
        options["overrun"] = max(map(_overrun, [settings, *(partition.settings for partition in partitions)]))
    if "cluster" in workload.columns:
        name = settings.text("clustername").lower()
        options["cluster"] = next((one for one in set(workload["cluster"].tolist()) if one.lower() == name), "")
    return _stated(options) | ({} if site.requeues else {"requeue": False})


def _partition(own: Entries, cluster: Entries, parents: dict[str, str]) -> dict[str, Any]:
    memory = own if _count(own, "maxmempercpu") or _count(own, "maxmempernode") else cluster
    return _stated(
        {
            "max_time": _time(own, "maxtime"),
            "max_size": _stated({"node": _count(own, "maxnodes")}),
            "min_size": {"node": least} if (least := _count(own, "minnodes")) > 1 else None,
            "max_per_node": _stated({"mem": _count(memory, "maxmempernode")}),
            "max_memory_per_core": _count(memory, "maxmempercpu"),
            "allow_accounts": _with_descendants(_names(own, "allowaccounts"), parents),
            "deny_accounts": _with_descendants(_names(own, "denyaccounts"), parents),
            "allow_qos": _names(own, "allowqos"),
            "deny_qos": _names(own, "denyqos"),
            "needs_reservation": own.is_yes("reqresv"),
            "qos": own.text("qos"),
        }
    )


def _qos(row: Entries, site: Site) -> dict[str, Any]:
    flags = row.within("flags")
    overrides = [ours for theirs, ours in OVERRIDES.items() if theirs in flags]
    return _stated(_limits(row, site) | {"overrides": overrides, "needs_reservation": "requiresreservation" in flags})


def _associations(site: Site, parents: dict[str, str], workload: Workload) -> dict[str, dict[str, Any]]:
    """By account and user. One inherits what it leaves unset. Only the log's accounts and users are kept."""
    own: dict[tuple[str, str], dict[str, Any]] = {}
    for row in sorted(site.associations, key=lambda row: bool(row.find("partition"))):
        allowed = _names(row, "qos") if site.enforces("qos") else []
        limits = _stated(_limits(row, site) | {"allow_qos": allowed, "qos": row.text("defaultqos")})
        own.setdefault((row.text("account"), row.text("user")), limits)
    if not any(own.values()):
        return {}
    found: dict[str, dict[str, Any]] = {}
    for account, user in dict.fromkeys(zip(workload["account"].tolist(), workload["user"].tolist(), strict=True)):
        limits = {}
        for key in [*((above, "") for above in reversed(_lineage(account, parents))), (account, user)]:
            for name, value in own.get(key, {}).items():
                limits[name] = limits.get(name, {}) | value if isinstance(value, dict) else value
        if (account, user) not in own:  # a user who has left, of whose QOS the dump says nothing
            limits.pop("allow_qos", None)
        if limits:
            found.setdefault(account, {})[user] = limits
    return found


def _limits(row: Entries, site: Site) -> dict[str, Any]:
    if not site.enforces("limits"):
        return {}
    sizes = {
        ours: {tres: amount for tres, amount in tres_amounts(row.find(theirs)).items() if is_requested(tres)}
        for theirs, ours in SIZE_LIMITS.items()
    }
    return sizes | {"max_time": _time(row, "maxwall")}


def _lineage(account: str, parents: dict[str, str]) -> list[str]:
    """The account and those above it."""
    lineage = [account]
    while (parent := parents.get(lineage[-1])) and parent not in lineage:
        lineage.append(parent)
    return lineage


def _with_descendants(accounts: list[str], parents: dict[str, str]) -> list[str]:
    below = (name for name in parents if accounts and not set(accounts).isdisjoint(_lineage(name, parents)))
    return list(dict.fromkeys([*accounts, *below]))


def _overrun(settings: Entries) -> float:
    entry = settings.find("overtimelimit")
    return min(entry.duration(), _FOREVER) if entry else 0.0


def _time(settings: Entries, name: str) -> float:
    """Slurm keeps whole minutes, rounded up."""
    entry = settings.limit(name)
    return math.ceil(entry.duration() / MINUTE) * MINUTE if entry else 0.0


def _count(settings: Entries, name: str) -> int:
    entry = settings.limit(name)
    return entry.count() if entry else 0


def _names(settings: Entries, name: str) -> list[str]:
    """Slurm keeps the names of accounts and QOS in lower case."""
    names = list(settings.within(name))
    return [] if names == ["all"] else names


def _stated(options: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value}
