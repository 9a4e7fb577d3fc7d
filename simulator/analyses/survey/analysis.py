"""ALICE's survey of idle spells, from monitoring samples. docs/studies/alice.md defines every key."""

from pathlib import Path
from typing import Any

import numpy as np

from simulator.analyses.survey.samples import read_samples
from simulator.display.terminal import print_json, print_line, print_table
from simulator.slowdown.cpu.history import LoadHistory, Survey
from workloads import InputError
from workloads._common.settings import Duration, convert
from workloads._common.units import HOUR, counted, format_duration
from workloads._common.usage import share_or_zero

_MOST_PRINTED = 10


def report_survey(samples: Path, job_cores: int, length: str, as_json: bool, **reading: Any) -> None:
    """Run `schedsim survey` with its options. `reading` holds those of `read_samples`."""
    survey = Survey(job_cores, convert(length, Duration, "--length"))
    hosts, history = read_samples(samples, **reading)
    if not history.duration.any():
        raise InputError(f"{samples} has one sample of each host, which covers no time. Export a series.")
    rows = np.split(np.arange(len(history.node)), np.flatnonzero(np.diff(history.node)) + 1)
    by_host: list[dict[str, Any]] = [
        {"host": host} | _metrics(history.where(own), survey) for host, own in zip(hosts, rows, strict=True)
    ]
    by_host.sort(key=lambda row: -row["idle_spell_core_hours"])
    total = _metrics(history, survey)
    if as_json:
        print_json(
            {"job_cores": survey.cores, "length": survey.length, "hosts": len(hosts), **total, "by_host": by_host}
        )
        return
    cells = [
        [
            row["host"],
            *(f"{row[key]:,.0f}" for key in ("core_hours", "idle_spells", "idle_spell_core_hours")),
            f"{row['idle_spell_share']:.1%}",
        ]
        for row in (*by_host[:_MOST_PRINTED], total | {"host": f"All {counted(len(hosts), 'host')}"})
    ]
    print_table(f"Idle spells in {samples.name}", ["Host", "CPU hours", "Spells", "Their CPU hours", "Share"], cells)
    print_line(
        f"Spells of {format_duration(survey.length)} or more, with room for a job of {counted(survey.cores, 'core')} "
        f"plus one, come to {total['idle_spell_share']:.1%} of the hosts' CPU hours."
    )


def _metrics(history: LoadHistory, survey: Survey) -> dict[str, Any]:
    spells, capacity = history.idle_spells(survey), float(history.cores @ history.duration)
    usable = float(spells.sum()) * survey.cores
    return {
        "core_hours": capacity / HOUR,
        "idle_spells": len(spells),
        "idle_spell_core_hours": usable / HOUR,
        "idle_spell_share": share_or_zero(usable, capacity),
        "idle_spell_gain": share_or_zero(usable, float(history.used @ history.duration)),
    }
