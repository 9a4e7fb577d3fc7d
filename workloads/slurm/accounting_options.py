"""The rows of sacctmgr's QOS and associations, and of sshare, as options of the `slurm` policy."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from workloads._common.units import MINUTE
from workloads.slurm.entries import Entries, Entry
from workloads.slurm.option_values import FOLLOWED_TRES, exempt_time, preempt_mode, seconds, without_empty
from workloads.slurm.tres import tres_amounts

# For each limit of the policy, the column of each of its parts.
_OF_GROUPS = {
    "total": {"tres": "grptres", "jobs": "grpjobs", "submitted": "grpsubmit", "accruing": "grpjobsaccrue"},
    "minutes": {"tres": "grptresmins", "jobs": "grpwall"},
    "running_minutes": {"tres": "grptresrunmins"},
}
_QOS_LIMITS = _OF_GROUPS | {
    "per_user": {"tres": "maxtrespu", "jobs": "maxjobspu", "submitted": "maxsubmitpu", "accruing": "maxjobsaccruepu"},
    "per_account": {
        "tres": "maxtrespa",
        "jobs": "maxjobspa",
        "submitted": "maxsubmitpa",
        "accruing": "maxjobsaccruepa",
    },
    "running_minutes_per_user": {"tres": "maxtresrunminspu"},
    "running_minutes_per_account": {"tres": "maxtresrunminspa"},
}
_ASSOCIATION_LIMITS = _OF_GROUPS | {
    "per_user": {"jobs": "maxjobs", "submitted": "maxsubmit", "accruing": "maxjobsaccrue"}
}
_THRESHOLD = ("minpriothres", "minpriothresh", "minpriothreshold")
_QOS_FLAGS = {"nodecay": "no_decay", "noreserve": "no_reserve", "overpartqos": "over_part_qos"}
_FIELDS = {"cpu": "cores", "node": "nodes", "mem": "memory", "gres/gpu": "gpus", "billing": "billing"}
_PARENT_SHARES = ("parent", str(2**31 - 1))

FOLLOWED_QOS = frozenset(
    ["priority", "usagefactor", "preempt", "preemptmode", "preemptexempttime", "gracetime", *_THRESHOLD]
).union(*(parts.values() for parts in _QOS_LIMITS.values()))
FOLLOWED_QOS_FLAGS = frozenset(_QOS_FLAGS)
FOLLOWED_ASSOC = frozenset(["share", "parentname", "priority", *_THRESHOLD]).union(
    *(parts.values() for parts in _ASSOCIATION_LIMITS.values())
)


def qos_options(row: Entries, enforced: bool) -> dict[str, Any]:
    """One QOS. Its limits count only if they are `enforced`."""
    factor, modes = row.find("usagefactor"), row.within("preemptmode")
    options = {
        "priority": row.count("priority"),
        "usage_factor": factor.number() if factor and factor.number() != 1 else None,
        "flags": [_QOS_FLAGS[flag] for flag in row.within("flags") if flag in _QOS_FLAGS],
        "preempt": [entry.name for entry in row.within("preempt").values()],
        "preempt_mode": preempt_mode(row),
        "preempt_within": "within" in modes or None,
        "preempt_by_priority": "priority" in modes or None,
        "grace_time": seconds(row.find("gracetime")) or None,
        "exempt_time": exempt_time(row),
    }
    return without_empty(options | (_limits(row, _QOS_LIMITS) if enforced else {}))


def association_options(rows: list[Entries], shares: Sequence[Entries], enforced: bool) -> list[dict[str, Any]]:
    """Of a user's associations for several partitions of one account, the one for all counts, else the first.

    sshare's rows add the usage, and the associations that the dump lacks.
    """
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for row in sorted(rows, key=lambda row: bool(row.find("partition"))):
        options = _association(row) | (_limits(row, _ASSOCIATION_LIMITS) if enforced else {})
        found.setdefault((row.text("account"), row.text("user")), without_empty(options))
    totals: Counter[tuple[str, str]] = Counter()
    for row in shares:
        key = row.text("account"), row.text("user")
        options = found[key] = without_empty(_association(row)) | found.get(key, {})
        totals[key] += usage.count(below=2**64) if (usage := row.find("rawusage")) else 0
        if "minutes" in options and (used := _limit(row, {"tres": "grptresraw"})):
            options["used_minutes"] = used
    # sshare shows an account with all that is below it. What is left over is that of users who have gone.
    own = totals.copy()
    for (account, user), total in totals.items():
        if user or account != "root":
            own[account if user else found[account, user].get("parent", "root"), ""] -= total
    for key in totals:
        if own[key] > 0:
            found[key]["usage"] = own[key]
    return list(found.values())


def _association(row: Entries) -> dict[str, Any]:
    if not row.text("account"):
        raise row["account"].error("is empty. Mend that row.")
    names = ("rawshares",) if "rawusage" in row else ("share", "fairshare", "shares")
    return {
        "account": row.text("account"),
        "user": row.text("user"),
        "parent": row.text("parname", "parentname"),
        "shares": "parent" if row.text(*names).lower() in _PARENT_SHARES else row.count(*names, default=1),
        "priority": _count(row.find("priority")),
    }


def _limits(row: Entries, columns: dict[str, dict[str, str]]) -> dict[str, Any]:
    limits = {name: _limit(row, parts) for name, parts in columns.items()}
    return {**limits, "min_prio_threshold": _count(row.find(*_THRESHOLD)) or None}


def _limit(row: Entries, columns: dict[str, str]) -> dict[str, Any]:
    limit: dict[str, Any] = {}
    for part, column in columns.items():
        entry = row.find(column)
        if part == "tres":
            amounts = {name: round(n) for name, n in tres_amounts(entry).items() if FOLLOWED_TRES.fullmatch(name)}
            limit |= {ours: amounts.pop(theirs) for theirs, ours in _FIELDS.items() if theirs in amounts}
            limit["tres"] = amounts
        elif entry and column == "grpwall":
            limit[part] = round(entry.duration() / MINUTE) if entry.duration() < math.inf else None
        else:
            limit[part] = _count(entry)
    return without_empty(limit)


def _count(entry: Entry | None) -> int | None:
    """sacctmgr clears a value with −1."""
    return None if entry is None or entry.text == "-1" else entry.count()
