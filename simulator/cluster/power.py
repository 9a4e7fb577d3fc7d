"""What a node draws, and when it sleeps."""

import math
from typing import Annotated

import msgspec
from msgspec.structs import asdict

from workloads import InputError
from workloads._common.settings import Duration, Settings
from workloads._common.units import parse_duration

Watts = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


def _duration_or_never(value: object) -> float | str:
    return "never" if value in ("never", math.inf) else parse_duration(value)


class Power(Settings, frozen=True):
    """The power of one node. What a node group leaves out comes from the cluster's `power`."""

    idle: Watts | None = None
    busy: Watts | None = None
    """With all its cores in use. In between, the draw is linear in the cores."""
    gpu_idle: Watts | None = None
    gpu_busy: Watts | None = None
    """For each GPU, on top of the node's own draw."""
    sleep_after: Annotated[float | str, msgspec.Meta(extra={"parse": _duration_or_never})] | None = None
    """A node that has been idle for longer than this shuts down. "never" exempts a group."""
    asleep: Watts | None = None
    shutdown_time: Duration | None = None
    shutdown: Watts | None = None
    boot_time: Duration | None = None
    boot: Watts | None = None
    """These three draws are the whole node's. By default it is 0 asleep, and the idle draw while it changes state."""


class NodePower:
    """A group's `Power`, with the cluster's values and the defaults filled in. Without watts, all draws are 0."""

    def __init__(self, own: Power | None, default: Power | None, gpus: int) -> None:
        given = {key: value for one in (default, own) if one for key, value in asdict(one).items() if value is not None}
        self.has_watts = any(not key.endswith(("_time", "_after")) for key in given)
        idle, busy, gpu_idle = given.get("idle", 0.0), given.get("busy", 0.0), given.get("gpu_idle", 0.0)
        gpu_busy = given.get("gpu_busy", gpu_idle)
        if self.has_watts and not {"idle", "busy"} <= given.keys():
            raise InputError("cluster: `power` needs both `idle` and `busy`, in watts for one node.")
        if busy < idle or gpu_busy < gpu_idle:
            raise InputError("cluster: in `power`, a busy draw is below the idle one. Give the whole draw, in watts.")
        self.idle: float = idle + gpus * gpu_idle
        """With its GPUs."""
        self.for_all_cores: float = busy - idle
        self.for_each_gpu: float = gpu_busy - gpu_idle
        """What use adds to `idle`."""
        self.busy: float = busy + gpus * gpu_busy
        self.asleep: float = given.get("asleep", 0.0)
        self.shutdown: float = given.get("shutdown", self.idle)
        self.boot: float = given.get("boot", self.idle)
        after = given.get("sleep_after", "never")
        self.sleep_after: float = math.inf if after == "never" else after
        self.shutdown_time: float = given.get("shutdown_time", 0.0)
        self.boot_time: float = given.get("boot_time", 0.0)
