"""How much of a twin's wait is copied from the record rather than simulated."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from policies.summaries import submitted_in_window
from policies.twin.options import Fitted
from simulator import Column, Metric, Schedule

MAX_IMPOSED_SHARE = 0.4
MAX_TENFOLD_SHARE = 0.75
MAX_ERROR = 0.5
OVERLOAD = 2.0
"""A mean wait of this many times the fitted one is taken for overload."""
_NEGLIGIBLE = 0.01

_IMPOSED = Metric("imposed_share", "share", "Imposed share of the wait", "Fixed holds over all simulated wait.")
_LOGGED = Metric("logged_share", "share", "Imposed by the log's eligible times", "A part of the imposed share.")
_TENFOLD = Metric("tenfold_share", "share", "Wait left on a tenfold machine", "As measured by the fit.")


def honesty(schedule: Schedule, holds: Mapping[int, float], dependent: Sequence[int], fitted: Fitted) -> dict[str, Any]:
    """The summary's section, with its warnings.

    `holds` are the seconds imposed on each job, by its index. The log states the dependencies of those in `dependent`.
    """
    rows = schedule.first_rows[submitted_in_window(schedule)]
    waits = schedule["start"][rows] - schedule["submit"][rows]
    held = np.zeros(max(int(schedule["job"].max()), max(holds, default=0)) + 1)
    held[list(holds)] = list(holds.values())
    logged = _logged_holds(schedule, rows, dependent)
    share, logged_share = (
        float(np.minimum(fixed, waits).sum() / waits.sum()) if waits.any() else 0.0
        for fixed in (np.maximum(held[schedule["job"][rows]], logged), logged)
    )
    warnings = []
    if share > MAX_IMPOSED_SHARE:
        origins = ["the log's own eligible times"] * (logged_share >= _NEGLIGIBLE)
        origins += ["wait that the fit could not explain"] * (share - logged_share >= _NEGLIGIBLE)
        warnings.append(
            f"This twin imposes {share:.0%} of its wait as fixed holds. They are {' and '.join(origins)}, "
            "and no change of policy or machine moves them, so the effect of a change may be understated."
        )
    if (fitted.tenfold_share or 0) > MAX_TENFOLD_SHARE:
        warnings.append(
            f"This twin kept {fitted.tenfold_share:.0%} of its wait on a machine ten times as large. Its waits come "
            "from caps, dependencies, holds and the clock, so it says little about the worth of more nodes."
        )
    if (error := max(fitted.moving_mean_relative_error or 0, abs(fitted.mean_wait_relative_error or 0))) > MAX_ERROR:
        warnings.append(
            f"This twin missed its own log's waits by {error:.0%}. Trust at most the direction of a change."
        )
    if fitted.mean_wait and waits.sum() > OVERLOAD * fitted.mean_wait * len(waits):
        warnings.append(
            f"This twin waits {waits.mean() / fitted.mean_wait:,.1f} times as long here as when it was fitted. "
            "In overload only the direction of a change can be trusted."
        )
    return {_IMPOSED: share, _LOGGED: logged_share, _TENFOLD: fitted.tenfold_share, "warnings": warnings}


def _logged_holds(schedule: Schedule, rows: Column, dependent: Sequence[int]) -> Column:
    """The time from submission to the log's eligible time, if the policy obeyed it and knew no cause to simulate."""
    none = np.zeros(len(rows))
    if "eligible" not in schedule.columns:
        return none
    eligible = np.where(np.isin(schedule["job"][rows], dependent), np.nan, schedule["eligible"][rows])
    return none if (schedule["start"][rows] < eligible).any() else np.fmax(eligible - schedule["submit"][rows], 0)
