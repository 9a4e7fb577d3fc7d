"""Finds policies and slowdown models by name or in a user's file, and builds them from their options."""

import importlib
import importlib.util
import re
import sys
import traceback
import zlib
from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from simulator.cluster.machine import Cluster
from simulator.core.errors import PolicyError
from simulator.core.policy import INTERFACE_VERSION, Order, Policy
from simulator.core.prediction import Predictor
from simulator.core.slowdown import Slowdown, knows_cpu_load
from workloads import InputError
from workloads._common.settings import bind_options
from workloads.errors import suggestion

SLOWDOWNS = {
    "threshold": "simulator.slowdown.contention:Threshold",
    "curve": "simulator.slowdown.contention:Curve",
    "dragonfly": "simulator.slowdown.dragonfly:Dragonfly",
    "cpu": "simulator.slowdown.cpu.sharing:CpuSharing",
}


@cache
def installed_policies() -> dict[str, EntryPoint]:
    """Return the entry points of all policies, built-in or not, by name."""
    return {entry.name: entry for entry in entry_points(group="schedsim.policies")}


def find_policy(name: str, key: str) -> Callable[..., object]:
    """Return the class or function that makes the policy with this name, or at FILE.py:Class."""
    return find_plugin(name, {entry.name: entry.value for entry in installed_policies().values()}, "policy", key)


def make_policy(spec: object, key: str = "policy") -> Policy:
    """Build a policy from its name, FILE.py:Class, a mapping of `name` and options, or the object itself."""
    policy = spec
    if isinstance(spec, str | Mapping):
        name, options = _name_and_options(spec, "name", key)
        builders: dict[type, Callable[[Any, str], object]] = {
            Policy: make_policy,
            Order: _make_order,
            Predictor: _make_order,
        }
        factory = find_policy(name, key)
        policy = _call(factory, name, bind_options(factory, options, key, builders=builders))
    if not isinstance(policy, Policy):
        raise PolicyError(f"{key}: {policy_label(spec)} must be an instance of a subclass of simulator.Policy.")
    if policy.interface_version > INTERFACE_VERSION:
        raise PolicyError(f"{key}: {policy_label(spec)} needs a later policy interface. Upgrade schedsim.")
    return policy


def policy_label(spec: object) -> str:
    """Return a short name for a policy, for messages and tables."""
    if isinstance(spec, Mapping):
        options = ", ".join(f"{key}={_option_label(value)}" for key, value in spec.items() if key != "name")
        return policy_label(spec.get("name", "")) + (f"({options})" if 0 < len(options) <= 60 else "")
    if isinstance(spec, str):
        return Path(spec).name if split_file_reference(spec) else spec
    return getattr(spec, "__name__", type(spec).__name__)


def make_slowdowns(specs: object, cluster: Cluster, policy: Policy) -> list[Slowdown]:
    """Build the configured slowdown models, and those that the cluster or the policy requires."""
    listed = list(specs) if isinstance(specs, list | tuple) else [specs]
    shares_cpu = cluster.slot_count > cluster.core_count or cluster.load_threshold is not None or policy.uses_cpu_load
    models = [_make_slowdown(spec) for spec in listed]
    if shares_cpu and not any(map(knows_cpu_load, models)):
        models.append(_make_slowdown("cpu"))
    if any(group.speed != 1 for group in cluster.groups):
        from simulator.slowdown.speed import NodeSpeed

        models.append(NodeSpeed())
    return models


def split_file_reference(text: str) -> tuple[str, str] | None:
    """Return the path and the name in FILE.py:name, or None for any other text."""
    match = re.fullmatch(r"(.+\.py):(\w+)", text)
    return (match[1], match[2]) if match else None


def _option_label(value: object) -> str:
    is_plugin = isinstance(value, str | Policy) or callable(value) or (isinstance(value, Mapping) and "name" in value)
    return policy_label(value) if is_plugin else str(value)


def _make_slowdown(spec: object) -> Slowdown:
    model = spec
    if isinstance(spec, str | Mapping):
        name, options = _name_and_options(spec, "model", "slowdown")
        factory = find_plugin(name, SLOWDOWNS, "model", "slowdown")
        model = _call(factory, name, bind_options(factory, options, "slowdown"))
    if not isinstance(model, Slowdown):
        raise InputError(f"slowdown: {type(model).__name__} must be a subclass of simulator.Slowdown.")
    return model


def _make_order(spec: object, key: str) -> object:
    return find_plugin(spec, {}, "order", key) if isinstance(spec, str) and ".py" in spec else spec


def _name_and_options(spec: str | Mapping[str, Any], name_key: str, key: str) -> tuple[str, dict[str, Any]]:
    options = {name_key: spec} if isinstance(spec, str) else dict(spec)
    name = options.pop(name_key, None)
    if not isinstance(name, str):
        raise InputError(f"{key}.{name_key} is missing or is not text. Say which {name_key} these options are for.")
    return name, options


def find_plugin(name: str, known: Mapping[str, str], kind: str, key: str) -> Callable[..., object]:
    """Import a plug-in by its name in `known`, or from FILE.py:name. `kind` and `key` describe it in errors."""
    if reference := split_file_reference(name):
        module, attribute = _run_file(Path(reference[0])), reference[1]
    elif name in known:
        module_name, _, attribute = known[name].partition(":")
        _refuse_shadow(module_name)
        module = _call(importlib.import_module, name, {"name": module_name})
    elif ".py" in name:
        raise InputError(f"{key}: name the class or function too, as in {name.partition('.py')[0]}.py:MyClass.")
    else:
        raise InputError(f"{key}: unknown {kind} {name!r}. {suggestion(name, known)}")
    found: Callable[..., object] | None = getattr(module, attribute, None)
    if not callable(found):
        own = [own for own, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        raise InputError(f"{key}: {module.__file__} defines no {attribute!r}. {suggestion(attribute, own)}")
    return found


def _refuse_shadow(module_name: str) -> None:
    """A user's policies.py beside their script is found before the package of the built-in policies."""
    package = Path(__file__).parents[2] / "policies"
    if module_name.startswith("policies.") and (spec := importlib.util.find_spec("policies")) and spec.origin:
        found = Path(spec.origin)
        if found.parent.resolve() != package.resolve():
            own = found.parent if spec.submodule_search_locations else found
            raise InputError(f"{own} hides schedsim's package `policies`. Rename it, as to my_{own.name}.")


def _run_file(path: Path) -> ModuleType:
    """Execute the source itself: cached bytecode can miss an edit made within the same second."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    module = ModuleType(f"schedsim_plugin_{zlib.crc32(source):x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and type hints look their module up
    _call(lambda: exec(compile(source, str(path), "exec", dont_inherit=True), vars(module)), str(path), {})
    return module


def _call(function: Callable[..., Any], name: str, options: dict[str, Any]) -> Any:
    try:
        return function(**options)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = "" if frame.filename == __file__ else f" ({frame.filename}, line {frame.lineno})"
        raise PolicyError(f"Cannot load {name}: {type(error).__name__}: {error}{where}") from error
