"""The cells that only Slurm writes: TRES lists, ReqMem and the command line of a submission."""

import math
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from workloads._common.units import parse_memory
from workloads.errors import InputError

TOTAL, PER_NODE, PER_CORE = range(3)
TRES = ("cores", "nodes", "memory", "gpus")
"""The values that `parse_tres` gives."""

_PER_CORE_FLAG = 2**31  # some versions print this bit as a part of the amount
_REQUESTED_MEMORY = re.compile(r"(\d{1,20}(?:[.,]\d{1,20})?[kmgtp]?)([nc?]?)", re.IGNORECASE)
_TIME = re.compile(r"(?:([0-9]{1,9})-)?([0-9]{1,9})(?::([0-9]{1,9}))?(?::([0-9]{1,9}))?")
_TRES_NAMES = {"cpu": "cores", "node": "nodes", "mem": "memory", "gres/gpu": "gpus"}
_SHORT_OPTIONS = {"t": "time", "N": "nodes", "n": "ntasks", "d": "dependency", "C": "constraint"}
_OPTIONS_READ = {*_SHORT_OPTIONS.values(), "time-min", "nice", "ntasks-per-node", "exclusive"}
_SHORT_SWITCHES = "EhHIkKlOQsuvVWXZ"
_SWITCHES = {
    *("contiguous", "exclusive", "get-user-env", "hold", "ignore-pbs", "immediate", "kill-on-bad-exit", "label"),
    *("multi-prog", "nice", "no-kill", "no-requeue", "no-shell", "overcommit", "overlap", "oversubscribe", "parsable"),
    *("preserve-env", "propagate", "pty", "quiet", "reboot", "requeue", "spread-job", "test-only", "unbuffered"),
    *("use-min-nodes", "verbose", "wait", "x11", "exact"),
}
_COMMANDS = ("sbatch", "srun", "salloc")
_DEFAULT_NICE = 100  # of --nice with no value


class Request(NamedTuple):
    """What a submission's command line asked for. Options inside the job script leave no trace in the log."""

    limit: float = math.nan
    min_limit: float = math.nan
    nice: int = 0
    any_nodes: bool = False
    exclusive: bool = False
    depends: str = ""
    features: str = ""


def has_no_nodes(cell: str) -> bool:
    """Whether a NodeList says that the job was never given nodes."""
    return cell.strip().lower().startswith(("none assig", "(null)"))


def parse_requested_memory(cell: str) -> tuple[float, int]:
    """Return the megabytes of a ReqMem, and what they are for: `TOTAL`, `PER_NODE` or `PER_CORE`."""
    text = cell.strip()
    match = _REQUESTED_MEMORY.fullmatch(text)
    if match is None:
        if text[:1].isdigit() and not text.endswith("+"):
            raise InputError(f"{text[:40]!r} is not a memory request. Expected the like of 4000M, 5000Mc or 2Gn.")
        return math.nan, TOTAL
    megabytes = _megabytes(match[1].replace(",", "."))
    scope = {"n": PER_NODE, "c": PER_CORE}.get(match[2].lower(), TOTAL)
    if scope != TOTAL and _PER_CORE_FLAG <= megabytes < 2 * _PER_CORE_FLAG:
        megabytes, scope = megabytes - _PER_CORE_FLAG, PER_CORE
    return megabytes or math.nan, scope


def parse_tres(cell: str) -> list[float]:
    """Return the amounts of `TRES`, from a list such as `cpu=8,gres/gpu=2,mem=62.50G,node=1`."""
    amounts: dict[str, float] = {}
    typed_gpus = 0.0
    for item in cell.strip().lower().split(","):
        name, _, amount = item.strip().partition("=")
        if amount.endswith("+") or not amount:
            continue
        if name == "mem":
            amounts["memory"] = _megabytes(amount) or math.nan
        elif name in _TRES_NAMES:
            amounts[_TRES_NAMES[name]] = _count(amount)
        elif name.startswith("gres/gpu:"):
            typed_gpus += _count(amount)
    amounts.setdefault("gpus", typed_gpus or math.nan)
    return [amounts.get(name, math.nan) for name in TRES]


def parse_submit_line(cell: str) -> Request:
    """Return what the options of an sbatch, srun or salloc command ask for."""
    words = cell.split()[: -1 if cell.endswith("+") else None]  # the last word was cut
    return _request(tuple(option for option in _options(words) if option[0] in _OPTIONS_READ))


@lru_cache(maxsize=4096)
def _request(given: tuple[tuple[str, str], ...]) -> Request:
    options = dict(given)
    nice = options.get("nice", "0") or str(_DEFAULT_NICE)
    return Request(
        limit=_slurm_time(options.get("time", "")) if "time-min" in options else math.nan,
        min_limit=_slurm_time(options.get("time-min", "")),
        nice=int(nice) if re.fullmatch(r"[+-]?[0-9]{1,10}", nice) and abs(int(nice)) < 2**31 else 0,
        any_nodes="ntasks" in options and not options.keys() & {"nodes", "ntasks-per-node"},
        exclusive=options.get("exclusive") == "",
        depends=options.get("dependency", ""),
        features=options.get("constraint", ""),
    )


def _options(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each option by its long name, up to the script: what follows that are the script's own arguments."""
    remaining = iter(words[1:])
    for word in remaining:
        if not word.startswith("-") or word in ("-", "--"):
            return
        name, equals, value = word.removeprefix("--").partition("=")
        if not word.startswith("--"):
            letters = word[1:].lstrip(_SHORT_SWITCHES)
            if letters:
                yield _SHORT_OPTIONS.get(letters[0], ""), (letters[1:] or next(remaining, "")).strip("\"'=")
        elif name == "wrap":
            yield from _options_after_wrap([value, *remaining])
        else:
            yield name, (value if equals or name in _SWITCHES else next(remaining, "")).strip("\"'")


def _options_after_wrap(words: list[str]) -> Iterator[tuple[str, str]]:
    """Slurm stores no quotes, so the wrapped command has no clear end. Only options that no program shares count."""
    for word in words:
        if word.strip("\"'").endswith(_COMMANDS):
            return
        name, _, value = word.partition("=")
        if name in ("--dependency", "--time-min") and value:
            yield name[2:], value.strip("\"'")


def slurm_seconds(text: str) -> float | None:
    """Parse a time written as M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Anything else gives None."""
    if (match := _TIME.fullmatch(text)) is None:
        return None
    parts = [int(part) for part in match.groups()[1:] if part]
    units = (3600, 60, 1) if match[1] or len(parts) == 3 else (60, 1)
    return int(match[1] or 0) * 86400.0 + sum(part * unit for part, unit in zip(parts, units, strict=False))


def _slurm_time(text: str) -> float:
    """Seconds. Slurm rounds up to minutes."""
    seconds = slurm_seconds(text)
    return math.nan if seconds is None else math.ceil(seconds / 60) * 60.0


def _megabytes(text: str) -> float:
    return parse_memory(f"{text[:-1]}T") * 1024 if text[-1] in "pP" else parse_memory(text[:40])


def _count(text: str) -> float:
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?)([km]?)", text)
    if match is None:
        raise InputError(f"{text[:40]!r} is not a count.")
    return round(float(match[1]) * {"": 1, "k": 1024, "m": 1024**2}[match[2]])


PARSERS: dict[str, tuple[Callable[[str], Any], type]] = {
    "node_list": (has_no_nodes, bool),
    "slurm_memory": (parse_requested_memory, float),
    "tres": (parse_tres, float),
    "submit_line": (parse_submit_line, object),
}
"""For each kind of cell, its parser and the type of its column."""
