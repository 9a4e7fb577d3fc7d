"""Lists of trackable resources (TRES) in a site's limits."""

from workloads.readers.log import naming
from workloads.readers.slurm.values import megabytes, parse_amount
from workloads.slurm.entries import Entry


def tres_amounts(entry: Entry | None) -> dict[str, float]:
    """Return the amounts by Slurm's names in lower case, such as cpu and gres/gpu:a100. Memory is in megabytes."""
    if entry is None:
        return {}
    with naming(f"{entry.place}: {entry.name}"):
        return {
            item.name.lower(): megabytes(item.text) if item.name.lower() == "mem" else parse_amount(item.text)
            for item in entry.items()
            if item.text != "-1"
        }
