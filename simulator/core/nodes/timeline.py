"""What each node has free, now and at every later time."""

from math import inf

import numpy as np

from workloads.table import Column


class Timeline:
    """A step function for each node. Amounts are indexed [resource, node], and slots are resource 0.

    A change is written to any vacant lane of its nodes. Only when the steps are read are the lanes of the nodes
    touched since put in order, so a run that never plans ahead never sorts.
    """

    def __init__(self, totals: Column) -> None:
        resources, nodes = totals.shape
        self.free = totals.copy()
        # By [lane, node]. Lane 0 is the present, and a vacant lane lies at infinity.
        self._times = np.repeat([[-inf], [inf]], nodes, axis=1)
        self._changes = np.zeros((resources, 2, nodes))
        self._step_times = self._times.copy()
        self._levels = np.repeat(totals[:, None], 2, axis=1)
        self._touched = np.zeros(nodes, dtype=bool)

    def hold(self, nodes: Column, amounts: Column, until: float) -> Column:
        """Take the amounts now. Returns the lanes in which they come back."""
        self.free[:, nodes] -= amounts
        return self.add(nodes, amounts, until)

    def release(self, nodes: Column, amounts: Column, lanes: Column) -> None:
        self.free[:, nodes] += amounts
        self.remove(nodes, lanes)

    def add(self, nodes: Column, change: Column, time: float) -> Column:
        """Plan a change in what is free. Returns its lanes, for `remove`."""
        lanes: Column = self._times[:, nodes].argmax(axis=0)
        if self._times[lanes, nodes].min() < inf:
            self._widen()
            return self.add(nodes, change, time)
        self._times[lanes, nodes] = time
        self._changes[:, lanes, nodes] = change
        self._touched[nodes] = True
        return lanes

    def remove(self, nodes: Column, lanes: Column) -> None:
        self._times[lanes, nodes] = inf
        self._changes[:, lanes, nodes] = 0
        self._touched[nodes] = True

    def steps(self) -> tuple[Column, Column]:
        """Rising times [step, node], and what is free from each on [resource, step, node]."""
        nodes = self._touched.nonzero()[0]
        if len(nodes):
            self._touched[nodes] = False
            # At one time the releases go first, so that no step shows a dip that does not last.
            order = np.lexsort((-self._changes[0][:, nodes], self._times[:, nodes]), axis=0)
            self._step_times[:, nodes] = self._times[order, nodes]
            self._levels[:, :, nodes] = self._changes[:, order, nodes].cumsum(axis=1) + self.free[:, None, nodes]
        return self._step_times, self._levels

    def least(self, nodes: Column, start: float, end: float) -> Column:
        """The least that the plan leaves free on these nodes at any time from `start` to `end`."""
        times, levels = self.steps()
        times = times[:, nodes]
        meanwhile = times < end
        meanwhile[:-1] &= times[1:] > start
        least: Column = np.where(meanwhile, levels[:, :, nodes], inf).min(axis=1)
        return least

    def _widen(self) -> None:
        more = (0, 1 + len(self._times) // 8)
        self._times = np.pad(self._times, (more, (0, 0)), constant_values=inf)
        self._step_times = np.pad(self._step_times, (more, (0, 0)), constant_values=inf)
        self._changes = np.pad(self._changes, ((0, 0), more, (0, 0)))
        self._levels = np.pad(self._levels, ((0, 0), more, (0, 0)), mode="edge")
