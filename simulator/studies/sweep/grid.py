"""The points of a config's `sweep` section."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from simulator.config.loading import config_data, load_config, map_paths, with_settings
from simulator.config.schema import Config, without_studies
from simulator.config.study_settings import (
    is_study_key,
    outer_keys_first,
    plain_data,
)
from simulator.studies.tables import Row, is_number
from workloads import InputError

_MAX_POINTS = 100_000


class Point(NamedTuple):
    """One combination of the swept values."""

    labels: Row
    """Its value of each swept key, as the table shows it."""
    config: Row | InputError
    """Its whole config as plain data, or why these values make none."""


def load_grid(source: str | Path | Mapping[str, Any], settings: Mapping[str, Any]) -> Config:
    """Load the config with `settings`. In `sweep.cluster.scale`, all that follows `sweep.` is the key to sweep."""
    settings = plain_data(settings)
    axes = {key.removeprefix("sweep."): values for key, values in settings.items() if key.startswith("sweep.")}
    others = {key: value for key, value in settings.items() if not key.startswith("sweep.")}
    for key in (key for key, values in axes.items() if not isinstance(values, list)):
        raise InputError(f"sweep.{key}: give a list of values, such as [1, 2].")
    config = load_config(plain_data(source), others)
    return with_settings(config, {"sweep": config.sweep | axes})


def grid_points(config: Config, fixed: Collection[str] = ()) -> list[Point]:
    """Return every combination, the last key varying fastest. `fixed` are the keys set for all points."""
    _check_grid(config.sweep, fixed)
    axes = [list(zip(_labels(key, values), values, strict=True)) for key, values in config.sweep.items()]
    points = []
    for combination in itertools.product(*axes):
        labels, values = (dict(zip(config.sweep, part, strict=True)) for part in zip(*combination, strict=True))
        points.append(Point(labels, point_config(config, values)))
    return points


def point_config(config: Config, values: Mapping[str, Any]) -> Row | InputError:
    """Return the data of one run of a study's config, with these dotted keys set; or why they make no config."""
    try:
        return config_data(with_settings(without_studies(config), outer_keys_first(values)))
    except InputError as error:
        return error


def _check_grid(grid: dict[str, tuple[Any, ...]], fixed: Collection[str]) -> None:
    if not grid:
        raise InputError("The config has nothing to sweep. Add a `sweep` section, or --set sweep.policy=[easy,wfp].")
    for key, values in grid.items():
        if not values:
            raise InputError(f"sweep.{key}: the list is empty. Give it values, or remove it.")
        if is_study_key(key):
            raise InputError(f"sweep.{key}: this key does not affect a run. Remove it.")
        for lost in (name for name in fixed if f"{name}.".startswith(f"{key}.")):
            raise InputError(f"The config sweeps {key}, so setting {lost} would have no effect. Remove one of them.")
    if (count := math.prod(map(len, grid.values()))) > _MAX_POINTS:
        raise InputError(f"sweep: the grid has {count:,} points, and the most is {_MAX_POINTS:,}. Split it.")


def _labels(key: str, values: Sequence[Any]) -> list[Any]:
    """Numbers if all values are, else text. A file goes by its name, unless that would make two values alike."""
    if all(map(is_number, values)):
        choices = [list(values)]
    else:
        short = [map_paths({key: value}, lambda path: Path(path).name)[key] for value in values]
        choices = [list(map(as_text, short)), list(map(as_text, values))]
    for labels in choices:
        if len(set(labels)) == len(labels):
            return labels
    raise InputError(f"sweep.{key}: a value is given twice. Remove one.")


def as_text(value: object) -> str:
    """Return a value as YAML on one line."""
    if isinstance(value, str):
        return value
    flow = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=math.inf)
    return flow.strip()[1:-1]
