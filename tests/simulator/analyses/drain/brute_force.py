"""The drain rules, followed literally and slowly. It shares no code with the product."""

from bisect import bisect_left

import numpy as np


def drains_by_walking(start, end, nodes, threshold, large, lookback=86400):
    """(drain node-seconds, loss, large jobs counted, left out). Use is counted afresh each time."""
    times = sorted({*start.tolist(), *end.tolist()})
    drained, counted, left_out, previous = 0.0, 0, 0, -np.inf
    for begins in sorted(start[nodes > large].tolist()):
        lost, step = 0.0, bisect_left(times, begins)
        while step > 0 and begins - times[step] <= lookback:
            use = nodes[(start <= times[step - 1]) & (times[step - 1] < end)].sum()
            if use >= threshold:
                break
            if times[step - 1] >= previous:
                lost += (threshold - use) * (times[step] - times[step - 1])
            step -= 1
        if step > 0 and begins - times[step] <= lookback:
            drained, counted = drained + lost, counted + 1
        else:
            left_out += 1
        previous = begins
    used = float(np.sum(nodes * (end - start)))
    return drained, drained / (drained + used) if drained else 0.0, counted, left_out


def drains_by_seconds(use, closed, starts, threshold, lookback):
    """The drain of each start, or None if it is left out. `use` and `closed` list the nodes of every second."""
    drains, previous = [], 0
    for begins in starts:
        seconds = range(max(0, begins - lookback - 1), begins)
        reached = any(use[second] and use[second] + closed[second] >= threshold for second in seconds)
        lost, second = 0, begins - 1
        while second >= previous and use[second] + closed[second] < threshold:
            lost += threshold - use[second] - closed[second]
            second -= 1
        drains.append(lost if reached else None)
        previous = begins
    return drains
