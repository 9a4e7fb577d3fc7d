# cython: wraparound=False, cdivision=True, annotation_typing=False
"""The loops over ranges of nodes, of which a long run has millions."""

from __future__ import annotations

import numpy as np

from workloads.table import Column


def lowest_free(start: Column, end: Column, sizes: Column, by_end: Column, node_count: int) -> tuple[Column, Column]:
    """Give each attempt in turn the lowest nodes that are free at its start. `by_end` lists those that take time.

    Return the edges of all their ranges, first and stop, and where each attempt's edges begin among them.
    """
    # The edges of the free ranges, falling. Each attempt splits at most one, and a merge needs as much room again.
    free = np.zeros(2 * min(node_count, 2 * len(sizes)) + 6, dtype=np.int32)
    free[0], length = node_count, 2
    edges, begins = np.zeros(4 * len(sizes), dtype=np.int32), np.zeros(len(sizes) + 1, dtype=np.int64)
    used = released = 0
    for row in range(len(sizes)):
        while released < len(by_end) and end[by_end[released]] <= start[row]:
            length = _release(free, length, edges, begins[by_end[released]], begins[by_end[released] + 1])
            released += 1
        if used + length > len(edges):
            edges = np.concatenate([edges, np.zeros(len(edges) + length, dtype=np.int32)])
        left = sizes[row]
        while left:
            if not length:
                raise ValueError("more nodes are in use than there are")
            first, stop = free[length - 1], min(free[length - 2], free[length - 1] + left)
            edges[used], edges[used + 1], free[length - 1] = first, stop, stop
            used, left = used + 2, left - (stop - first)
            if stop == free[length - 2]:
                length -= 2
        begins[row + 1] = used
        if end[row] <= start[row]:
            length = _release(free, length, edges, begins[row], used)
    return np.asarray(edges)[:used], np.asarray(begins)


def range_lines(row: Column, first: Column, stop: Column, rows: int) -> list[str]:
    """Each row's ranges, as "0-3 7". They must be sorted by row, then node; those that touch are written as one."""
    text = np.zeros(2 * (1 + len(str(np.max(stop, initial=0)))) * len(row) + rows, dtype=np.uint8)
    at = index = 0
    for line in range(rows):
        while index < len(row) and row[index] == line:
            low = first[index]
            while index + 1 < len(row) and row[index + 1] == line and first[index + 1] == stop[index]:
                index += 1
            at = _write(text, at, low)
            if stop[index] - low > 1:
                text[at] = ord("-")
                at = _write(text, at + 1, stop[index] - 1)
            index += 1
            if index < len(row) and row[index] == line:
                text[at] = ord(" ")
                at += 1
        text[at] = ord("\n")
        at += 1
    return str(np.asarray(text)[:at].data, "ascii").split("\n")[:rows]


def _release(free: Column, length: int, edges: Column, begin: int, end: int) -> int:
    """Merge `edges[begin:end]` into the free ones, and return how many those are then.

    An edge that a freed range shares with a free one vanishes, which joins the two; any other edge is new.
    """
    if begin == end:
        return length
    kept, high = 0, length
    while kept < high:  # the edges above all of the freed ones stay where they are
        middle = (kept + high) // 2
        kept, high = (middle + 1, high) if free[middle] > edges[end - 1] else (kept, middle)
    shift = end - begin
    for index in range(length - 1, kept - 1, -1):
        free[index + shift] = free[index]
    source, length = kept + shift, length + shift
    for index in range(end - 1, begin - 1, -1):
        while source < length and free[source] > edges[index]:
            free[kept] = free[source]
            kept, source = kept + 1, source + 1
        if source < length and free[source] == edges[index]:
            source += 1
        else:
            free[kept] = edges[index]
            kept += 1
    for index in range(length - source):
        free[kept + index] = free[source + index]
    return kept + length - source


def _write(text: Column, at: int, number: int) -> int:
    stop, rest = at + 1, number // 10
    while rest:
        stop, rest = stop + 1, rest // 10
    for place in range(stop - 1, at - 1, -1):
        text[place] = ord("0") + number % 10
        number //= 10
    return stop
