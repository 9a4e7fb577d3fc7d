"""What a run or a variant changed, in words, from its config."""

import json
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from simulator.display.wording import machine_sentence

Config = Mapping[str, Any]

_NOT_OF_THE_RUN = ("check", "compare", "sweep", "tune")
_MAX_KEYS = 6
_MAX_VALUE = 80


def changes_to_the_log(config: Config, opening: str = "In this run") -> list[str]:
    """A sentence for each transform of the jobs."""
    return [f"{opening}, {_transform(spec)}." for spec in config.get("workload", {}).get("transforms", ())]


def changes_from_baseline(baseline: Config, variant: Config, node_noun: str = "node") -> str:
    """How a variant's resolved config differs from the baseline's, or "nothing"."""
    phrases = []
    machines = [machine_sentence(config["cluster"], node_noun) for config in (variant, baseline)]
    if machines[0] != machines[1]:
        phrases.append(f"the machine has {machines[0]}, in place of {machines[1]}")
    old, new = (config.get("workload", {}).get("transforms", []) for config in (baseline, variant))
    phrases += [_transform(spec) for spec in new if spec not in old]
    phrases += [f"it no longer holds that {_transform(spec)}" for spec in old if spec not in new]
    before, after = (dict(_leaves(_comparable(config), "")) for config in (baseline, variant))
    keys = [key for key in after | before if before.get(key) != after.get(key)]
    if machines[0] != machines[1]:  # that says it, but for what the groups cost and draw
        keys = [key for key in keys if not key.startswith(("cluster.groups", "cluster.partitions")) or key in before]
    phrases += [_change(key, before, after) for key in keys[:_MAX_KEYS]]
    phrases += [f"and {len(keys) - _MAX_KEYS:,} more settings"] * (len(keys) > _MAX_KEYS)
    return "; ".join(phrases) or "nothing"


def _transform(spec: str | Config) -> str:
    if isinstance(spec, Mapping) and isinstance(factor := spec.get("scale_load"), int | float) and len(spec) == 1:
        return f"the load is scaled to {factor:g} times the log's"
    if isinstance(spec, str):
        return f"the transform {spec} is applied"
    return "a transform applies " + (
        ", ".join(f"{key.replace('_', ' ')} {_text(value)}" for key, value in _leaves(spec, "")) or _text(spec)
    )


def _comparable(config: Config) -> Config:
    policy = config.get("policy", "easy")
    workload = {key: value for key, value in config.get("workload", {}).items() if key != "transforms"}
    if isinstance(workload.get("trace"), str):
        workload["trace"] = PurePath(workload["trace"]).name
    kept = {key: value for key, value in config.items() if key not in _NOT_OF_THE_RUN}
    return kept | {"workload": workload, "policy": {"name": policy} if isinstance(policy, str) else policy}


def _leaves(value: object, key: str) -> Iterator[tuple[str, object]]:
    if key in ("cluster.groups", "cluster.partitions") and isinstance(value, list):
        value = {item.get("name") or str(place): item for place, item in enumerate(value)}
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _leaves(item, f"{key}.{name}" if key else name)
    elif not (key.startswith("cluster.groups") and key.endswith((".hosts", ".slots"))):
        yield key, value


def _change(key: str, before: Config, after: Config) -> str:
    if key not in after:
        return f"{key} is no longer set"
    if key not in before:
        return f"{key} is set to {_text(after[key])}"
    if key.startswith("cluster.groups.") and key.endswith(".nodes"):
        return f"the group {key[len('cluster.groups.') : -len('.nodes')]} has {after[key]:,} nodes, not {before[key]:,}"
    return f"{'the policy' if key == 'policy.name' else key} is {_text(after[key])}, not {_text(before[key])}"


def _text(value: object) -> str:
    text = value if isinstance(value, str) else f"{value:,.10g}" if isinstance(value, float) else json.dumps(value)
    return text if len(text) <= _MAX_VALUE else text[: _MAX_VALUE - 1] + "…"
