"""Points in time in a config: an offset from the first submission, or a date."""

from datetime import UTC, datetime
from typing import Annotated

import msgspec

from workloads._common.units import format_duration, parse_duration
from workloads.errors import InputError
from workloads.table import Workload

_LIKE_EPOCH = (3e8, 4e9)  # 1979 to 2096


def _offset_or_date(value: object) -> float | str:
    try:
        seconds = parse_duration(value)
    except InputError:
        return str(value)
    # As a number, an offset such as 9999d would be taken for an epoch time.
    return str(value) if seconds >= _LIKE_EPOCH[0] and not _is_number(value) else seconds


Moment = Annotated[float | str, msgspec.Meta(extra={"parse": _offset_or_date})]
"""A duration after the log's first submission; or, if the log has dates, a date or epoch seconds."""


def resolve_moment(moment: float | str, workload: Workload, key: str, timezone: str | None = None) -> float:
    """The time on the log's own time base."""
    from workloads._common.dates import parse_date

    first = float(workload["submit"].min()) if len(workload) else 0.0
    try:
        seconds = parse_duration(moment)
    except InputError:
        try:
            time = parse_date(str(moment), timezone)
        except InputError as error:
            raise InputError(f"{key}: {error} An offset from the first submission, such as 7d, also serves.") from None
    else:
        if not _is_number(moment) or not _is_epoch(seconds, first, workload, key):
            return first + seconds
        time = seconds
    if not workload.dated:
        raise InputError(f"{key}: {workload.name} has no dates. Give an offset from the first submission, such as 7d.")
    return time


def describe_span(workload: Workload) -> str:
    """How long the submissions last and, if the log has dates, from when: for a message about a time outside them."""
    length = format_duration(float(workload["submit"].max() - workload["submit"].min()))
    began = datetime.fromtimestamp(workload["submit"].min(), UTC)
    return f"{length}, from {began:%Y-%m-%d %H:%M} UTC" if workload.dated else length


def _is_number(value: object) -> bool:
    return str(value).strip().lstrip("0123456789.eE+") == ""


def _is_epoch(number: float, first: float, workload: Workload, key: str) -> bool:
    """Whether a plain number is nearer to the log as an epoch time than as an offset."""
    if number % 1e8 == 0 and abs(number - first) > 1e8:  # a round number far from the log stands for "never"
        return False
    if workload.dated and first / 2 < number / 1000 < _LIKE_EPOCH[1]:
        raise InputError(f"{key}: {number:.0f} looks like epoch milliseconds. Give seconds, or a date.")
    least = first / 2 if workload.dated else max(2 * _LIKE_EPOCH[0], workload["submit"].max(initial=0))
    return bool(least < number < _LIKE_EPOCH[1])
