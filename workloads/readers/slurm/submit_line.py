"""The request on a submission's command line. Options inside the job script leave no trace in the log."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from workloads._common.hostlist import count_hosts
from workloads.errors import InputError
from workloads.readers.slurm.values import (
    Counts,
    Resources,
    megabytes,
    parse_gres,
    parse_licenses,
    slurm_seconds,
)

_SHORT_OPTIONS = {"t": "time", "N": "nodes", "n": "ntasks", "d": "dependency", "C": "constraint", "a": "array"}
_SHORT_OPTIONS |= {"c": "cpus-per-task", "p": "partition", "G": "gpus", "L": "licenses", "w": "nodelist"}
_SHORT_OPTIONS |= {"x": "exclude"}
_GPU_OPTIONS = {"gpus": "job", "gpus-per-node": "node", "gpus-per-task": "task", "gpus-per-socket": "socket"}
_OPTIONS_READ = {
    *_SHORT_OPTIONS.values(),
    *_GPU_OPTIONS,
    *("time-min", "nice", "ntasks-per-node", "exclusive", "gres", "tres-per-task", "sockets-per-node", "requeue"),
    *("no-requeue", "mem", "mem-per-cpu", "mem-per-gpu", "cpus-per-gpu", "reservation"),
}
_ABBREVIATIONS = {"depend": "dependency", "dep": "dependency", "part": "partition", "tasks-per-node": "ntasks-per-node"}
_ABBREVIATIONS |= {"license": "licenses", "ntask": "ntasks", "cpus": "cpus-per-task", "res": "reservation"}
_SHORT_SWITCHES = "EhHIkKlOQsuvVWXZ"
_SWITCHES = {
    *("contiguous", "exclusive", "get-user-env", "hold", "ignore-pbs", "immediate", "kill-on-bad-exit", "label"),
    *("multi-prog", "nice", "no-kill", "no-requeue", "no-shell", "overcommit", "overlap", "oversubscribe", "parsable"),
    *("preserve-env", "propagate", "pty", "quiet", "reboot", "requeue", "spread-job", "test-only", "unbuffered"),
    *("use-min-nodes", "verbose", "wait", "x11", "exact"),
}
_INTERACTIVE = ("srun", "salloc")
_DEFAULT_NICE = 100  # of --nice with no value


class Request(NamedTuple):
    """What a command line asks for. The first fields are named as the job table's columns."""

    min_limit: float = math.nan
    nice: int = 0
    any_nodes: bool = False
    exclusive: bool = False
    exclusive_user: bool = False
    all_memory: bool = False
    no_requeue: bool = False
    requeue: bool = False
    throttle: int = 0
    depends: str = ""
    features: str = ""
    reservation: str = ""
    required_nodes: str = ""
    excluded_nodes: str = ""
    limit: float = math.nan
    """Only beside --time-min, where the log has the limit that was granted."""
    partitions: str = ""
    is_array: bool = False
    nodes: int = 0
    tasks: int = 0
    tasks_per_node: int = 0
    cores_per_task: int = 0
    cores_per_gpu: int = 0
    memory_per_node: float = math.nan
    memory_per_core: float = math.nan
    memory_per_gpu: float = math.nan
    gpus: float = math.nan
    gpus_per: str = ""
    gpu_type: str = ""
    gres: Counts = ()
    licenses: Counts = ()


def parse_submit_line(cell: str) -> Request:
    """Return what the options of an sbatch, srun or salloc command ask for."""
    words = cell.split()[: -1 if cell.endswith("+") else None]  # the last word was cut
    interactive = bool(words) and words[0].endswith(_INTERACTIVE)
    return _request(tuple([option for option in _options(words) if option[0] in _OPTIONS_READ]), interactive)


@lru_cache(maxsize=4096)
def _request(given: tuple[tuple[str, str], ...], interactive: bool) -> Request:
    options = dict(given)

    def count(name: str) -> int:
        digits = re.match(r"[0-9]{1,9}(?![0-9])", options.get(name, ""))  # of a range, the least
        return int(digits[0]) if digits else 0

    nice = options.get("nice", "0") or str(_DEFAULT_NICE)
    throttle = re.search(r"%([0-9]{1,9})$", options.get("array", ""))
    gres, gpus = parse_gres(options.get("gres", "")), _gpus(options, count("sockets-per-node"))
    return Request(
        min_limit=_whole_minutes(options.get("time-min", "")),
        nice=int(nice) if re.fullmatch(r"[+-]?[0-9]{1,10}", nice) and abs(int(nice)) < 2**31 else 0,
        any_nodes="ntasks" in options and not options.keys() & {"nodes", "ntasks-per-node"},
        exclusive=options.get("exclusive") == "",
        exclusive_user=options.get("exclusive") == "user",
        all_memory=_memory(options.get("mem", "")) == 0,
        no_requeue=interactive or "no-requeue" in options,
        requeue="requeue" in options,
        throttle=int(throttle[1]) if throttle else 0,
        depends=options.get("dependency", ""),
        features=options.get("constraint", ""),
        reservation=options.get("reservation", "").partition(",")[0],
        required_nodes=_hosts(options.get("nodelist", "")),
        excluded_nodes=_hosts(options.get("exclude", "")),
        limit=_whole_minutes(options.get("time", "")) if "time-min" in options else math.nan,
        partitions=options.get("partition", ""),
        is_array="array" in options,
        nodes=count("nodes"),
        tasks=count("ntasks"),
        tasks_per_node=count("ntasks-per-node"),
        cores_per_task=count("cpus-per-task"),
        cores_per_gpu=count("cpus-per-gpu"),
        memory_per_node=_memory(options.get("mem", "")),
        memory_per_core=_memory(options.get("mem-per-cpu", "")),
        memory_per_gpu=_memory(options.get("mem-per-gpu", "")),
        gpus=gpus.gpus,
        gpus_per=gpus.scope,
        gpu_type=gpus.gpu_type,
        gres=gres.gres,
        licenses=parse_licenses(options.get("licenses", "")),
    )


def _gpus(options: dict[str, str], sockets: int) -> Resources:
    lists = {
        scope: "gpu:" + options[name].replace(",", ",gpu:") for name, scope in _GPU_OPTIONS.items() if name in options
    }
    for scope, text in (*lists.items(), ("node", options.get("gres", "")), ("task", options.get("tres-per-task", ""))):
        if (asked := parse_gres(text)).gpus > 0:
            if scope == "socket":
                return asked._replace(gpus=asked.gpus * max(sockets, 1), scope="node")
            return asked._replace(scope=scope)
    return Resources()


def _options(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each option by its long name, up to the script: what follows that are the script's own arguments."""
    remaining = iter(words[1:])
    for word in remaining:
        if word[0] != "-" or word in ("-", "--"):
            return
        if word[1] != "-":
            if letters := word[1:].lstrip(_SHORT_SWITCHES):
                yield _SHORT_OPTIONS.get(letters[0], ""), (letters[1:] or next(remaining, "")).strip("\"'=")
            continue
        name, equals, value = word[2:].partition("=")
        if name == "wrap":
            yield from _options_after_wrap([value, *remaining])
        else:
            value = value if equals or name in _SWITCHES else next(remaining, "")
            yield _ABBREVIATIONS.get(name, name), value.strip("\"'")


def _options_after_wrap(words: list[str]) -> Iterator[tuple[str, str]]:
    """Slurm stores no quotes, so the wrapped command has no clear end. Only options that no program shares count."""
    for word in words:
        if word.strip("\"'").endswith(("sbatch", *_INTERACTIVE)):
            return
        name, _, value = word.partition("=")
        if name in ("--dependency", "--time-min", "--gres") and value:
            yield name[2:], value.strip("\"'")


def _whole_minutes(text: str) -> float:
    """Seconds. Slurm rounds up to minutes."""
    seconds = slurm_seconds(text)
    return math.nan if seconds is None else math.ceil(seconds / 60) * 60.0


def _memory(text: str) -> float:
    try:
        return megabytes(text) if text else math.nan
    except InputError:
        return math.nan


def _hosts(text: str) -> str:
    """A value with a slash names a file of hosts, which the log does not hold."""
    try:
        return text if "/" not in text and count_hosts(text) else ""
    except InputError:
        return ""
