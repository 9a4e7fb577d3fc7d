"""The `slurm` policy against a real controller, which ran one campus workload under several set-ups at once."""

import csv
import gzip
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from simulator.analyses.risk.checks import Case
from simulator.config.loading import load_config
from simulator.runs.run import prepare, run_scenario
from simulator.runs.sources import read_workload

CAMPUS = Path(__file__).with_name("campus")
PHASES = (0.0, 0.2, 0.4, 0.6, 0.8)
_FILES = {"conf": "slurm.conf", "assoc": "sacctmgr_assoc.psv", "qos": "sacctmgr_qos.psv"}
_FILES |= {"events": "sacctmgr_event.psv"}


class Replay(NamedTuple):
    """The jobs of one run, under the files of the run that it should come out like."""

    log: str
    files: str

    @property
    def name(self) -> str:
        return f"Campus, {self.log} replayed" if self.log == self.files else f"Campus, {self.files} from {self.log}"


class Waits(NamedTuple):
    """Means from first submission to first start, without throttled arrays, whose wait is mostly their own doing."""

    overall: float
    normal_and_high: float
    preemptions: float


_RUNS = ("base", "base-again", "preempt", "limits", "drain")
REPLAYS = (*(Replay("base", run) for run in _RUNS[1:]), Replay("preempt", "base"), *(Replay(run, run) for run in _RUNS))


def campus_cases(replay: Replay) -> Iterator[Case]:
    """A run's own replay is judged by all jobs, and a prediction by those that the changes were made for."""
    real = recorded_waits(replay.files)
    ours = Waits(*map(fmean, zip(*replayed_waits(replay), strict=True)))
    if replay.log == replay.files:
        yield Case(f"{replay.name}: mean wait", real.overall, ours.overall, max(0.12 * real.overall, 4))
        return
    wait = real.normal_and_high
    yield Case(f"{replay.name}: wait of normal and high jobs", wait, ours.normal_and_high, max(0.15 * wait, 5))
    if "preempt" in replay:
        yield Case(f"{replay.name}: preemptions", real.preemptions, ours.preemptions, 0.25 * real.preemptions)


def recorded_waits(run: str) -> Waits:
    """What the controller did, straight from sacct's rows."""
    rows = _rows(run)
    waits = {}
    for row in sorted(rows, key=lambda row: row["Submit"], reverse=True):
        start, submit = (datetime.fromisoformat(row[name]) for name in ("Start", "Submit"))
        waits[row["JobID"]] = (start - submit).total_seconds()
    return _means(rows, waits, sum(row["State"] == "PREEMPTED" for row in rows))


def replayed_waits(replay: Replay, settings: Mapping[str, Any] | None = None) -> Iterator[Waits]:
    """What the policy does at each phase of its timers."""
    rows, workload = _rows(replay.log), None
    for phase in PHASES:
        given = {
            "workload": {"trace": str(CAMPUS / replay.log / "sacct.psv.gz")},
            "slurm": {key: str(CAMPUS / replay.files / name) for key, name in _FILES.items()},
            "policy": {"name": "slurm", "phase": phase},
        }
        config = load_config(given, settings)
        workload = read_workload(config.workload, config.seed) if workload is None else workload
        schedule = run_scenario(prepare(config, workload)).schedule
        first = schedule.first_rows
        ids, waits = schedule["job_id"][first].tolist(), (schedule["start"] - schedule["submit"])[first].tolist()
        yield _means(rows, dict(zip(map(str, ids), waits, strict=True)), int((schedule["state"] == "preempted").sum()))


def _rows(run: str) -> list[dict[str, str]]:
    with gzip.open(CAMPUS / run / "sacct.psv.gz", "rt", encoding="utf-8") as stream:
        return list(csv.DictReader(stream, delimiter="|"))


def _means(rows: list[dict[str, str]], waits: Mapping[str, float], preemptions: int) -> Waits:
    qos = {row["JobID"]: row["QOS"] for row in rows if "%" not in row["SubmitLine"]}
    protected = [waits[job] for job in qos if qos[job] != "scavenger"]
    return Waits(fmean(waits[job] for job in qos), fmean(protected), preemptions)
