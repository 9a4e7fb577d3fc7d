"""Simulate a cluster's scheduler. The names in `__all__` are the supported interface; the modules are not."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simulator.core.cluster import Cluster
    from simulator.core.errors import AuditError, PolicyError
    from simulator.core.planner import Planner
    from simulator.core.policy import Layer, Order, Policy
    from simulator.core.schedule import Schedule
    from simulator.core.slowdown import Slowdown
    from simulator.core.system import SystemView
    from simulator.core.views import Block, JobView, RunView
    from simulator.experiments.result import Result, load_result
    from simulator.experiments.run import run, simulate

# Each is imported on first use, so that `schedsim --help` need not load NumPy.
_HOMES = {
    "core.cluster": ["Cluster"],
    "core.errors": ["AuditError", "PolicyError"],
    "core.planner": ["Planner"],
    "core.policy": ["Layer", "Order", "Policy"],
    "core.schedule": ["Schedule"],
    "core.slowdown": ["Slowdown"],
    "core.system": ["SystemView"],
    "core.views": ["Block", "JobView", "RunView"],
    "experiments.result": ["Result", "load_result"],
    "experiments.run": ["run", "simulate"],
}

__all__ = [
    "AuditError",
    "Block",
    "Cluster",
    "JobView",
    "Layer",
    "Order",
    "Planner",
    "Policy",
    "PolicyError",
    "Result",
    "RunView",
    "Schedule",
    "Slowdown",
    "SystemView",
    "load_result",
    "run",
    "simulate",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"simulator.{home}"), name)
        raise AttributeError(f"module 'simulator' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
