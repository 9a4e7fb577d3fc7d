"""The quick way to parse a batch of cells: all at once, when each is written as a scheduler writes it."""

import re

import numpy as np

from workloads.readers.fields import Choice
from workloads.table import Column

_DATES = re.compile(r"(?:(?:(?:19|2\d)\d\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d|NaT|)\n)*+", re.ASCII)
_EPOCHS = re.compile(r"(?:(?:\d{1,10}+|nan)\n)*+", re.ASCII)
_WHOLE = re.compile(r"(?:\d{1,9}+\n)*+", re.ASCII)
_CLOCKS = re.compile(r"(?:(?:\d{1,4}+-)?+\d\d:\d\d:\d\d\n)*+", re.ASCII)
_IDS = re.compile(r"(?:\d[\w.+]*+\n)*+", re.ASCII)
_CLOCK_WIDTH = len("1000-00:00:00")
_SECONDS_BY_DIGIT = np.array([86400_000, 8640_000, 864_000, 86400, 0, 36_000, 3600, 0, 600, 60, 0, 10, 1], float)


def parse_plain(choice: Choice, cells: list[str]) -> Column | None:
    """The column as `Cells` would parse it, or None if any cell needs more care."""
    if choice.kind not in ("time", "duration", "count", "id") or choice.unit not in (None, 1) or not cells:
        return None
    text = "\n".join(cells) + "\n"
    if text.count("\n") != len(cells):
        return None
    if choice.kind == "time":
        return _times(text)
    if choice.kind == "id":
        return np.array(cells, dtype=object) if _IDS.fullmatch(text) else None
    if _WHOLE.fullmatch(text):
        return np.fromstring(text, np.int64, sep="\n").astype(float)
    if choice.kind == "duration" and _CLOCKS.fullmatch(text):
        padded = "".join([cell.zfill(_CLOCK_WIDTH) for cell in cells]).encode()
        seconds: Column = ((np.frombuffer(padded, np.uint8).reshape(-1, _CLOCK_WIDTH) & 15) * _SECONDS_BY_DIGIT).sum(1)
        return seconds
    return None


def _times(text: str) -> Column | None:
    if _EPOCHS.fullmatch(epochs := text.replace("Unknown", "nan").replace("None", "nan")):
        seconds = np.array(epochs.split(), float)
        return np.column_stack([seconds, np.zeros(len(seconds))])
    if not _DATES.fullmatch(dates := text.replace("Unknown", "NaT").replace("None", "NaT")):
        return None
    try:
        moments = np.array(dates.split("\n")[:-1], dtype="datetime64[s]")
    except ValueError:  # the slow way names the cell
        return None
    known = ~np.isnat(moments)
    return np.column_stack([np.where(known, moments.astype(np.int64), np.nan), known])
