"""Preemption, suspension and stops, as worked cases."""

import pytest

from simulator import JobState, Policy, PolicyError, simulate
from tests.support import jobs


class Intrudes(Policy):
    """Runs job 1, and does `act` to it when job 2 arrives. Then each starts or resumes as soon as it can."""

    uses_nodes = True

    def __init__(self, act):
        self.act = act

    def schedule(self, system):
        if self.act and system.waiting and system.running:
            self.act, act = None, self.act
            act(system, system.running[0].job)
        for job in sorted(system.waiting, key=lambda job: -job.id):
            if system.planner.fits(job):
                system.start(job)
        for run in [] if system.running else system.suspended:
            system.resume(run.job)


def rows(act, **columns):
    result = simulate(jobs([0, 30], [100, 20], [1, 1], [200, 20], **columns), Intrudes(act), cluster={"nodes": 1})
    return result.jobs[["job_id", "start", "end", "state", "useful"]].to_numpy().tolist()


def test_a_preempted_job_starts_from_nothing():
    assert rows(lambda system, job: system.preempt(job)) == [
        [1, 0, 30, "preempted", 0],
        [2, 30, 50, "completed", 20],
        [1, 50, 150, "completed", 100],
    ]


def test_a_job_that_checkpoints_keeps_its_work_and_pays_for_resuming():
    attempts = rows(lambda system, job: system.preempt(job), checkpoint=[5, -1])
    assert (attempts[0], attempts[2]) == ([1, 0, 30, "preempted", 30], [1, 50, 125, "completed", 70])


def test_a_job_keeps_its_nodes_through_its_grace_time():
    cancelled = rows(lambda system, job: system.preempt(job, requeue=False, grace=10))
    assert cancelled == [[1, 0, 40, "preempted", 0], [2, 40, 60, "completed", 20]]
    assert rows(lambda system, job: system.preempt(job, grace=70))[0] == [1, 0, 100, "completed", 100]


def test_a_suspended_job_goes_on_where_it_was():
    assert rows(lambda system, job: system.suspend(job)) == [
        [1, 0, 30, "suspended", 30],
        [2, 30, 50, "completed", 20],
        [1, 50, 120, "completed", 70],
    ]


def test_a_stop_spares_a_job_that_ends_within_the_slack():
    assert rows(lambda system, job: system.stop_at(job, 80, 19))[0] == [1, 0, 80, "timeout", 80]
    assert rows(lambda system, job: system.stop_at(job, 80, 20))[0] == [1, 0, 100, "completed", 100]


def test_only_a_suspended_job_resumes():
    with pytest.raises(PolicyError, match="cannot resume job 1 at time 30: it is not suspended"):
        rows(lambda system, job: system.resume(job))


def test_a_requeued_job_may_be_rejected_and_is_counted():
    class GivesUp(Intrudes):
        def schedule(self, system):
            for job in system.waiting:
                if job.attempt > 1:
                    system.reject(job, "one try only")
                    assert system.state(job) is JobState.ENDED
            super().schedule(system)

    policy = GivesUp(lambda system, job: system.preempt(job))
    summary = simulate(jobs([0, 30], [100, 20], [1, 1]), policy, cluster={"nodes": 1}).summary
    assert summary["notes"] == {"were stopped and not run again: one try only": 1}
    assert summary["jobs"]["rejected"] == 0
