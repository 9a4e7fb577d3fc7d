"""Changes to a config as an administrator makes them: lines of slurm.conf, and commands of sacctmgr."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from simulator.config.schema import Config
from simulator.studies.sweep.grid import as_text
from workloads._common.units import DAY, HOUR, MINUTE, parse_duration, parse_memory
from workloads.slurm.conf import read_conf

Path = tuple[str, ...]
"""A key under `slurm.set`, split at its dots."""

HEADINGS = ("# In slurm.conf:", "# With sacctmgr:", "# In schedsim:")
_WEIGHTS = {"age": "Age", "fair_share": "Fairshare", "size": "JobSize", "partition": "Partition", "qos": "QOS"}
_WEIGHTS |= {"association": "Assoc"}
_PERIODS = {"max_age": "PriorityMaxAge", "half_life": "PriorityDecayHalfLife", "calc_period": "PriorityCalcPeriod"}
_OF_PARTITION = {"priority": "PriorityJobFactor", "tier": "PriorityTier", "qos": "QOS"}
_OF_QOS = {"priority": "Priority", "usage_factor": "UsageFactor"}
_QOS_LIMITS = {"total": "Grp{}", "per_user": "Max{}PerUser", "per_account": "Max{}PerAccount"}
_TRES = {"cores": "cpu", "nodes": "node", "memory": "mem", "gpus": "gres/gpu"}
_SECONDS = ("sched_interval", "bf_interval", "bf_resolution")


def slurm_lines(config: Config, changes: Mapping[str, Any]) -> list[str]:
    """Return what to change, under comments that say where. Keys that Slurm does not have are given as --set."""
    edits: dict[Path, Any] = {}
    others = []
    for key, value in changes.items():
        if key.startswith("slurm.set."):
            edits |= _leaves(tuple(key.split(".")[2:]), value)
        elif _runs_slurm(config.policy) and (option := re.fullmatch(r"policy(?:\.base)*\.(.+)", key)):
            translated = {path: _of_policy(path, leaf) for path, leaf in _leaves(tuple(option[1].split(".")), value)}
            edits |= filter(None, translated.values())
            others += [key] * (None in translated.values())
        else:
            others.append(key)
    accounting = {path: value for path, value in edits.items() if path[0].lower() in ("qos", "account", "user")}
    sections = (
        list(_conf_lines(config, {path: edits[path] for path in edits if path not in accounting})),
        [_command(path, value) for path, value in accounting.items()],
        [f"--set {shlex.quote(f'{key}={as_text(changes[key])}')}" for key in others],
    )
    return [line for heading, lines in zip(HEADINGS, sections, strict=True) if lines for line in (heading, *lines)]


def _runs_slurm(policy: object) -> bool:
    if isinstance(policy, Mapping):
        return policy.get("name") == "slurm" or _runs_slurm(policy.get("base"))
    return policy == "slurm"


def _leaves(path: Path, value: object) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _leaves((*path, str(name)), item)
    else:
        yield path, value


def _of_policy(option: Path, value: Any) -> tuple[Path, Any] | None:
    """Return the setting of Slurm that an option of the `slurm` policy stands for."""
    match option:
        case ("weights", factor) if factor in _WEIGHTS:
            return (f"PriorityWeight{_WEIGHTS[factor]}",), value
        case (period,) if period in _PERIODS:
            return (_PERIODS[period],), _clock(parse_duration(value))
        case ("favor_small",):
            return ("PriorityFavorSmall",), value
        case ("backfill",):
            return ("SchedulerType",), "sched/backfill" if value else "sched/builtin"
        case ("bf_window",):
            return ("SchedulerParameters", "bf_window"), round(parse_duration(value) / MINUTE)
        case (name,) if name in _SECONDS:
            return ("SchedulerParameters", name), round(parse_duration(value))
        case (name,) if name.startswith("bf_") or name == "default_queue_depth":
            return ("SchedulerParameters", name), value
        case ("partitions", name, key) if key in _OF_PARTITION:
            return ("partition", name, _OF_PARTITION[key]), value
        case ("qos", name, key) if key in _OF_QOS:
            return ("qos", name, _OF_QOS[key]), value
        case ("qos", name, scope, "jobs") if scope in _QOS_LIMITS:
            return ("qos", name, _QOS_LIMITS[scope].format("Jobs")), value
        case ("qos", name, scope, resource) if scope in _QOS_LIMITS and resource in _TRES:
            amount = round(parse_memory(value)) if resource == "memory" and value is not None else value
            return ("qos", name, _QOS_LIMITS[scope].format("TRES"), _TRES[resource]), amount
    return None


def _conf_lines(config: Config, edits: Mapping[Path, Any]) -> Iterator[str]:
    lists: dict[str, dict[str, Any]] = defaultdict(dict)
    for (first, *rest), value in edits.items():
        if first.lower() == "count":
            yield f"# Have {value} nodes like {rest[0]}."
        elif first.lower() in ("partition", "node"):
            record = f"{first.capitalize()}Name={rest[0]}"
            yield (
                f"{record} ... {_assignment(rest[1:], value)}"
                if value is not None
                else f"# Remove {' '.join([*rest[1:], record])}."
            )
        elif rest:
            lists[first][rest[0]] = value
        else:
            yield f"# Remove {first}." if value is None else _assignment([first], value)
    for name, items in lists.items():  # the whole line, so that pasting it loses no other item
        written = read_conf(config.slurm.conf).settings.text(name.lower()) if config.slurm.conf else ""
        changed = {item.lower() for item in items}
        kept = [item for item in written.split(",") if item and item.partition("=")[0].lower() not in changed]
        given = {item: value for item, value in items.items() if value is not None and value is not False}
        added = [item if value is True else f"{item}={value}" for item, value in given.items()]
        yield f"{name}={','.join([*kept, *added])}"


def _command(path: Path, value: object) -> str:
    kind, name, *key = path
    words = (
        "sacctmgr",
        "modify",
        kind.lower(),
        "where",
        f"name={name}",
        "set",
        _assignment(key, -1 if value is None else value),
    )
    return shlex.join(words)


def _assignment(key: list[str], value: object) -> str:
    if isinstance(value, bool):
        value = "YES" if value else "NO"
    return "=".join([*key, ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)])


def _clock(seconds: float) -> str:
    days, rest = divmod(round(seconds), int(DAY))
    return f"{days}-{rest // HOUR:02.0f}:{rest % HOUR // MINUTE:02.0f}:{rest % MINUTE:02.0f}"
