"""Times in a config: offsets, dates and epoch seconds."""

import json
from pathlib import Path

import pytest

from tests.workloads.readers.samples import LOGS, NOON
from workloads import InputError, Workload
from workloads._common.moments import Moment, resolve_moment
from workloads._common.settings import convert
from workloads.transforms import apply_transforms


def log(first):
    return Workload.from_columns({"submit": [first, first + 100], "run": [1, 1], "nodes": [1, 1]}, dated=first > 0)


@pytest.mark.parametrize(
    ("moment", "time"),
    [
        *((NOON + 50, NOON + 50), (str(NOON - 50), NOON - 50), ("2024-01-15T12:01:00", NOON + 60), (50, NOON + 50)),
        *(("20000d", NOON + 1_728_000_000), (315_360_000, NOON + 315_360_000), (1e9, NOON + 1e9)),
    ],
)
def test_a_number_near_the_log_is_an_epoch_time(moment, time):
    assert resolve_moment(convert(moment, Moment, "key"), log(NOON), "key") == time


def test_a_window_in_epoch_seconds():
    assert apply_transforms(log(NOON), [{"window": {"end": NOON + 50}}], 0)["submit"].tolist() == [NOON]


@pytest.mark.parametrize(
    ("first", "start", "message"),
    [
        (0, NOON, "has no dates"),
        (NOON, NOON * 1000 + 1, "epoch milliseconds"),
        (NOON, "2025-01-01", "no job was submitted then.*from 2024-01-15 12:00 UTC"),
    ],
)
def test_a_window_that_misses_the_log(first, start, message):
    with pytest.raises(InputError, match=message):
        apply_transforms(log(first), [{"window": {"start": start}}], 0)


def test_a_reservation_in_epoch_seconds(schedsim):
    reservation = "cluster.reservations=[{start: 1710406800, duration: 1h}]"
    schedsim("run", "--trace", LOGS / "dated.csv", "--nodes", 2, "--set", reservation, "--out", "out")
    assert json.loads(Path("out/summary.json").read_text())["mean_wait"] == 6900
