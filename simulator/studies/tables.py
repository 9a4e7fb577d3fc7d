"""What comparisons, sweeps and checks share: a run's metrics as one row, and tables as frames or rows."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from simulator.config.loading import config_data
from simulator.config.schema import Config
from simulator.metrics.fidelity import fidelity
from simulator.metrics.window import Window
from simulator.runs.result import Result

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
Row = dict[str, Any]

_NOT_METRICS = {"format_version", "seed", "input", "skipped", "rejected", "notes", "cluster", "window", "attempts"}


def metrics_of(summary: Mapping[str, Any]) -> dict[str, float | None]:
    """Return the summary's numbers by name, those of a section as `section.key`. None means not applicable."""
    found: Row = {}
    for name, value in summary.items():
        if name in _NOT_METRICS or name.startswith("by_"):
            continue
        found |= {f"{name}.{key}": item for key, item in value.items()} if isinstance(value, dict) else {name: value}
    found["attempts.interrupted"] = sum(count for state, count in summary["attempts"].items() if state != "completed")
    return {name: value for name, value in found.items() if value is None or is_number(value)}


def fidelity_warnings(result: Result) -> list[str]:
    """Return the run's warnings that it differs from the log, which are expected of a what-if."""
    if "fidelity" not in result.summary or not result.summary["warnings"]:
        return []
    against_log = fidelity(result.schedule, Window(*result.schedule.window))
    return against_log["warnings"] if against_log else []


def is_number(value: object) -> bool:
    """Whether this is a finite int or float, and not a bool."""
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def config_as_json(config: Config) -> Row:
    """Return the config for display, not to be run: JSON has no infinity, which becomes null."""
    plain: Row = msgspec.json.decode(msgspec.json.encode(config_data(config)))
    return plain


def frame_of(rows: Sequence[Row], columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Return the rows as a data frame, in which a number that is None becomes NaN."""
    import pandas as pd

    frame = pd.DataFrame(list(rows), columns=None if columns is None else list(columns))
    return frame.astype({name: float for name in frame.columns if len(frame) and frame[name].isna().all()})


def rows_of(frame: pd.DataFrame) -> list[Row]:
    """The inverse of `frame_of`: plain JSON."""
    return [
        {str(name): None if value != value else value for name, value in row.items()}
        for row in frame.to_dict("records")
    ]
