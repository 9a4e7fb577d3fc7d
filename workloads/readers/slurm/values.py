"""Parses the values that only Slurm writes: lists of TRES and of GRES, ReqMem, energy and times."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from workloads._common.units import parse_memory
from workloads.errors import InputError

TOTAL, PER_NODE, PER_CORE = range(3)
MIXED_TYPES = "*"

_PER_CORE_FLAG = 2**31  # some versions print this bit as a part of the amount
_REQUESTED_MEMORY = re.compile(r"(\d{1,20}(?:[.,]\d{1,20})?) ?([kmgtp]?)(?:i?b)?([nc?]?)", re.IGNORECASE)
_AMOUNT = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,9})?)([kmgtp]?)")
_SUFFIXES = " kmgtp"
_TIME = re.compile(r"(?:([0-9]{1,9})-)?([0-9]{1,9})(?::([0-9]{1,9}))?(?::([0-9]{1,9}))?")
_TRES_BY_NUMBER = {"1": "cpu", "2": "mem", "3": "energy", "4": "node"}  # as in slurmdbd's tables
_GRES_SCOPE = re.compile(r"^(?:per_(\w+):)?(?:gres[:/])?")
_GPU_BY_NUMBER = "7696487"  # the id of the name "gpu", which some versions print in its place
_MEASURED_GRES = ("gpumem", "gpuutil")
_NOT_SET = ("", "(null)", "n/a", "none")

Counts = tuple[tuple[str, int], ...]


class Resources(NamedTuple):
    """The amounts in a list of TRES or GRES. Those that it leaves out are NaN."""

    cores: float = math.nan
    nodes: float = math.nan
    memory: float = math.nan
    gpus: float = math.nan
    energy: float = math.nan
    gpu_type: str = ""
    """In lower case, or `MIXED_TYPES`."""
    gres: Counts = ()
    licenses: Counts = ()
    scope: str = ""
    """What a list of GRES says that its counts are for: job, node, socket or task."""
    unnamed: bool = False
    """Whether it has a resource that is known only by its number in the site's database."""


def parse_requested_memory(cell: str) -> tuple[float, int]:
    """Return the megabytes of a ReqMem, and what they are for: `TOTAL`, `PER_NODE` or `PER_CORE`."""
    text = cell.strip()
    match = _REQUESTED_MEMORY.fullmatch(text)
    if match is None:
        if text[:1].isdigit() and not text.endswith("+"):
            raise InputError(f"{text[:40]!r} is not a memory request. Expected the like of 4000M, 5000Mc or 2Gn.")
        return math.nan, TOTAL
    amount = megabytes(match[1].replace(",", ".") + match[2])
    scope = {"n": PER_NODE, "c": PER_CORE}.get(match[3].lower(), TOTAL)
    if scope != TOTAL and _PER_CORE_FLAG <= amount < 2 * _PER_CORE_FLAG:
        amount, scope = amount - _PER_CORE_FLAG, PER_CORE
    return amount or math.nan, scope


@lru_cache(maxsize=2**14)
def parse_resources(cell: str) -> Resources:
    """Parse a list of TRES. An amount that sacct cut short is left out."""
    amounts: dict[str, float] = {}
    for item in cell.lower().split(","):
        name, _, amount = (part.strip() for part in item.partition("="))
        name = _TRES_BY_NUMBER.get(name, name)
        if not amount or amount.endswith("+") or name.removeprefix("gres/") in _MEASURED_GRES:
            continue
        if name == "mem":
            amounts[name] = megabytes(amount) or math.nan
        elif name == "energy":
            amounts[name] = parse_energy(amount)
        elif name in ("cpu", "node") or name.startswith(("gres/", "license/")):
            amounts[name] = parse_amount(amount)
        elif name.isdigit():
            amounts[name] = math.nan
    gres, licenses = (
        {name.removeprefix(kind): int(amount) for name, amount in amounts.items() if name.startswith(kind)}
        for kind in ("gres/", "license/")
    )
    cores, nodes, memory, energy = (amounts.get(name, math.nan) for name in ("cpu", "node", "mem", "energy"))
    return _of_gres(gres)._replace(
        cores=cores,
        nodes=nodes,
        memory=memory,
        energy=energy,
        licenses=tuple(item for item in licenses.items() if item[1]),
        unnamed=any(name.isdigit() and len(name) > 3 for name in amounts),
    )


def parse_gres(cell: str) -> Resources:
    """Parse a list of GRES, such as `gpu:a100:2,scratch:10G`, `gres/gpu=2` or `PER_JOB:gpu:4`."""
    counts: dict[str, int] = {}
    scope = ""
    for item in re.sub(r"\([^()]*\)", "", cell.lower()).split(","):
        item = item.strip()
        if item not in _NOT_SET and not item.endswith("+") and (prefix := _GRES_SCOPE.match(item)):
            name, count = name_and_count(item[prefix.end() :].replace(_GPU_BY_NUMBER, "gpu"))
            counts[name] = counts.get(name, 0) + count
            scope = prefix[1] or scope
    return _of_gres(counts)._replace(scope=scope)


def parse_licenses(text: str) -> Counts:
    """Parse a list such as `matlab:2,ansys`. Of a choice, `a|b`, the first counts."""
    items = (item.strip() for item in re.split("[,;]", text.lower().partition("|")[0]))
    return tuple(pair for item in items if item not in _NOT_SET and (pair := name_and_count(item))[1])


def name_and_count(item: str) -> tuple[str, int]:
    """Split `gpu:a100:2` at its count, which is 1 if there is none."""
    name, _, count = re.sub("[=*]", ":", item).rpartition(":")
    return (name, parse_amount(count)) if name and _AMOUNT.fullmatch(count) else (item, 1)


def format_counts(counts: Counts) -> str:
    """Write counts as the job table has them: `matlab:2,ansys:1`."""
    return ",".join(f"{name}:{count}" for name, count in counts)


def parse_amount(text: str) -> int:
    """Parse a count that may end in k, m, g, t or p."""
    match = _AMOUNT.fullmatch(text.lower())
    if match is None:
        raise InputError(f"{text[:40]!r} is not a count.")
    scale: int = 1024 ** _SUFFIXES.index(match[2] or " ")
    if (amount := round(float(match[1]) * scale)) >= 2**53:
        raise InputError(f"{text[:40]!r} is too large for a count.")
    return amount


def parse_energy(cell: str) -> float:
    """Return joules. Slurm writes 0, or a number near 2^64, where it measured none."""
    match = _AMOUNT.fullmatch(cell.strip().lower())
    joules = float(match[1]) * 1000.0 ** _SUFFIXES.index(match[2] or " ") if match else 0
    return joules if 0 < joules < 2**62 else math.nan


def slurm_seconds(text: str) -> float | None:
    """Parse a time written as M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Anything else gives None."""
    if (match := _TIME.fullmatch(text)) is None:
        return None
    parts = [int(part) for part in match.groups()[1:] if part]
    units = (3600, 60, 1) if match[1] or len(parts) == 3 else (60, 1)
    return int(match[1] or 0) * 86400.0 + sum(part * unit for part, unit in zip(parts, units, strict=False))


def megabytes(text: str) -> float:
    """Parse a memory size as Slurm writes it, which may be in petabytes."""
    return parse_memory(f"{text[:-1]}T") * 1024 if text.endswith(("p", "P")) else parse_memory(text[:40])


def _of_gres(counts: dict[str, int]) -> Resources:
    """A count with no type, `gpu`, includes the typed ones, `gpu:a100`."""
    totals: dict[str, int] = {}
    for typed, count in counts.items():
        name = typed.partition(":")[0]
        totals[name] = counts.get(name) or totals.get(name, 0) + count
    types = [name.removeprefix("gpu:") for name, count in counts.items() if name.startswith("gpu:") and count]
    return Resources(
        gpus=totals.pop("gpu", 0) or math.nan,
        gpu_type=MIXED_TYPES if types[1:] else "".join(types),
        gres=tuple(item for item in totals.items() if item[1]),
    )
