"""Usage that decays with a half-life, and the three ways in which Slurm turns it into a fair-share factor."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from math import exp, expm1, inf, log
from operator import attrgetter

import cython

from policies.slurm.accounts import ROOT, Accounts
from policies.slurm.options import Association

_LOAD = attrgetter("load")


class Usage:
    """What some jobs have used. It is exact at any time, so nothing needs doing between looks.

    A half-life of 0 means no decay.
    """

    def __init__(self, half_life: float, amount: float, now: float) -> None:
        self._decay_rate = log(2) / half_life if half_life else 0.0
        self._amount = self._recalculated_amount = amount
        self._since = now
        self._rate = 0.0
        self._jobs = 0

    def charge(self, rate: float, now: float, recalculated: float) -> None:
        """Add `rate` a second from now on; its negative ends that. `recalculated` is the last recalculation's time."""
        if rate == 0:
            return
        self._recalculated_amount = self.at(recalculated)
        self._amount, self._since = self.at(now), now
        self._jobs += 1 if rate > 0 else -1
        self._rate = self._rate + rate if self._jobs else 0.0

    def at(self, time: float) -> float:
        """The amount at the last recalculation, or at any time since the last charge."""
        elapsed = time - self._since
        if elapsed < 0:
            return self._recalculated_amount
        if not self._decay_rate:
            return self._amount + self._rate * elapsed
        exponent = -self._decay_rate * elapsed
        decayed: float = self._amount * exp(exponent)
        gained: float = expm1(exponent) if self._rate else 0.0
        return decayed - gained * self._rate / self._decay_rate


class Share:
    """An account or a user in the tree. Infinite `shares` are the parent's."""

    def __init__(self, shares: float, is_user: bool, usage: Usage) -> None:
        self.shares = shares
        self.is_user = is_user
        self.usage = usage
        self.children: list[Share] = []
        self.children_shares = 0.0
        self.used = 0.0
        """Its usage and its children's, at the last update."""
        self.load = 0.0
        """The inverse of sshare's LevelFS, so that no usage is 0 and not infinite."""
        self.factor = 0.0


class FairShare:
    """The tree of the given associations, which grows as other users appear."""

    def __init__(
        self,
        associations: Sequence[Association],
        half_life: float,
        flags: Collection[str],
        dampening: float,
        now: float,
    ) -> None:
        self._accounts = Accounts(associations)
        self._half_life = half_life
        self._depth_oblivious = "depth_oblivious" in flags
        self._fair_tree = not (self._depth_oblivious or "no_fair_tree" in flags)
        self._dampening = dampening
        self._began = now
        self._shares: dict[tuple[str, str], Share] = {}
        self.users = 0
        self._root = self._share(self._accounts.path(ROOT, "")[-1:])
        for one in associations:
            self._share(self._accounts.path(one.account, one.user)[0 if one.user else 1 :])

    def user(self, account: str, user: str) -> Share:
        """The user's place in the tree."""
        return self._share(self._accounts.path(account, user))

    def update(self, time: float) -> None:
        """Give every user the factor for the usage at this recalculation."""
        total = self._add_up(self._root, time)
        if self._fair_tree:
            self._rank(self._root.children.copy(), 0)
        else:
            self._divide(self._root, 1.0, 1.0, total or 1.0)

    def _share(self, upward: Sequence[Association]) -> Share:
        """The first of a path's associations. An account with its parent's shares has no level of its own."""
        one = upward[0]
        if (one.account, one.user) in self._shares:
            return self._shares[one.account, one.user]
        if one.shares == "parent" and not one.user and len(upward) > 1:
            return self._share(upward[1:])
        shares = inf if one.shares == "parent" else one.shares
        share = Share(shares, bool(one.user), Usage(self._half_life, one.usage, self._began))
        self._shares[one.account, one.user] = share
        self.users += share.is_user
        if len(upward) > 1:
            parent = self._share(upward[1:])
            parent.children.append(share)
            parent.children_shares += shares if shares < inf else 0.0
        return share

    def _add_up(self, share: Share, time: float) -> float:
        child: Share
        share.used = share.usage.at(time)
        for child in share.children:
            share.used += self._add_up(child, time)
        for child in share.children:
            if child.shares == 0:
                child.load = inf
            else:
                child.load = child.used / max(share.used, 1e-300) * (share.children_shares / child.shares)
        return share.used

    def _rank(self, siblings: list[Share], ahead: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Fair Tree: rank the users below these, depth first, behind `ahead` others. Return the new count."""
        siblings.sort(key=_LOAD)
        first: cython.Py_ssize_t = 0
        while first < len(siblings):
            share: Share = siblings[first]
            load, stop, only_users = share.load, first, True
            while stop < len(siblings):
                share = siblings[stop]
                if share.load != load:
                    break
                only_users = only_users and share.is_user
                share.factor = 1 - ahead / max(self.users, 1)
                stop += 1
            ahead = ahead + stop - first if only_users else self._rank(_next_level(siblings[first:stop]), ahead)
            first = stop
        return ahead

    def _divide(self, parent: Share, effective: float, normalized: float, total: float) -> None:
        """The classic factor of all below an account with this effective usage and these normalized shares."""
        child: Share
        for child in parent.children:
            child_effective, child_normalized = effective, normalized
            if child.shares < inf:
                part = child.shares / parent.children_shares if child.shares else 0.0
                child_effective, child_normalized = child.used / total, normalized * part
                if parent is self._root:
                    pass
                elif not self._depth_oblivious:
                    child_effective += (effective - child_effective) * part
                elif child.used and child_normalized and effective:
                    child_effective = child_normalized * _oblivious_ratio(effective / normalized, child.load)
            child.factor = 2.0 ** (-child_effective / child_normalized / self._dampening) if child_normalized else 0.0
            self._divide(child, child_effective, child_normalized, total)


def _next_level(tied: list[Share]) -> list[Share]:
    """The children of accounts that tie are ranked as siblings. A user who ties with them goes with their best."""
    share: Share
    level: list[Share] = []
    for share in tied:
        if share.is_user:
            share.load = 0.0
            level.append(share)
        else:
            level += share.children
    return level


def _oblivious_ratio(parents: float, local: float) -> float:
    """Usage over shares, from the parent's ratio and that among the siblings."""
    log_parents: float = log(parents)
    pull = 1.0 if log_parents * log(local) >= 0 else 1 / (1 + (5 * log_parents) ** 2)
    return float(parents * local**pull)
