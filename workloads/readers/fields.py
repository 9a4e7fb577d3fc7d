"""The column names that are understood without a mapping, and the choice of a table's columns."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from workloads.errors import InputError, suggestion
from workloads.readers.slurm.columns import EXPORT_COMMAND, FIELDS as SLURM_FIELDS, SACCT_NAMES, SACCT_ONLY
from workloads.table import CUSTOM, UNKNOWN

# Field: the kind of its cells, then the names it goes by, best first. Case, spaces and punctuation do not count.
_FIELDS = {
    "job_id": "id job_id cobalt_jobid id_job job_number job_no job id",
    "submit": "time submit submit_time submitted submitted_at submit_date submission_time submission time_submit "
    "queued_timestamp queued_time queued_at subtime arrival arrival_time qtime",
    "recorded_start": "time recorded_start start start_time start_timestamp started started_at start_date time_start "
    "starting_time",
    "end": "time end end_time end_timestamp ended ended_at end_date time_end finish finish_time finished_at",
    "eligible": "time eligible eligible_time time_eligible",
    "deadline": "time deadline",
    "think_time": "duration think_time",
    "wait": "duration wait wait_time waiting_time queue_wait",
    "run": "duration run ElapsedRaw Elapsed run_time elapsed_time execution_time duration wallclock_used walltime_used",
    "limit": "duration limit TimelimitRaw Timelimit requested_time req_time wallclock_req walltime_req req_walltime "
    "requested_walltime wall_time estimate",
    "min_limit": "duration min_limit time_min",
    "checkpoint": "duration checkpoint",
    "cpu_time": "duration TotalCPU cpu_time cput",
    "nodes": "count nodes NNodes AllocNodes nodes_used nodes_alloc num_nodes_alloc num_nodes node_num node_count "
    "NodeCnt nodect",
    "requested_nodes": "count requested_nodes ReqNodes nodes_req nodes_requested num_nodes_req",
    "cores": "count cores NCPUS AllocCPUS cores_used cpus processors procs num_cores_alloc num_cores num_cpus "
    "num_procs cpu_num cpu_count core_count ncores nprocs ProcCnt slots",
    "requested_cores": "count requested_cores ReqCPUS cores_requested processors_req cpus_req num_cores_req "
    "req_cores requested_cpus cpus_requested request_cpus requested_number_of_resources",
    "gpus": "count gpus gpu_num num_gpus num_gpus_alloc ngpus gpu_count gpus_req gpus_alloc alloc_gpus "
    "gpus_used gpus_requested requested_gpus req_gpus num_gpus_req request_gpus n_gpu num_gpu total_gpus",
    "gpu_type": "label gpu_type gpu_model",
    "gpus_per_node": "count gpus_per_node",
    "cores_per_node": "count cores_per_node cpus_per_node ppn",
    "memory_per_node": "memory memory_per_node mem_per_node",
    "memory_per_core": "memory memory_per_core mem_per_core memory_per_cpu mem_per_cpu",
    "memory": "memory memory mem requested_memory memory_requested req_memory request_memory total_memory",
    "nice": "number nice",
    "user": "name user user_name user_id username_genid owner uid",
    "account": "name account project project_name project_id project_name_genid",
    "qos": "name qos",
    "queue": "name queue Partition queue_name",
    "name": "label name JobName application executable",
    "reservation": "label reservation reservation_name",
    "features": "label features Constraints",
    "depends": "label depends dependency dependencies depends_on depend",
    "recorded_state": "state recorded_state new_status State job_state status",
    **SLURM_FIELDS,
}
_FIELDS["recorded_hosts"] += " host_list hostnames"
# The other job columns go by their own names alone.
PER_UNIT = {
    "cores_per_node": ("cores", "nodes"),
    "gpus_per_node": ("gpus", "nodes"),
    "memory_per_node": ("memory", "nodes"),
    "memory_per_core": ("memory", "cores"),
}
"""The fields that give a total, and the size that they are multiplied by."""
_OUTCOMES = {"run", "end", "wait", "cpu_time", "user_cpu", "system_cpu", "suspended", "rounded_energy"}
_OUTCOME_WORDS = re.compile(r"exit(?:code|status)|^(?:max|ave)(?:rss|vm)|^cputime|^resourcesused|^consumedenergy")
_KINDS = {str: "label", bool: "flag", int: "count", float: "number"}
_FIELDS = {name: f"{_KINDS[type(unknown)]} {name}" for name, unknown in UNKNOWN.items()} | _FIELDS
_MAPPABLE = {name: name for name in (*UNKNOWN, "end", "wait", "requested_nodes", *PER_UNIT)} | {
    "start": "recorded_start",
    "state": "recorded_state",
}
_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "secs": 1, "seconds": 1, "min": 60, "mins": 60, "minutes": 60}
_SECONDS |= {"h": 3600, "hrs": 3600, "hours": 3600, "days": 86400}
_UNITS: Mapping[str, Mapping[str, float]] = {
    "time": _SECONDS,
    "duration": _SECONDS,
    "memory": {"kb": 1 / 1024, "mb": 1, "gb": 1024, "tb": 1024**2, "kib": 1 / 1024, "mib": 1, "gib": 1024},
}
_UNIT_IN_NAME = re.compile(r"(.+?)[\s_(\[]+([a-z]+)[)\]]?")


class Choice(NamedTuple):
    """The column that a field is read from."""

    place: int
    header: str
    kind: str
    unit: float | None = None
    """Of its plain numbers, in seconds or megabytes, where the header or the user states one."""
    twins: tuple[int, ...] = ()
    """The other places that have the same header, and so must have the same cells."""


def plain_name(name: str) -> str:
    """A column's name without case, punctuation or sacct's width."""
    return re.sub(r"%-?\d+$|[\W_]", "", name.strip().lower())


_BY_NAME = {
    plain_name(name): (field, rank) for field, names in _FIELDS.items() for rank, name in enumerate(names.split()[1:])
}


def kind_of(field: str) -> str:
    """The kind of cell that a field is parsed as, such as "time"."""
    return _FIELDS.get(field, "text").split()[0]


def is_sacct(header: Sequence[str]) -> bool:
    """Whether these are sacct's column names."""
    names = {name.strip().lower().partition("%")[0] for name in header}
    return bool(names & SACCT_ONLY) and len(names & SACCT_NAMES) >= 3


def is_known(name: str) -> bool:
    """Whether a column of this name is read without a mapping."""
    return _recognise(name) is not None


def choose_columns(header: Sequence[str], mapping: Mapping[str, str] | None = None) -> dict[str, Choice]:
    """The best column for each field that the table has. `mapping` overrides the choice."""
    mapped = dict(_mapped(header, ours, str(theirs)) for ours, theirs in (mapping or {}).items())
    taken = {choice.place for field, choice in mapped.items() if not field.startswith(CUSTOM)}
    found = [(match, place) for place, name in enumerate(header) if place not in taken and (match := _recognise(name))]
    chosen: dict[str, Choice] = {}
    for (field, _, unit), place in sorted(found, key=lambda item: item[0][1]):
        chosen.setdefault(field, Choice(place, header[place].strip(), kind_of(field), unit))
    for place, name in enumerate(header):
        if name.lower().startswith(CUSTOM) and place not in {choice.place for choice in mapped.values()}:
            field = name if name.startswith(CUSTOM) else name.lower()
            chosen.setdefault(field, _custom(field, place, name))
    if is_sacct(header):
        chosen.pop("priority", None)  # what Slurm computed, not what the job asked for
        if "cpu_time" in chosen and plain_name(chosen["cpu_time"].header) == "cputime":  # time held, not time used
            del chosen["cpu_time"]
    if "end" in mapped and "run" not in mapped:
        chosen.pop("run", None)
    names = [name if name.startswith(CUSTOM) else plain_name(name) for name in header]
    return {field: choice._replace(twins=_twins(names, choice.place)) for field, choice in (chosen | mapped).items()}


def unused_columns(header: Sequence[str], chosen: Mapping[str, Choice]) -> list[str]:
    """The names of the columns that no field is read from."""
    used = {place for choice in chosen.values() for place in (choice.place, *choice.twins)}
    return [name.strip() for place, name in enumerate(header) if place not in used and name.strip()]


def is_own(header: Sequence[str]) -> bool:
    """Whether schedsim could have written these column names."""
    return all(name in UNKNOWN or name.startswith(CUSTOM) for name in header)


def require_fields(chosen: Mapping[str, Choice], header: Sequence[str]) -> None:
    """Refuse a table that cannot be replayed, naming what it lacks."""
    started = "recorded_start" in chosen or "wait" in chosen
    sizes = {"nodes", "cores", "requested_nodes", "requested_cores", "allocated_tres", "requested_tres"}
    needs = {
        ("submit time", "Submit", "submit"): "submit" in chosen,
        ("run time", "Elapsed, or Start and End", "run"): "run" in chosen or (started and "end" in chosen),
        ("size", "NNodes or NCPUS", "nodes"): bool(sizes & chosen.keys()),
    }
    missing = [need for need, met in needs.items() if not met]
    if missing and is_sacct(header):
        fields = " and ".join(f"no {what} ({sacct})" for what, sacct, _ in missing)
        raise InputError(f"this sacct output has {fields}, so it cannot be replayed. Export it with:\n{EXPORT_COMMAND}")
    if missing:
        raise InputError(
            f"no column holds the {' or the '.join(what for what, _, _ in missing)}. Say which does, with --columns "
            f"{','.join(f'{ours}=NAME' for _, _, ours in missing)}. The columns are: {', '.join(header)[:400]}."
        )


def without_unit(theirs: str) -> str:
    """The column's name in a mapping such as `limit=wall:min`."""
    name, _, unit = theirs.rpartition(":")
    return name if name and any(unit.lower() in units for units in _UNITS.values()) else theirs


def units_in(cells: Sequence[str]) -> list[str]:
    """The units in a row such as `,-,(min),[GB]`. A row that holds anything else gives none."""
    units = [cell.strip().strip("()[]").lower() for cell in cells]
    known = {"", "-"}.union(*_UNITS.values())
    return units if any(units) and known.issuperset(units) else []


def with_units(chosen: Mapping[str, Choice], units: Sequence[str]) -> dict[str, Choice]:
    """The choices with the unit under each header, unless the header or the user states one."""
    by_place = dict(enumerate(units))
    return {
        field: choice._replace(unit=choice.unit or _unit(field, by_place.get(choice.place, "")))
        for field, choice in chosen.items()
    }


def _twins(names: list[str], place: int) -> tuple[int, ...]:
    return tuple(other for other, name in enumerate(names) if name == names[place] and other != place)


def _custom(ours: str, place: int, theirs: str) -> Choice:
    for name in (ours.removeprefix(CUSTOM), theirs.removeprefix(CUSTOM)):
        field = (_recognise(name) or ("",))[0]
        if field in _OUTCOMES or field.startswith("recorded_") or _OUTCOME_WORDS.search(plain_name(name)):
            raise InputError(f"{ours}: {name!r} is an outcome of the job, which a policy may not see. Leave it out.")
    if ours == CUSTOM:
        raise InputError(f"a column of your own needs a name, such as {CUSTOM}class.")
    return Choice(place, theirs, "text")


def _recognise(name: str) -> tuple[str, int, float | None] | None:
    """The field, the name's rank among its names, and the unit that it states."""
    if len(name) > 100:
        return None
    if (plain := plain_name(name)) in _BY_NAME:
        return *_BY_NAME[plain], 60 if plain == "timelimitraw" else None
    parts = _UNIT_IN_NAME.fullmatch(name.strip().lower())
    if parts and (found := _BY_NAME.get(plain_name(parts[1]))) and (unit := _unit(found[0], parts[2])):
        return *found, unit
    return None


def _unit(field: str, text: str) -> float | None:
    return _UNITS.get(kind_of(field), {}).get(text.lower())


def _mapped(header: Sequence[str], ours: str, theirs: str) -> tuple[str, Choice]:
    field = ours if str(ours).startswith(CUSTOM) else _MAPPABLE.get(str(ours).lower())
    if field is None:
        raise InputError(
            f"--columns: jobs have no column {ours!r}. Write ours=theirs, or {CUSTOM}{ours}=theirs for a column of "
            f"your own. {suggestion(ours, _MAPPABLE)}"
        )
    name = theirs if theirs in header else without_unit(theirs)
    places = [place for place, found in enumerate(header) if found == name]
    places += [place for place, found in enumerate(header) if plain_name(found) == plain_name(name)]
    if not places:
        raise InputError(f"--columns: the table has no column {name!r}. {suggestion(name, header)[:400]}")
    if field.startswith(CUSTOM) and name == theirs:
        return field, _custom(field, places[0], name)
    if name != theirs:
        unit = _unit(field, theirs.rpartition(":")[2])
        if unit is None:
            raise InputError(f"--columns: {theirs!r} gives a unit that does not suit {ours}. Leave it out.")
    elif plain_name(name) == "timelimitraw":
        unit = 60
    else:
        unit = _unit(field, parts[2]) if (parts := _UNIT_IN_NAME.fullmatch(name.lower())) else None
    return field, Choice(places[0], name, kind_of(field), unit)
