"""A finished run, and the folder in which it is stored."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import count
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from msgspec.structs import replace

from simulator.cluster.allocations import Allocations
from simulator.cluster.machine import Cluster
from simulator.cluster.reservations import Block
from simulator.config.loading import config_data, dump_config, load_config, map_paths, named_paths
from simulator.config.schema import Config
from simulator.core.schedule import Schedule
from simulator.runs.folders import (
    CONFIG,
    WORKLOAD,
    is_stored,
    reading_document,
    write_document,
    write_table,
    writing_folder,
)
from workloads import InputError, Workload
from workloads._common.csv_text import unguard_text
from workloads._common.files import mark_as_needed
from workloads.table import UNKNOWN, Column, typed_column

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
_TEXT_COLUMNS = {"state", "reason", "node_ids"} | {name for name, unknown in UNKNOWN.items() if unknown == ""}
_NO_SOURCE = dict.fromkeys(("format", "columns", "generate", "jobs"))
_WHOLE_COLUMNS = {"job", "nodes", "cores"}


@dataclass(frozen=True, eq=False)
class Result:
    """A run: its `jobs` and `summary`, and the `schedule` and `config` behind them."""

    schedule: Schedule = field(repr=False)
    summary: Mapping[str, Any] = field(repr=False)
    """As summary.json."""
    config: Config = field(repr=False)
    workload: Workload | None = field(default=None, repr=False)
    """The jobs, if they were passed as an object and so are not in the config."""
    tracked_nodes: bool = field(default=False, repr=False)
    """Whether the run chose nodes as it went. Otherwise they are numbered afterwards, and no decision rests on them."""

    @cached_property
    def jobs(self) -> pd.DataFrame:
        """As jobs.csv: a row per attempt."""
        import pandas as pd

        return pd.DataFrame(self.schedule.table())

    def save(self, folder: str | Path) -> None:
        """Write the result folder, without a report. Earlier results there stay whole if this fails."""
        with writing_folder(Path(folder), named_paths(config_data(self.config))) as draft:
            write_result(self, draft)


def write_result(result: Result, draft: Path) -> None:
    """Write a result's files into the draft that `writing_folder` yields."""
    config = result.config
    write_table(result.schedule.table(), draft / "jobs.csv")
    write_document(result.summary, draft / "summary.json")
    if result.workload is not None:
        write_table(result.workload.columns, draft / WORKLOAD)
        config = replace(config, workload=replace(config.workload, trace=WORKLOAD, **_NO_SOURCE))
    write_config(config, draft)


def write_config(config: Config, draft: Path) -> None:
    """Write config.yaml into a draft, with a copy of each file that it needs from a result folder."""

    def secured(path: str) -> str:
        source = Path(path)
        mark_as_needed(source)
        if not (source.is_absolute() and source.is_file() and is_stored(source)):
            return path
        names = (f"{'input-' * depth}{source.name}" for depth in count())
        name = next(name for name in names if not (draft / name).exists())
        shutil.copyfile(source, draft / name)
        return name

    places = {path: secured(path) for path in named_paths(config_data(config))}
    data = map_paths(config_data(config), places.__getitem__)
    (draft / CONFIG).write_text(dump_config(data, draft.parent), encoding="utf-8")


def load_result(folder: str | Path) -> Result:
    """Open the result that `schedsim run` or `Result.save` stored in a folder."""
    folder = Path(folder)
    with reading_document(folder / "summary.json", "run", FORMAT_VERSION) as summary:
        columns = _read_jobs(folder / "jobs.csv")
        if len(columns["start"]) != sum(summary["attempts"].values()):
            raise InputError(f"{folder / 'jobs.csv'} does not have the rows that summary.json counts. Run it again.")
        window = summary["window"]
        schedule = Schedule(
            {name: values for name, values in columns.items() if name != "node_ids"},
            msgspec.convert(summary["cluster"], Cluster),
            summary["input"]["name"],
            summary["input"]["dated"],
            blocks=msgspec.convert(summary["reservations"], tuple[Block, ...]),
            window=(-inf, inf) if window["whole_run"] else (window["start"], window["end"]),
            find_nodes=partial(Allocations.from_text, columns["node_ids"]),
            node_noun=summary.get("node_noun", "node"),
        )
    return Result(schedule, summary, load_config(folder / CONFIG))


def _read_jobs(path: Path) -> dict[str, Column]:
    import pandas as pd

    # As text, because not every pandas parses a float to its last digit.
    frame = pd.read_csv(path, dtype=object, na_filter=False)
    return {name: _parse_column(name, frame[name].to_numpy(dtype=object)) for name in frame.columns}


def _parse_column(name: str, cells: Column) -> Column:
    if name in _TEXT_COLUMNS:
        text = np.array(list(map(unguard_text, cells)), dtype=object)
        return typed_column(name, text) if name == "job_id" else text
    if cells[0] in ("True", "False"):
        return np.asarray(cells == "True", dtype=bool)
    return np.where(cells == "", "nan", cells).astype(np.int64 if name in _WHOLE_COLUMNS else np.float64)
