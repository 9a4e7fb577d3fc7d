"""Replays the recorded Slurm runs under the policy `slurm`, at five phases of its timers, and prints two tables.

Usage: python -m benchmarks.slurm_fidelity [KEY=VALUE]...
"""

import sys
from pathlib import Path
from statistics import mean

from simulator import run
from simulator.config.loading import parse_setting
from simulator.studies.validate.recorded import PHASES, REPLAYS, recorded_waits, replayed_waits

RECORDINGS = Path(__file__).resolve().parent.parent / "tests" / "data" / "slurm"


def replay(folder: Path, phase: float, settings: dict[str, object]) -> dict[str, float]:
    config = {
        "workload": {"trace": str(folder / "sacct_steps.psv")},
        "slurm": {
            "conf": str(folder / "slurm.conf"),
            "assoc": str(folder / "sacctmgr_assoc.psv"),
            "qos": str(folder / "sacctmgr_qos.psv"),
            "reservations": str(folder / "sacctmgr_reservation.psv"),
        },
        "policy": {"name": "slurm", "phase": phase},
    }
    return run(config, settings).summary["fidelity"]


def print_campus(settings: dict[str, object]) -> None:
    """Each cell has the controller's figure, then the mean over the phases."""
    print("| Log | Files | All jobs | Normal and high jobs | Their spread over the phases | Preemptions |")
    print("|---|---|---|---|---|---|")
    for case in REPLAYS:
        real, phases = recorded_waits(case.files), list(replayed_waits(case, settings))
        overall, protected, preemptions = zip(*phases, strict=True)
        print(
            f"| {case.log} | {case.files} | {real.overall:.1f} → {mean(overall):.1f} s "
            f"| {real.normal_and_high:.1f} → {mean(protected):.1f} s | {min(protected):.1f} to {max(protected):.1f} s "
            f"| {real.preemptions} → {mean(preemptions):.0f} |"
        )


def print_short_runs(settings: dict[str, object]) -> None:
    print("| Run | Recorded mean wait | Replayed | Error | Spread over the phases | Median start error |")
    print("|---|---|---|---|---|---|")
    for name in ("backfill", "reservation-flex", "multifactor"):
        runs = [replay(RECORDINGS / name, phase, settings) for phase in PHASES]
        recorded, waits = runs[0]["recorded_mean_wait"], [one["simulated_mean_wait"] for one in runs]
        print(
            f"| {name} | {recorded:.1f} s | {mean(waits):.1f} s | {mean(waits) / recorded - 1:+.1%} "
            f"| {min(waits):.1f} to {max(waits):.1f} s | {mean(one['median_start_error'] for one in runs):.1f} s |"
        )


if __name__ == "__main__":
    given = dict(map(parse_setting, sys.argv[1:]))
    print_campus(given)
    print()
    print_short_runs(given)
