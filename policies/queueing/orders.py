"""Queue orders: the job with the lowest key goes first."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from inspect import signature
from math import log10

from simulator import JobView, Order
from workloads import InputError


def submit(job: JobView, now: float) -> float:
    return job.submit


def shortest(job: JobView, now: float) -> float:
    """By the limit, or by the predicted run time if there is one."""
    return min(job.limit, job.estimate)


def longest(job: JobView, now: float) -> float:
    return -min(job.limit, job.estimate)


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


def f1(job: JobView, now: float, origin: float = 0.0) -> float:
    """Carastan-Santos and de Camargo's first learned function. A time under a second counts as one."""
    return log10(job.limit) * job.nodes + 870 * log10(max(job.submit - origin, 1.0))


_BY_NAME: dict[str, Order] = {
    order.__name__: order for order in (submit, shortest, longest, smallest, largest, deadline, wfp, f1)
}
_FIXED = (submit, shortest, longest, smallest, largest, deadline, f1)
_BY_SUBMISSION = (submit, shortest, longest, smallest, largest, wfp, f1)


def is_fixed(order: Order) -> bool:
    """Whether a job's key never changes while it waits, so that it is taken once. An order says so with `fixed`."""
    return order in _FIXED or bool(getattr(order, "fixed", False))


def serves_alike_in_turn(order: Order) -> bool:
    """Whether jobs of the same request and limit go in submit order, so that the first can stand for them all."""
    return order in _BY_SUBMISSION


def with_origin(order: Order, origin: float) -> Order:
    """The order with its parameter `origin`, if it has one, set to the log's first submit time."""
    wants: Callable[..., float] = order
    return partial(wants, origin=origin) if "origin" in signature(order).parameters else order


def find_order(order: str | Order) -> Order:
    if callable(order):
        return order
    if not isinstance(order, str) or order not in _BY_NAME:
        near = get_close_matches(str(order), _BY_NAME, n=1)
        advice = f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(_BY_NAME)}."
        raise InputError(f"Unknown queue order {order!r}. {advice} Or give FILE.py:function.")
    return _BY_NAME[order]
