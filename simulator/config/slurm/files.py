"""The config's `slurm` section."""

from typing import Any, Literal

import msgspec

from workloads._common.settings import Duration, Settings

FILE_KEYS = ("conf", "assoc", "qos", "reservations", "events", "shares", "nodes", "partitions")
"""The keys that are paths."""


class SlurmFiles(Settings, frozen=True):
    """A site's Slurm files, changes to them, and what becomes of the jobs that they forbid."""

    conf: str | None = None
    assoc: str | None = None
    qos: str | None = None
    reservations: str | None = None
    events: str | None = None
    shares: str | None = None
    nodes: str | None = None
    partitions: str | None = None
    set: dict[str, Any] = msgspec.field(default_factory=dict)
    """Settings that replace the files', such as `{partition: {cpu: {MaxTime: 3-0}}}`."""
    too_long: Literal["chain", "cut", "reject", "run"] = "chain"
    """What becomes of a job that is over a time limit."""
    restart_cost: Duration = 0.0
    """The time that each later piece of a chained job loses."""
    not_allowed: Literal["reject", "run"] = "reject"
    """What becomes of a job that any other limit forbids."""
    ignored: dict[str, str] = msgspec.field(default_factory=dict)
    """Written by a run: the settings of the files that it did not follow."""
    unused: dict[str, str] = msgspec.field(default_factory=dict)
    """Written by a run: the settings that it follows, but that had nothing in the log to act on."""
