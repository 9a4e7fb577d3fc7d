"""Slurm's lists of node names, such as `login,r2i[4-7]n[00-08,12]`."""

import itertools
import math
import re
from collections.abc import Iterable

from workloads.errors import InputError

MAX_HOSTS = 1_000_000
MAX_NAME = 1000

_NAME = re.compile(r"(?:[^\[\],\s]++|\[[^\[\]]*+\])++")
_BRACKETS = re.compile(r"\[(.*?)\]", re.DOTALL)
_NUMBERED = re.compile(r"(.*?)([0-9]{1,18})")
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")

_Range = tuple[range, int]  # the numbers, and the width that they are padded to


def expand_hostlist(text: str) -> list[str]:
    """Return every name in the list, in order. A list of over `MAX_HOSTS` names is refused before any is made."""
    count_hosts(text)
    hosts = []
    for fixed, groups in map(_parse_name, _NAME.findall(text)):
        choices = [[f"{number:0{width}}" for numbers, width in group for number in numbers] for group in groups]
        for numbers in itertools.product(*choices):
            hosts.append("".join(map(str.__add__, fixed, (*numbers, ""))))
    return hosts


def count_hosts(text: str) -> int:
    """Count the names in a list without making them. A malformed list, or one of over `MAX_HOSTS`, is refused."""
    if _NAME.sub("", text).replace(",", "").strip():
        raise InputError(f"The node list {text[:80]!r} has an unmatched bracket. Write it like n[01-16].")
    names = map(_parse_name, _NAME.findall(text))
    count = sum(math.prod(sum(len(numbers) for numbers, _ in group) for group in groups) for _, groups in names)
    if count > MAX_HOSTS:
        raise InputError(f"The node list {text[:80]!r} names over {MAX_HOSTS:,} nodes, the limit. Check its ranges.")
    return count


def compress_hostlist(hosts: Iterable[str]) -> str:
    """Write names as a list that expands to the same names in the same order."""
    parts = []
    numbered = (_NUMBERED.fullmatch(host) or (host, host, "") for host in hosts)
    for prefix, group in itertools.groupby(numbered, key=lambda name: (name[1], bool(name[2]))):
        spans: list[list[str]] = []
        for name in group:
            if spans and prefix[1] and name[2] == f"{int(spans[-1][-1]) + 1:0{len(spans[-1][0])}}":
                spans[-1][1:] = [name[2]]
            else:
                spans.append([name[2]])
        if prefix[1] and (spans[1:] or spans[0][1:]):
            parts.append(f"{prefix[0]}[{','.join(map('-'.join, spans))}]")
        else:
            parts += [prefix[0] + span[0] for span in spans]
    return ",".join(parts)


def name_order(host: str) -> list[str | int]:
    """The key by which Slurm sorts nodes, which puts n9 before n10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]{1,18})", host))]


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
