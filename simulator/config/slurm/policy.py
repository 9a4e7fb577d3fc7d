"""Gives the `slurm` policy a site's options, under those that the user set."""

from collections.abc import Mapping
from typing import Any


def with_options(policy: object, options: dict[str, Any], replaced: list[str]) -> dict[str, Any] | None:
    """Return the policy with these options, also where `slurm` is a base, or None if it is another policy.

    `replaced` gains the options for which the user gave another value.
    """
    given = dict(policy) if isinstance(policy, Mapping) else {"name": policy}
    if given.get("name") == "slurm":
        return _merged({"name": "slurm"} | options, given, "", replaced)
    base = with_options(given["base"], options, replaced) if "base" in given else None
    return base and given | {"base": base}


def _merged(from_files: dict[str, Any], given: dict[str, Any], path: str, replaced: list[str]) -> dict[str, Any]:
    """Key by key, so that setting one weight keeps the others."""
    merged = dict(from_files)
    for key, value in given.items():
        if isinstance(value, dict) and isinstance(merged.get(key), dict):
            value = _merged(merged[key], value, f"{path}{key}.", replaced)
        elif merged.get(key, value) != value:
            replaced.append(f"{path}{key}")
        merged[key] = value
    return merged
