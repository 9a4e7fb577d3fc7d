"""The config's `slurm` section."""

from workloads._common.settings import Settings


class SlurmFiles(Settings, frozen=True):
    """The paths of a site's slurm.conf and of sacctmgr's dumps."""

    conf: str | None = None
    assoc: str | None = None
    qos: str | None = None
    reservations: str | None = None
