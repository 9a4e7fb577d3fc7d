"""Counts what running jobs hold against their limits, and finds the limit that holds a job back."""

from __future__ import annotations

from collections.abc import Mapping

from policies.slurm.records import Attempt, Owner, Record, Tally


class Limits:
    """Limits on minutes are counted in seconds, and move at each recalculation, as in Slurm."""

    def __init__(self, budgets: list[Tally]) -> None:
        self._budgets = budgets
        self._timed: dict[Attempt, None] = {}
        self.exhausted: list[Record] = []
        """Records that a spent limit holds back, whose usage never decays."""

    def over_by_itself(self, owner: Owner, amounts: Mapping[str, float], limit: float) -> Tally | None:
        """The limit that a job would pass even if it ran alone."""
        tally: Tally
        for tally in owner.limits.enforced:
            if _need(tally, owner, amounts, limit) > tally.maximum:
                return tally
        return None

    def reached(self, record: Record) -> bool:
        """Whether the job would pass a limit if it started now, which is then its `blocker`. See also `crowded`."""
        tally: Tally | None = record.blocker
        if tally is not None and tally.decays and tally.held + record.blocker_need > tally.maximum:
            return True
        for tally in record.owner.limits.enforced:
            need = _need(tally, record.owner, record.amounts, record.limit)
            if need > 0 and tally.held + need > tally.maximum and tally.nodes is None:
                record.blocker, record.blocker_need = tally, need
                if not tally.decays and tally.used + need > tally.maximum:
                    self.exhausted.append(record)
                return True
        record.blocker = None
        return False

    def hold(self, attempt: Attempt, now: float) -> None:
        """Count a job that starts."""
        tally: Tally
        attempt.held = []
        for tally in attempt.owner.limits.counted:
            held = 0.0
            if tally.nodes is not None:
                _count_nodes(tally, attempt, 1)
            elif tally.counts_remaining or tally.usage is None:
                held = _need(tally, attempt.owner, attempt.amounts, max(0.0, attempt.run.limit_end - now))
            tally.held += held
            attempt.held.append(held)
            if tally.counts_remaining or tally.usage is not None:
                self._timed[attempt] = None

    def release(self, attempt: Attempt) -> None:
        """Stop counting a job that has ended."""
        tally: Tally
        for place, tally in enumerate(attempt.owner.limits.counted):
            tally.held -= attempt.held[place]
            if tally.nodes is not None:
                _count_nodes(tally, attempt, -1)
        self._timed.pop(attempt, None)

    def charge(self, attempt: Attempt, sign: float, now: float, recalculated: float) -> None:
        """Begin (1) or end (−1) a job's use of the limits on past minutes."""
        tally: Tally
        for tally in attempt.owner.limits.counted:
            if tally.usage is not None:
                rate: float = attempt.amounts.get(tally.resource, 0.0)
                tally.usage.charge(sign * rate * attempt.owner.usage_factor, now, recalculated)

    def vary(self) -> bool:
        """Whether a limit may lift or fall due as time passes."""
        return len(self._timed) > 0 or len(self._budgets) > 0

    def may_kill(self) -> bool:
        """Whether a running job may yet be stopped by a limit on past minutes."""
        return len(self._timed) > 0 and len(self._budgets) > 0

    def recalculate(self, time: float) -> list[Attempt]:
        """Bring the limits on minutes up to this time. Return the running jobs whose minutes are used up."""
        tally: Tally
        attempt: Attempt
        for tally in self._budgets:
            assert tally.usage is not None
            used = tally.usage.at(time) // 1
            tally.held, tally.used = tally.held + used - tally.used, used
        spent = []
        for attempt in self._timed:
            if attempt.is_suspended:
                continue
            remaining: float = max(0.0, attempt.run.limit_end - max(time, attempt.run.start))
            for place, tally in enumerate(attempt.owner.limits.counted):
                if tally.counts_remaining:
                    held = _need(tally, attempt.owner, attempt.amounts, remaining)
                    tally.held += held - attempt.held[place]
                    attempt.held[place] = held
            for tally in attempt.owner.limits.enforced:
                is_spent = tally.usage is not None and not tally.counts_remaining and tally.used >= tally.maximum
                if is_spent and attempt.amounts.get(tally.resource):
                    spent.append(attempt)
                    break
        return spent


def _need(tally: Tally, owner: Owner, amounts: Mapping[str, float], seconds: float) -> float:
    """What a job takes of a limit. It is a whole number, so that sums are exact."""
    amount: float = amounts.get(tally.resource, 0.0)
    if tally.counts_remaining:
        return (amount // 1 * owner.usage_factor * seconds) // 1
    return amount // 1 if tally.usage is None else min(amount, 1.0)


def _count_nodes(tally: Tally, attempt: Attempt, change: int) -> None:
    assert tally.nodes is not None
    for node in attempt.run.node_ids.tolist():  # type: ignore[union-attr]
        if jobs := tally.nodes.pop(node, 0) + change:
            tally.nodes[node] = jobs
    tally.held = len(tally.nodes)
