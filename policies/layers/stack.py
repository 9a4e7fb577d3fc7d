"""Looks down through a stack of layers."""

from typing import TypeVar

from simulator import Layer, Policy

Kind = TypeVar("Kind", bound=Policy)


def find_in(policy: Policy, kind: type[Kind]) -> Kind | None:
    """The outermost policy of this kind, among `policy` and its bases."""
    if isinstance(policy, kind):
        return policy
    return find_in(policy.base, kind) if isinstance(policy, Layer) else None
