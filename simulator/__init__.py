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
    from simulator.experiments.check.result import Check
    from simulator.experiments.check.run import check
    from simulator.experiments.compare.result import Comparison, load_comparison
    from simulator.experiments.compare.run import compare
    from simulator.experiments.drain import analyze_drains
    from simulator.experiments.explain import explain
    from simulator.experiments.idle import idle_causes
    from simulator.experiments.plugins import make_policy
    from simulator.experiments.result import Result, load_result
    from simulator.experiments.run import run, simulate
    from simulator.experiments.sweep.result import Sweep, load_sweep
    from simulator.experiments.sweep.run import sweep
    from simulator.report.public import figures, write_report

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
    "experiments.check.result": ["Check"],
    "experiments.check.run": ["check"],
    "experiments.compare.result": ["Comparison", "load_comparison"],
    "experiments.compare.run": ["compare"],
    "experiments.drain": ["analyze_drains"],
    "experiments.explain": ["explain"],
    "experiments.idle": ["idle_causes"],
    "experiments.sweep.result": ["Sweep", "load_sweep"],
    "experiments.sweep.run": ["sweep"],
    "experiments.plugins": ["make_policy"],
    "experiments.result": ["Result", "load_result"],
    "experiments.run": ["run", "simulate"],
    "report.public": ["figures", "write_report"],
}

__all__ = [
    "AuditError",
    "Block",
    "Check",
    "Cluster",
    "Comparison",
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
    "Sweep",
    "SystemView",
    "analyze_drains",
    "check",
    "compare",
    "explain",
    "figures",
    "idle_causes",
    "load_comparison",
    "load_result",
    "load_sweep",
    "make_policy",
    "run",
    "simulate",
    "sweep",
    "write_report",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"simulator.{home}"), name)
        raise AttributeError(f"module 'simulator' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
