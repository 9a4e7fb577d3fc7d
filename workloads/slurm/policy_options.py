"""Slurm's scheduler, priority and preemption settings, as options of the `slurm` policy.

The sets named FOLLOWED_* hold the settings, in lower case, that become options. Any other is reported as ignored.
"""

import math
from collections.abc import Sequence
from typing import Any

from workloads._common.units import MINUTE
from workloads.slurm.accounting_options import (
    FOLLOWED_ASSOC as FOLLOWED_ASSOC,
    FOLLOWED_QOS as FOLLOWED_QOS,
    FOLLOWED_QOS_FLAGS as FOLLOWED_QOS_FLAGS,
    association_options,
    qos_options,
)
from workloads.slurm.conf import SlurmConf
from workloads.slurm.entries import Entries, Entry
from workloads.slurm.option_values import (
    FOLLOWED_TRES as FOLLOWED_TRES,
    exempt_time,
    preempt_mode,
    seconds,
    tres_weights,
    without_empty,
)

# Each with its unit. At 0 they keep their defaults, as in Slurm.
SCHEDULER_PARAMETERS = {"bf_window": MINUTE} | dict.fromkeys(
    """
    sched_interval default_queue_depth partition_job_depth sched_max_job_start bf_interval bf_resolution
    bf_max_job_test bf_max_job_user bf_max_job_part bf_max_job_user_part bf_max_job_assoc bf_max_job_start
    bf_node_space_size bf_min_age_reserve bf_min_prio_reserve
    """.split(),  # noqa: SIM905
    1,
)
_SWITCHES = ("assoc_limit_stop", "bf_one_resv_per_job", "bf_licenses")
_PREEMPT_SWITCHES = ("youngest_first", "strict_order", "reclaim_licenses")
_PREEMPT_COUNTS = ("reorder_count", "min_exempt_priority", "requeue_delay")
_WEIGHTS = {"age": "age", "fair_share": "fairshare", "size": "jobsize", "partition": "partition", "qos": "qos"}
_WEIGHTS |= {"association": "assoc"}
_PERIODS = {"max_age": "prioritymaxage", "half_life": "prioritydecayhalflife", "calc_period": "prioritycalcperiod"}
_PREEMPT_TYPES = {"qos": "qos", "partition_prio": "partition", "none": None}

FOLLOWED_CONF = frozenset(
    """
    schedulertype prioritytype priorityfavorsmall priorityweighttres fairsharedampeningfactor
    preempttype preemptmode preemptexempttime overtimelimit killwait
    """.split()  # noqa: SIM905
).union(_PERIODS.values(), (f"priorityweight{name}" for name in _WEIGHTS.values()))
FOLLOWED_PARAMETERS = frozenset([*SCHEDULER_PARAMETERS, *_SWITCHES, "bf_max_job_array_resv"]).union(
    prefix + name for prefix in ("", "preempt_") for name in _PREEMPT_SWITCHES + _PREEMPT_COUNTS
)
FOLLOWED_FLAGS = frozenset(
    """
    accrue_always depth_oblivious fair_tree max_tres max_tres_gres no_fair_tree small_relative_to_time
    no_normal_all no_normal_assoc no_normal_part no_normal_qos no_normal_tres
    """.split()  # noqa: SIM905
)
FOLLOWED_PARTITION = frozenset(
    "priority priorityjobfactor prioritytier qos tresbillingweights preemptmode gracetime overtimelimit".split()  # noqa: SIM905
)


def policy_options(
    conf: SlurmConf | None, associations: list[Entries], qos: list[Entries], shares: Sequence[Entries] = ()
) -> tuple[dict[str, Any], list[str]]:
    """The options, and what had to be assumed for them. `shares` are the rows of sshare."""
    options: dict[str, Any] = {}
    if conf:
        options = _scheduler(conf.settings) | _priority(conf.settings) | _limits(conf.settings)
        options["preemption"] = _preemption(conf.settings)
        options["partitions"] = {partition.name: _partition(partition.settings) for partition in conf.partitions}
    enforced = enforces_limits(conf)
    options["qos"] = {row.text("name"): qos_options(row, enforced) for row in qos}
    options["associations"] = association_options(associations, shares, enforced)
    notes = _assumptions(conf, options, associations, bool(shares))
    return without_empty(options), notes + _preemption_assumptions(options)


def enforces_limits(conf: SlurmConf | None) -> bool:
    """Whether the limits of QOS and associations apply. With no slurm.conf, they do."""
    return conf is None or bool(conf.settings.within("accountingstorageenforce").keys() & {"limits", "safe", "all"})


def _assumptions(
    conf: SlurmConf | None, options: dict[str, Any], associations: list[Entries], has_shares: bool
) -> list[str]:
    weights, notes = options.get("weights", {}), []
    if weights.get("fair_share") and not has_shares:
        notes.append("Fair share starts from no usage when the log begins. Give --slurm-shares for the site's.")
        if not associations:
            notes.append("Every account and user has one share. Give --slurm-assoc for the site's.")
    if has_shares:
        notes.append("The usage that sshare shows is taken to be that at the first job's submission.")
    if associations and not associations[0].keys() & {"parname", "parentname"} and not has_shares:
        notes.append("The association dump has no ParentName, so every account is taken to lie right under root.")
    if weights.get("qos") and not options["qos"]:
        notes.append("Every QOS has the same priority. Give --slurm-qos for the site's.")
    if weights.get("association") and not any("priority" in one for one in options["associations"]):
        notes.append("Every association has the same priority. Add Priority to the format of --slurm-assoc.")
    if conf and enforces_limits(conf) and not (associations and options["qos"]):
        notes.append("The site enforces limits, which are known only from --slurm-assoc and --slurm-qos.")
    if any(qos.get("minutes") for qos in options["qos"].values()):
        notes.append("A QOS's GrpTRESMins and GrpWall count from no usage when the log begins.")
    return notes


def _preemption_assumptions(options: dict[str, Any]) -> list[str]:
    preemption = options.get("preemption", {})
    if preemption.get("by") != "qos":
        return []
    if not options["qos"]:
        return ["No job is preempted, as PreemptType=preempt/qos needs each QOS's Preempt list. Give --slurm-qos."]
    if "suspend" in (preemption.get("mode"), *(qos.get("preempt_mode") for qos in options["qos"].values())):
        return [
            "A job that a QOS suspends waits until its cores are free. In one partition, Slurm has them take turns."
        ]
    return []


def _scheduler(settings: Entries) -> dict[str, Any]:
    parameters = settings.within("schedulerparameters")
    options: dict[str, Any] = {name: True for name in _SWITCHES if name in parameters}
    if "builtin" in settings.text("schedulertype").lower() or parameters.text("bf_interval") == "-1":
        options["backfill"] = False
    for name, unit in SCHEDULER_PARAMETERS.items():
        entry = parameters.find(name)
        if entry and entry.text != "-1" and entry.count():
            options[name] = entry.count() * unit
    if entry := parameters.find("bf_max_job_array_resv"):
        options["bf_max_job_array_resv"] = entry.count()
    return options


def _priority(settings: Entries) -> dict[str, Any]:
    flags = sorted(settings.within("priorityflags").keys() & FOLLOWED_FLAGS - {"fair_tree"})
    options: dict[str, Any] = {"priority_flags": flags}
    if "basic" in settings.text("prioritytype").lower():
        return options
    weights = {ours: settings.count(f"priorityweight{theirs}") or None for ours, theirs in _WEIGHTS.items()}
    options["weights"] = without_empty(weights | {"tres": tres_weights(settings.find("priorityweighttres"), True)})
    for ours, theirs in _PERIODS.items():
        if entry := settings.find(theirs):
            if entry.duration() == math.inf or not (entry.duration() or ours == "half_life"):
                raise entry.error("must be a time above 0, such as 7-0.")
            options[ours] = entry.duration()
    if settings.text("priorityfavorsmall").lower() in ("yes", "true", "1"):
        options["favor_small"] = True
    if (dampening := settings.count("fairsharedampeningfactor", default=1, least=1)) != 1:
        options["dampening"] = dampening
    return options


def _limits(settings: Entries) -> dict[str, Any]:
    options: dict[str, Any] = {"over_time_limit": _over_time(settings.find("overtimelimit")) or 0}
    if settings.within("accountingstorageenforce").keys() & {"safe", "all"}:
        options["safe_limits"] = True
    if (kill_wait := settings.count("killwait", default=30)) != 30:
        options["kill_wait"] = kill_wait
    return options


def _preemption(settings: Entries) -> dict[str, Any]:
    """Before 23.02, what is now in PreemptParameters stood in SchedulerParameters, after `preempt_`."""
    plugin = settings.text("preempttype").lower().removeprefix("preempt/") or "none"
    if plugin not in _PREEMPT_TYPES:
        raise settings["preempttype"].error("must be preempt/qos, preempt/partition_prio or preempt/none.")
    if plugin == "none":
        return {}
    options: dict[str, Any] = {"by": _PREEMPT_TYPES[plugin], "mode": preempt_mode(settings)}
    modes = settings.within("preemptmode")
    options |= {ours: True for ours, theirs in (("within", "within"), ("by_priority", "priority")) if theirs in modes}
    options["exempt_time"] = exempt_time(settings) or None
    given = settings.within("schedulerparameters") | settings.within("preemptparameters")
    parameters = {name.removeprefix("preempt_"): entry for name, entry in given.items()}
    options |= {name: True for name in _PREEMPT_SWITCHES if name in parameters}
    options |= {name: parameters[name].count() for name in _PREEMPT_COUNTS if name in parameters}
    if settings.find("messagetimeout"):
        options["message_timeout"] = settings.count("messagetimeout")
    return without_empty(options)


def _partition(settings: Entries) -> dict[str, Any]:
    """The older Priority sets both the factor and the tier."""
    priority, tier = (settings.count(name, "priority", default=1) for name in ("priorityjobfactor", "prioritytier"))
    options = {
        "priority": priority,
        "tier": None if tier == 1 else tier,
        "qos": settings.text("qos"),
        "billing": tres_weights(settings.find("tresbillingweights"), False),
        "preempt_mode": preempt_mode(settings),
        "grace_time": seconds(settings.find("gracetime")) or None,
        "over_time_limit": _over_time(settings.find("overtimelimit")),
    }
    return without_empty(options)


def _over_time(entry: Entry | None) -> float | str | None:
    if entry is None:
        return None
    return "unlimited" if entry.duration() == math.inf else entry.duration()
