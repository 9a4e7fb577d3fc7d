"""Finds the jobs that must move together: an array's tasks, a job's parts, and jobs that depend on each other."""

from functools import partial

import numpy as np

from workloads.table import Column, Workload, factorize
from workloads.transforms.rows import renamed_dependencies


def leaders(workload: Workload, *, dependencies: bool = True, follows: bool = True) -> Column:
    """Return for each job the row of the earliest job that it is linked to, directly or not. That may be itself."""
    rows = np.arange(len(workload))
    links = [_to_first_alike(workload[name]) for name in ("array", "part_of") if name in workload.columns]
    if dependencies and "depends" in workload.columns:
        links.append(_to_parents(workload))
    if dependencies and follows and "follows" in workload.columns:
        row_of = {str(job): row for row, job in enumerate(workload["job_id"].tolist())}
        pairs = [(row, row_of[job]) for row, job in enumerate(workload["follows"].tolist()) if job in row_of]
        links.append(np.array(pairs, dtype=np.int64).reshape(-1, 2))
    if not any(map(len, links)):
        return rows
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = np.concatenate(links).T
    _, group = connected_components(coo_array((np.ones(edges.shape[1]), edges), (len(rows),) * 2), directed=False)
    by_submit = np.argsort(workload["submit"], kind="stable")
    found: Column = by_submit[np.unique(group[by_submit], return_index=True)[1]][group]
    return found


def _to_first_alike(names: Column) -> Column:
    named = np.flatnonzero(names != "")
    _, first, group = np.unique(factorize(names[named])[1], return_index=True, return_inverse=True)
    return np.column_stack([named, named[first][group]])


def _to_parents(workload: Workload) -> Column:
    children = np.flatnonzero(workload["depends"] != "").tolist()
    names = [*workload["array"].tolist(), *map(str, workload["job_id"].tolist())] if children else []
    row_of = {name: place % len(workload) for place, name in enumerate(names) if name}
    edges: list[tuple[int, int]] = []

    def link(child: int, parent: str) -> int | None:
        if parent in row_of:
            edges.append((child, row_of[parent]))
        return row_of.get(parent)

    for child in children:
        renamed_dependencies(workload["depends"][child], partial(link, child))
    return np.array(edges, dtype=np.int64).reshape(-1, 2)
