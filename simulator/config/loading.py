"""Reads configs from YAML, changes them key by key, and writes them back."""

import copy
import filecmp
import logging
import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import yaml

from simulator.config.plugins import split_file_reference
from simulator.config.schema import Config
from simulator.config.slurm.files import FILE_KEYS
from simulator.config.study_settings import plain_data
from workloads import InputError
from workloads._common.settings import convert
from workloads.readers.source import read_text

_MAX_VALUES = 1_000_000
_MAX_DEPTH = 40
_SAVED_IN = "saved_in"
_PATH_KEY = re.compile(
    rf"(^|\.)(workload\.trace|slurm\.({'|'.join(FILE_KEYS)})|histogram|(price|carbon|watts)\.csv|(holds|dependencies|caps|capacity)\.table)$"
)
_SOURCES = ("trace", "generate", "jobs")
# Where a plug-in may be given by name alone, the key that the name takes once it has options.
_NAME_KEYS = {"policy": "name", "base": "name", "slowdown": "model"}


class _Loader(yaml.SafeLoader):
    """YAML 1.2's plain values: 1.1 would make a number of 1:30:00, octal of 010 and a truth value of the name `no`."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            name = key.value if isinstance(key, yaml.ScalarNode) else id(key)
            if name in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {name!r} is given twice", problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


_Loader.yaml_implicit_resolvers = {}
for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]{0,30})",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?|[-+]?\.inf",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})\\Z"), None)


def parse_yaml(text: str, source: str) -> Any:
    """Parse YAML into plain data. `source` names the text in errors."""
    try:
        loader = _Loader(text)
        node = loader.get_single_node()
        if node is None:
            return None
        _count_values(node, source, {}, 0)
        return loader.construct_document(node)
    except InputError:
        raise
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}. Correct the YAML.") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise InputError(f"{source} is not YAML that can be read. Give a config; a log goes after --trace.") from None


def _count_values(node: yaml.Node, source: str, counted: dict[int, int], depth: int) -> int:
    """How many values the node has once its aliases are expanded, found without expanding them."""
    if id(node) not in counted:
        children = [] if isinstance(node, yaml.ScalarNode) else node.value
        if isinstance(node, yaml.MappingNode):
            children = [value for _, value in children]
        if depth > _MAX_DEPTH:
            raise InputError(f"{source} is nested more than {_MAX_DEPTH} deep. Look for an alias that contains itself.")
        counted[id(node)] = 1 + sum(_count_values(child, source, counted, depth + 1) for child in children)
    if counted[id(node)] > _MAX_VALUES:
        raise InputError(f"{source} expands to more than {_MAX_VALUES:,} values. Use fewer aliases.")
    return counted[id(node)]


def load_config(
    source: str | Path | Mapping[str, Any] | None = None, settings: Mapping[str, Any] | None = None
) -> Config:
    """A config from a YAML file or a mapping, with `settings` (dotted keys, as for --set) applied.

    Paths in a file are relative to that file, and all others to the working folder. They come back absolute.
    """
    if source is None or isinstance(source, Mapping):
        return _to_config(_with_absolute_paths(dict(source or {}), Path.cwd()), settings or {})
    path = Path(source)
    data = parse_yaml(read_text(path), str(path))
    if not isinstance(data, dict):
        raise InputError(f"{path} is not a config: it needs keys such as `workload`. A log goes after --trace.")
    try:
        folder = path.resolve().parent
        saved_in = str(data.pop(_SAVED_IN, folder))
        if saved_in != str(folder):
            data = map_paths(data, partial(_moved_with, Path(saved_in), folder))
        return _to_config(_with_absolute_paths(data, folder), settings or {})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def with_settings(config: Config, settings: Mapping[str, Any]) -> Config:
    """Return a copy of the config with these dotted keys set."""
    return _to_config(config_data(config), settings)


def config_data(config: Config) -> dict[str, Any]:
    """Return the config as plain dicts and lists, without the keys that are at their defaults."""
    data = plain_data(msgspec.to_builtins(config))
    always = {"version": config.version, "policy": config.policy, "seed": config.seed}
    return always | {key: value for key, value in data.items() if value not in ({}, [])}


def dump_config(config: Config | dict[str, Any], saved_in: Path | None = None) -> str:
    """Return YAML that loads as this config.

    With `saved_in`, the folder that will hold it, the files in that folder go by name; and the others are found again
    if they move together with the folder.
    """

    class Dumper(yaml.SafeDumper):
        yaml_implicit_resolvers = _Loader.yaml_implicit_resolvers  # so that it quotes what the loader would misread

    data = config_data(config) if isinstance(config, Config) else config
    if saved_in is not None:
        folder = saved_in.resolve()
        data = map_paths(data, lambda path: Path(path).name if Path(path).parent == folder else path)
        if any(Path(path).is_absolute() for path in named_paths(data)):
            data[_SAVED_IN] = str(folder)
    return yaml.dump(data, Dumper=Dumper, sort_keys=False, allow_unicode=True)


def _moved_with(old_folder: Path, folder: Path, path: str) -> str:
    """Return where a file is now, if it lies beside the config's folder as it did beside `old_folder`."""
    if not Path(path).is_absolute():
        return path
    moved = Path(os.path.normpath(folder / os.path.relpath(path, old_folder)))
    if not moved.is_file():
        return path
    if Path(path).is_file() and not moved.samefile(path) and not filecmp.cmp(moved, path, shallow=False):
        logging.getLogger("schedsim").warning(
            f"The config was saved with {path}, which differs from {moved}. The first is used; for the second, "
            "change the path in the config."
        )
        return path
    return str(moved)


def parse_setting(text: str) -> tuple[str, Any]:
    """Split KEY=VALUE, and parse the value as YAML."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {text}: write KEY=VALUE, such as cluster.nodes=128.")
    return key.strip(), parse_yaml(value, f"--set {key}")


def map_paths(data: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """Return a copy of a config's data with `change` applied to the path of every file that it names."""
    return {key: _map_value(value, str(key), change) for key, value in data.items()}


def named_paths(data: Mapping[str, Any]) -> list[str]:
    """Return the path of each file that a config's data names."""
    found: dict[str, str] = {}
    map_paths(dict(data), lambda path: found.setdefault(path, path))
    return list(found)


def _map_value(value: Any, key: str, change: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {name: _map_value(item, f"{key}.{name}", change) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_value(item, key, change) for item in value]
    if isinstance(value, str | Path) and _PATH_KEY.search(key):
        return change(str(value))
    if isinstance(value, str) and "workload" not in key.split(".")[:-1] and (reference := split_file_reference(value)):
        return f"{change(reference[0])}:{reference[1]}"
    return value


def _with_absolute_paths(data: dict[str, Any], folder: Path) -> dict[str, Any]:
    return map_paths(data, lambda path: str((folder / Path(path).expanduser()).resolve()))


def _to_config(data: dict[str, Any], settings: Mapping[str, Any]) -> Config:
    for key, value in settings.items():
        _set(data, key, copy.deepcopy(value))
    if data.get("version", 1) != 1:
        raise InputError(f"version: this schedsim reads configs of version 1, not {data['version']!r}. Upgrade it.")
    return convert(_with_absolute_paths(data, Path.cwd()), Config, "")


def _set(data: dict[str, Any], key: str, value: Any) -> None:
    # Under slurm.set, brackets are those of a host list.
    *parents, last = (key if key.startswith("slurm.set.") else re.sub(r"\[(\d+)\]", r".\1", key)).split(".")
    place: Any = data
    for name in parents:
        index = _index(place, name, key)
        if isinstance(place, dict) and place.get(name) is None:
            place[name] = {"name": Config().policy} if place is data and name == "policy" else {}
        elif isinstance(place[index], str) and name in _NAME_KEYS:
            place[name] = {_NAME_KEYS[name]: place[name]}
        place = place[index]
    index = _index(place, last, key)
    if parents == ["workload"] and last in _SOURCES:  # a new source of jobs replaces the old
        for source in _SOURCES:
            place.pop(source, None)
    place[index] = value


def _index(place: Any, name: str, key: str) -> int | str:
    if isinstance(place, dict):
        return name
    if not isinstance(place, list):
        raise InputError(f"{key}: {place!r} is a single value, with no {name!r} in it. Set it whole.")
    if not name.isdecimal() or int(name) >= len(place):
        raise InputError(f"{key}: this is a list of {len(place)}, so {name!r} must be a position in it, from 0.")
    return int(name)
