"""The column names that are understood without a mapping, and the choice of a table's columns."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from workloads.errors import InputError, suggestion
from workloads.readers.slurm.columns import EXPORT_COMMAND, FIELDS as SLURM_FIELDS, SACCT_NAMES, SACCT_ONLY
from workloads.table import UNKNOWN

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
    "num_procs cpu_num cpu_count core_count ncores nprocs ProcCnt",
    "requested_cores": "count requested_cores ReqCPUS cores_requested processors_req cpus_req num_cores_req "
    "requested_number_of_resources",
    "gpus": "count gpus gpu_num num_gpus num_gpus_alloc ngpus gpu_count gpus_req",
    "memory": "memory memory mem",
    "nice": "number nice",
    "user": "label user user_name user_id username_genid owner uid",
    "account": "label account project project_name project_id project_name_genid",
    "queue": "label queue Partition queue_name",
    "name": "label name JobName application executable",
    "reservation": "label reservation reservation_name",
    "features": "label features Constraints",
    "depends": "label depends dependency",
    "recorded_state": "state recorded_state new_status State job_state status",
    **SLURM_FIELDS,
}
# The other job columns go by their own names alone.
_KINDS = {str: "label", bool: "flag", int: "count", float: "number"}
_FIELDS = {name: f"{_KINDS[type(unknown)]} {name}" for name, unknown in UNKNOWN.items()} | _FIELDS
_MAPPABLE = {name: name for name in (*UNKNOWN, "end", "wait", "requested_nodes")} | {
    "start": "recorded_start",
    "state": "recorded_state",
}
_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "secs": 1, "seconds": 1, "min": 60, "mins": 60, "minutes": 60}
_SECONDS |= {"h": 3600, "hrs": 3600, "hours": 3600, "days": 86400}
_UNITS: Mapping[str, Mapping[str, float]] = {
    "time": _SECONDS,
    "duration": _SECONDS,
    "memory": {"kb": 1 / 1024, "mb": 1, "gb": 1024},
}
_UNIT_IN_NAME = re.compile(r"(.+?)[\s_(\[]+([a-z]+)[)\]]?")


class Choice(NamedTuple):
    """The column that a field is read from."""

    place: int
    header: str
    kind: str
    unit: float | None = None
    """Of its plain numbers, in seconds or megabytes, where the header or the user states one."""


def plain_name(name: str) -> str:
    """A column's name without case, punctuation or sacct's width."""
    return re.sub(r"%-?\d+$|[\W_]", "", name.strip().lower())


_BY_NAME = {
    plain_name(name): (field, rank) for field, names in _FIELDS.items() for rank, name in enumerate(names.split()[1:])
}


def kind_of(field: str) -> str:
    """The kind of cell that a field is parsed as, such as "time"."""
    return _FIELDS[field].split()[0]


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
    taken = {choice.place for choice in mapped.values()}
    found = [(match, place) for place, name in enumerate(header) if place not in taken and (match := _recognise(name))]
    chosen: dict[str, Choice] = {}
    for (field, _, unit), place in sorted(found, key=lambda item: item[0][1]):
        chosen.setdefault(field, Choice(place, header[place].strip(), kind_of(field), unit))
    if is_sacct(header):
        chosen.pop("priority", None)  # what Slurm computed, not what the job asked for
        if "cpu_time" in chosen and plain_name(chosen["cpu_time"].header) == "cputime":  # time held, not time used
            del chosen["cpu_time"]
    if "end" in mapped and "run" not in mapped:
        chosen.pop("run", None)
    return chosen | mapped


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
    if str(ours).lower() not in _MAPPABLE:
        raise InputError(f"--columns: jobs have no column {ours!r}. Write ours=theirs. {suggestion(ours, _MAPPABLE)}")
    field = _MAPPABLE[ours.lower()]
    name = theirs if theirs in header else without_unit(theirs)
    places = [place for place, found in enumerate(header) if found == name]
    places += [place for place, found in enumerate(header) if plain_name(found) == plain_name(name)]
    if not places:
        raise InputError(f"--columns: the table has no column {name!r}. {suggestion(name, header)[:400]}")
    if name != theirs:
        unit = _unit(field, theirs.rpartition(":")[2])
        if unit is None:
            raise InputError(f"--columns: {theirs!r} gives a unit that does not suit {ours}. Leave it out.")
    elif plain_name(name) == "timelimitraw":
        unit = 60
    else:
        unit = _unit(field, parts[2]) if (parts := _UNIT_IN_NAME.fullmatch(name.lower())) else None
    return field, Choice(places[0], name, kind_of(field), unit)
