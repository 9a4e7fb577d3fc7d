"""The structured options of the `twin` policy. docs/guides/twin.md describes them."""

import csv
import re
from math import inf
from pathlib import Path
from typing import Annotated, Generic, Literal, TypeVar

import msgspec

from policies.units import DAY
from simulator import Count, Duration, Settings, Share
from workloads import InputError

Weight = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
Row = TypeVar("Row", bound=Settings)

_DAYS = ("Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed")  # time 0 of a dated log is a Thursday
_HOURS = re.compile(rf"({'|'.join(_DAYS)}) ([0-9]{{1,2}})-([0-9]{{1,2}})")
_GUARDED = re.compile(r"'+[=+\-@\t\r]")
HOURS_PER_WEEK = 168


class Priority(Settings, frozen=True):
    """Weights of the logarithms of a job's age, cores, limit and user's recent usage. The highest sum goes first."""

    age: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 0.0
    size: Weight = 0.0
    limit: Weight = 0.0
    usage: Weight = 0.0
    queues: dict[str, Weight] = msgspec.field(default_factory=dict)
    qos: dict[str, Weight] = msgspec.field(default_factory=dict)
    """What is added for the jobs of each queue, and of each QOS."""
    age_from: Literal["submit", "release", "last_start"] = "submit"
    """`release` is when nothing held the job any more; `last_start` is that of a like job, if it is later still."""
    half_life: Duration = 3 * DAY

    def __post_init__(self) -> None:
        if self.half_life <= 0:
            raise InputError("`half_life` must be above 0")


class Cap(Settings, frozen=True):
    """The most that the running jobs of a user, a queue, a QOS or a combination may hold, from `start` to `end`."""

    each_user: bool = False
    user: str = ""
    queue: str = ""
    qos: str = ""
    jobs: Count | None = None
    cores: Count | None = None
    gpus: Count | None = None
    start: float = -inf
    end: float = inf

    def __post_init__(self) -> None:
        if not (self.jobs or self.cores or self.gpus):
            raise InputError("a cap needs `jobs`, `cores` or `gpus`")
        if self.each_user and self.user:
            raise InputError("give `user` or `each_user`, but not both")
        if not self.start < self.end:
            raise InputError("`end` must come after `start`")


class Capacity(Settings, frozen=True):
    """The share of the machine that jobs may use from `start` to `end`."""

    start: Seconds
    end: Seconds
    usable: Share

    def __post_init__(self) -> None:
        if self.end <= self.start:
            raise InputError("`end` must come after `start`")


class Hold(Settings, frozen=True):
    """A job that cannot start for `hold` seconds after it is submitted."""

    job_id: str
    hold: Seconds
    user: str = ""


class Dependency(Settings, frozen=True):
    """A job that cannot start until the job `after` has ended."""

    job_id: str
    after: str
    user: str = ""

    def __post_init__(self) -> None:
        if self.job_id == self.after:
            raise InputError("a job cannot wait for itself")


class Rows(Settings, Generic[Row], frozen=True):
    """Entries that stand in the config, in a CSV file with their keys as its header, or in both."""

    rows: tuple[Row, ...] = ()
    table: str | None = None


class ClosedHours(Settings, frozen=True):
    """Hours of the week, such as "Mon 08-17", in which no job starts whose time limit lies in the range."""

    hours: tuple[str, ...]
    limit_above: Duration = 0.0
    limit_up_to: Duration | None = None

    def __post_init__(self) -> None:
        self.of_week()

    def of_week(self) -> set[int]:
        """The hours, numbered from time 0 of the log's clock."""
        closed: set[int] = set()
        for text in self.hours:
            match = _HOURS.fullmatch(text)
            if not match or not int(match[2]) < int(match[3]) <= 24:
                raise InputError(f"{text[:40]!r} is not a span of hours within a day. Write it like Mon 08-17")
            midnight = 24 * _DAYS.index(match[1])
            closed.update(range(midnight + int(match[2]), midnight + int(match[3])))
        return closed


class Fitted(Settings, frozen=True):
    """What the fit measured and a later run cannot. It changes no schedule."""

    mean_wait: Duration | None = None
    tenfold_share: float | None = None
    mean_wait_relative_error: float | None = None
    moving_mean_relative_error: float | None = None


def all_rows(part: Rows[Row] | None, kind: type[Row], key: str) -> list[Row]:
    """The part's rows, and those of its table."""
    if part is None or part.table is None:
        return list(part.rows) if part else []
    try:
        with Path(part.table).open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file, restkey="beyond the header")
            filled = ({name: _unguarded(cell) for name, cell in row.items() if cell} for row in reader)
            try:
                return [*part.rows, *(msgspec.convert(row, kind, strict=False) for row in filled if row)]
            except (msgspec.ValidationError, csv.Error) as error:
                columns = ",".join(kind.__struct_fields__)
                raise InputError(f"{part.table}, line {reader.line_num}: {error}. Its columns are {columns}.") from None
    except OSError as error:
        raise InputError(f"policy.{key}.table: cannot read {part.table}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"policy.{key}.table: {part.table} is not UTF-8 text. Save it as CSV in UTF-8.") from None


def _unguarded(cell: object) -> object:
    """Text that a spreadsheet would take for a formula is stored behind an apostrophe."""
    return cell[1:] if isinstance(cell, str) and _GUARDED.match(cell) else cell
