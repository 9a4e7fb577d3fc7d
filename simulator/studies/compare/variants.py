"""What is compared: each config, under each policy, with each variant that the config names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from simulator.config.loading import load_config, with_settings
from simulator.config.plugins import policy_label
from simulator.config.schema import Config
from simulator.config.study_settings import CompareSettings, is_study_key, outer_keys_first
from simulator.core.policy import Policy
from workloads import InputError

ConfigSource = str | Path | Mapping[str, Any]
PolicyChoice = str | Mapping[str, Any] | Policy


@dataclass(frozen=True)
class Variant:
    """One of the set-ups that are compared."""

    name: str
    config: Config
    policy: PolicyChoice | None = None
    """A policy that is or holds an object, which the config can only name."""


def make_variants(
    sources: Sequence[ConfigSource], policies: Sequence[PolicyChoice], settings: Mapping[str, Any]
) -> tuple[list[Variant], CompareSettings]:
    """Return the variants, each named by what sets it apart, and the first config's `compare` section."""
    if policies and "policy" in settings:
        raise InputError("--set policy replaces every --policy, so they would have no effect. Remove one.")
    variants: list[Variant] = []
    sections: list[CompareSettings] = []
    choices: Sequence[PolicyChoice | None] = list(policies) or [None]
    for source, source_name in zip(sources, _source_names(sources), strict=True):
        for policy in choices:
            spec, held = _spec_and_object(policy)
            base = load_config(source, settings if policy is None else {"policy": spec, **settings})
            sections.append(base.compare)
            label = policy_label(policy) if len(policies) > 1 else ""
            for own_name, config in _config_variants(base, settings, policy is not None):
                name = ", ".join(filter(None, (source_name, label, own_name)))
                if held is not None and config.policy != spec:
                    raise InputError(f"{spec} holds an object, which `policy.*` keys cannot change. Remove them.")
                variants.append(Variant(_unique_name(name, variants), config, held))
    if len(variants) < 2:
        raise InputError(
            "There is nothing to compare. Give --policy twice, two configs, or two `compare.variants` in the config; "
            "the first is the baseline."
        )
    if set(map(_method, sections)) - {_method(CompareSettings()), _method(sections[0])}:
        raise InputError("The configs' `compare` sections disagree. Keep the first config's, which applies to all.")
    return variants, sections[0]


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
    bare = replace(base, compare=CompareSettings(), sweep={})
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
    return msgspec.json.encode(replace(section, variants={}))
