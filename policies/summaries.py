"""What the layers' summaries share."""

from simulator import Column, Schedule


def submitted_in_window(schedule: Schedule) -> Column:
    """For each job, as in `schedule.first_rows`, whether the figures about jobs count it."""
    submit = schedule["submit"][schedule.first_rows]
    inside: Column = (submit >= schedule.window[0]) & (submit < schedule.window[1])
    return inside


def mean_or_none(values: Column) -> float | None:
    return float(values.mean()) if len(values) else None
