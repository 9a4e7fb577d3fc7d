"""A PBS job's resources, from wherever its record has them: totals, the request's chunks, or the allocation."""

import re
from collections import defaultdict
from functools import lru_cache

from workloads._common.hostlist import compress_hostlist
from workloads.readers.accounting import number

_ASKED = "resource_list."
_SIZE = re.compile(r"(\d{1,18}(?:\.\d{1,9})?)([kmgtp]?)([bw]?)")
_SLOTS = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?(?:\*(\d{1,9}))?")
_WORD_BYTES = 8
_AMOUNTS = {"ncpus": "cores", "ppn": "cores", "ngpus": "gpus", "gpus": "gpus", "mem": "memory"}
_GPU_TYPES = ("gpu_type", "gpu_model", "gputype")
_READ = {*_AMOUNTS, *_GPU_TYPES, "nodes", "neednodes", "nodect", "select", "place", "walltime", "depend"}
_READ |= {"procs", "mppwidth", "pmem", "naccesspolicy"}


def resources(pairs: dict[str, str], unused: set[str]) -> dict[str, str]:
    """The fields for a job's size, memory, GPUs and hosts. Other resources that it names are added to `unused`."""
    asked = {key.removeprefix(_ASKED): value for key, value in pairs.items() if key.startswith(_ASKED)}
    # PBS translates Torque's `nodes` into `select`, and keeps both.
    chunks, others = _chunks(asked.get("select") or asked.get("nodes") or asked.get("neednodes", ""))
    given = _chunks(pairs.get("exec_vnode", "").replace("(", "").replace(")", ""))[0]
    named = others | asked
    unused.update(name[:40] for name, value in named.items() if name not in _READ and value != "0")
    hosts, slots = _hosts_and_slots(pairs.get("exec_host", ""))
    cores = max(slots, whole(asked.get("ncpus", "")), whole(pairs.get("total_execution_slots", "")), chunks["cores"])
    cores = cores or given["cores"] or whole(asked.get("procs") or asked.get("mppwidth", "")) or chunks["nodes"]
    memory = _megabytes(asked.get("mem", "")) or chunks["memory"] or _megabytes(asked.get("pmem", "")) * cores
    gpus = whole(asked.get("ngpus", "")) or chunks["gpus"] or given["gpus"]
    gpus = gpus or _hosts_and_slots(pairs.get("exec_gpus", ""))[1] or whole(asked.get("gpus", ""))
    nodes = len(hosts) or whole(pairs.get("unique_node_count") or asked.get("nodect", "")) or chunks["nodes"]
    return {
        "nodes": number(nodes),
        "cores": number(cores),
        "memory": repr(memory or given["memory"] or -1),
        "gpus": number(gpus),
        "gpu_type": next((named[key] for key in _GPU_TYPES if gpus and key in named), ""),
        "exclusive": str("excl" in asked.get("place", "") or asked.get("naccesspolicy", "").lower() == "singlejob"),
        "recorded_hosts": compress_hostlist(hosts),
    }


def whole(text: str) -> int:
    """A whole number, or 0 for anything else."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 13 else 0


@lru_cache(maxsize=1024)
def _chunks(text: str) -> tuple[dict[str, float], dict[str, str]]:
    """The totals and the other properties of `2:ncpus=8:mem=4gb+1:ngpus=1`, or of Torque's `2:ppn=8:gpus=2:ib`."""
    totals: dict[str, float] = defaultdict(float)
    others = {}
    for chunk in filter(None, text.partition("#")[0].split("+")):
        first, *items = chunk.split(":")
        count = whole(first) or 1  # else a host's name, or the first resource
        totals["nodes"] += count
        for item in [first, *items] if "=" in first else items:
            name, _, value = item.partition("=")
            if name in _AMOUNTS:
                totals[_AMOUNTS[name]] += count * (_megabytes(value) if name == "mem" else whole(value))
            else:
                others[name.lower()] = value
    return totals, others


def _hosts_and_slots(exec_host: str) -> tuple[list[str], int]:
    """From PBS's a/0*8+b/0*8, or Torque's a/0+a/1 and a/0-7,9."""
    chunks = [chunk.partition("/") for chunk in exec_host.split("+") if chunk]
    slots = sum(
        (max(0, int(last or first) - int(first)) + 1) * int(times or 1)
        for _, _, indices in chunks
        for first, last, times in _SLOTS.findall(indices)
    )
    return list(dict.fromkeys(host for host, _, _ in chunks)), slots


def _megabytes(text: str) -> float:
    size = _SIZE.fullmatch(text.lower())
    if size is None:
        return 0.0
    return float(size[1]) * 1024.0 ** (" kmgtp".index(size[2] or " ") - 2) * (_WORD_BYTES if size[3] == "w" else 1)
