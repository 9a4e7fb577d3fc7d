"""All that a site's files say of its scheduler."""

from dataclasses import dataclass

from workloads.slurm.conf import SlurmConf
from workloads.slurm.entries import Entries

# sacctmgr takes and prints several names for one column.
_SHORT_NAMES = {"fairshare": "share", "shares": "share", "parname": "parentname", "parent": "parentname"}
_SHORT_NAMES |= {"defqos": "defaultqos", "maxwallduration": "maxwall", "qoslevel": "qos"}
_SHORT_ENDINGS = {"perjob": "", "peruser": "pu", "peraccount": "pa", "peracct": "pa", "submitjobs": "submit"}


@dataclass
class Site:
    """slurm.conf, and the rows of sacctmgr's associations and QOS under their short column names."""

    conf: SlurmConf | None
    associations: list[Entries]
    qos: list[Entries]

    def __post_init__(self) -> None:
        for row in self.qos:
            if not row.text("name"):
                raise row["name"].error("is empty. Mend that row.")
        for rows in (self.associations, self.qos):
            names = {name: short_name(name) for name in rows[0]} if rows else {}
            rows[:] = [Entries({names.get(name, name): entry for name, entry in row.items()}) for row in rows]

    @property
    def settings(self) -> Entries:
        return self.conf.settings if self.conf else Entries()

    @property
    def requeues(self) -> bool:
        """Whether a batch job is requeued unless it says otherwise."""
        return self.settings.text("jobrequeue").lower() not in ("0", "no")

    def enforces(self, what: str) -> bool:
        """Whether AccountingStorageEnforce covers `limits` or `qos`. With no slurm.conf, both are enforced."""
        words = {what, "all", "safe"} if what == "limits" else {what, "all"}
        return self.conf is None or bool(self.settings.within("accountingstorageenforce").keys() & words)


def short_name(column: str) -> str:
    """Return the name under which a column of sacctmgr's is kept, such as maxtrespu for MaxTRESPerUser."""
    name = column.lower()
    for ending, short in _SHORT_ENDINGS.items():
        name = name.replace(ending, short)
    return _SHORT_NAMES.get(name, name)
