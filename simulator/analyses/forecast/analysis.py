"""When will the pending jobs start? docs/guides/forecast.md gives the method and defines every key."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace as replace_fields
from math import inf, isfinite
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from simulator.analyses.forecast.causes import impossible_jobs, in_words, present_obstacles
from simulator.analyses.forecast.futures import Basis, Future, Futures
from simulator.analyses.forecast.history import history_before
from simulator.analyses.forecast.state import State, state_of
from simulator.analyses.forecast.tables import Document, print_forecast
from simulator.config.loading import load_config, parse_yaml
from simulator.config.plugins import policy_label
from simulator.config.schema import Config
from simulator.display.terminal import print_json, print_warning, progress_bar
from simulator.runs.sources import read_workload
from workloads import Workload
from workloads._common.dates import parse_date
from workloads._common.units import format_duration
from workloads.readers.log import naming
from workloads.readers.source import read_text
from workloads.slurm.queue import Queue, queue_of, read_queue
from workloads.slurm.queue_requests import request_of_options
from workloads.table import Column

FEWEST_ENDED = 20
_FEWEST_FUTURES, _MOST_FUTURES = 19, 99  # one less than a multiple of ten, so that each decile is one of them
_WORK = 30_000  # jobs, over all futures, after which no more than the fewest futures are run
_QUANTILES = (0.1, 0.5, 0.9)


def report_forecast(
    config: Path | None,
    settings: dict[str, Any],
    queue: Path,
    now: str | None,
    shapes: Sequence[str],
    futures: int | None,
    users: Sequence[str],
    as_json: bool,
) -> None:
    """Run `schedsim forecast` with its options."""
    stated = parse_yaml(read_text(config), str(config)) if config else None
    default = (
        {} if "policy" in settings or (isinstance(stated, Mapping) and "policy" in stated) else {"policy": "slurm"}
    )
    loaded = load_config(config, default | settings)
    with naming("--now"):
        time = None if now is None else parse_date(now, loaded.workload.timezone)
    with progress_bar("Simulating futures") as progress:
        document = forecast(loaded, read_queue(queue, time, loaded.workload.timezone), shapes, futures, progress)
    pending = len(document["jobs"])
    if users:
        document["jobs"] = [job for job in document["jobs"] if job["user"] in users]
    if as_json:
        print_json(document)
    else:
        print_forecast(document, loaded.workload.timezone, pending)
    for warning in document["warnings"]:
        print_warning(warning)


def forecast(
    config: Config,
    queue: Queue,
    shapes: Sequence[str] = (),
    count: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Document:
    """Return the forecast for the queue's pending jobs, and for each of `shapes`: the options of a new job.

    The config's workload is the history. `count` is the number of futures; by default it falls as they grow long.
    """
    source = config.workload
    has_log = any(given is not None for given in (source.trace, source.jobs, source.generate))
    past = history_before(read_workload(source, config.seed), queue) if has_log else None
    state = state_of(_obeying_dependencies(config), queue, past, _asked(shapes, queue, past) if shapes else None)
    impossible = impossible_jobs(state)
    futures, ended = Futures(state, np.array(list(impossible), dtype=int)), len(state.rows("ended"))
    basis: Basis = "history" if ended >= FEWEST_ENDED else "limits"
    warnings = _doubts(state, futures, basis, has_log)
    if never := sum(state.role[row] != "asked" for row in impossible):
        warnings.append(f"{never:,} of the queue's jobs cannot run on this machine, and are left out of the futures.")
    answers = {row: _answer(None, f"can never start: {reason}") for row, reason in impossible.items()}
    answers |= {
        row: _answer(None, "a hold to be lifted, on it or on a job that it depends on") for row in state.rows("held")
    }
    asked, counts = state.rows("asked"), [0]
    for wanted in (state.rows("pending"), *np.reshape(asked, (-1, 1))):
        if len(wanted := np.setdiff1d(wanted, list(impossible))):
            obstacles, misfits = present_obstacles(state, futures, wanted)
            quantiles, drawn = _quantiles(futures, wanted, basis, count, progress)
            counts.append(len(drawn))
            for row, three in zip(wanted.tolist(), quantiles.T.tolist(), strict=True):
                answers[row] = _answer(three, in_words(obstacles.get(state.jobs["job_id"][row])))
            warnings += [one for one in _doubts_of_futures(drawn, misfits, state.now) if one not in warnings]
    notes = [f"{number:,} noted: {note}." for note, number in queue.jobs.notes.items()] + state.assumed
    if futures.longer_interval:
        notes.append(
            f"As the queue is long, backfill runs only every {format_duration(futures.longer_interval)} in the "
            "futures. Starts may be that much later than they should be, and long waits a few percent longer."
        )
    by_id = {state.jobs["job_id"][row]: answer for row, answer in answers.items()}
    return {
        "now": state.now,
        "policy": policy_label(config.policy),
        "basis": basis,
        "history_jobs": ended,
        "futures": max(counts),
        "running": len(state.rows("running")),
        "jobs": _job_rows(queue, by_id),
        "new_jobs": [
            {"options": shape, "limit": float(state.jobs["limit"][row])} | answers[row]
            for shape, row in zip(shapes, asked.tolist(), strict=True)
        ],
        "ignored_settings": dict(state.config.slurm.ignored),
        "notes": notes,
        "warnings": warnings,
    }


def _obeying_dependencies(config: Config) -> Config:
    """A live queue has begin times, dependencies and throttles, whichever policy orders it."""
    layer: Any = config.policy
    while isinstance(layer, Mapping) and layer.get("name") not in ("slurm", "dependencies") and "base" in layer:
        layer = layer["base"]
    obeys = (layer.get("name") if isinstance(layer, Mapping) else layer) in ("slurm", "dependencies")
    return config if obeys else replace(config, policy={"name": "dependencies", "base": config.policy})


def _asked(shapes: Sequence[str], queue: Queue, past: Workload | None) -> Queue:
    """A job that names its user but no account or QOS gets those that the user has used the most."""
    rows = []
    for number, shape in enumerate(shapes, 1):
        with naming(f"--job {shape!r}"):
            request = request_of_options(shape)
        for name in ("account", "qos"):
            logs = [log for log in (past, queue.jobs) if log is not None and request["user"]]
            used = Counter(one for log in logs for one in log[name][log["user"] == request["user"]].tolist())
            request[name] = request[name] or max(used, key=used.__getitem__, default="")
        rows.append(request | {"job_id": f"new-{number}", "submit": queue.now, "run": 0.0})
    asked = queue_of(rows, queue.now, "--job", Counter())
    # Their dependencies name jobs of the queue, which the reader of these few rows cannot know.
    return replace_fields(asked, jobs=asked.jobs.with_columns(depends=[row["depends"] for row in rows]))


def _quantiles(
    futures: Futures, wanted: Column, basis: Basis, count: int | None, progress: Callable[[int, int], None]
) -> tuple[Column, list[Future]]:
    """Return each job's low, median and high start, and the futures behind them."""
    bases: tuple[Basis, ...] = (basis,) if basis == "history" else ("limits", "uniform")
    drawn: list[Future] = []
    total, work = max(count or _MOST_FUTURES, len(bases)), 0
    while len(drawn) < total:
        progress(len(drawn), total)
        drawn.append(futures.simulate(len(drawn), wanted, bases[len(drawn) % len(bases)]))
        work += drawn[-1].work
        if count is None:
            total = int(np.clip(_WORK * len(drawn) // max(work, 1), _FEWEST_FUTURES, _MOST_FUTURES))
    found = []
    for place in range(len(bases)):
        starts = np.sort([future.starts for future in drawn[place :: len(bases)]], axis=0)
        # The k-th of n draws has k / (n + 1) of all futures below it, so the interval stays true with few of them.
        ranks = np.clip(np.rint(np.multiply(_QUANTILES, len(starts) + 1)).astype(int), 1, len(starts))
        found.append(starts[ranks - 1])
    return np.array([np.min(found, axis=0)[0], found[0][1], np.max(found, axis=0)[2]]), drawn


def _answer(quantiles: Sequence[float] | None, waits_for: str) -> Document:
    low, median, high = (round(time) if isfinite(time) else None for time in quantiles or (inf, inf, inf))
    if quantiles and low is None:
        waits_for = "can never start: the policy refuses it, or its dependency needs a job to fail"
    return {"median": median, "low": low, "high": high, "waits_for": waits_for}


def _job_rows(queue: Queue, answers: Mapping[str, Document]) -> list[Document]:
    columns = [queue.jobs[name] for name in ("job_id", "recorded_state", "user", "queue")]
    table = zip(*(column.tolist() for column in (*columns, queue.reason, queue.slurm_start)), strict=True)
    return [
        {"job_id": str(name), **answers[str(name)], "user": user, "queue": partition, "slurm_reason": reason}
        | {"slurm_start": start if isfinite(start) else None}
        for name, state, user, partition, reason, start in table
        if state in ("pending", "held")
    ]


def _doubts(state: State, futures: Futures, basis: Basis, has_log: bool) -> list[str]:
    doubts = []
    if basis == "limits":
        ended = len(state.rows("ended"))
        why = (
            f"Too little history: {ended} jobs had ended by now, and {FEWEST_ENDED} are needed"
            if has_log
            else "No history"
        )
        doubts.append(
            f"{why}, so the forecast is from limits: the median holds if every job runs to its limit and none arrives, "
            "and the interval also lets them end sooner. Give a log of the last weeks in --trace."
        )
    elif (age := state.now - futures.period[1]) > 0:
        doubts.append(f"The history ends {format_duration(age)} before now. Export it up to the present.")
    if ignored := state.config.slurm.ignored:
        doubts.append(
            f"These settings are not followed: {'; '.join(f'{key}={value}' for key, value in ignored.items())}."
        )
    absent = np.sum((state.role == "unfinished") & (state.jobs["recorded_start"] + state.jobs["run"] >= state.now))
    if absent > max(2, len(state.rows("running")) / 10):
        doubts.append(
            f"The history shows {absent:,} jobs running that the queue lacks, so the machine looks emptier than it is. "
            "Save every user's jobs, and check --now."
        )
    return doubts


def _doubts_of_futures(drawn: list[Future], misfits: int, now: float) -> list[str]:
    doubts = [f"{misfits:,} running jobs do not fit beside the others, and wait in the futures."] * bool(misfits)
    beyond = np.mean([(future.starts > future.arrivals_end) & np.isfinite(future.starts) for future in drawn], axis=0)
    if late := np.sum(beyond > _QUANTILES[0]):
        span = format_duration(float(np.median([future.arrivals_end for future in drawn])) - now)
        doubts.append(
            f"New jobs are drawn for about {span} only. The {late:,} jobs that may wait longer "
            "could start later than shown."
        )
    return doubts
