"""Slurm's Fair Tree: users ranked by their shares over their usage, account by account from the top."""

from math import inf

import numpy as np

from policies.slurm.accounts import Accounts
from policies.slurm.options import Association
from simulator import Column


class FairTree:
    """The given users are numbered first, and others as they appear."""

    def __init__(self, accounts: Accounts) -> None:
        self._accounts = accounts
        self.users: dict[tuple[str, str], int] = {}
        """The number of each (account, user)."""
        # Node 0 is the root. It also pads the paths of users that are not at the deepest level.
        self._nodes: dict[Association, int] = {}
        self._parents, self._shares = [0], [inf]
        self._paths: list[list[int]] = []
        self._levels: _Levels | None = None
        for account, user in accounts.users:
            self.number(account, user)

    def number(self, account: str, user: str) -> int:
        if (account, user) not in self.users:
            self.users[account, user] = len(self.users)
            self._paths.append(self._add_path(self._accounts.path(account, user)))
            self._levels = None
        return self.users[account, user]

    def factors(self, usage: Column) -> Column:
        """Every user's fair-share factor: the rank, from the bottom, over the number of users."""
        if self._levels is None:
            self._levels = _Levels(self._paths, self._parents, self._shares)
        factors: Column = 1 - self._levels.users_ahead(usage) / len(usage)
        return factors

    def _add_path(self, upward: list[Association]) -> list[int]:
        """The nodes from below the root down to the user. An account with its parent's shares has no level."""
        path = [0]
        for one in reversed(upward[:-1]):
            if one.shares == "parent" and not one.user:
                continue
            if one not in self._nodes:
                self._nodes[one] = len(self._parents)
                self._parents.append(path[-1])
                self._shares.append(inf if one.shares == "parent" else one.shares)
            path.append(self._nodes[one])
        return path[1:]


class _Levels:
    """The tree as arrays. Visiting siblings in order, depth first, is sorting the users by the values on their paths.

    That also gives Slurm's rule for ties: the children of accounts that tie are ranked as if they were siblings.
    """

    def __init__(self, paths: list[list[int]], parents: list[int], shares: list[float]) -> None:
        depth = max(map(len, paths))
        self._levels = list(np.array([path + [0] * (depth - len(path)) for path in paths]).T.copy())
        self._nodes = np.array([node for path in paths for node in path])
        self._users = np.repeat(np.arange(len(paths)), list(map(len, paths)))
        self._parents = np.array(parents)
        own = np.array(shares)
        siblings = np.bincount(self._parents, np.where(own < inf, own, 0))[self._parents]
        self._weights = np.divide(siblings, own, out=np.zeros(len(own)), where=own > 0)
        self._no_shares = np.where(own > 0, 0.0, inf)

    def users_ahead(self, usage: Column) -> Column:
        used = np.bincount(self._nodes, usage[self._users], len(self._parents))
        among_siblings = np.bincount(self._parents, used)[self._parents]
        # The inverse of sshare's LevelFS, so that no usage is 0 and not infinite.
        loads = used / np.maximum(among_siblings, 1e-300) * self._weights + self._no_shares
        ahead = _count_smaller(loads[self._levels[0]])
        for level in self._levels[1:]:
            ahead = _count_smaller(ahead * len(usage) + _count_smaller(loads[level]))
        return ahead


def _count_smaller(values: Column) -> Column:
    """For each value, how many are smaller."""
    return np.sort(values).searchsorted(values)
