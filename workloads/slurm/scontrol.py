"""Reads what `scontrol show config`, `node` and `partition` print, as the lines of a slurm.conf."""

import re
from collections.abc import Iterator

from workloads.slurm.entries import Entries, Entry, parse_pairs

_CONFIG_HEADING = "Configuration data as of"
_OTHER_HEADING = re.compile(r"[\w ]+ Configuration:|-+ .* -+|Slurmctld\(.*|\*+.*")
_SETTING = re.compile(r"([\w\[\]]+) += ?(.*)")
_UNIT = re.compile(r"(?<=\d) (?:sec|min|usec|percent|nodes/min)$")
_RECORD = re.compile(r"(?:NodeName|PartitionName)=")
_ONLY_IN_RECORDS = re.compile(r"\s(?:CPUTot|TotalNodes)=")
_OF_NODES = {name: name for name in ("nodename", "sockets", "corespersocket", "threadspercore", "realmemory", "gres")}
_OF_NODES |= {name: name for name in ("weight", "corespeccount", "cpuspeclist", "memspeclimit", "tmpdisk", "features")}
_OF_NODES |= {"cputot": "cpus", "availablefeatures": "features", "partitions": "partitions", "state": "state_now"}
_OF_NODES |= {"suspendtime": "suspendtime", "reason": "reason"}
_TOTALS = ("totalcpus", "totalnodes", "tres", "nodeindices")
_SHOWN_MODE = "shown preemptmode"


def take_scontrol(lines: list[str], origin: object) -> Iterator[Entries]:
    """Yield the settings, nodes and partitions that scontrol printed among `lines`, and blank those lines."""
    section, number = "", 0
    while number < len(lines):
        line, place, stop = lines[number].strip(), f"{origin}, line {number + 1}", number + 1
        if _RECORD.match(line):
            while stop < len(lines) and lines[stop][:1].isspace() and not _RECORD.match(lines[stop].strip()):
                stop += 1
            section, record = "", " ".join(part.strip() for part in lines[number:stop])
            if not _ONLY_IN_RECORDS.search(record.partition("#")[0]):
                number += 1
                continue
            entries = Entries.of(reversed(parse_pairs(record.replace('"', ""), place)))  # free text comes last
            yield _node(entries) if line.startswith("NodeName") else _partition(entries)
        elif line.startswith(_CONFIG_HEADING):
            section = "config"
        elif section and _OTHER_HEADING.fullmatch(line):
            section = "other"
        elif section and (setting := _SETTING.fullmatch(line)):
            if section == "config":
                yield _with_job_defaults(Entries.of([Entry(setting[1], _UNIT.sub("", setting[2].strip()), place)]))
        elif section != "other" or "=" in line:
            number += 1
            continue
        lines[number:stop] = [""] * (stop - number)
        number = stop


def forget_inherited(partition: Entries, cluster: Entries) -> None:
    """scontrol prints the cluster's PreemptMode on a partition that has none, where it would hide a change to that."""
    if shown := partition.pop(_SHOWN_MODE, None):
        modes = Entries.of(shown.items()).keys()
        if modes != (cluster.within("preemptmode").keys() or {"off"}):
            partition["preemptmode"] = shown


def _node(entries: Entries) -> Entries:
    """A node's state is that of a moment, so only FUTURE is kept. RealMemory=1 means that none was configured."""
    line = Entries({ours: entries[theirs] for theirs, ours in _OF_NODES.items() if theirs in entries})
    if line.text("realmemory") == "1":
        del line["realmemory"]
    if line.text("state_now").lower().startswith("future"):
        line["state"] = line["state_now"]._replace(text="FUTURE")
    return line


def _partition(entries: Entries) -> Entries:
    kept = Entries({name: entries[name] for name in reversed(entries) if name not in _TOTALS})
    if "preemptmode" in kept:
        kept[_SHOWN_MODE] = kept.pop("preemptmode")
    return _with_job_defaults(kept)


def _with_job_defaults(entries: Entries) -> Entries:
    entries.update(entries.within("jobdefaults"))
    entries.pop("jobdefaults", None)
    return entries
