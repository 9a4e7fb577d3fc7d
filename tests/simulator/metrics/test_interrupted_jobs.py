"""Metrics of jobs that are preempted, suspended or chained."""

import pytest

from simulator import Policy, simulate
from simulator.report.findings import run_finding, standing_notes
from tests.support import jobs


class Scripted(Policy):
    """Starts what fits, the newest first, and at the given times acts on job 1."""

    uses_nodes = True

    def __init__(self, script):
        self.script = dict(script)

    def schedule(self, system):
        if action := self.script.pop(system.now, None):
            getattr(system, action)(next(run.job for run in (*system.running, *system.suspended) if run.job.id == 1))
        for job in reversed(system.waiting):
            if system.planner.fits(job):
                system.start(job)
        if self.script:
            system.wake_at(min(self.script))


def summary_of(script, **columns):
    workload = jobs([0, 30], [100, 20], [2, 2], **columns)
    return simulate(workload, Scripted(script), cluster={"nodes": 2}).summary


def test_a_preempted_job_loses_its_work_and_waits_again():
    summary = summary_of({30: "preempt"})
    assert (summary["preemptions"], summary["lost_work"], summary["makespan"]) == (1, 60, 150)
    assert (summary["mean_wait"], summary["mean_requeued_time"], summary["mean_queue_length"]) == (0, 10, 20 / 150)
    assert "1 preemption lost 60.0 core-seconds." in run_finding(summary)


def test_a_job_that_checkpoints_loses_nothing():
    summary = summary_of({30: "preempt"}, checkpoint=[5, None])
    assert (summary["preemptions"], summary["lost_work"]) == (1, 0)


def test_a_suspended_job_is_not_in_the_queue():
    summary = summary_of({30: "suspend", 50: "resume"})
    assert (summary["preemptions"], summary["lost_work"], summary["utilization"]) == (1, 0, 1)
    assert (summary["mean_suspended_time"], summary["mean_requeued_time"], summary["max_queue_length"]) == (10, 0, 0)
    assert summary["mean_bounded_slowdown"] == pytest.approx((1.2 + 1) / 2)


def test_a_preemption_also_loses_the_work_before_a_suspension():
    summary = summary_of({30: "suspend", 50: "resume", 60: "preempt"})
    assert (summary["preemptions"], summary["lost_work"]) == (2, 2 * (30 + 10))


@pytest.mark.parametrize(("chain", "wait"), [(True, 0), (False, 100)])
def test_a_chained_piece_waits_only_from_the_end_of_the_one_before(chain, wait):
    settings = {"workload.transforms": [{"split": {"length": 100, "chain": chain}}]}
    summary = simulate(jobs([0], [250], [1]), "dependencies", cluster={"nodes": 1}, settings=settings).summary
    assert (summary["mean_wait"], summary["mean_queue_length"] * 250) == (wait, pytest.approx(3 * wait))


def test_over_long_jobs_and_ignored_settings_stand_beside_the_finding():
    notes = {"over the time limit, and chained": 3, "something else": 1}
    summary = {"notes": notes, "rejected": {}, "skipped": {}, "ignored_settings": {"JobSubmitPlugins": "lua"}}
    over_long, ignored = standing_notes(summary)
    assert over_long.startswith("3 jobs")
    assert "JobSubmitPlugins=lua" in ignored
