"""An LSF job's memory and GPUs, from its resource requirement: `select[...] rusage[mem=4000:ngpus_physical=2]`."""

import re

from workloads.readers.accounting import Findings, number

_RUSAGE = re.compile(r"rusage\s*\[([^\[\]]*)\]")
_ITEM = re.compile(r"(\w++)\s*=\s*(\([^()]*\)|[^\s:,/]*)(?:\s*/\s*(\w+))?")
_AMOUNT = re.compile(r"(\d{1,15}(?:\.\d{0,9})?)\s*([kmgtp]?)", re.IGNORECASE)
_GPU_TYPE = re.compile(r"\b(?:gpu_model\d*\s*==|gmodel\s*=)\s*['\"]?([\w.-]+)")
_GPUS = ("ngpus_physical", "ngpus_excl_p", "ngpus_excl_t", "ngpus_shared", "ngpus")
_READ = {"mem", *_GPUS, "duration", "decay"}


def resources(requirement: str, hosts: int, slots: int, findings: Findings) -> dict[str, str]:
    """The fields for memory and GPUs. An amount with no scope is for each host, and memory with no unit is in MB."""
    sections = _RUSAGE.findall(requirement)
    if "{" in requirement or any("||" in section for section in sections):
        findings.notes["compound or alternative resource requirements: the first is used"] += bool(sections)
    items = [item for section in sections for item in _ITEM.findall(section.partition("||")[0])]
    asked = {name: (value, scope.lower()) for name, value, scope in reversed(items)}
    findings.unused.update(f"rusage[{name[:40]}]" for name in asked.keys() - _READ)

    def total(name: str) -> float:
        value, scope = asked.get(name, ("", ""))
        phases = _AMOUNT.findall(value)  # (500 200) reserves less as the job goes on
        if name == "mem" and phases:
            findings.notes["rusage[mem] with no unit, read as MB"] += not phases[0][1]
        if phases and not scope and slots > 1:
            what = "mem" if name == "mem" else "ngpus"
            findings.notes[f"rusage[{what}] of a parallel job, read as for each host, LSF's default"] += 1
        each = max(
            (float(size) * 1024.0 ** ("kmgtp".index(unit.lower() or "m") - 1) for size, unit in phases), default=0
        )
        return each * {"task": slots, "slot": slots, "job": 1}.get(scope, max(hosts, 1))

    gpus = round(next(filter(None, map(total, _GPUS)), 0))
    model = _GPU_TYPE.search(requirement)
    return {"memory": number(total("mem")), "gpus": number(gpus), "gpu_type": model[1] if model and gpus else ""}
