"""`schedsim risk`"""

import math
import re
from pathlib import Path
from typing import Any

import click

from simulator.analyses.risk.analysis import Dice, Document, add_simulated, assess, compare_with_measured, spread
from simulator.analyses.risk.log import LoggedJobs
from simulator.analyses.risk.model import MOST_SLOTS
from simulator.cli.reader_options import reader_options
from simulator.display.terminal import print_json, print_line, print_table, print_warning, progress_bar
from simulator.slowdown.cpu.histogram import read_histogram
from workloads import InputError, read_trace

_FILE = click.Path(dir_okay=False, path_type=Path)
_SLOTS = click.IntRange(1, MOST_SLOTS)
_MOST_PRINTED = 25


@click.command()
@click.option(
    "--trace", multiple=True, type=_FILE, help="A log with CPU times. Repeat it if several files make one log."
)
@click.option("--histogram", type=_FILE, metavar="CSV", help="A table with the columns efficiency,probability.")
@click.option("--cores", required=True, type=_SLOTS, metavar="N", help="The cores of one node.")
@click.option("--slots", required=True, metavar="N[-M]", help="Its slots: a number, or a range such as 32-64.")
@click.option("--max-risk", default="5%", metavar="P", help="The overload probability to stay within. Default: 5%.")
@click.option("--per-job", is_flag=True, help="Roll one die for all the slots of a job. It needs --trace.")
@click.option("--measured", type=_FILE, metavar="CSV", help="Compare with a table of utilization,probability.")
@click.option("--measured-slots", type=_SLOTS, metavar="N", help="The slots of the measured nodes, given a range.")
@click.option("--simulate", is_flag=True, help="Also simulate a node kept full, for up to five numbers of slots.")
@click.option(
    "--seed", default=0, type=click.IntRange(min=0), metavar="N", help="For --simulate and --per-job. Default: 0."
)
@click.option("--plot", type=_FILE, help="Draw the risk against the slots: .png, .svg or .pdf.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@reader_options
def command(
    trace: tuple[Path, ...],
    histogram: Path | None,
    cores: int,
    slots: str,
    max_risk: str,
    per_job: bool,
    measured: Path | None,
    measured_slots: int | None,
    simulate: bool,
    seed: int,
    plot: Path | None,
    as_json: bool,
    reader: dict[str, Any],
) -> None:
    """Estimate what more slots than cores gain, and how often they overload a node."""
    counts, risk = _parse_slots(slots), _parse_risk(max_risk)
    if simulate and per_job:
        raise InputError("--simulate runs one-slot jobs, so it cannot check --per-job. Replay the log with `run`.")
    if measured_slots and not measured:
        raise InputError("--measured-slots needs --measured.")
    if measured and not measured_slots and len(counts) > 1:
        raise InputError("Say how many slots the measured nodes have, with --measured-slots.")
    dice = _load_dice(trace, histogram, reader, per_job, seed)
    document = assess(dice, cores, counts, risk)
    if measured:
        utilization = read_histogram(measured, "utilization")
        document["measured"] = compare_with_measured(dice, cores, measured_slots or counts[0], utilization)
    if simulate:
        with progress_bar("Simulating") as progress:
            add_simulated(document, dice, progress)
    if plot:
        from simulator.analyses.risk.plot import risk_figure
        from simulator.display.style import save_figure

        save_figure(risk_figure(document), plot)
    if as_json:
        print_json(document)
    else:
        _print(document)
    for warning in document["warnings"]:
        print_warning(warning)


def _parse_slots(text: str) -> range:
    match = re.fullmatch(r"\s*([0-9]{1,9})(?:\s*[-–]\s*([0-9]{1,9}))?\s*", text)
    if match is None or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= MOST_SLOTS:
        raise InputError(
            f"--slots takes a number or a rising range such as 32-64, from 1 to {MOST_SLOTS}; got {text!r}."
        )
    return range(int(match[1]), int(match[2] or match[1]) + 1)


def _parse_risk(text: str) -> float:
    try:
        risk = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        risk = math.nan
    if not 0 <= risk < 1:
        raise InputError(f"--max-risk takes a probability below 1, such as 0.05 or 5%; got {text!r}.")
    return risk


def _load_dice(
    trace: tuple[Path, ...], histogram: Path | None, reader: dict[str, Any], per_job: bool, seed: int
) -> Dice:
    if trace and not histogram:
        log = LoggedJobs.of(read_trace(trace, **reader))
        return Dice(
            trace[0].name + (f" and {len(trace) - 1} more" if trace[1:] else ""), log.histogram(), log, per_job, seed
        )
    if trace or not histogram:
        raise InputError("Give one of --trace FILE and --histogram CSV.")
    if per_job or reader:
        raise InputError(f"--{next(iter(reader), 'per-job')} applies to a log. Leave it out, or give --trace.")
    return Dice(histogram.name, read_histogram(histogram), seed=seed)


def _print(document: Document) -> None:
    print_line(f"{document['source']}: the mean efficiency is {document['mean_efficiency']:.3f}.")
    if "jobs" in document:
        print_line("Jobs: " + ", ".join(f"{count:,} {fate}" for fate, count in document["jobs"].items()) + ".")
        for reason, count in document["skipped"].items():
            print_line(f"  {count:,} skipped: {reason}")
        for note, count in document["notes"].items():
            print_line(f"  {count:,} noted: {note}")
        if document["capped"]:
            print_line(f"  {document['capped']:,} noted: an efficiency above 1 counts as 1")
    print_line()
    _print_rows(document)
    if simulated := [row for row in document["rows"] if "simulated" in row]:
        _print_simulated(simulated)
    if "measured" in document:
        _print_measured(document["measured"])
    _print_advice(document)


def _print_rows(document: Document) -> None:
    rows = document["rows"]
    shown = {document["most_slots"], *(row["slots"] for row in spread(rows, _MOST_PRINTED))}
    header = ["Slots", "P(overload)", "Slower by", "CPU use", "Gain", "Time overloaded*", "CPU use*", "Gain*"]
    cells = [
        [
            row["slots"],
            f"{row['overload_probability']:.2%}",
            "-" if row["overload_slowdown"] is None else f"{row['overload_slowdown'] - 1:.1%}",
            f"{row['cpu_utilization']:.1%}",
            f"{row['throughput_gain']:+z.1%}",
            f"{row['time_overloaded']:.2%}",
            f"{row['time_weighted_cpu_utilization']:.1%}",
            f"{row['time_weighted_throughput_gain']:+z.1%}",
        ]
        for row in rows
        if row["slots"] in shown
    ]
    part = f"; {len(cells)} of {len(rows):,} rows, --json has all" if len(cells) < len(rows) else ""
    title = f"{document['cores']:,} cores, a die for each {document['dice']} (* weighted by time{part})"
    print_table(title, header, cells, text_columns=0)


def _print_simulated(rows: list[Document]) -> None:
    def interval(figure: Document) -> str:
        return f"{figure['mean']:.2%} ± {figure['high'] - figure['mean']:.2%}"

    cells = [
        [
            row["slots"],
            f"{row['time_overloaded']:.2%}",
            interval(row["simulated"]["time_overloaded"]),
            f"{row['time_weighted_cpu_utilization']:.2%}",
            interval(row["simulated"]["cpu_utilization"]),
        ]
        for row in rows
    ]
    header = ["Slots", "Time overloaded*", "Simulated", "CPU use*", "Simulated"]
    print_table("A node kept full, with 95% confidence intervals", header, cells, text_columns=0)


def _print_measured(measured: Document) -> None:
    keys = ("utilization", "measured", "model")
    cells = [[f"{one[key]:.1%}" for key in keys] for one in measured["bins"]]
    title = f"Share of time at each utilization, with {measured['slots']:,} slots"
    print_table(title, [key.title() for key in keys], cells, text_columns=0)
    print_line(
        f"The mean utilization is {measured['measured_mean']:.1%} measured and {measured['model_mean']:.1%} in the "
        f"model. The cumulative shares differ by up to {measured['largest_gap']:.1%}."
    )


def _print_advice(document: Document) -> None:
    first, last = document["rows"][0]["slots"], document["rows"][-1]["slots"]
    most, within = document["most_slots"], f"within a risk of {100 * document['max_risk']:g}%"
    if most is None:
        print_line(f"{first:,} slots are not {within}. Try fewer.")
    elif most == last:
        print_line(f"{last:,} slots are {within}, and more may be.")
    else:
        by_time = document["time_weighted_most_slots"] or f"under {first:,}"
        print_line(f"The most slots {within}: {most:,} ({by_time} weighted by time).")
    print_line(document["sentence"])
