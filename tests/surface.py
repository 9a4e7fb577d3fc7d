"""Lists everything that users may rely on, a line each. `python -m tests.surface` pins what is not yet pinned."""

import dataclasses
import inspect
import typing

import click
import gymnasium
from msgspec import Struct, inspect as types

import simulator
import simulator.gym
import simulator.testing
import workloads
from simulator.cli.main import cli
from simulator.config.plugins import SLOWDOWNS, find_plugin, find_policy, installed_policies
from simulator.config.schema import Config
from tests.conftest import ROOT
from workloads._common.settings import option_parameters
from workloads.generators import MODELS
from workloads.table import UNKNOWN
from workloads.transforms import TRANSFORMS

PINNED = ROOT / "tests/data/public-surface.txt"
# Of the other classes, users get objects from schedsim, or subclass them with no arguments.
MADE_BY_USERS = {"Layer", "SchedulingEnv", "Simulation"}
INTERNAL_MEMBERS = {"workload", "tracked_nodes", "find_nodes", "allocations", "groups_of_queue", "groups_with"}


def python_names():
    for module in (workloads, simulator, simulator.testing, simulator.gym):
        for name in module.__all__:
            yield from described(f"python {module.__name__}.{name}", getattr(module, name))


def described(label, value):
    yield label
    if inspect.isfunction(value) or inspect.ismethod(value) or hasattr(value, "__code__"):  # or it is compiled
        parameters = [p for p in inspect.signature(value).parameters.values() if p.name != "self"]
        for position, parameter in enumerate(parameters):
            yield f"{label}({parameter.name}{'=' if parameter.kind is parameter.KEYWORD_ONLY else f' at {position}'})"
    elif inspect.isclass(value) and not issubclass(value, Exception):
        fields = [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
        foreign = {name for base in (str, gymnasium.Env) if issubclass(value, base) for name in dir(base)}
        inherited = foreign - {"__init__"}
        for name in sorted({*dir(value), *fields, *inspect.get_annotations(value)} - INTERNAL_MEMBERS - inherited):
            if not name.startswith("_") or (name == "__init__" and value.__name__ in MADE_BY_USERS):
                yield from described(f"{label}.{name}", getattr(value, name, None))


def command_options():
    context = click.Context(cli)
    for name in cli.list_commands(context):
        for parameter in cli.get_command(context, name).params:
            yield f"command {name} {parameter.opts[0]}"


def keys(label, kind):
    if isinstance(kind, types.StructType):
        for field in kind.fields:
            yield f"{label}.{field.encode_name}"
            yield from keys(f"{label}.{field.encode_name}", field.type)
    elif isinstance(kind, types.LiteralType):
        yield from (f"{label}={value}" for value in kind.values)
    inner = [getattr(kind, name, None) for name in ("type", "item_type", "value_type")]
    for member in filter(None, [*inner, *getattr(kind, "types", ())]):
        yield from keys(label, member)


def plugin_options():
    groups = {
        "policy": {name: find_policy(name, "policy") for name in installed_policies()},
        "slowdown": {name: find_plugin(name, SLOWDOWNS, "model", "slowdown") for name in SLOWDOWNS},
        "transform": TRANSFORMS,
        "generator": MODELS,
    }
    for group, plugins in groups.items():
        for name, factory in plugins.items():
            yield f"{group} {name}"
            hints = typing.get_type_hints(factory.__init__ if inspect.isclass(factory) else factory)
            for option in option_parameters(factory, ("workload", "rng")):
                yield f"{group} {name}.{option}"
                if has_keys(hints.get(option)):
                    yield from keys(f"{group} {name}.{option}", types.type_info(hints[option]))


def has_keys(hint):
    own = typing.get_origin(hint) is typing.Literal or (inspect.isclass(hint) and issubclass(hint, Struct))
    return own or any(map(has_keys, typing.get_args(hint)))


def surface():
    config = (line.replace(" .", " ") for line in keys("config ", types.type_info(Config)))
    return {*python_names(), *command_options(), *config, *plugin_options(), *(f"column {name}" for name in UNKNOWN)}


def pinned():
    return set(PINNED.read_text().splitlines()) if PINNED.exists() else set()


if __name__ == "__main__":
    PINNED.write_text("\n".join(sorted(pinned() | surface())) + "\n")
