"""Draws run times from those of like jobs, given how long a job has run already.

Run times are taken as shares of the limit. A job that still runs is evidence too: it lasts at least as long as it has.
Whoever draws such a job draws again among the longer ones, which samples the Kaplan-Meier estimate.
"""

import numpy as np

from workloads import Workload
from workloads.table import Column, factorize

# From the most alike to the least: the columns that jobs share, and the number of them that is trusted half the time.
_KINDS = (
    (("array",), 1),
    (("user", "name", "limit"), 3),
    (("user", "limit"), 3),
    (("limit",), 3),
    ((), 0),
)
_MOST_SHARE = 3.0
_STRIDE = _MOST_SHARE + 1  # a key is its kind's number times this, plus the share


class RunTimes:
    """The run times that `jobs` may have. Their `run` is whole where `ended`, and otherwise the time run so far."""

    def __init__(self, jobs: Workload, ended: Column) -> None:
        self._limit, self._ended, self._so_far = jobs["limit"], ended, jobs["run"]
        self._share = np.minimum(jobs["run"] / jobs["limit"], _MOST_SHARE)
        known = np.flatnonzero(ended | (self._share > 0))
        in_array = jobs["array"] != ""
        self._pools = []
        for columns, doubt in _KINDS:
            kinds = _kinds(jobs, columns)
            rows = known[in_array[known]] if "array" in columns else known
            rows = rows[np.lexsort((self._share[rows], kinds[rows]))]
            self._pools.append((kinds * _STRIDE, rows, kinds[rows] * _STRIDE + self._share[rows], doubt))
        self._array = _kinds(jobs, ("array",))
        done = np.flatnonzero(in_array & ended & (self._share > 0))
        done = done[np.argsort(self._array[done], kind="stable")]
        self._task_ratios = (self._share[done[1:]] / self._share[done[:-1]])[np.diff(self._array[done]) == 0]
        self._untried = in_array & ~np.isin(self._array, self._array[done]) & bool(len(self._task_ratios))

    def draw(self, rows: Column, rng: np.random.Generator) -> Column:
        """Return a whole run time for each of these jobs, none of which has ended."""
        share = self._draw_shares(rows, self._share[rows], rng)
        # The tasks of an array run alike. Until one ends, all follow its oldest, as closely as past arrays' tasks did.
        tasks = np.flatnonzero(self._untried[rows])
        if len(tasks):
            tasks = tasks[np.argsort(-self._share[rows[tasks]], kind="stable")]
            _, oldest, array = np.unique(self._array[rows[tasks]], return_index=True, return_inverse=True)
            lead = share[tasks[oldest]][array]
            like = np.minimum(lead * rng.choice(self._task_ratios, len(tasks)), np.maximum(lead, 1))
            like[oldest] = lead[oldest]
            share[tasks] = np.where(like > self._share[rows[tasks]], like, share[tasks])
        return np.asarray(np.maximum(np.rint(share * self._limit[rows]), self._so_far[rows] + 1))

    def _draw_shares(self, rows: Column, least: Column, rng: np.random.Generator) -> Column:
        share, open_ = least.copy(), np.arange(len(rows))
        while len(open_):
            donor = np.full(len(open_), -1)
            for kinds, pool, keys, doubt in self._pools:
                kind = kinds[rows[open_]]
                first = np.searchsorted(keys, kind + share[open_], side="right")
                count = np.searchsorted(keys, kind + _STRIDE) - first
                pick = (rng.random(len(open_)) * (count + doubt)).astype(np.int64)
                taken = (donor < 0) & (pick < count)
                donor[taken] = pool[(first + pick)[taken]]
            unmatched = open_[donor < 0]  # no job has got as far, so only the limit is left to go by
            share[unmatched] += rng.random(len(unmatched)) * np.maximum(0.0, 1 - share[unmatched])
            open_, donor = open_[donor >= 0], donor[donor >= 0]
            share[open_] = self._share[donor]
            open_ = open_[~self._ended[donor]]
        return share


def _kinds(jobs: Workload, columns: tuple[str, ...]) -> Column:
    kinds = np.zeros(len(jobs), dtype=np.int64)
    for name in columns:
        values, codes = factorize(jobs[name])
        kinds = np.unique(kinds * len(values) + codes, return_inverse=True)[1]
    return kinds
