"""Errors that a run can end in."""

from workloads import InputError


class PolicyError(InputError):
    """A policy raised, made an illegal decision or left jobs waiting for ever."""


class AuditError(InputError):
    """A schedule broke a rule that every schedule must keep, so no figure from it is reported."""


class RefusalError(Exception):
    """A planner cannot carry out a start. The message completes "it cannot start the job, because ..."."""


class StallError(Exception):
    """A run would never end. The message says why."""
