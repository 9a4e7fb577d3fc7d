"""Each account's share of the work delivered, against its fair-share target."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from simulator.core.schedule import Schedule
from simulator.metrics.series import factorized, mean_levels
from workloads.table import Column

PERIODS = 24
_STEPS_PER_PERIOD = 20
_MAX_CELLS = 2_400_000  # accounts times steps, which bounds the memory
_ROOT = "root"

Associations = Sequence[Mapping[str, Any]]
"""As in the options of the `slurm` policy: `account`, and any of `user`, `parent` and `shares`."""


def associations_of(policy: object) -> Associations:
    """Those in a config's `policy`, or in the base of its layers."""
    if not isinstance(policy, Mapping):
        return ()
    return policy.get("associations") or associations_of(policy.get("base"))


def account_shares(
    schedule: Schedule, waiting_since: Column, start: float, end: float, associations: Associations
) -> dict[str, dict[str, Any]]:
    """The summary's `account_shares`, between two times. Empty unless several accounts ran jobs."""
    if "account" not in schedule.columns or end <= start:
        return {}
    names, codes = factorized(schedule, "account")
    if len(names) < 2:
        return {}
    if "eligible" in schedule.columns:
        waiting_since = np.minimum(np.fmax(waiting_since, schedule["eligible"]), schedule["start"])
    grid = (start, end, PERIODS * max(1, min(_STEPS_PER_PERIOD, _MAX_CELLS // (PERIODS * len(names)))))
    used = mean_levels(schedule["start"], schedule["end"], schedule.slots, grid, codes)
    wanted = mean_levels(waiting_since, schedule["start"], schedule.slots, grid, codes)
    by_period = np.add.reduceat(used, np.arange(0, grid[2], grid[2] // PERIODS), axis=1)
    if not (total := by_period.sum()):
        return {}
    if len(active := np.flatnonzero(by_period.any(axis=1) | (wanted.max(axis=1) > 0))) < len(names):
        used, wanted, by_period, names = used[active], wanted[active], by_period[active], [names[one] for one in active]
    targets = np.array(target_shares(names, associations))
    # An account is owed only what it was waiting for: one that submits little is not under-served.
    gap = np.outer(targets, used.sum(axis=0))
    gap -= used
    owed = np.minimum(gap.clip(0, out=gap), wanted, out=gap).sum(axis=1)
    over_time = (by_period / np.maximum(by_period.sum(axis=0), 1e-300)).round(4)
    delivered = by_period.sum(axis=1)
    table = {
        "target": targets,
        "delivered": delivered / total,
        "shortfall": owed / np.maximum(owed + delivered, 1e-300),
        "over_time": over_time,
    }
    rows = zip(names, *(values.tolist() for values in table.values()), strict=True)
    return {name: dict(zip(table, values, strict=True)) for name, *values in rows}


def target_shares(accounts: Collection[str], associations: Associations) -> list[float]:
    """Each account's part of the tree of shares, among these accounts alone. One that is not listed has one share."""
    if not associations:
        return [1 / len(accounts)] * len(accounts)
    given = {one["account"]: one for one in associations if not one.get("user")}
    of_users: Counter[str] = Counter()
    for one in associations:
        if one.get("user") and one.get("shares") != "parent":
            of_users[one["account"]] += int(one.get("shares", 1))

    def path(account: str) -> list[tuple[str, str, int]]:
        """(parent, child, shares) up to the root. An account's own users are its child, beside its subaccounts."""
        links, child, shares, seen = [], f"users of {account}", of_users.get(account, 1), set()
        while account != _ROOT and account not in seen:
            seen.add(account)
            entry = given.get(account, {})
            if entry.get("shares") != "parent":
                links.append((account, child, shares))
                child, shares = account, int(entry.get("shares", 1))
            account = entry.get("parent") or _ROOT
        return [*links, (_ROOT, child, shares)]

    paths = [path(account or _ROOT) for account in accounts]
    totals: Counter[str] = Counter()
    children: Counter[str] = Counter()
    for parent, _, shares in {link for links in paths for link in links}:
        totals[parent] += shares
        children[parent] += 1
    return [prod(shares / totals[up] if totals[up] else 1 / children[up] for up, _, shares in links) for links in paths]
