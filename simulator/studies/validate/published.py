"""Figures from studies whose data is not available. Ours come from other data, so these can be compared, not tested."""

from collections.abc import Iterator
from typing import NamedTuple

from simulator.analyses.drain.analysis import analyze_drains
from simulator.config.examples import example_config
from simulator.metrics.intervals import student_interval
from simulator.runs.run import run
from workloads._common.units import HOUR

_BATCHES_OF_JOBS = 30


class Published(NamedTuple):
    name: str
    published: float
    measured: float
    basis: str
    """What ours rests on."""


def backfill_experiment(seed: int) -> Iterator[Published]:
    """Bode, Halstead, Kendall and Lei, on 64 nodes."""
    sooner, lower = [], []
    for batch in range(seed, seed + _BATCHES_OF_JOBS):
        config = example_config("fifo-vs-backfill")
        fifo, easy = (run(config, {"policy": policy, "seed": batch}).summary for policy in ("fifo", "easy"))
        sooner.append(1 - easy["makespan"] / fifo["makespan"])
        lower.append(1 - easy["makespan_lower_bound"] / easy["makespan"])
    for name, published, gains in (
        ("backfill ends sooner than FIFO", 0.1, sooner),
        ("the minimum is lower", 0.2, lower),
    ):
        gain = student_interval(gains)
        basis = f"{_BATCHES_OF_JOBS} batches of a guessed mix, ±{gain.half_width:.3f}"
        yield Published(f"64 nodes: {name} by", published, gain.mean, basis)


def alice_trial(seed: int) -> Iterator[Published]:
    """Bertran Ferrer's two machines."""
    for cores, published, basis in ((32, 1.28, "fitted to this figure"), (64, 1.03, "predicted from that fit")):
        extra, plain = (
            run(example_config(f"alice-{cores}"), settings).summary["pilots"]["machine_efficiency"]
            for settings in ({}, {"policy": "pilot"})
        )
        yield Published(f"ALICE on {cores} cores: gain in machine efficiency", published, extra / plain, basis)


def ceil_on_theta(seed: int) -> Iterator[Published]:
    """Li, Chunduri, Harms, Fan and Lan, for January 2018."""
    theta = {"workload": {"generate": {"jobs": 4000, "nodes": 4392}}, "seed": seed}
    for name, policy, published in (("WFP", "wfp", 0.452), ("CEIL", {"name": "ceil", "base": "wfp"}, 0.0009)):
        measured = run(theta | {"policy": policy}).summary["time_above_95"]
        yield Published(f"Theta under {name}: time above 95%", published, measured, "a generated log")


def drains_on_cori(seed: int) -> Iterator[Published]:
    """He, Zhang and Yang, for Cori KNL in 2018."""
    jobs = analyze_drains(run(example_config("drain-cori"), {"seed": seed})).summary
    for name, part, hours, loss in (
        ("large jobs", jobs, 1.62, 0.065),
        ("reservations", jobs["reservations"], 6.12, 0.013),
    ):
        drop_off = (part["mean_drop_off_time"] or 0.0) / HOUR
        yield Published(f"Cori, {name}: drop-off time (h)", hours, drop_off, "a generated log")
        yield Published(f"Cori, {name}: drop-off loss", loss, part["drop_off_loss"], "a generated log")


STUDIES = {"64 nodes": backfill_experiment, "ALICE": alice_trial, "CEIL": ceil_on_theta, "Cori": drains_on_cori}
