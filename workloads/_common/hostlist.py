"""Slurm's lists of node names, such as `login,r2i[4-7]n[00-08,12]`."""

import itertools
import math
import re

from workloads.errors import InputError

MAX_HOSTS = 1_000_000
MAX_NAME = 1000

_NAME = re.compile(r"(?:[^\[\],\s]++|\[[^\[\]]*+\])++")
_BRACKETS = re.compile(r"\[(.*?)\]", re.DOTALL)
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")

_Range = tuple[range, int]  # the numbers, and the width that they are padded to


def expand_hostlist(text: str) -> list[str]:
    """Return every name in the list, in order. A list of over `MAX_HOSTS` names is refused before any is made."""
    if _NAME.sub("", text).replace(",", "").strip():
        raise InputError(f"The node list {text[:80]!r} has an unmatched bracket. Write it like n[01-16].")
    names = [_parse_name(name) for name in _NAME.findall(text)]
    count = sum(math.prod(sum(len(numbers) for numbers, _ in group) for group in groups) for _, groups in names)
    if count > MAX_HOSTS:
        raise InputError(f"The node list {text[:80]!r} names over {MAX_HOSTS:,} nodes, the limit. Check its ranges.")
    hosts = []
    for fixed, groups in names:
        choices = [[f"{number:0{width}}" for numbers, width in group for number in numbers] for group in groups]
        for numbers in itertools.product(*choices):
            hosts.append("".join(map(str.__add__, fixed, (*numbers, ""))))
    return hosts


def _parse_name(name: str) -> tuple[list[str], list[list[_Range]]]:
    """The text around the brackets, and the ranges in each pair."""
    parts = _BRACKETS.split(name)
    if sum(map(len, parts[::2])) + len(parts) // 2 > MAX_NAME:
        raise InputError(f"The node name {name[:80]!r} has over {MAX_NAME:,} characters, the limit.")
    return parts[::2], [[_parse_range(item, name) for item in group.split(",")] for group in parts[1::2]]


def _parse_range(item: str, name: str) -> _Range:
    match = _RANGE.fullmatch(item.strip())
    numbers = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
    if not match or not numbers:
        raise InputError(f"{item[:40]!r} in the node list {name[:80]!r} is not a range. Write it like n[01-16,20].")
    return numbers, len(match[1])
