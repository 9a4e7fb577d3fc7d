"""What is compared: each config, under each policy, with each variant that the config names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from simulator.config.loading import load_config, parse_yaml, with_settings
from simulator.config.plugins import policy_label
from simulator.config.schema import Config, without_studies
from simulator.config.slurm.files import FILE_KEYS
from simulator.config.study_settings import CompareSettings, is_study_key, outer_keys_first
from simulator.core.policy import Policy
from workloads import InputError
from workloads.errors import suggestion
from workloads.readers.source import read_text

ConfigSource = str | Path | Mapping[str, Any]
PolicyChoice = str | Mapping[str, Any] | Policy


@dataclass(frozen=True)
class Variant:
    """One of the set-ups that are compared."""

    name: str
    config: Config
    policy: PolicyChoice | None = None
    """A policy that is or holds an object, which the config can only name."""
    drops_twin: bool = False
    """Whether its policy replaces that of a fitted twin, with the caps and holds that are part of it."""


def make_variants(
    sources: Sequence[ConfigSource], policies: Sequence[PolicyChoice], settings: Mapping[str, Any]
) -> tuple[list[Variant], CompareSettings]:
    """Return the variants, each named by what sets it apart, and the first config's `compare` section."""
    if policies and "policy" in settings:
        raise InputError("--set policy replaces every --policy, so they would have no effect. Remove one.")
    variants, sections = _combine(sources, policies, _sites(settings))
    if len(variants) == 1 and (changes := {k: v for k, v in settings.items() if k.startswith("slurm.set.")}):
        name = ", ".join(f"{key.removeprefix('slurm.set.')}={value}" for key, value in changes.items())
        unchanged = {key: value for key, value in settings.items() if key not in changes}
        variants, sections = _combine(sources, policies, [("today", unchanged), (name, settings)])
    if len(variants) < 2:
        raise InputError(
            "There is nothing to compare. Give --policy or --slurm-conf twice, two configs, or two `compare.variants` "
            "in the config; the first is the baseline."
        )
    if set(map(_method, sections)) - {_method(CompareSettings()), _method(sections[0])}:
        raise InputError("The configs' `compare` sections disagree. Keep the first config's, which applies to all.")
    names = [variant.name for variant in variants[1:]]
    for name in sections[0].prices.keys() - set(names):
        raise InputError(f"compare.prices: {name!r} is no variant beside the baseline. {suggestion(name, names)}")
    return variants, sections[0]


def _combine(
    sources: Sequence[ConfigSource], policies: Sequence[PolicyChoice], sites: Sequence[tuple[str, Mapping[str, Any]]]
) -> tuple[list[Variant], list[CompareSettings]]:
    variants: list[Variant] = []
    sections: list[CompareSettings] = []
    choices: Sequence[PolicyChoice | None] = list(policies) or [None]
    named_sources = zip(sources, _source_names(sources), strict=True)
    for (source, source_name), (site_name, settings), policy in product(named_sources, sites, choices):
        spec, held = _spec_and_object(policy)
        base = load_config(source, settings if policy is None else {"policy": spec, **settings})
        sections.append(base.compare)
        label = policy_label(policy) if len(policies) > 1 else ""
        on_twin = _is_twin(base.policy if policy is None else _written_policy(source))
        for own_name, config in _config_variants(base, settings, policy is not None):
            name = ", ".join(filter(None, (source_name, site_name, label, own_name)))
            if held is not None and config.policy != spec:
                raise InputError(f"{spec} holds an object, which `policy.*` keys cannot change. Remove them.")
            variants.append(
                Variant(_unique_name(name, variants), config, held, on_twin and not _is_twin(config.policy))
            )
    return variants, sections


def _sites(settings: Mapping[str, Any]) -> list[tuple[str, Mapping[str, Any]]]:
    """Return a name and the settings for each place in the lists of a site's files. A single file serves all."""
    keys = [f"slurm.{name}" for name in FILE_KEYS]
    lists = {key: list(map(str, settings[key])) for key in keys if isinstance(settings.get(key), list)}
    if not lists:
        return [("", settings)]
    if len(counts := set(map(len, lists.values()))) > 1:
        given = ", ".join(f"--{key.replace('.', '-')} {len(paths)} times" for key, paths in lists.items())
        raise InputError(f"You gave {given}. Give each of a site's files once, or once for every variant.")
    telling = next((paths for paths in lists.values() if len(set(paths)) > 1), next(iter(lists.values())))
    return [
        (_short_name(telling[place], telling), {**settings, **{key: paths[place] for key, paths in lists.items()}})
        for place in range(counts.pop())
    ]


def _short_name(path: str, paths: Sequence[str]) -> str:
    """Return the file's name, or else its folder's, if that tells it from the others."""
    for part in (-1, -2):
        if len({Path(one).absolute().parts[part] for one in paths}) == len(set(paths)):
            return Path(path).absolute().parts[part]
    return path


def _written_policy(source: ConfigSource) -> object:
    data = source if isinstance(source, Mapping) else parse_yaml(read_text(Path(source)), str(source))
    return data.get("policy")


def _is_twin(policy: object) -> bool:
    return isinstance(policy, Mapping) and (policy.get("name") == "twin" or _is_twin(policy.get("base")))


def _source_names(sources: Sequence[ConfigSource]) -> list[str]:
    if len(sources) == 1:
        return [""]
    paths = [f"config {number}" if isinstance(one, Mapping) else str(one) for number, one in enumerate(sources, 1)]
    stems = [Path(path).stem for path in paths]
    return stems if len(set(stems)) == len(set(paths)) else paths


def _spec_and_object(policy: PolicyChoice | None) -> tuple[object, PolicyChoice | None]:
    try:
        return msgspec.to_builtins(policy), None
    except TypeError:
        return f"<{policy_label(policy)}>", policy


def _config_variants(base: Config, settings: Mapping[str, Any], policy_given: bool) -> Iterator[tuple[str, Config]]:
    bare = without_studies(base)
    for name, given in (base.compare.variants or {"": None}).items():
        changes = given or {}
        if policy_given and "policy" in changes:
            raise InputError(f"The variant {name!r} sets the policy, so --policy would have no effect. Remove one.")
        for key in filter(is_study_key, changes):
            raise InputError(f"compare.variants.{name}: {key} does not affect a run. Remove it.")
        # A variant that replaces `policy` must not drop the `policy.depth` that was set for all.
        within = {key: value for key, value in settings.items() if key.startswith(tuple(f"{own}." for own in changes))}
        try:
            yield name, with_settings(bare, outer_keys_first(within | changes))
        except InputError as error:
            raise InputError(f"compare.variants.{name}: {error}") from None


def _unique_name(name: str, variants: Sequence[Variant]) -> str:
    taken = {variant.name for variant in variants}
    candidates = [name, *(f"{name} ({number})" for number in range(2, len(variants) + 2))]
    return next(candidate for candidate in candidates if candidate not in taken)


def _method(section: CompareSettings) -> bytes:
    return msgspec.json.encode(replace(section, variants={}, question="", prices={}))
