"""Job arrays: which jobs are their tasks, and how many of those may run at once."""

import numpy as np

from workloads._common.units import MINUTE
from workloads._common.usage import Usage
from workloads.readers.log import Log
from workloads.table import Column, factorize

_PASS_DELAY = MINUTE  # a freed place is noticed by the next scheduling pass


def name_arrays(log: Log, ids_repeat: bool) -> None:
    """Set `array` from ids such as 7_3. If ids repeat, another user's or cluster's array 7 becomes 7#2."""
    names = [name[: name.find("_")] if "_" in name else "" for name in log["job_id"].tolist()]
    if not any(names):
        return
    if ids_repeat:
        owners: dict[str, dict[tuple[str, str], int]] = {}
        for row, owner in enumerate(zip(log["cluster"].tolist(), log["user"].tolist(), strict=True)):
            seen = owners.setdefault(names[row], {})
            if names[row] and (number := seen.setdefault(owner, len(seen))):
                names[row] += f"#{number + 1}"
    log.columns["array"] = np.array(names, dtype=object)


def read_throttles(log: Log) -> None:
    """Replace the eligible times that a throttle caused by the throttle, as they are outcomes of the schedule."""
    if "array" not in log.columns or "eligible" not in log.columns:
        return
    names, codes = factorize(log["array"])
    eligible, throttle = log["eligible"], np.nan_to_num(log["throttle"])
    earliest = np.full(len(names), np.nan)
    np.fmin.at(earliest, codes, eligible)
    # A requeued attempt is submitted anew, and waits for its own delay.
    late = (log["array"] != "") & (eligible > earliest[codes]) & (log["submit"] <= earliest[codes])
    unexplained = late & (throttle == 0) & (log["depends"] == "")
    order = np.argsort(codes, kind="stable")
    bounds = np.searchsorted(codes[order], np.arange(len(names) + 1))
    for code in np.unique(codes[unexplained]).tolist():
        rows = order[bounds[code] : bounds[code + 1]]
        throttle[rows] = _recorded_throttle(log["recorded_start"][rows], log["run"][rows], eligible[rows[late[rows]]])
        log.note("throttle not in the log: taken as the most tasks that ran at once", throttle[rows] > 0)
    log.note("array tasks whose recorded eligible time stands in for an unknown request", unexplained & (throttle == 0))
    log.columns["throttle"] = throttle
    log.columns["eligible"] = np.where(late & (throttle > 0), earliest[codes], eligible)


def _recorded_throttle(start: Column, run: Column, released: Column) -> int:
    """The most tasks that ran at once, if the late ones became eligible as others ended. Otherwise 0."""
    if np.isnan(start).any():
        return 0
    ends = np.sort(start + run)
    since_an_end = released - np.append(-np.inf, ends)[np.searchsorted(ends, released + 1, side="right")]
    return int(Usage.of(start, start + run).levels.max()) if np.mean(since_an_end <= _PASS_DELAY) > 0.5 else 0
