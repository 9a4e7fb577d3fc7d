"""Stepping equals running, and a fork ends as its parent does."""

import pytest
from hypothesis import given, settings, strategies as st

from simulator import JobState, Policy, PolicyError, Simulation, simulate
from tests.support import crowded_workloads, jobs, starts
from workloads import InputError

SHARED = {"groups": [{"nodes": 8, "cores": 2, "memory": 100}], "shared": True}
BLOCKS = {"reservations": [{"start": 5, "duration": 2, "every": 17}], "outages": [{"start": 9, "duration": 1}]}
RUNS = {
    "easy": {"policy": "easy", "cluster": {"nodes": 8}},
    "blocks": {"policy": "conservative", "cluster": {"nodes": 8, **BLOCKS}},
    "random": {"policy": {"name": "random", "backfill": "easy"}, "cluster": {"nodes": 8}, "seed": 3},
    "layers": {"policy": {"name": "ceil", "base": "dependencies", "patience": 5}, "cluster": {"nodes": 8}},
    "slurm": {"policy": {"name": "slurm", "bf_interval": 3, "bf_resolution": 1}, "cluster": SHARED | BLOCKS},
    "predicted": {"policy": "easy++", "cluster": SHARED},
    "slowed": {"policy": "wfp", "cluster": {"nodes": 8}, "slowdown": "threshold"},
}
each_run = pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)


def table(result):
    return result.jobs[["job_id", "start", "end", "state", "node_ids"]].to_numpy().tolist()


@each_run
@settings(max_examples=10)
@given(workload=crowded_workloads(), pauses=st.lists(st.floats(0, 3), max_size=5))
def test_stepping_and_pausing_equal_running(run, workload, pauses):
    simulation = Simulation(workload, **run)
    for pause in pauses:
        simulation.run(simulation.now + pause)
    while (time := simulation.peek()) < float("inf"):
        assert simulation.step()
        assert simulation.system.now == time
    assert not simulation.step()
    assert table(simulation.result()) == table(simulate(workload, **run))


@each_run
@settings(max_examples=10)
@given(workload=crowded_workloads(), steps=st.integers(0, 20))
def test_a_fork_ends_as_its_parent_does_and_never_disturbs_it(run, workload, steps):
    expected, parent = table(simulate(workload, **run)), Simulation(workload, **run)
    for _ in range(steps):
        parent.step()
    twin, rebel = parent.fork(), parent.fork()
    for attempt in rebel.system.running:
        rebel.system.preempt(attempt.job)
    rebel.run()
    assert table(twin.result()) == expected
    assert table(parent.result()) == expected


def test_a_fork_does_not_reach_its_parent_through_a_closure():
    class Counts(Policy):
        def begin(self, system):
            self.passes = []
            self.note = lambda: self.passes.append(system.now)

        def schedule(self, system):
            self.note()
            for job in system.waiting:
                system.start(job)

    parent = Simulation(jobs([0], [5], [1]), Counts(), cluster={"nodes": 1})
    fork = parent.fork()
    fork.run()
    assert (parent.policy.passes, fork.policy.passes) == ([], [0, 5])


def test_a_submitted_job_takes_its_place_by_its_submit_time():
    simulation = Simulation(jobs([0, 20], [30, 5], [1, 1]), "fifo", cluster={"nodes": 1})
    simulation.run(10)
    simulation.submit(job_id="mine", run=7, limit=10, nodes=1)
    simulation.run(100)
    simulation.submit(job_id="late", run=1, limit=10, nodes=1, depends="afterok:2")
    result = simulation.result()
    assert result.jobs[["job_id", "submit", "start"]].astype(str).to_numpy().tolist() == [
        ["1", "0.0", "0.0"],
        ["mine", "10.0", "30.0"],
        ["2", "20.0", "37.0"],
        ["late", "100.0", "100.0"],
    ]
    assert result.summary["jobs"]["read"] == 4


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ({"run": 1, "nodes": 2}, "can never run: larger than the machine"),
        ({"run": 1, "nodes": 1, "submit": 3}, "a `submit` of 10 or later"),
        ({"nodes": 1}, "needs `run`"),
        ({"run": 1, "node": 1}, "Did you mean 'nodes'"),
    ],
)
def test_a_bad_submission_is_refused(job, message):
    simulation = Simulation(jobs([0], [30], [1]), cluster={"nodes": 1})
    simulation.run(10)
    with pytest.raises(InputError, match=message):
        simulation.submit(**job)


def test_the_caller_may_decide_between_steps():
    class Idle(Policy):
        def schedule(self, system):
            pass

    simulation = Simulation(jobs([0, 0], [5, 7], [1, 1]), Idle(), cluster={"nodes": 1}, slowdown="threshold")
    simulation.step()
    first, second = simulation.system.waiting
    simulation.system.start(second)
    assert simulation.system.state(second) is JobState.RUNNING
    simulation.step()
    assert simulation.now == pytest.approx(7 * 1.2)
    with pytest.raises(PolicyError, match="stalled"):
        simulation.step()
    simulation.system.start(first)
    assert starts(simulation.result()) == pytest.approx([8.4, 0])


def test_a_run_begins_with_the_recorded_jobs_running_and_waiting():
    """Job 1 had ended, 2 runs until 130 on one of the two nodes, 3 waits for both, and 4 is backfilled."""
    log = jobs([0, 10, 20, 105], [50, 100, 10, 20], [2, 1, 2, 1], recorded_start=[0, 30, 500, 900])
    result = simulate(log, cluster={"nodes": 2}, settings={"workload.start": 100})
    assert starts(result) == [30, 130, 105]
    assert result.summary["skipped"] == {"had ended by workload.start": 1}


def test_a_recorded_job_with_no_room_waits_and_is_counted():
    log = jobs([0, 0], [100, 100], [1, 1], recorded_start=[0, 1])
    result = simulate(log, cluster={"nodes": 1}, settings={"workload.start": 50})
    assert starts(result) == [0, 100]
    assert result.summary["notes"]["were running at workload.start, but find no room and wait"] == 1
