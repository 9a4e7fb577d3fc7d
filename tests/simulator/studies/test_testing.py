"""Each property must pass a sound policy and catch one that lacks it."""

import itertools
from pathlib import Path

import pytest

from simulator import Policy
from simulator.testing import PROPERTIES, assert_property, assert_same_schedule
from workloads import InputError

OWN = Path(__file__).with_name("own_backfill.py")


class Greedy(Policy):
    """Backfill that protects nobody."""

    def schedule(self, system):
        for job in self.order(system):
            if system.planner.fits(job):
                system.start(job)

    def order(self, system):
        return system.waiting


class Picky(Greedy):
    def order(self, system):
        for job in system.waiting:
            if job.nodes == 8 and job.index:
                system.reject(job, "too large")
        return system.waiting


class CountsNodes(Policy):
    def schedule(self, system):
        for job in system.waiting:
            if job.nodes + sum(run.nodes for run in system.running) <= system.cluster.node_count:
                system.start(job)


class ForgetsRequeued(Greedy):
    def order(self, system):
        return [job for job in system.waiting if job.attempt == 1]


class SharesState(Greedy):
    runs = itertools.count()

    def begin(self, system):
        self.step = (-1) ** next(self.runs)

    def order(self, system):
        return system.waiting[:: self.step]


class CountsFromZero(Greedy):
    def order(self, system):
        return sorted(system.waiting, key=lambda job: job.limit * job.submit)


class Dawdles(Greedy):
    def order(self, system):
        if any(job.submit == system.now for job in system.waiting):
            system.wake_at(system.now + 1)
        return [job for job in system.waiting if job.submit < system.now]


@pytest.mark.parametrize("name", [*PROPERTIES, "never_idle", "protects_oldest_job"])
def test_a_sound_policy_has_every_property(name):
    assert_property(f"{OWN}:OwnBackfill", name, examples=20)


@pytest.mark.parametrize(
    ("policy", "name", "message"),
    [
        (Picky, "runs_every_job", "was rejected"),
        (CountsNodes, "respects_reservations", "cannot start"),
        (ForgetsRequeued, "survives_outages", "stalled"),
        (SharesState, "repeatable", "a second run"),
        (CountsFromZero, "independent_of_epoch", "s later"),
        (Dawdles, "never_idle", "the machine is empty"),
        (Greedy, "protects_oldest_job", "first in line"),
    ],
)
def test_a_flaw_is_caught_with_a_small_case(policy, name, message):
    with pytest.raises(AssertionError, match=message) as failure:
        assert_property(policy(), name)
    assert 1 <= str(failure.value).count("- {job_id") <= 5


def test_the_case_in_a_failure_runs_and_shows_it(schedsim, tmp_path):
    assert_same_schedule(f"{OWN}:OwnBackfill", "easy", examples=30)
    (tmp_path / "strict.py").write_text(OWN.read_text().replace("job.limit <= shadow", "job.limit < shadow"))
    with pytest.raises(AssertionError, match="same schedule as easy") as failure:
        assert_same_schedule("strict.py:OwnBackfill", "easy")
    (tmp_path / "case.yaml").write_text(str(failure.value).split("\n\n")[-1])
    schedsim("check", "case.yaml", "--baseline", "easy", "--update")
    schedsim("check", "case.yaml", "--baseline", "easy", "--policy", "strict.py:OwnBackfill", status=1)


def test_mistakes_in_the_test_itself_are_not_failures_of_the_policy():
    with pytest.raises(InputError, match="Did you mean 'repeatable'"):
        assert_property("easy", "repeatible")
    with pytest.raises(InputError, match="Cannot read"):
        assert_property("absent.py:Mine", "repeatable")
