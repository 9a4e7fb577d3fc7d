"""What a run or a variant changed, in words, from its config."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from simulator.display.metrics import format_value
from simulator.display.wording import jobs_in_words, machine_sentence
from simulator.studies.tables import is_number, listed

Config = Mapping[str, Any]

_NOT_OF_THE_RUN = ("check", "compare", "sweep", "tune")
_SITE_LIMITS = "submit_limits"  # a transform, but one that holds the site's own rules
_MAX_KEYS = 6
_MAX_VALUE = 80
_DURATION = re.compile(r"(?:(?<!over)_time|_after|_cost|_window|_interval|_resolution|_life|_age|_period|grace)$")
_OF_ONE = re.compile(r"(?:cluster|policy|submit_limits)\.(groups|partitions|qos)\.([^.]+(?:\.\.[^.]+)?)\.(.+)")
_KINDS = {"groups": "the group", "partitions": "the partition", "qos": "the QOS"}
_WORDS = {
    "policy.name": "the policy",
    "policy.preemption.by": "the ground for preemption",
    "policy.preemption.mode": "the mode of preemption",
    "cluster.power.sleep_after": "the idle time after which a node sleeps",
    "cluster.power.boot_time": "the time that a node takes to boot",
    "submit_limits.restart_cost": "the time that a job loses at each restart",
    "max_time": "the time limit",
    "nodes": "the number of nodes",
}


def changes_to_the_log(config: Config, opening: str = "In this run") -> list[str]:
    """A sentence for each transform of the jobs."""
    return [f"{opening}, {_transform(spec)}." for spec in _transforms(config)]


def changes_from_baseline(baseline: Config, variant: Config, node_noun: str = "node") -> str:
    """How a variant's resolved config differs from the baseline's, or "nothing"."""
    phrases = []
    machines = [machine_sentence(config["cluster"], node_noun) for config in (variant, baseline)]
    if machines[0] != machines[1]:
        phrases.append(f"the machine has {machines[0]}, in place of {machines[1]}")
    old, new = _transforms(baseline), _transforms(variant)
    phrases += [_transform(spec) for spec in new if spec not in old]
    phrases += [f"it no longer holds that {_transform(spec)}" for spec in old if spec not in new]
    # Slurm's groups are named after their nodes, so one that grows is another group.
    groups = _groups(baseline).keys() & _groups(variant).keys()
    before, after = (dict(_leaves(_comparable(config, groups), "")) for config in (baseline, variant))
    alike: dict[tuple[str, str, str], list[str]] = {}
    for key in (key for key in after | before if before.get(key) != after.get(key)):
        kind, name, setting = match.groups() if (match := _OF_ONE.fullmatch(key)) else ("", "", key)
        alike.setdefault((_WORDS.get(setting, setting), kind, _change(key, before, after)), []).append(name)
    settings = [
        f"{what} of {_KINDS[kind]}{'s' * (len(names) > 1 and kind != 'qos')} {listed(names)} {change}"
        if kind
        else f"{what.removeprefix(f'{_SITE_LIMITS}.')} {change}"
        for (what, kind, change), names in alike.items()
    ]
    phrases += settings[:_MAX_KEYS] + [f"and {len(settings) - _MAX_KEYS:,} more"] * (len(settings) > _MAX_KEYS)
    return "; ".join(phrases) or ("nothing" if baseline["cluster"] == variant["cluster"] else "the nodes differ")


def _transforms(config: Config) -> list[str | Config]:
    return [spec for spec in config.get("workload", {}).get("transforms", ()) if _SITE_LIMITS not in spec]


def _transform(spec: str | Config) -> str:
    if isinstance(spec, str):
        return f"the transform {spec} is applied"
    match spec:
        case {"scale_load": int() | float() as factor} | {"scale_load": {"factor": int() | float() as factor}}:
            return f"the load is scaled to {factor:g} times the log's"
        case {"grow": {"factor": int() | float() as factor}}:
            return f"the demand of {jobs_in_words(spec['grow'].get('where'))} is {factor:g} times the log's"
        case {"assign": {"column": column, "value": value}} if is_number(spec["assign"].get("share", 1)):
            share, where = spec["assign"].get("share", 1), spec["assign"].get("where")
            jobs = jobs_in_words(where)
            jobs = jobs if share == 1 else f"{share * 100:g}% of {'the ' * bool(where)}{jobs}"
            return f"{jobs} get the {'QOS' if column == 'qos' else column} {_text(value)}"
    options = ", ".join(f"{re.sub('[._]', ' ', key)} {_text(value)}" for key, value in _leaves(spec, ""))
    return f"a transform applies {options or _text(spec)}"


def _groups(config: Config) -> dict[str, Config]:
    groups = config.get("cluster", {}).get("groups", ())
    return {group.get("name") or str(place): group for place, group in enumerate(groups)}


def _comparable(config: Config, common_groups: set[str]) -> Config:
    policy, groups = config.get("policy", "easy"), _groups(config)
    workload = dict(config.get("workload", {}))
    limits = [spec[_SITE_LIMITS] for spec in workload.pop("transforms", ()) if _SITE_LIMITS in spec]
    if isinstance(workload.get("trace"), str):
        workload["trace"] = PurePath(workload["trace"]).name
    # The machine's size is said already, and that is a lone group's.
    said = ("hosts", "slots", "nodes") if len(groups) == 1 else ("hosts", "slots")
    cluster = config["cluster"] | {
        "groups": {name: _without(group, said) for name, group in groups.items() if name in common_groups},
        "partitions": {
            one["name"]: _without(one, ("name", "groups"))
            | {"nodes": sum(groups[name]["nodes"] for name in one.get("groups") or groups if name in groups)}
            for one in config["cluster"].get("partitions", ())
        },
    }
    return _without(config, _NOT_OF_THE_RUN) | {
        "workload": workload,
        "cluster": cluster,
        "policy": {"name": policy} if isinstance(policy, str) else policy,
        _SITE_LIMITS: limits[-1] if limits else {},
    }


def _without(mapping: Config, keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key not in keys}


def _leaves(value: object, key: str) -> Iterator[tuple[str, object]]:
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _leaves(item, f"{key}.{name}" if key else name)
    else:
        yield key, value


def _change(key: str, before: Config, after: Config) -> str:
    old, new = (
        format_value(value, "seconds") if is_number(value) and _DURATION.search(key) else _text(value)
        for value in (before.get(key), after.get(key))
    )
    return "is no longer set" if key not in after else f"is {new}" + f", not {old}" * (key in before)


def _text(value: object) -> str:
    text = value if isinstance(value, str) else f"{value:,.10g}" if is_number(value) else json.dumps(value)
    return text if len(text) <= _MAX_VALUE else text[: _MAX_VALUE - 1] + "…"
