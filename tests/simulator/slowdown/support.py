"""Shared nodes for tests, and a second, naive account of how they divide their CPU."""

from itertools import pairwise

import numpy as np

from workloads import Workload


def cluster(cores, slots=None, nodes=1, **group):
    return {"shared": True, "groups": [{"nodes": nodes, "cores": cores, "slots": slots or cores, **group}]}


def cpu_jobs(*rows, **columns):
    """A workload from rows (submit, run, cores, efficiency), with exact limits unless given."""
    submit, run, cores, efficiency = np.array(rows, dtype=float).T
    given = {"submit": submit, "run": run, "cores": cores, "limit": np.maximum(run, 1)}
    return Workload.from_columns(given | {"cpu_time": run * cores * efficiency} | columns)


def threads_by_node(schedule):
    """[attempt, node]"""
    places = schedule.allocations
    threads = np.zeros((len(schedule), schedule.cluster.node_count))
    for row, first, stop, cores in zip(places.row, places.first, places.stop, places.cores, strict=True):
        threads[row, first:stop] = cores
    return threads


def spells(schedule):
    """Each stretch of time between events: its length, and which attempts run in it."""
    for begin, end in pairwise(np.unique([schedule["start"], schedule["end"]])):
        yield end - begin, (schedule["start"] <= begin) & (schedule["end"] >= end)


def naive_work(schedule, efficiency, nice):
    """The work that each attempt gets done between its start and end. Each node's shares are found by bisection."""
    threads, cores = threads_by_node(schedule), schedule.cluster.per_node("cores")
    weight = 1.25**-nice
    work = np.zeros(len(schedule))
    for length, running in spells(schedule):
        rate = 1.0 * running
        for node, capacity in enumerate(cores):
            demand = threads[:, node] * efficiency * running
            if demand.sum() > capacity + 1e-9:
                low, high = 0.0, 1 / weight.min()
                for _ in range(50):
                    middle = (low + high) / 2
                    fits = demand @ np.minimum(1, middle * weight) <= capacity + 1e-12
                    low, high = (middle, high) if fits else (low, middle)
                rate = np.where(threads[:, node] > 0, np.minimum(rate, low * weight), rate)
        work += rate * length
    return work
