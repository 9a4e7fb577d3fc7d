"""What comparisons, sweeps and checks share: a run's metrics as one row, and tables as frames or rows."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from simulator.config.loading import config_data
from simulator.config.schema import Config
from simulator.metrics.fidelity import fidelity
from simulator.metrics.groups import WAITS
from simulator.metrics.window import Window
from simulator.runs.result import Result

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
Row = dict[str, Any]

NOT_MODELLED = "not modelled"
"""The verdict in place of "identical", between runs that differ in a setting that they did not follow."""
GROUP_METRICS = (*WAITS, "mean_bounded_slowdown")

_NOT_METRICS = {"format_version", "seed", "input", "skipped", "rejected", "notes", "cluster", "window", "attempts"}
_NOT_METRICS |= {"account_shares", "declared_metrics", "ignored_settings"}


def metrics_of(summary: Mapping[str, Any]) -> dict[str, float | None]:
    """Return the summary's numbers by name, those of a section as `section.key`. None means not applicable."""
    found: Row = {}
    for name, value in summary.items():
        if name not in _NOT_METRICS:
            found |= _flat(name, value, depth=2 if name == "resources" else 1)
    found["attempts.interrupted"] = sum(count for state, count in summary["attempts"].items() if state != "completed")
    return {name: value for name, value in found.items() if value is None or is_number(value)}


def _flat(name: str, value: object, depth: int) -> Row:
    if name.rpartition(".")[2].startswith("by_"):
        return {}
    if not depth or not isinstance(value, dict):
        return {name: value}
    return {key: leaf for own, item in value.items() for key, leaf in _flat(f"{name}.{own}", item, depth - 1).items()}


def unfollowed_settings(result: Result) -> dict[str, str]:
    """Return the site's settings that had no effect on a run: they are not modelled, or cannot act on this log."""
    return result.config.slurm.unused | result.config.slurm.ignored


def differing_keys(settings: Sequence[Mapping[str, str]]) -> list[str]:
    """Return the keys that do not have one value in all of these mappings."""
    return sorted(key for key in set().union(*settings) if len({one.get(key) for one in settings}) > 1)


def listed(names: Sequence[str], most: int = 6) -> str:
    """Return "a, b and c", with a count in place of the names after the first `most`."""
    *first, last = names if len(names) <= most else [*names[:most], f"{len(names) - most:,} more"]
    return f"{', '.join(first)} and {last}" if first else last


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
