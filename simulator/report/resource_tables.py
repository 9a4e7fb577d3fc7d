"""A summary's resources and accounts as tables of text."""

from collections.abc import Iterator, Mapping
from typing import Any

from simulator.display.metrics import format_value
from simulator.metrics.catalog import RESOURCE_NAMES
from simulator.report.tables import Table


def resource_tables(summary: Mapping[str, Any], most: int) -> Iterator[Table]:
    """The use of each resource by partition, and of GPUs by type. Nothing for a machine of cores alone."""
    machine = summary.get("resources", {})
    known = [name for name in RESOURCE_NAMES if machine.get(name, {}).get("utilization") is not None]
    partitions = machine.get("partitions", {})
    if len(known) < 2 and len(partitions) < 2:
        return
    columns = {f"{RESOURCE_NAMES[name][:1].upper()}{RESOURCE_NAMES[name][1:]}": (name, "utilization") for name in known}
    if "stranded" in machine["gpus"]:
        columns["GPUs stranded"] = ("gpus", "stranded")
    parts = [("Whole machine", machine), *(list(partitions.items())[:most] if len(partitions) > 1 else ())]
    rows = [
        (title, *(_share(part[name].get(key)) for name, key in columns.values()), _fullest(part))
        for title, part in parts
    ]
    if is_distorted(summary):
        steady = (
            machine[name].get("steady_utilization") if key == "utilization" else None for name, key in columns.values()
        )
        rows.insert(1, ("Machine without lead-in and tail", *map(_share, steady), ""))
    note = "A stranded GPU is idle on a node that lacks the cores or memory for any GPU job. " * (
        "GPUs stranded" in columns
    )
    note += f"The first {most} of {len(partitions):,} partitions." * (len(partitions) > most)
    yield Table(
        "Resources in use",
        ("Partition", *columns, "Fullest while jobs wait" if "while_jobs_wait" in machine["cores"] else "Fullest"),
        rows,
        note=note.strip(),
    )
    if types := machine["gpus"].get("types"):
        by_type = [(name, f"{one['capacity']:,}", _share(one["utilization"])) for name, one in types.items()]
        yield Table("GPUs by type", ("Type", "GPUs", "In use"), by_type[:most])


def is_distorted(summary: Mapping[str, Any]) -> bool:
    """Whether the log's lead-in and tail move the utilization by more than two points."""
    steady = summary.get("steady_utilization")
    return steady is not None and bool(abs(steady - summary["utilization"]) > 0.02)


def by_shortfall(shares: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """The accounts, from the one that was denied most of its due."""
    return sorted(shares, key=lambda name: (-shares[name]["shortfall"], -shares[name]["delivered"]))


def share_tables(summary: Mapping[str, Any], most: int) -> Iterator[Table]:
    """Each account's delivered share beside its target."""
    if shares := summary.get("account_shares"):
        rows = [
            (name or "(none)", *(_share(shares[name][key]) for key in ("target", "delivered", "shortfall")))
            for name in by_shortfall(shares)[:most]
        ]
        note = "The shortfall is the part of an account's due that it waited for and did not get."
        if len({one["target"] for one in shares.values()}) == 1:
            note += " All accounts have equal shares."
        if len(shares) > most:
            note += f" These {most} of {len(shares):,} have the largest; summary.json has all."
        yield Table(
            "Accounts' shares of the core-time", ("Account", "Target", "Delivered", "Shortfall"), rows, note=note
        )


def _fullest(part: Mapping[str, Any]) -> str:
    use = part[part["bottleneck"]]
    return f"{RESOURCE_NAMES[part['bottleneck']]}, {_share(use.get('while_jobs_wait', use['utilization']))}"


def _share(value: float | None) -> str:
    return "" if value is None else format_value(value, "share")
