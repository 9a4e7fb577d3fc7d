"""What comparisons, sweeps and checks share: a run's figures as one row, and tables as frames, JSON and CSV."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from simulator.config.loading import config_data
from simulator.config.schema import Config
from simulator.metrics.fidelity import fidelity
from simulator.metrics.window import Window
from simulator.runs.folders import finish_pending
from simulator.runs.result import Result
from workloads import InputError
from workloads._common.csv_text import write_csv

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
Row = dict[str, Any]

_NOT_FIGURES = {"format_version", "seed", "input", "skipped", "rejected", "notes", "cluster", "window", "attempts"}


def figures_of(summary: Mapping[str, Any]) -> dict[str, float | None]:
    """The summary's numbers by name; those of a section as `section.key`. None where a figure does not apply."""
    found: Row = {}
    for name, value in summary.items():
        if name in _NOT_FIGURES or name.startswith("by_"):
            continue
        found |= {f"{name}.{key}": item for key, item in value.items()} if isinstance(value, dict) else {name: value}
    found["attempts.interrupted"] = sum(count for state, count in summary["attempts"].items() if state != "completed")
    return {name: value for name, value in found.items() if value is None or is_number(value)}


def warnings_about_the_record(result: Result) -> list[str]:
    """Those that say that a run is unlike the log, as a run that changes something on purpose must be."""
    if "fidelity" not in result.summary or not result.summary["warnings"]:
        return []
    against_record = fidelity(result.schedule, Window(*result.schedule.window))
    return against_record["warnings"] if against_record else []


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def config_as_json(config: Config) -> Row:
    """For the record, not to be run: JSON has no infinity, which becomes null."""
    plain: Row = msgspec.json.decode(msgspec.json.encode(config_data(config)))
    return plain


def frame_of(rows: Sequence[Row], columns: Sequence[str] | None = None) -> pd.DataFrame:
    """The rows as a table, in which a number that is None becomes NaN."""
    import pandas as pd

    frame = pd.DataFrame(list(rows), columns=None if columns is None else list(columns))
    return frame.astype({name: float for name in frame.columns if len(frame) and frame[name].isna().all()})


def rows_of(frame: pd.DataFrame) -> list[Row]:
    """The inverse of `frame_of`: plain JSON."""
    return [
        {str(name): None if value != value else value for name, value in row.items()}
        for row in frame.to_dict("records")
    ]


def write_table(frame: pd.DataFrame, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, {name: frame[name].to_numpy() for name in frame.columns})


def write_document(document: Row, path: Path) -> None:
    path.write_text(json.dumps(document, indent=1, allow_nan=False), encoding="utf-8")


@contextmanager
def reading_document(path: Path, command: str) -> Iterator[Row]:
    """Yield what `command` stored in a file. Whatever is wrong with it, in the block too, becomes an InputError."""
    try:
        finish_pending(path.parent)
        document = json.loads(path.read_text(encoding="utf-8-sig"))
        if document["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a later schedsim. Upgrade to open it.")
        yield document
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give a folder that `{command}` wrote.") from None
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({type(error).__name__}: {error}). Run `{command}` again.") from None
