"""What differs between the inputs of two runs."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from simulator.config.loading import config_data, map_paths
from simulator.config.study_settings import STUDY_SECTIONS
from simulator.runs.result import Result
from simulator.studies.tables import Row

_MAX_VALUE_LENGTH = 60
_IGNORED_KEYS = (*STUDY_SECTIONS, "workload.trace")


def changed_log(baseline: Result, result: Result) -> str:
    """Return a sentence if the two runs read logs with different contents, or else an empty string."""
    old, new = baseline.summary["input"], result.summary["input"]
    if old["sha256"] == new["sha256"]:
        return ""
    return f"The input log has changed: the baseline was made from {_log(old)}, and this run from {_log(new)}."


def _log(described: Mapping[str, Any]) -> str:
    return str(described["name"]) + (f" (SHA-256 {described['sha256'][:12]})" if described["sha256"] else "")


def changed_settings(baseline: Result, result: Result) -> Iterator[str]:
    """Yield a sentence for each config key that differs, and for a new version of schedsim."""
    old, new = _settings(baseline), _settings(result)
    for key in old | new:
        if old.get(key) != new.get(key):
            yield f"{key} was {_format_value(old, key)} and is {_format_value(new, key)}."
    if baseline.summary["version"] != result.summary["version"]:
        yield f"schedsim was version {baseline.summary['version']} and is {result.summary['version']}."


def _settings(result: Result) -> Row:
    """By dotted key. Files go by name, as a baseline is often checked out somewhere else."""
    data = map_paths(config_data(result.config), lambda path: Path(path).name)
    if isinstance(data["policy"], str):
        data["policy"] = {"name": data["policy"]}
    return {key: value for key, value in _leaves(data, "") if not key.startswith(_IGNORED_KEYS)}


def _leaves(value: object, key: str) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(item, f"{key}.{name}" if key else name)
    elif isinstance(value, list) and key == "cluster.groups":
        for position, item in enumerate(value):
            yield from _leaves(item, f"{key}[{position}]")
    else:
        yield key, value


def _format_value(settings: Row, key: str) -> str:
    text = str(settings.get(key, "not set"))
    return text if len(text) <= _MAX_VALUE_LENGTH else text[: _MAX_VALUE_LENGTH - 1] + "…"
