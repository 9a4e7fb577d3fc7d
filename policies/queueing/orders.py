"""Queue orders: the job with the lowest key goes first."""

from difflib import get_close_matches

from simulator import JobView, Order
from workloads import InputError


def submit(job: JobView, now: float) -> float:
    return job.submit


def shortest(job: JobView, now: float) -> float:
    return job.limit


def longest(job: JobView, now: float) -> float:
    return -job.limit


def smallest(job: JobView, now: float) -> float:
    return job.cores


def largest(job: JobView, now: float) -> float:
    return -job.cores


def deadline(job: JobView, now: float) -> float:
    """Jobs with no deadline come last."""
    return job.deadline if job.deadline >= 0 else float("inf")


def wfp(job: JobView, now: float) -> float:
    """Argonne's utility function, which favours large jobs and those that have waited long for their length."""
    return -(((now - job.submit) / job.limit) ** 3) * job.nodes


_BY_NAME: dict[str, Order] = {
    order.__name__: order for order in (submit, shortest, longest, smallest, largest, deadline, wfp)
}
FIXED_ORDERS = (submit, shortest, longest, smallest, largest, deadline)
"""Those whose key never changes while a job waits, so that the queue can be kept sorted."""


def find_order(order: str | Order) -> Order:
    if callable(order):
        return order
    if not isinstance(order, str) or order not in _BY_NAME:
        near = get_close_matches(str(order), _BY_NAME, n=1)
        advice = f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(_BY_NAME)}."
        raise InputError(f"Unknown queue order {order!r}. {advice} Or give FILE.py:function.")
    return _BY_NAME[order]
