"""Limits, reservations, outages, preemption, checkpoints and rates, on cases worked by hand."""

from itertools import pairwise

import pytest
from hypothesis import given, strategies as st

from simulator import Layer, Policy, Slowdown, simulate
from simulator.config.plugins import make_policy
from simulator.core.clock import Clock
from tests.support import crowded_workloads, jobs, starts
from workloads import InputError


def attempts(result):
    return list(result.jobs[["job_id", "start", "end", "state"]].itertuples(index=False, name=None))


@given(times=st.lists(st.floats(0, 2e9), max_size=30))
def test_the_clock_hits_every_time_exactly(times):
    upcoming, seen = sorted(set(times), reverse=True), []

    def on_instant(now):
        seen.append(now)
        return upcoming.pop() if upcoming else float("inf")

    Clock().run(on_instant(None), on_instant)
    assert seen[1:] == sorted(set(times))


def test_nodes_are_numbered_first_fit():
    workload = jobs(submit=[0, 0, 0, 5], run=[5, 10, 5, 5], nodes=[2, 1, 1, 4])
    assert simulate(workload, cluster={"nodes": 6}).jobs["node_ids"].tolist() == ["0-1", "2", "3", "0-1 3-4"]


def test_an_overrun_is_kept_or_killed():
    workload = jobs(submit=[0, 0], run=[15, 1], nodes=[1, 1], limit=[10, 1])
    kept = simulate(workload, cluster={"nodes": 1})
    killed = simulate(workload, cluster={"nodes": 1}, settings={"limits.overrun": "kill"})
    assert attempts(kept) == [(1, 0, 15, "completed"), (2, 15, 16, "completed")]
    assert attempts(killed) == [(1, 0, 10, "timeout"), (2, 10, 11, "completed")]


def test_a_missing_limit_gets_a_stated_fallback():
    result = simulate(jobs([0, 0], [50, 5], [1, 1], limit=[None, 20]), cluster={"nodes": 2})
    assert result.jobs["limit"].tolist() == [50, 20]
    assert result.summary["notes"] == {"have no time limit and get 50.0 s (limits.fallback)": 1}


def test_jobs_are_skipped_and_rejected_by_reason():
    summary = simulate(jobs([0, 0, None, 0], [1, 1, 1, -1], [1, 9, 1, 1]), cluster={"nodes": 2}).summary
    assert summary["jobs"] == {"read": 4, "simulated": 1, "skipped": 2, "rejected": 1}
    assert summary["skipped"] == {"no submit time": 1, "no run time": 1}
    assert summary["rejected"] == {"larger than the machine": 1}


def test_a_reservation_bars_a_job_that_might_run_into_it_and_ends_an_overrun():
    workload = jobs(submit=[0, 0], run=[50, 1], nodes=[1, 1], limit=[10, 11])
    result = simulate(workload, cluster={"nodes": 2, "reservations": [{"start": 10, "duration": 5}]})
    assert attempts(result) == [(1, 0, 10, "timeout"), (2, 15, 16, "completed")]


def test_a_job_longer_than_every_gap_is_rejected():
    cluster = {"nodes": 1, "reservations": [{"start": 5, "duration": 2, "every": 10, "name": "weekly"}]}
    summary = simulate(jobs([0, 0], [8, 9], [1, 1]), cluster=cluster).summary
    assert summary["rejected"] == {"limit longer than the gap between occurrences of weekly": 1}


def test_reservations_that_together_leave_no_gap_are_an_error_and_not_a_hang():
    # Each node has gaps of 9, but both are never free for more than 4.
    reservations = [{"start": start, "duration": 1, "every": 10, "nodes": node} for start, node in ((1, "0"), (6, "1"))]
    with pytest.raises(InputError, match="no gap between the reservations"):
        simulate(jobs([0], [8], [2]), cluster={"nodes": 2, "reservations": reservations})


@pytest.mark.parametrize("policy", ["fifo", "easy", "conservative"])
def test_an_outage_requeues_or_fails_its_jobs(policy):
    workload = jobs(submit=[0, 1], run=[10, 10], nodes=[1, 1])

    def run(fate):
        return simulate(workload, policy, cluster={"nodes": 1, "outages": [{"start": 4, "duration": 2, "jobs": fate}]})

    assert attempts(run("fail")) == [(1, 0, 4, "node_fail"), (2, 6, 16, "completed")]
    requeued = run("requeue")
    assert attempts(requeued) == [(1, 0, 4, "node_fail"), (1, 6, 16, "completed"), (2, 16, 26, "completed")]
    assert requeued.summary["mean_wait"] == (0 + 15) / 2
    assert requeued.summary["mean_requeued_time"] == (2 + 0) / 2


class UrgentFirst(Layer):
    """Jobs of the queue `urgent` push all others out."""

    def __init__(self, requeue=True):
        super().__init__(make_policy({"name": "queue", "order": lambda job, now: job.queue != "urgent"}))
        self.requeue = requeue

    def schedule(self, system):
        if any(job.queue == "urgent" for job in system.waiting):
            for run in system.running:
                if run.job.queue != "urgent":
                    system.preempt(run.job, requeue=self.requeue)
        super().schedule(system)


def test_a_preempted_job_starts_again_from_nothing():
    workload = jobs(submit=[0, 30], run=[100, 20], nodes=[1, 1], queue=["normal", "urgent"])
    result = simulate(workload, UrgentFirst(), cluster={"nodes": 1})
    assert attempts(result) == [(1, 0, 30, "preempted"), (2, 30, 50, "completed"), (1, 50, 150, "completed")]
    assert result.jobs[["work", "useful"]].to_numpy().tolist() == [[30, 0], [20, 20], [100, 100]]
    assert result.summary["mean_bounded_slowdown"] == (1.5 + 1) / 2
    assert len(simulate(workload, UrgentFirst(requeue=False), cluster={"nodes": 1}).jobs) == 2


class GrantsTheMinimum(Policy):
    def schedule(self, system):
        for job in system.waiting:
            if system.planner.fits(job):
                system.start(job, limit=job.min_limit)


def test_a_job_checkpoints_at_its_grant_and_pays_the_overhead_on_resuming():
    workload = jobs([0], [25], [1], limit=[30], min_limit=[10], checkpoint=[2])
    result = simulate(workload, GrantsTheMinimum(), cluster={"nodes": 1})
    assert attempts(result) == [(1, 0, 10, "checkpointed"), (1, 10, 20, "checkpointed"), (1, 20, 29, "completed")]
    assert result.jobs["useful"].tolist() == [10, 8, 7]


def test_a_job_that_cannot_checkpoint_times_out_at_its_grant():
    result = simulate(jobs([0], [25], [1], limit=[30], min_limit=[10]), GrantsTheMinimum(), cluster={"nodes": 1})
    assert attempts(result) == [(1, 0, 10, "timeout")]


class SharedEvenly(Slowdown):
    """Every job is slowed by the number of jobs that run."""

    def begin(self, cluster, jobs, seed):
        self.runs = []

    def on_start(self, run):
        self.runs.append(run)

    def on_end(self, run, now):
        self.runs.remove(run)

    def factors(self, now):
        return [(run, len(self.runs)) for run in self.runs]


def test_ends_move_with_the_rate():
    # Job 1 does 4 alone, then 3 in the 6 s that job 2 needs at half speed, then its last 3 alone.
    workload = jobs(submit=[0, 4], run=[10, 3], nodes=[1, 1], limit=[12, 12])
    assert simulate(workload, cluster={"nodes": 2}, slowdown=SharedEvenly()).jobs["end"].tolist() == [13, 10]
    killed = simulate(workload, cluster={"nodes": 2}, slowdown=SharedEvenly(), settings={"limits.overrun": "kill"})
    assert attempts(killed)[0] == (1, 0, 12, "timeout")
    assert killed.jobs["work"][0] == 9


@given(workload=crowded_workloads())
def test_work_is_conserved_across_rate_changes(workload):
    schedule = simulate(workload, cluster={"nodes": 8}, slowdown=SharedEvenly()).schedule
    start, end = schedule["start"], schedule["end"]
    edges = sorted({*start, *end})
    done = 0 * start
    for since, until in pairwise(edges):
        running = (start <= since) & (end >= until)
        done += running * (until - since) / max(1, running.sum())
    assert done == pytest.approx(schedule["run"], abs=1e-6)


def test_a_ceiling_keeps_nodes_idle_and_lets_a_larger_job_run_alone():
    policy = make_policy("easy")
    policy.ceiling = 0.8
    assert starts(simulate(jobs([0, 0, 0], [5, 5, 5], [8, 1, 10]), policy, cluster={"nodes": 10})) == [0, 5, 10]


def test_alarms_holds_and_rejections():
    class Doorman(Policy):
        def schedule(self, system):
            for job in system.waiting:
                if job.nodes > 1:
                    system.reject(job, "too wide")
                else:
                    system.hold(job, "until 7")
                    system.wake_at(7)
            assert (system.waiting, system.waiting_count) == ([], 0)
            for job in list(system.held) if system.now == 7 else []:
                system.start(job)

    result = simulate(jobs([0, 0], [1, 1], [1, 2]), Doorman(), cluster={"nodes": 2})
    assert starts(result) == [7]
    assert result.summary["rejected"] == {"too wide": 1}


@pytest.mark.parametrize("key", ["policy", "policy.backfill", "slowdown[0].factor"])
def test_a_setting_that_an_object_would_ignore_is_refused(key):
    with pytest.raises(InputError, match="a setting cannot change"):
        simulate(jobs([0], [1], [1]), make_policy("fifo"), slowdown=SharedEvenly(), settings={key: "easy"})
