"""Refuses a table whose times are plainly not in the unit that they were taken for."""

from collections.abc import Mapping

import numpy as np

from workloads._common.units import HOUR, MINUTE
from workloads.errors import InputError
from workloads.readers.fields import Choice
from workloads.readers.log import Log
from workloads.table import Column

_SPREADSHEET_DAYS = (25_000, 60_000)  # 1968 to 2064
_UNITS = {"ms": 0.001, "min": MINUTE, "h": HOUR, "days": 24 * HOUR}


def check_units(log: Log, chosen: Mapping[str, Choice], short_clocks: Mapping[str, str]) -> None:
    """`short_clocks` has, by header, a cell such as 2:30 that was read as minutes and seconds."""
    has_span = "end" in log.columns and chosen.get("recorded_start", chosen["submit"]).header != "recorded_start"
    span = log["end"] - log["recorded_start"] if has_span else np.full(len(log), np.nan)
    if "run" in chosen:
        _check_run(log, chosen["run"], span, short_clocks)
    for field in ("run", "limit"):
        cell = short_clocks.get(chosen[field].header) if field in chosen else None
        confirmed = "run" in chosen and chosen["run"].header in short_clocks and np.any(span > 0)
        if cell and cell[1] == ":" and not confirmed:  # sacct writes two digits, and a spreadsheet's h:mm one
            raise _hours_or_minutes(field, chosen[field], cell)
    _check_limits(log, chosen.get("limit"))
    times, submit = log["submit"][log["submit"] >= 0], chosen["submit"]
    like_days = len(times) > 1 and _SPREADSHEET_DAYS[0] < times.min() and times.max() < _SPREADSHEET_DAYS[1]
    if like_days and submit.unit is None and np.ptp(times) < 4000 and np.mean(times % 1 > 0) > 0.5:
        raise InputError(
            f"{submit.header} looks like a spreadsheet's day numbers. Format them as dates, and save again. "
            f"If they are seconds, say so: --columns submit={submit.header}:s."
        )


def _check_run(log: Log, choice: Choice, span: Column, short_clocks: Mapping[str, str]) -> None:
    both = (span > 0) & (log["run"] > 0)
    run, span = log["run"][both], span[both]
    if not len(run):
        return
    for name, unit in _UNITS.items():
        agrees = np.abs(run * unit - span) <= np.minimum(max(unit, 1), 0.2 * span)
        if choice.unit is None and np.mean(agrees) > 0.5:
            if choice.header in short_clocks:
                raise _hours_or_minutes("run", choice, short_clocks[choice.header], " End − Start suggests hours.")
            raise InputError(
                f"{choice.header} disagrees with end − start, unless it is in {name}. "
                f"State its unit: --columns run={choice.header}:{name} (or :s)."
            )
    if not log.from_slurm:  # whose Elapsed leaves out the time suspended
        log.note(f"{choice.header} differs from end − start by over 5 min, and is used", np.abs(run - span) > 300)


def _check_limits(log: Log, limit: Choice | None) -> None:
    if limit and limit.unit is None and limit.header != "limit":
        limited = log["limit"] > 0
        far_over = log["run"][limited] > 5 * log["limit"][limited]
        if np.count_nonzero(far_over) > max(2, len(far_over) / 3):
            raise InputError(
                f"many jobs run over five times their {limit.header}, so it is hardly in seconds. "
                f"State its unit: --columns limit={limit.header}:min (or :h, :s)."
            )


def _hours_or_minutes(field: str, choice: Choice, cell: str, hint: str = "") -> InputError:
    return InputError(
        f"{cell!r} in {choice.header} could be hours:minutes or minutes:seconds.{hint} Write it like 02:30:00, "
        f"or give the unit of its first part: --columns {field}={choice.header}:h (or :min)."
    )
