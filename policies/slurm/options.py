"""The structured options of the `slurm` policy. docs/guides/slurm.md describes them."""

from typing import Annotated, Literal

import msgspec

from simulator import Memory, Settings

Whole = Annotated[int, msgspec.Meta(ge=0)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e15)]


class Weights(Settings, frozen=True):
    """Of the priority factors, each of which lies between 0 and 1."""

    age: Whole = 0
    fair_share: Whole = 0
    size: Whole = 0
    partition: Whole = 0
    qos: Whole = 0


class Limit(Settings, frozen=True):
    """The most that running jobs may hold together."""

    jobs: Whole | None = None
    nodes: Whole | None = None
    cores: Whole | None = None
    memory: Memory | None = None
    gpus: Whole | None = None


class Partition(Settings, frozen=True):
    priority: Whole = 1
    tier: Whole = 1
    """Jobs of a higher tier go first, whatever their priority."""
    qos: str = ""
    """A QOS whose limits apply to the partition's jobs, ahead of their own."""


class Qos(Settings, frozen=True):
    priority: Whole = 0
    usage_factor: Amount = 1.0
    total: Limit = Limit()
    per_user: Limit = Limit()
    per_account: Limit = Limit()


class Association(Settings, frozen=True):
    """An account, or with `user`, a user in that account."""

    account: str
    user: str = ""
    parent: str = ""
    """The account above an account; by default the root."""
    shares: Whole | Literal["parent"] = 1
    total: Limit = Limit()
    per_user: Limit = Limit()
