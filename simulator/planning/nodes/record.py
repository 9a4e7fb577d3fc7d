"""The record of where attempts ran, kept as ranges of nodes on which an attempt holds the same."""

from array import array

import numpy as np

from simulator.cluster.allocations import Allocations
from workloads.table import Column


class Record:
    def __init__(self, resources: list[str]) -> None:
        self._resources = resources
        self._values = array("d")  # row, first, stop and the amounts, range after range

    def add(self, row: int, nodes: Column, amounts: Column) -> None:
        if len(nodes) == 1:
            node = nodes.item()
            self._values.extend((row, node, node + 1, *amounts.ravel().tolist()))
            return
        edges = np.ones(len(nodes) + 1, dtype=bool)
        edges[1:-1] = (nodes[1:] != nodes[:-1] + 1) | (amounts[:, 1:] != amounts[:, :-1]).any(axis=0)
        firsts = nodes[edges[:-1]]
        ranges = np.empty((len(firsts), 3 + len(amounts)))
        ranges[:, 0], ranges[:, 1], ranges[:, 2] = row, firsts, nodes[edges[1:]] + 1
        ranges[:, 3:] = amounts[:, edges[:-1]].T
        self._values.frombytes(ranges.tobytes())

    def allocations(self, whole_nodes: bool) -> Allocations:
        table = np.array(self._values).reshape(-1, 3 + len(self._resources)).T
        row, first, stop, cores = table[:4].astype(np.int32)
        if whole_nodes:
            return Allocations(row, first, stop)
        return Allocations(row, first, stop, cores, **dict(zip(self._resources[1:], table[4:].copy(), strict=True)))
