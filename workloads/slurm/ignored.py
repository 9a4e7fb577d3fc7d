"""Finds the settings of a site that are neither followed nor harmless."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from workloads.slurm import policy_options as policy
from workloads.slurm.entries import Entries, Entry
from workloads.slurm.job_defaults import DEFAULTS as JOB_DEFAULTS
from workloads.slurm.job_limits import SIZE_LIMITS, is_requested
from workloads.slurm.keys import DEFAULTS, FOLLOWED, HARMLESS, HARMLESS_FAMILIES, POWER_SAVING
from workloads.slurm.option_values import FOLLOWED_TRES
from workloads.slurm.site import Site

_LISTS = ("schedulerparameters", "preemptparameters", "priorityflags", "selecttypeparameters", "dependencyparameters")
_OF_POLICY = {
    "conf": policy.FOLLOWED_CONF,
    "schedulerparameters": policy.FOLLOWED_PARAMETERS,
    "preemptparameters": policy.FOLLOWED_PARAMETERS,
    "priorityflags": policy.FOLLOWED_FLAGS,
    "partition": policy.FOLLOWED_PARTITION,
    "qos": policy.FOLLOWED_QOS,
    "flags": policy.FOLLOWED_QOS_FLAGS,
    "association": policy.FOLLOWED_ASSOC,
}
_BY_VALUE = ("oversubscribe", "shared", "exclusive", "state")  # only some of their values are followed
_LIMITS = ("grp", "max", "min")
_TRES_LIMIT = re.compile("(?:grp|max|min)tres")
_MAX_NAMES = 3
# The settings of slurm.conf that act through a column of the log. Those of QOS and associations all do.
_ACT_THROUGH = {
    "qos": ("priorityweightqos", "allowqos", "denyqos"),
    "account": ("priorityweightassoc", "allowaccounts", "denyaccounts"),
    "user": ("priorityweightfairshare", "exclusiveuser"),
    "queue": ("priorityweightpartition", "prioritytier", "priorityjobfactor"),
    "licenses": ("licenses",),
    "memory": ("maxmempercpu", "maxmempernode"),
}
_IDENTITIES = ("name", "cluster", "account", "user")

_Found = Iterator[tuple[str, str, str]]  # a setting, its value, and the partition, QOS or the like that has it


def ignored_settings(site: Site, with_policy: bool) -> dict[str, str]:
    """Return the value of each setting that the run will not follow. `with_policy` says that the policy is `slurm`."""
    finder = _Finder(site, with_policy)
    return _gathered([*finder.of_conf(), *finder.of_nodes(), *finder.of_partitions(), *finder.of_accounting()])


def unused_settings(site: Site, applied: Collection[str]) -> dict[str, str]:
    """Return the settings that are followed but may find nothing to act on, so that changing them shows nothing.

    They are limits that the site does not enforce, rules whose dump is not given, rounding to cores, and defaults
    other than those `applied`.
    """
    found = [*_in_conf(site, [name for name in JOB_DEFAULTS if name not in applied])]
    if not site.qos:
        found += [*_in_conf(site, ["priorityweightqos"]), *_preemption_by_qos(site)]
    if not site.qos or not site.associations:
        found += _in_conf(site, ["accountingstorageenforce"])
    known = {row.text("name") for row in site.qos}
    found += [(setting, name, owner) for setting, name, owner in _in_conf(site, ["qos"]) if name.lower() not in known]
    if site.conf and any(line.count("threadspercore", default=1) > 1 for line in _node_lines(site)):
        found.append(("SelectTypeParameters", site.settings.text("selecttypeparameters"), ""))
    return _gathered(found) | unenforced_limits(site)


def needing_columns(site: Site, columns: Collection[str]) -> dict[str, dict[str, str]]:
    """Return, for each column that is not among `columns`, the settings that reach no job without it."""
    found = {column: [*_in_conf(site, names)] for column, names in _ACT_THROUGH.items()}
    found["qos"] += _preemption_by_qos(site)
    given = {name for _, name, _ in _in_conf(site, ["qos"])} | {row.text("defaultqos") for row in site.associations}
    for kind, owner, row in _accounting_rows(site):
        if kind != "QOS" or owner not in given:
            entries = (entry for name, entry in row.items() if name not in _IDENTITIES and _is_unusual(row, name))
            found["qos" if kind == "QOS" else "account"] += [(f"{e.name} of {kind}", e.text, owner) for e in entries]
    return {column: _gathered(settings) for column, settings in found.items() if settings and column not in columns}


def unenforced_limits(site: Site) -> dict[str, str]:
    """Return the limits of QOS and associations, if AccountingStorageEnforce switches them off."""
    return _gathered(
        [
            (f"{entry.name} of {kind}", entry.text, owner)
            for kind, owner, row in (() if site.enforces("limits") else _accounting_rows(site))
            for name, entry in row.items()
            if name.startswith(_LIMITS) and entry.text
        ]
    )


class _Finder:
    def __init__(self, site: Site, with_policy: bool) -> None:
        self.site, self.with_policy = site, with_policy
        self.partitions = site.conf.partitions if site.conf else []
        levels = [site.settings, *(one.settings for one in self.partitions), *_node_lines(site)]
        self.saves_power = any(settings.limit("suspendtime") for settings in levels)

    def of_conf(self) -> _Found:
        settings = self.site.settings
        for entry in self._left(settings, "conf"):
            if (name := entry.name.lower()) not in _LISTS and not HARMLESS_FAMILIES.match(name):
                yield entry.name, entry.text, ""
        for name in _LISTS:
            for entry in self._items_left(settings, name):
                yield entry.name, entry.text or "on", ""
        if self.saves_power and ":" in settings.text("suspendexcnodes"):
            yield "SuspendExcNodes", settings.text("suspendexcnodes"), ""
        yield from _other_tres(settings, "priorityweighttres", "", "")
        if settings.text("accountingstoragetype").endswith("/none") and settings.count("priorityweightfairshare"):
            yield "AccountingStorageType", settings.text("accountingstoragetype"), ""

    def of_nodes(self) -> _Found:
        for line in _node_lines(self.site):
            shared_gpus = any(item.name.lower().startswith(("mps:", "shard:")) for item in line.within("gres").values())
            entries = [entry for entry in self._left(line, "node") if entry.name.lower() != "state"]
            entries += [line["state"]] if line.text("state").lower() == "cloud" else []
            entries += [line["gres"]._replace(name="Sharing of GPUs in Gres")] if shared_gpus else []
            yield from ((f"{entry.name} of node", entry.text, line["nodename"].text) for entry in entries)

    def of_partitions(self) -> _Found:
        for partition in self.partitions:
            for entry in self._left(partition.settings, "partition"):
                yield f"{entry.name} of partition", entry.text, partition.name
            yield from _other_tres(partition.settings, "tresbillingweights", " of partition", partition.name)

    def of_accounting(self) -> _Found:
        enforced = self.site.enforces("limits")
        for kind, owner, row in _accounting_rows(self.site):
            for entry in self._left(row, kind.lower()):
                name = entry.name.lower()
                if name != "flags" and (enforced or not name.startswith(_LIMITS)):
                    yield f"{entry.name} of {kind}", entry.text, owner
            yield from ((f"{flag.name} of {kind}", "on", owner) for flag in self._items_left(row, "flags"))
            for name in filter(_TRES_LIMIT.match, row) if enforced else ():
                yield from _other_tres(row, name, f" of {kind}", owner)

    def _left(self, entries: Entries, where: str) -> Iterator[Entry]:
        for name, entry in entries.items():
            is_known = self._is_known(name, where) and name not in _BY_VALUE
            if not is_known and (self.saves_power or name not in POWER_SAVING) and _is_unusual(entries, name):
                yield entry

    def _items_left(self, entries: Entries, name: str) -> Iterator[Entry]:
        """Of the parameters, only bf_interval is followed at -1."""
        for key, item in entries.within(name).items():
            if not self._is_known(key, name) or (item.text == "-1" and key != "bf_interval"):
                yield item

    def _is_known(self, name: str, where: str) -> bool:
        by_policy = self.with_policy and name in _OF_POLICY.get(where, ())
        return by_policy or name in FOLLOWED.get(where, ()) or name in HARMLESS.get(where, ())


def _is_unusual(entries: Entries, name: str) -> bool:
    """Whether a setting is given, and not at its default."""
    value = entries.text(name).lower()
    usual = DEFAULTS.get(name, () if name.startswith(_LIMITS) else ("0", "no", "off"))
    return bool(value) and value not in usual and not value.endswith("/none")


def _in_conf(site: Site, names: Collection[str]) -> _Found:
    """These settings of the cluster and of its partitions."""
    partitions = site.conf.partitions if site.conf else []
    for owner, settings in [("", site.settings), *((one.name, one.settings) for one in partitions)]:
        for name in names:
            if (entry := settings.limit(name)) and _is_unusual(settings, name):
                yield entry.name + " of partition" * bool(owner), entry.text, owner


def _preemption_by_qos(site: Site) -> _Found:
    if site.settings.text("preempttype").lower().endswith("qos"):
        yield from _in_conf(site, ["preempttype", "preemptmode", "preemptexempttime"])


def _other_tres(entries: Entries, name: str, of_what: str, owner: str) -> _Found:
    """The resources in a list of TRES that no job is known to use."""
    for tres, item in entries.within(name).items():
        if not (is_requested(tres) if name in SIZE_LIMITS else FOLLOWED_TRES.fullmatch(tres)):
            yield f"{entries[name].name} {item.name}{of_what}", item.text, owner


def _node_lines(site: Site) -> list[Entries]:
    return list({id(line): line for line in site.conf.node_lines.values()}.values()) if site.conf else []


def _accounting_rows(site: Site) -> Iterator[tuple[str, str, Entries]]:
    yield from (("QOS", row.text("name"), row) for row in site.qos)
    yield from (("association", row.text("user", "account"), row) for row in site.associations)


def _gathered(found: list[tuple[str, str, str]]) -> dict[str, str]:
    """Each setting once. A long list of values ends in a digest, so that it differs whenever one of them does."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for setting, value, owner in found:
        values[setting][f"{owner}: {value}" if owner else value] = None
    gathered = {}
    for setting, listed in values.items():
        gathered[setting] = "; ".join(list(listed)[:_MAX_NAMES])
        if len(listed) > _MAX_NAMES:
            digest = hashlib.sha256("".join(listed).encode(errors="replace")).hexdigest()[:6]
            gathered[setting] += f"; and {len(listed) - _MAX_NAMES:,} more (#{digest})"
    return gathered
