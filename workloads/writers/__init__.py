"""Writes a workload as SWF, CSV or Parquet."""

from collections.abc import Iterable
from pathlib import Path

from xopen import xopen

from workloads._common.csv_text import write_csv
from workloads._common.files import replacing
from workloads.errors import InputError
from workloads.table import UNKNOWN, Column, Workload
from workloads.writers.swf import write_swf

_SUFFIXES = (".swf", ".swf.gz", ".csv", ".csv.gz", ".parquet")


def output_format(path: Path) -> str:
    """The format that the end of a file's name asks for."""
    for suffix in _SUFFIXES:
        if path.name.lower().endswith(suffix):
            return suffix.split(".")[1]
    raise InputError(f"Cannot tell the format to write from the name {path}. End it in {', '.join(_SUFFIXES)}.")


def write_trace(workload: Workload, path: Path, inputs: Iterable[Path] = (), *, overwrite: bool = False) -> list[str]:
    """Write the jobs, replacing `path` only once all is written. Returns a sentence for each thing that was lost.

    `inputs` are the files that the jobs came from. A file at `path` that was not written from them is kept beside it.
    """
    format = output_format(path)
    with replacing(path, inputs, overwrite=overwrite) as draft:
        if format == "parquet":
            _write_parquet(_in_order(workload), draft)
            return _lost_machine(workload, "Parquet")
        # xopen puts no name or time in a gzip header, so the same jobs give the same bytes.
        compression = "gz" if path.suffix.lower() == ".gz" else None
        with xopen(draft, "wt", 6, threads=0, errors="backslashreplace", newline="", format=compression) as stream:
            if format == "swf":
                return write_swf(stream, workload)
            write_csv(stream, _in_order(workload))
            return _lost_machine(workload, "CSV")


def _in_order(workload: Workload) -> dict[str, Column]:
    return {name: workload[name] for name in {**UNKNOWN, **workload.columns} if name in workload.columns}


def _lost_machine(workload: Workload, format: str) -> list[str]:
    size = workload.machine_cores or workload.machine_nodes
    return [f"{format} does not hold the machine's size. Replay it with --nodes {size}."] if size else []


def _write_parquet(columns: dict[str, Column], path: Path) -> None:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError("Parquet needs pyarrow: pip install 'schedsim[parquet]'. Or write CSV.") from None
    table = pyarrow.table({name: pyarrow.array(values, from_pandas=True) for name, values in columns.items()})
    with path.open("wb") as file:
        pyarrow.parquet.write_table(table, file)
