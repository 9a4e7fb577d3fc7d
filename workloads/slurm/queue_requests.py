"""What a job in a live queue asks for, or one that is not yet submitted, as the columns of a workload."""

import math
import re
import shlex
from typing import Any

from workloads.errors import InputError, suggestion
from workloads.readers.slurm.jobs import required_features
from workloads.readers.slurm.submit_line import parse_submit_line
from workloads.readers.slurm.values import (
    MIXED_TYPES,
    format_counts,
    megabytes,
    parse_amount,
    parse_gres,
    parse_licenses,
    parse_resources,
    slurm_seconds,
)
from workloads.slurm.entries import Entries
from workloads.table import UNKNOWN

_TEXTS = {"account": "account", "qos": "qos", "queue": "partition", "name": "jobname", "reservation": "reservation"}
_TEXTS |= {"required_nodes": "reqnodelist", "excluded_nodes": "excnodelist"}
_SHORT = {"A": "account", "q": "qos", "J": "job-name", "t": "time", "N": "nodes", "n": "ntasks", "c": "cpus-per-task"}
_SHORT |= {"p": "partition", "G": "gpus", "C": "constraint", "L": "licenses", "w": "nodelist", "x": "exclude"}
_SHORT |= {"d": "dependency"}
_COUNTS = ("nodes", "ntasks", "ntasks-per-node", "cpus-per-task", "cpus-per-gpu")
_SIZES = ("mem", "mem-per-cpu", "mem-per-gpu")
_OPTIONS = {*_SHORT.values(), *_COUNTS, *_SIZES, "uid", "gres", "gpus-per-node", "gpus-per-task", "exclusive"}
_OPTIONS |= {"nice", "reservation", "time-min"}


def request_of_record(record: Entries, started: bool) -> dict[str, Any]:
    """Return the request in a record with scontrol's names. The size of a job that has `started` is what it holds."""
    tres = parse_resources(record.text(*("alloctres",) * started, "reqtres", "tres", "alloctres"))
    least, dash, _ = (record.text("numnodes") or "1").partition("-")
    nodes = max(1, _count(least))
    cores = int(tres.cores) if tres.cores > 0 else _count(record.text("numcpus") or "0")
    tasks, per_task = record.count("numtasks") or nodes, record.count("cpus/task")
    per_node, per_job, of_task = (parse_gres(record.text(f"tresper{scope}")) for scope in ("node", "job", "task"))
    gpu_type = tres.gpu_type * (not started) or per_node.gpu_type or per_job.gpu_type or of_task.gpu_type
    node_memory, core_memory, either = (
        megabytes(record.text(name)) if record.text(name) else math.nan
        for name in ("minmemorynode", "minmemorycpu", "minmemory")
    )
    memory = _first(tres.memory, node_memory * nodes, core_memory * cores)
    sharing = {record.text(name).lower() for name in ("oversubscribe", "exclusive")}
    return {column: record.text(name) for column, name in _TEXTS.items()} | {
        "user": record.text("userid").partition("(")[0],
        "nodes": nodes,
        "cores": cores,
        # scontrol shows a pending job's nodes as a range if the job gave their number.
        "any_nodes": not started and tasks > 1 and not dash and not record.count("maxnodes") and not per_node.gpus > 0,
        "cores_per_task": per_task if per_task > 1 and cores == tasks * per_task else 0,
        "memory": memory,
        "min_memory": math.nan if memory > 0 else _first(either),
        "gpus": _first(tres.gpus, per_job.gpus, per_node.gpus * nodes, of_task.gpus * tasks),
        "gpu_type": "" if gpu_type == MIXED_TYPES else gpu_type,
        "gres": format_counts(per_node.gres),
        "licenses": format_counts(parse_licenses(record.text("licenses"))),
        "features": required_features(record.text("features")),
        "exclusive": bool(sharing & {"true", "node"}) or record.text("oversubscribe") == "NO",
        "exclusive_user": "user" in sharing,
        "no_requeue": record.text("requeue") == "0",
        "nice": int(nice) if re.fullmatch("-?[0-9]{1,9}", nice := record.text("nice")) else 0,
    }


def request_of_options(text: str) -> dict[str, Any]:
    """Return the request in some options of sbatch. One that is unknown or malformed is an InputError."""
    options = _checked_options(text)
    line = parse_submit_line(" ".join(["sbatch", *(f"--{name}={value}" for name, value in options.items())]))
    nodes = max(1, line.nodes, -(-line.tasks // line.tasks_per_node) if line.tasks_per_node else 1)
    tasks = line.tasks or nodes * (line.tasks_per_node or 1)
    gpus = line.gpus * {"job": 1, "task": tasks}.get(line.gpus_per, nodes)
    cores = _first(line.cores_per_gpu * gpus, tasks * (line.cores_per_task or 1))
    seconds = slurm_seconds(options.get("time", ""))
    return {name: value for name, value in line._asdict().items() if name in UNKNOWN} | {
        "user": options.get("uid", ""),
        "account": options.get("account", ""),
        "qos": options.get("qos", ""),
        "name": options.get("job-name", ""),
        "queue": line.partitions,
        "limit": math.ceil(seconds / 60) * 60 if seconds else math.nan,
        "nodes": nodes,
        "cores": cores,
        "gpus": gpus,
        "memory": _first(line.memory_per_node * nodes, line.memory_per_core * cores, line.memory_per_gpu * gpus),
        "gres": format_counts(line.gres),
        "licenses": format_counts(line.licenses),
        "features": required_features(line.features),
    }


def _checked_options(text: str) -> dict[str, str]:
    try:
        words = iter(shlex.split(text.strip().removeprefix("sbatch")))
    except ValueError:
        raise InputError("a quote is not closed.") from None
    options = {}
    for word in words:
        name, _, value = word[2:].partition("=") if word.startswith("--") else (_SHORT.get(word[1:2], ""), "", word[2:])
        if name not in _OPTIONS or not word.startswith("-"):
            known = [f"--{option}" for option in sorted(_OPTIONS)]
            raise InputError(f"{word!r} is not an option that a forecast follows. {suggestion(word, known)}")
        value = options[name] = value or ("" if name == "exclusive" else next(words, ""))
        if name in _SIZES:
            megabytes(value)
        elif name in _COUNTS and not re.fullmatch("[1-9][0-9]{0,8}(-[0-9]+)?", value):
            raise InputError(f"--{name} takes a number; got {value!r}.")
        elif name.startswith("time") and not slurm_seconds(value):
            raise InputError(f"--{name} takes minutes, or the like of 2:00:00 or 1-12; got {value!r}.")
        elif name != "exclusive" and (value.split() != [value] or (value[0] == "-" and name != "nice")):
            raise InputError(f"--{name} needs a value, without spaces.")
    return options


def _first(*amounts: float) -> float:
    return next((amount for amount in amounts if amount > 0), math.nan)


def _count(text: str) -> int:
    """Slurm abbreviates large counts, as 2K, and a spreadsheet may save 16 as 1.6E+01."""
    return round(float(text)) if re.fullmatch(r"[0-9](\.[0-9]+)?E\+0[0-9]", text) else parse_amount(text)
