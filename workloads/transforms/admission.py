"""Judges jobs by the limits that Slurm's partitions, QOS and associations set on a single job."""

from collections.abc import Iterator
from typing import Literal

import msgspec
import numpy as np

from workloads._common.settings import Duration, Memory, Settings
from workloads._common.units import MINUTE
from workloads.errors import InputError
from workloads.readers.slurm.values import parse_licenses
from workloads.table import Column, Workload, factorize

Tres = dict[str, float]
"""Amounts by Slurm's names: cpu, node, mem, gres/gpu, gres/gpu:TYPE, gres/NAME and license/NAME."""

_ROUNDING = 1.01  # sacct prints memory to two decimals of its unit


class JobLimits(Settings, frozen=True):
    """What a partition, a QOS or an association allows each job."""

    max_time: Duration | None = None
    max_size: Tres = msgspec.field(default_factory=dict)
    max_per_node: Tres = msgspec.field(default_factory=dict)
    max_minutes: Tres = msgspec.field(default_factory=dict)
    min_size: Tres = msgspec.field(default_factory=dict)
    max_memory_per_core: Memory | None = None
    """A job that asks for more is given more cores."""
    allow_accounts: tuple[str, ...] = ()
    deny_accounts: tuple[str, ...] = ()
    allow_qos: tuple[str, ...] = ()
    deny_qos: tuple[str, ...] = ()
    needs_reservation: bool = False
    qos: str = ""
    """A partition's QOS, or the one that an association gives to jobs that name none."""
    default: bool = False
    """The partition takes the jobs whose queue names none."""
    overrides: tuple[Literal["max_time", "max_nodes", "min_nodes", "qos"], ...] = ()
    """Which limits of the partition a QOS lifts."""


class Admission:
    """Finds why each job is refused, and for those that are too long, the longest time that they may ask for."""

    def __init__(
        self,
        workload: Workload,
        partitions: dict[str, JobLimits],
        qos: dict[str, JobLimits],
        associations: dict[str, dict[str, JobLimits]],
        overrun: float,
    ) -> None:
        self.workload, self.partitions, self.qos, self.associations = workload, partitions, qos, associations
        self.default = next((name for name, limits in partitions.items() if limits.default), "")
        self.asked = np.fmax(workload["limit"], workload["run"] - overrun)
        self.reasons = np.full(len(workload), "", dtype=object)
        self.longest = np.full(len(workload), np.inf)
        self.changed: dict[str, Column] = {}
        self.widened = self.narrowed = 0
        self._columns: dict[str, Column] = {}

    def columns_that_matter(self) -> list[str]:
        """Name the columns on which some limit depends."""
        partitions = self.partitions.values()
        matters = {
            "queue": self.partitions,
            "qos": self.qos or self.associations or any(one.allow_qos or one.deny_qos for one in partitions),
            "account": self.associations or any(one.allow_accounts or one.deny_accounts for one in partitions),
            "user": self.associations,
        }
        return [name for name, has_limits in matters.items() if has_limits]

    def judge(self, rows: Column, every_partition: bool, keep_all: bool, keep_long: bool) -> None:
        """Judge jobs that share their queue, QOS, account and user."""
        queue, qos, account, user = (self._column(name)[rows[0]] for name in ("queue", "qos", "account", "user"))
        by_user = self.associations.get(account, {})
        association = by_user.get(user) or by_user.get("", JobLimits())
        if not qos and association.qos:
            qos = self._to_change("qos")[rows] = association.qos
        names = [name for name in queue.split(",") if name in self.partitions] or [self.default]
        self._hold_memory(rows, self.partitions.get(names[0], JobLimits()).max_memory_per_core)
        verdicts = [self._in_partition(rows, name, qos, account, association) for name in names]
        reasons, longest = (np.array(part) for part in zip(*verdicts, strict=True))
        refused = reasons != ""
        out = refused.any(axis=0) if every_partition else refused.all(axis=0)
        self.reasons[rows[out]] = reasons[refused.argmax(axis=0), np.arange(len(rows))][out]
        longest = np.where(refused & ~out & (not keep_all), 0, longest)
        best = longest.min(axis=0) if every_partition else longest.max(axis=0)
        self.longest[rows] = np.where(self.asked[rows] > best, best, np.inf)
        is_open = longest > 0 if keep_long else longest >= np.minimum(self.asked[rows], best)
        for place in np.flatnonzero(~is_open.all(axis=0) & ~out).tolist():
            self._to_change("queue")[rows[place]] = ",".join(np.array(names)[is_open[:, place]].tolist())
            self.narrowed += 1

    def _in_partition(
        self, rows: Column, name: str, qos: str, account: str, association: JobLimits
    ) -> tuple[Column, Column]:
        """The reason for which each job is refused there, and the longest time that it may ask for."""
        partition, own = self.partitions.get(name, JobLimits()), self.qos.get(qos, JobLimits())
        layers = [(f"QOS {partition.qos}", self.qos.get(partition.qos, JobLimits())), (f"QOS {qos}", own)]
        layers = [*layers[:: -1 if "qos" in own.overrides else 1], ("its association", association)]
        reasons = np.full(len(rows), "", dtype=object)
        for owner, limits in [(f"partition {name}", partition), *layers]:
            for reason, applies in self._access(rows, limits, qos, account):
                reasons[applies & (reasons == "")] = f"{reason} {owner}"
        times = [limits.max_time for _, limits in layers if limits.max_time][:1]
        times += [partition.max_time] if partition.max_time and "max_time" not in own.overrides else []
        longest = np.full(len(rows), min(times, default=np.inf))
        lifted = {"max_size": "max_nodes", "min_size": "min_nodes"}
        for kind in ("max_size", "max_per_node", "min_size", "max_minutes"):
            # Of the two QOS and the association, the first that limits a resource hides the others.
            first = {tres: (owner, n) for owner, one in reversed(layers) for tres, n in getattr(one, kind).items()}
            of_partition = {} if lifted.get(kind) in own.overrides else getattr(partition, kind)
            bounds = [*((tres, (f"partition {name}", n)) for tres, n in of_partition.items()), *first.items()]
            for tres, (owner, bound) in bounds:
                if kind == "max_minutes":
                    minutes = np.maximum(bound // np.maximum(self._amount(tres)[rows], 1e-9), 1)
                    longest = np.minimum(longest, minutes * MINUTE)
                else:
                    reason, applies = self._size(rows, kind, tres, bound)
                    reasons[applies & (reasons == "")] = f"{reason} than {owner} allows"
        return reasons, longest

    def _access(self, rows: Column, limits: JobLimits, qos: str, account: str) -> Iterator[tuple[str, Column | bool]]:
        """A job whose account or QOS is not in the log is let in."""
        for what, name, allowed, denied in (
            ("account", account, limits.allow_accounts, limits.deny_accounts),
            ("QOS", qos, limits.allow_qos, limits.deny_qos),
        ):
            if name and (name not in allowed if allowed else name in denied):
                yield f"its {what} is not allowed in", True
        if limits.needs_reservation:
            yield "has no reservation, which is required by", self._column("reservation")[rows] == ""

    def _size(self, rows: Column, kind: str, tres: str, bound: float) -> tuple[str, Column]:
        amount, nodes = self._amount(tres)[rows], self._column("nodes")[rows]
        left_open = self._column("any_nodes")[rows] | (nodes == 0)  # then its nodes are an outcome, not a request
        if kind == "min_size":
            return f"asks for less {tres}", (amount < bound) & ~(left_open & (tres == "node"))
        bound *= _ROUNDING if tres == "mem" else 1
        if kind == "max_per_node":
            return f"asks for more {tres} per node", (amount > bound * nodes) & ~left_open
        return f"asks for more {tres}", (amount > bound) & ~(left_open & (tres == "node"))

    def _hold_memory(self, rows: Column, per_core: float | None) -> None:
        if not per_core:
            return
        cores, memory = self._column("cores")[rows], self._column("memory")[rows]
        short = (memory > cores * per_core * _ROUNDING) & (cores > 0) & ~self._column("exclusive")[rows]
        if short.any():
            rows, each = rows[short], self._column("cores_per_task")[rows[short]]
            tasks = np.where(each > 0, cores[short] // np.maximum(each, 1), np.maximum(self._column("nodes")[rows], 1))
            wider = np.ceil(memory[short] / per_core / tasks).astype(np.int64)
            self._to_change("cores")[rows] = wider * tasks
            self._to_change("cores_per_task")[rows] = wider * (each > 0)
            self.widened += len(rows)

    def _amount(self, tres: str) -> Column:
        """How much of a resource each job asks for in all."""
        if name := {"cpu": "cores", "node": "nodes", "mem": "memory", "gres/gpu": "gpus"}.get(tres):
            return self._column(name)
        if tres not in self._columns:
            kind, _, name = tres.partition("/")
            if name.startswith("gpu:"):
                amount = self._column("gpus") * (self._column("gpu_type") == name.removeprefix("gpu:"))
            elif kind in ("gres", "license"):
                texts, codes = factorize(self._column("gres" if kind == "gres" else "licenses"))
                amount = np.array([dict(parse_licenses(text)).get(name, 0) for text in texts])[codes]
                amount = amount * (np.maximum(self._column("nodes"), 1) if kind == "gres" else 1)
            else:
                raise InputError(f"jobs do not ask for {tres!r}. Limit cpu, node, mem, gres/NAME or license/NAME.")
            self._columns[tres] = amount
        return self._columns[tres]

    def _column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = self.workload[name]
        return self._columns[name]

    def _to_change(self, name: str) -> Column:
        if name not in self.changed:
            self.changed[name] = self._columns[name] = self._column(name).copy()
        return self.changed[name]
