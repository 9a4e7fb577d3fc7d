"""The tree of accounts and their users."""

from collections.abc import Sequence

from policies.slurm.options import Association
from workloads import InputError

ROOT = "root"


class Accounts:
    """The given associations. Any other user or account gets one share and no limits; such an account is the root's."""

    def __init__(self, associations: Sequence[Association]) -> None:
        self._given = {(one.account, one.user): one for one in associations}
        for account, user in self._given:
            self.path(account, user)

    def path(self, account: str, user: str) -> list[Association]:
        """The user's association, then the accounts above it, up to the root."""
        account = account or ROOT
        # With no user in the log, all jobs of an account count as one user's.
        path = [self._find(account, user or "?"), self._find(account, "")]
        while path[-1].account != ROOT:
            above = self._find(path[-1].parent or ROOT, "")
            if above in path:
                raise InputError(
                    f"policy.associations: the account {above.account!r} lies below itself. Mend `parent`."
                )
            path.append(above)
        return path

    def _find(self, account: str, user: str) -> Association:
        return self._given.get((account, user)) or Association(account, user)
