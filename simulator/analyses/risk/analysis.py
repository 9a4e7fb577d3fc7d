"""What `schedsim risk` reports, as plain data. docs/studies/oversubscription.md defines every key."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from simulator.analyses.risk.log import LoggedJobs
from simulator.analyses.risk.measured import compare_with_measured, utilization_of_hosts
from simulator.analyses.risk.model import MOST_SLOTS, NodeDemand, Risk, slot_dice
from simulator.analyses.risk.tables import Document, print_risk, sentence, spread
from simulator.analyses.risk.threshold import threshold_dice
from simulator.display.terminal import print_json, print_warning, progress_bar
from simulator.slowdown.cpu.histogram import Histogram, read_histogram
from workloads import InputError, read_trace

_MOST_SIMULATED = 5
_MOST_SIMULATED_SLOTS = 512  # the time grows with the square of the slots, and is minutes here


@dataclass(frozen=True)
class Dice:
    """The efficiencies to roll, and the log behind them, if any."""

    name: str
    histogram: Histogram
    log: LoggedJobs | None = None
    per_job: bool = False
    seed: int = 0
    threshold: float | None = None
    """The demand, in cores, above which a node takes no job."""

    def demands(self, slots: range) -> Iterator[NodeDemand]:
        """Yield a full node's demand for each number of slots."""
        if self.threshold is not None:
            return threshold_dice(self.histogram, slots, self.threshold, self.seed)
        return self.log.job_dice(slots, self.seed) if self.log and self.per_job else slot_dice(self.histogram, slots)


def report_risk(
    *,
    cores: int,
    slot_range: str,
    max_risk: str,
    load_threshold: str | None,
    max_gap: str,
    measured: Path | None,
    measured_slots: int | None,
    simulate: bool,
    plot: Path | None,
    as_json: bool,
    **source: Any,
) -> None:
    """Run `schedsim risk` with its options. `source` holds those of `_load_dice`."""
    slots, risk = _parse_slots(slot_range), _parse_share(max_risk, "--max-risk", 1)
    gap = _parse_share(max_gap, "--max-gap", 1.0001)
    threshold = None if load_threshold is None else _parse_share(load_threshold, "--load-threshold", 10)
    if simulate and source["per_job"]:
        raise InputError("--simulate runs one-slot jobs, so it cannot check --per-job. Replay the log with `run`.")
    if threshold is not None and source["per_job"]:
        raise InputError("--load-threshold is for one-slot jobs, not --per-job. Use `run` with cluster.load_threshold.")
    if measured and not measured_slots and len(slots) > 1:
        raise InputError("Say how many slots the measured nodes have, with --measured-slots.")
    dice = replace(_load_dice(**source), threshold=None if threshold is None else threshold * cores)
    document: Document = assess(dice, cores, slots, risk) | {"load_threshold": threshold}
    _check(document, dice, measured, measured_slots, gap)
    if simulate:
        _add_simulated(document, dice)
    if plot:
        from simulator.analyses.risk.plot import risk_figure
        from simulator.display.style import save_figure

        save_figure(risk_figure(document), plot)
    (print_json if as_json else print_risk)(document)
    for warning in document["warnings"]:
        print_warning(warning)


def assess(dice: Dice, cores: int, slots: range, max_risk: float) -> Document:
    """Return a row for each number of slots, and the most of them within `max_risk`."""
    mean = dice.histogram.mean
    if mean < 1e-9:
        raise InputError(
            f"{dice.name}: the mean efficiency is 0, so no number of slots is a risk. Check the efficiencies."
        )
    rows = [Risk.of(node, cores, mean) for node in dice.demands(slots)]
    most = max((row for row in rows if row.overload_probability <= max_risk + 1e-12), default=None)
    most_by_time = max((row for row in rows if row.time_overloaded <= max_risk + 1e-12), default=None)
    return {
        "source": dice.name,
        "dice": "job" if dice.per_job else "slot",
        "cores": cores,
        "mean_efficiency": mean,
        **(dice.log.account if dice.log else {}),
        "max_risk": max_risk,
        "most_slots": most and most.slots,
        "time_weighted_most_slots": most_by_time and most_by_time.slots,
        "sentence": sentence(most or rows[0], cores),
        "rows": [row._asdict() for row in rows],
        "warnings": dice.log.warnings(dice.per_job) if dice.log else [],
    }


def _check(document: Document, dice: Dice, table: Path | None, slots: int | None, max_gap: float) -> None:
    """Set the model beside a measured table, or else the log's own hosts. If it misses, take back the advice."""
    cores = document["cores"]
    if table:
        slots, measured = slots or document["rows"][0]["slots"], read_histogram(table, "utilization")
    elif dice.log and any(dice.log.source["recorded_hosts"]):
        found = utilization_of_hosts(dice.log.source, cores, slots := slots or cores)
        if found is None:
            document["warnings"].append(
                f"The model is not checked: too few of the log's hosts had just {slots:,} slots in use. "
                "If they have another number of slots, give --measured-slots."
            )
            return
        measured = found
    elif slots:
        raise InputError("--measured-slots needs --measured, or a log that names each job's hosts.")
    else:
        return
    # The measured nodes show the site as it is, without a threshold that is only being considered.
    node = next(replace(dice, threshold=None).demands(range(slots, slots + 1)))
    check = document["measured"] = compare_with_measured(node, cores, measured, max_gap)
    check["source"] = table.name if table else "the log's hosts"
    if not check["passed"]:
        sentence = f"No advice: the model misses the measured utilization by {100 * check['largest_gap']:.0f} points."
        document |= {"most_slots": None, "time_weighted_most_slots": None, "sentence": sentence}


def _add_simulated(document: Document, dice: Dice) -> None:
    """Give a few of the rows the metrics of a simulated node."""
    from simulator.analyses.risk.simulation import simulate_full_node

    rows = _rows_to_simulate(document["rows"], document["most_slots"])
    if rows[-1]["slots"] > _MOST_SIMULATED_SLOTS:
        raise InputError(f"--simulate takes nodes of up to {_MOST_SIMULATED_SLOTS} slots. Lower --slots.")
    with progress_bar("Simulating") as progress:
        for done, row in enumerate(rows):
            progress(done, len(rows))
            intervals, jobs = simulate_full_node(
                dice.histogram,
                document["cores"],
                row["slots"],
                seed=dice.seed,
                load_threshold=document["load_threshold"],
            )
            row["simulated"] = {name: interval.to_json() for name, interval in intervals.items()} | {"jobs": jobs}


def _rows_to_simulate(rows: list[Document], most_slots: int | None) -> list[Document]:
    if len(rows) <= _MOST_SIMULATED:
        return rows
    # Where overload is rare or nearly constant, too few batches differ for a sound interval.
    uncertain = [row for row in rows if 0.02 < row["time_overloaded"] < 0.98]
    chosen = {most_slots, *(row["slots"] for row in spread(uncertain or rows, _MOST_SIMULATED - 1))}
    return [row for row in rows if row["slots"] in chosen]


def _parse_slots(text: str) -> range:
    match = re.fullmatch(r"\s*([0-9]{1,9})(?:\s*[-–]\s*([0-9]{1,9}))?\s*", text)
    if match is None or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= MOST_SLOTS:
        raise InputError(
            f"--slots takes a number or a rising range such as 32-64, from 1 to {MOST_SLOTS}; got {text!r}."
        )
    return range(int(match[1]), int(match[2] or match[1]) + 1)


def _parse_share(text: str, option: str, below: float) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = math.nan
    if not 0 <= share < below:
        raise InputError(f"{option} takes a share from 0 to {below:.0f}, such as 0.25 or 25%; got {text!r}.")
    return share


def _load_dice(trace: Sequence[Path], histogram: Path | None, reader: dict[str, Any], per_job: bool, seed: int) -> Dice:
    if bool(trace) == bool(histogram):
        raise InputError("Give one of --trace FILE and --histogram CSV.")
    if histogram is None:
        log = LoggedJobs.of(read_trace(trace, **reader))
        name = trace[0].name + (f" and {len(trace) - 1} more" if trace[1:] else "")
        return Dice(name, log.histogram(), log, per_job, seed)
    if per_job or reader:
        raise InputError(f"--{next(iter(reader), 'per-job')} applies to a log. Leave it out, or give --trace.")
    return Dice(histogram.name, read_histogram(histogram), seed=seed)
