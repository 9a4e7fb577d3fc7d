# cython: annotation_typing=False, wraparound=False
"""How far each running job is exposed to the network's contention. Every start and end may change that for all."""

from __future__ import annotations

import numpy as np

from simulator.core.views import RunView
from workloads.table import Column

Changes = list[tuple[RunView, float]]


class Exposure:
    """A running attempt's factor, and the time that it has lost so far."""

    def __init__(self, run: RunView, sensitivity: float) -> None:
        self.run = run
        self.sensitivity = sensitivity
        self.since = run.start
        self.factor = 1.0
        self.delay = 0.0

    def count_until(self, now: float) -> None:
        """Add the time lost since the last change."""
        self.delay += (now - self.since) * (1 - 1 / self.factor)
        self.since = now

    def apply_sensitivity(self, full: float, now: float, changes: Changes) -> None:
        """Weigh the factor of a fully sensitive job by this one's sensitivity, and note it if it has changed."""
        factor = 1 + self.sensitivity * (full - 1)
        if factor != self.factor:
            self.count_until(now)
            self.factor = factor
            changes.append((self.run, factor))


class Links:
    """The traffic on the links out of each Dragonfly group, with a row for each attempt that spans groups."""

    def __init__(self, group_slots: Column, group_nodes: int) -> None:
        self._slots = group_slots
        self._group_nodes = group_nodes
        self._total = np.zeros(len(group_slots))
        self._exposures: list[Exposure] = []
        self._outbound = self._loads = self._met = self._met_array = np.zeros((0, len(group_slots)))

    def add(self, exposure: Exposure, node_ids: Column, node_cores: Column) -> None:
        """Take in an attempt, with its nodes in rising order and its cores on each."""
        row, groups, all_cores, cores = len(self._exposures), self._slots.shape[0], 0.0, exposure.run.cores
        if row == self._loads.shape[0]:
            shape = (2 * row + 16, groups)
            self._outbound, self._loads = np.resize(self._outbound, shape).copy(), np.resize(self._loads, shape).copy()
            self._met = self._met_array = np.zeros(shape)
        self._exposures.append(exposure)
        place = 0
        for group in range(groups):
            within = 0
            while place < node_ids.shape[0] and node_ids[place] < (group + 1) * self._group_nodes:
                within += node_cores[place]
                place += 1
            self._total[group] = within
            all_cores += within
        for group in range(groups):
            share = self._total[group] / all_cores
            self._outbound[row, group] = share * (1 - share)
            self._loads[row, group] = self._outbound[row, group] * cores / self._slots[group]

    def remove(self, exposure: Exposure) -> None:
        """Forget an attempt. The others keep their order, on which the rounding of sums depends."""
        gone = self._exposures.index(exposure)
        del self._exposures[gone]
        for row in range(gone, len(self._exposures)):
            for group in range(self._slots.shape[0]):
                self._outbound[row, group] = self._outbound[row + 1, group]
                self._loads[row, group] = self._loads[row + 1, group]

    def changes(self, worst: float, now: float) -> Changes:
        """Return the attempts whose factor has changed. A job's own traffic is already in its run time."""
        rows = len(self._exposures)
        changes: Changes = []
        for group in range(self._slots.shape[0]):
            total = 0.0
            for row in range(rows):
                total += self._loads[row, group]
            for row in range(rows):
                self._met[row, group] = self._outbound[row, group] * (total - self._loads[row, group])
        met = np.add.reduce(self._met_array[:rows], 1).tolist()
        for row in range(rows):
            exposure = self._exposures[row]
            full = met[row]
            exposure.apply_sensitivity(1 + (worst - 1) * full, now, changes)
        return changes
