"""Points in time in a config: an offset from the first submission, or a date."""

from typing import Annotated

import msgspec

from workloads._common.units import parse_duration
from workloads.errors import InputError
from workloads.table import Workload


def _offset_or_date(value: object) -> float | str:
    try:
        return parse_duration(value)
    except InputError:
        return str(value)


Moment = Annotated[float | str, msgspec.Meta(extra={"parse": _offset_or_date})]
"""A duration after the log's first submission, or a date if the log has dates."""


def resolve_moment(moment: float | str, workload: Workload, key: str, timezone: str | None = None) -> float:
    """The time on the log's own time base."""
    from workloads._common.dates import parse_date

    moment = _offset_or_date(moment)
    if not isinstance(moment, str):
        return float(workload["submit"].min()) + moment if len(workload) else moment
    try:
        time = parse_date(moment, timezone)
    except InputError as error:
        raise InputError(f"{key}: {error} An offset from the first submission, such as 7d, also serves.") from None
    if not workload.dated:
        raise InputError(f"{key}: {workload.name} has no dates. Give an offset from the first submission, such as 7d.")
    return time
