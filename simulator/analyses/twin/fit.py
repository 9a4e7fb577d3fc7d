"""From a log to a twin: the rules, the search, and the figures that say how far to trust it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace as replace_fields
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from msgspec.structs import replace

from simulator.analyses.twin.holdout import Holdout, hold_out
from simulator.analyses.twin.model import Choices, Model, Table, cap_row
from simulator.analyses.twin.parts import Parts, infer_parts
from simulator.analyses.twin.record import Record
from simulator.analyses.twin.replay import ROW, Errors, Period, tenfold
from simulator.analyses.twin.rules.caps import Cap, not_too_tight
from simulator.analyses.twin.search import Search, Trial
from simulator.analyses.twin.site import Site, read_site
from simulator.config.schema import Config
from simulator.core.engine import Progress
from simulator.runs.result import Result
from simulator.runs.run import prepare, run_scenario
from workloads import Workload
from workloads.table import Column

MAX_SEARCHED_JOBS = 60_000
_SAMPLE_JOBS = 1_500
_MOST_REPLAYS, _FEWEST_REPLAYS = 130, 30
_SEARCH_EFFORT = 2_000_000
"""The jobs that the search replays in all, within those bounds."""
_OTHER_REPLAYS = 4


@dataclass(frozen=True, eq=False)
class Fit:
    """A twin. `config` names its `tables` as NAME.csv, and `result` is the run of it."""

    config: Config
    tables: Mapping[str, Table]
    result: Result
    site: Site
    parts: Parts
    period: Period
    steps: list[Trial]
    """The search's improvements, of which the last is the twin."""
    replays: int
    easy_waits: Column
    tenfold_share: float
    holdout: Holdout | None

    @property
    def choices(self) -> Choices:
        return self.steps[-1].choices

    @cached_property
    def errors(self) -> Errors:
        """Those of `result`. The search's differ a little if jobs come after the period, as it leaves most out."""
        errors, run = self.steps[-1].errors, self.result.summary["fidelity"]
        found = {"mean": run["mean_wait_relative_error"], "moving_mean": run["moving_mean_relative_error"]}
        return replace_fields(errors, **{name: value for name, value in found.items() if value is not None})

    @property
    def easy(self) -> Errors:
        return self.period.errors(self.easy_waits)


class _Effort:
    """Counts replays, and the jobs in them against an estimate of all that there will be."""

    def __init__(self, progress: Progress | None) -> None:
        self._progress = progress
        self.replays = self.done = self.total = 0

    def __call__(self, jobs: int) -> None:
        self.replays, self.done = self.replays + 1, self.done + jobs
        if self._progress:
            self._progress(min(self.done, self.total), self.total)


def fit(settings: Mapping[str, Any], progress: Progress | None = None, source: Workload | None = None) -> Fit:
    """Fit a twin to the log that these dotted config keys name, or to `source`, over `metrics.window`."""
    site, effort = read_site(settings, source), _Effort(progress)
    scenario, cluster = site.scenario, site.scenario.config.cluster
    record = Record.of(scenario.workload, cluster, site.first, site.last)
    period = Period(scenario, site.first, site.last, effort)
    searched = _busiest(site, period, MAX_SEARCHED_JOBS, effort)
    # Placing jobs on nodes costs several times as much as counting them.
    most = _FEWEST_REPLAYS if cluster.shared or len(cluster.groups) > 1 else _MOST_REPLAYS
    budget = int(np.clip(_SEARCH_EFFORT // searched.jobs, _FEWEST_REPLAYS, most))
    effort.total = budget * searched.jobs + _OTHER_REPLAYS * period.jobs

    parts = infer_parts(record, site.stated, lambda caps: _checked(caps, record, period))
    given = _options(scenario.config)
    with TemporaryDirectory(prefix="schedsim-fit-") as scratch:
        model = Model(parts, given, float(scenario.workload["submit"].min()), Path(scratch))
        search = Search(model, searched, cluster, budget)
        best, steps = search.run(_busiest(site, period, _SAMPLE_JOBS, effort)), search.steps
        if searched is not period:
            search = Search(model, period, cluster, budget)
            best, steps = search.confirm(best.choices), steps + search.steps
        policy, with_downtime = model.policy(best.choices), model.cluster(cluster, best.choices)
        mean_wait = float(np.nanmean(best.waits[period.rows]))
        left = float(np.nanmean(period.replay(policy, tenfold(with_downtime))[period.rows]))
        fitted = {
            "mean_wait": mean_wait,
            "tenfold_share": left / mean_wait if mean_wait else 0.0,
            "mean_wait_relative_error": best.errors.mean,
            "moving_mean_relative_error": best.errors.moving_mean,
        }
        policy |= _options(site.config) | {"fitted": {key: round(value, 3) for key, value in fitted.items()}}
        config = replace(site.config, policy=policy, cluster=model.cluster(site.config.cluster, best.choices))
        result = run_scenario(prepare(config, site.source))
        holdout = hold_out(scenario, record, site.stated, given, Path(scratch) / "earlier", effort)
    tables = {name: table for name, table in model.tables.items() if name in best.choices.on and name not in given}
    named = {name: policy[name] | {"table": f"{name}.csv"} for name in tables}
    easy = period.replay("easy", cluster)
    config = replace(config, policy=policy | named)
    return Fit(
        config,
        tables,
        result,
        site,
        parts,
        period,
        steps,
        effort.replays,
        easy,
        fitted["tenfold_share"],
        holdout,
    )


def _options(config: Config) -> dict[str, Any]:
    assert isinstance(config.policy, dict)
    return config.policy


def _busiest(site: Site, period: Period, jobs: int, effort: _Effort) -> Period:
    """The stretch of this many jobs that holds the most recorded wait, or the whole period if it has no more."""
    if len(period.rows) <= jobs:
        return period
    waited = np.append(0, np.cumsum(period.recorded))
    first = int(np.argmax(waited[jobs:] - waited[:-jobs]))
    return Period(site.scenario, float(period.submit[first]), float(period.submit[first + jobs - 1]), effort)


def _checked(caps: list[Cap], record: Record, period: Period) -> list[Cap]:
    """The caps that do not, all by themselves on a tenfold machine, make jobs wait longer than they did."""
    if not caps:
        return caps
    policy = {"name": "twin", "depth": 0, "caps": {"rows": list(map(cap_row, caps))}}
    waits = period.replay(policy, tenfold(replace(record.cluster, reservations=(), outages=())))
    return not_too_tight(record, caps, waits[record.jobs[ROW]])
