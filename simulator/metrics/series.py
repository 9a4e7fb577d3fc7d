"""A schedule's use of the machine, and its queue, over time."""

import numpy as np

from simulator.core.schedule import Schedule
from workloads._common.usage import Usage
from workloads.table import Column


def slots_in_use(schedule: Schedule) -> Usage:
    """The slots that running jobs hold."""
    return Usage.of(schedule["start"], schedule["end"], schedule.slots)


def queue_length(schedule: Schedule) -> Usage:
    """The jobs that wait, held ones included."""
    return Usage.of(queued_since(schedule), schedule["start"])


def queued_since(schedule: Schedule) -> Column:
    """When each attempt began to wait: its job's submission, or the end of the attempt before."""
    since = schedule["submit"].copy()
    if len(schedule.first_rows) < len(schedule):
        rows = np.argsort(schedule["job"], kind="stable")
        again = schedule["job"][rows[1:]] == schedule["job"][rows[:-1]]
        since[rows[1:][again]] = schedule["end"][rows[:-1][again]]
    return since
