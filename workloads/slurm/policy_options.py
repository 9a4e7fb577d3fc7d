"""Slurm's scheduler, priority and accounting settings, as options of the `slurm` policy."""

from __future__ import annotations

import math
import re
from typing import Any

from workloads._common.units import MINUTE
from workloads.slurm.conf import SlurmConf
from workloads.slurm.dumps import resources
from workloads.slurm.entries import Entries

# The SchedulerParameters that are modelled, each with its unit.
SCHEDULER_PARAMETERS = {
    "sched_interval": 1,
    "default_queue_depth": 1,
    "bf_interval": 1,
    "bf_window": MINUTE,
    "bf_resolution": 1,
    "bf_max_job_test": 1,
    "bf_max_job_user": 1,
    "bf_max_job_part": 1,
}
_WEIGHTS = {"age": "age", "fair_share": "fairshare", "size": "jobsize", "partition": "partition", "qos": "qos"}
_PERIODS = {"max_age": "prioritymaxage", "half_life": "prioritydecayhalflife", "calc_period": "prioritycalcperiod"}
_PARENT_SHARES = ("parent", str(2**31 - 1))


def policy_options(
    conf: SlurmConf | None, associations: list[Entries], qos: list[Entries]
) -> tuple[dict[str, Any], list[str]]:
    """The options, and what had to be assumed for them."""
    options: dict[str, Any] = {}
    if conf:
        options = _scheduler(conf.settings) | _priority(conf.settings)
        options["partitions"] = {partition.name: _partition(partition.settings) for partition in conf.partitions}
    enforced = enforces_limits(conf)
    options["qos"] = {row.text("name"): _qos(row, enforced) for row in qos}
    options["associations"] = _associations(associations, enforced)
    return _without_empty(options), _assumptions(conf, options, associations)


def enforces_limits(conf: SlurmConf | None) -> bool:
    return conf is None or bool(conf.settings.within("accountingstorageenforce").keys() & {"limits", "safe", "all"})


def _assumptions(conf: SlurmConf | None, options: dict[str, Any], associations: list[Entries]) -> list[str]:
    weights, notes = options.get("weights", {}), []
    if weights.get("fair_share"):
        notes.append("Fair share starts from no usage when the log begins.")
        if not associations:
            notes.append("Every account and user has one share. Give --slurm-assoc for the site's.")
    if associations and not associations[0].keys() & {"parname", "parentname"}:
        notes.append("The association dump has no ParentName, so every account is taken to lie right under root.")
    if weights.get("qos") and not options["qos"]:
        notes.append("Every QOS has the same priority. Give --slurm-qos for the site's.")
    if conf and enforces_limits(conf) and not (associations and options["qos"]):
        notes.append("The site enforces limits, which are known only from --slurm-assoc and --slurm-qos.")
    return notes


def _scheduler(settings: Entries) -> dict[str, Any]:
    options: dict[str, Any] = {}
    parameters = settings.within("schedulerparameters")
    if "builtin" in settings.text("schedulertype").lower() or parameters.text("bf_interval") == "-1":
        options["backfill"] = False
    for name, unit in SCHEDULER_PARAMETERS.items():
        entry = parameters.find(name)
        if entry and entry.text != "-1" and entry.count():
            options[name] = entry.count() * unit
    return options


def _priority(settings: Entries) -> dict[str, Any]:
    if "basic" in settings.text("prioritytype").lower():
        return {}
    weights = {
        ours: weight for ours, theirs in _WEIGHTS.items() if (weight := settings.count(f"priorityweight{theirs}"))
    }
    options: dict[str, Any] = {"weights": weights}
    for ours, theirs in _PERIODS.items():
        if entry := settings.find(theirs):
            if entry.duration() == math.inf or not (entry.duration() or ours == "half_life"):
                raise entry.error("must be a time above 0, such as 7-0.")
            options[ours] = entry.duration()
    if settings.text("priorityfavorsmall").lower() in ("yes", "true", "1"):
        options["favor_small"] = True
    return options


def _partition(settings: Entries) -> dict[str, Any]:
    """The older Priority sets both the factor and the tier."""
    priority, tier = (settings.count(name, "priority", default=1) for name in ("priorityjobfactor", "prioritytier"))
    return _without_empty({"priority": priority, "tier": None if tier == 1 else tier, "qos": settings.text("qos")})


def _qos(row: Entries, enforced: bool) -> dict[str, Any]:
    options: dict[str, Any] = {"priority": row.count("priority")}
    if factor := row.find("usagefactor"):
        if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]*)?", factor.text):
            raise factor.error("must be a number, such as 1.0.")
        options["usage_factor"] = None if float(factor.text) == 1 else float(factor.text)
    if enforced:
        options["total"] = _limit(row, ["grpjobs"], ["grptres"])
        options["per_user"] = _limit(row, ["maxjobspu", "maxjobsperuser"], ["maxtrespu", "maxtresperuser"])
        options["per_account"] = _limit(row, ["maxjobspa", "maxjobsperaccount"], ["maxtrespa", "maxtresperaccount"])
    return _without_empty(options)


def _associations(rows: list[Entries], enforced: bool) -> list[dict[str, Any]]:
    """Of a user's associations for several partitions of one account, the one for all counts, else the first."""
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for row in sorted(rows, key=lambda row: bool(row.find("partition"))):
        account, user = row.text("account"), row.text("user")
        if not account:
            raise row["account"].error("is empty. Mend that row.")
        shares: int | str = "parent"
        if row.text("share", "fairshare", "shares").lower() not in _PARENT_SHARES:
            shares = row.count("share", "fairshare", "shares", default=1)
        parent = row.text("parname", "parentname")
        options: dict[str, Any] = {"account": account, "user": user, "parent": parent, "shares": shares}
        if enforced:
            options |= {"total": _limit(row, ["grpjobs"], ["grptres"]), "per_user": _limit(row, ["maxjobs"], [])}
        found.setdefault((account, user), _without_empty(options))
    return list(found.values())


def _limit(row: Entries, jobs: list[str], tres: list[str]) -> dict[str, int]:
    limit = {name: round(amount) for name, amount in resources(row.find(*tres)).items()}
    return limit | {"jobs": row.count(*jobs)} if row.find(*jobs) else limit


def _without_empty(options: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value not in (None, "", {}, [])}
