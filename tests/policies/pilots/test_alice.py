import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from simulator import run, simulate
from simulator.config.examples import example_config
from tests.simulator.slowdown.support import cluster, cpu_jobs, naive_work, spells, threads_by_node

GB = 1024
NODE = cluster(8, memory=20 * GB, swap=60 * GB)  # a pool of 2


def swinging(cycle, extras=3, **options):
    """A job on all 8 cores that goes through (efficiency, length), with busy one-core jobs waiting behind it."""
    length = sum(length for _, length in cycle)
    jobs = cpu_jobs((0, length, 8, 0), *[(0, 1000, 1, 1)] * extras, queue=["io"] + ["mc"] * extras)
    phases = [{"efficiency": efficiency, "length": length} for efficiency, length in cycle]
    policy = {"name": "alice", "start_grace": 10, "preempt_grace": 20, **options}
    return simulate(jobs, policy, cluster=NODE, slowdown={"model": "cpu", "by_queue": {"io": {"cycle": phases}}})


def extra_attempts(result):
    jobs = result.jobs
    return jobs[jobs["reason"] == "extra"][["job_id", "start", "state"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("memory", "swap", "pool"), [(20, 200, 2), (64, 24, 3), (16, 200, 0), (8, 0, 0), (None, 200, 0)]
)
def test_the_pool_is_bound_by_ram_and_by_swap(memory, swap, pool):
    machine = cluster(8, memory=memory and memory * GB, swap=swap * GB)
    summary = simulate(cpu_jobs((0, 1, 1, 1)), "alice", cluster=machine).summary
    assert summary["alice"]["extra_pool"] == pool
    assert any("No node has the memory" in warning for warning in summary["warnings"]) == (pool == 0)


def test_extra_jobs_fill_the_pool_after_the_grace_interval():
    assert extra_attempts(swinging([(0.25, 500)])) == [[2, 10, "completed"], [3, 10, "completed"]]


def test_a_busy_moment_restarts_the_grace_interval():
    assert extra_attempts(swinging([(0.25, 9), (1, 1), (0.25, 500)], extras=1)) == [[2, 20, "completed"]]


@pytest.mark.parametrize(
    ("busy", "options", "extras"),
    [(6, {}, 1), (6.5, {}, 0), (6, {"system_cores": 0}, 2), (5, {"idle_threshold": 3}, 0), (4, {"saturation": 0.7}, 1)],
)
def test_a_core_is_left_for_the_system(busy, options, extras):
    assert len(extra_attempts(swinging([(busy / 8, 500)], **options))) == extras


def test_only_the_named_queues_run_as_extra_jobs():
    result = swinging([(0.25, 500)], extra_queues=["cm"])
    assert extra_attempts(result) == []
    assert "No job is in the queue 'cm'" in " ".join(result.summary["warnings"])


def test_the_youngest_is_preempted_after_the_second_grace_interval():
    # Room for one extra job from 0, and for another from 50. From 100 the demand is 7 + 2, and one must go at 120.
    result = swinging([(6 / 8, 50), (4 / 8, 50), (7 / 8, 400)])
    assert extra_attempts(result) == [[2, 10, "completed"], [3, 60, "preempted"]]
    jobs, section = result.jobs, result.summary["alice"]
    assert jobs[jobs["state"] == "preempted"]["end"].tolist() == [120]
    # It had a core for 40 s and half of one for 20 s, while the regular job was not slowed at all.
    assert section["preemptions"] == 1
    assert section["wasted_cpu_hours"] == pytest.approx(50 / 3600)
    assert section["regular_efficiency"] == pytest.approx((300 + 200 + 2800 + 2000) / (4000 + 2000))
    assert section["extra_efficiency"] == pytest.approx((1000 + 50) / (1010 + 60))
    # No penalty: it goes ahead of job 4, which never started.
    assert jobs["job_id"].tolist() == [1, 2, 3, 3, 4]


def test_a_short_saturation_preempts_nothing():
    assert swinging([(0.25, 50), (7 / 8, 19), (0.25, 400)]).summary["alice"]["preemptions"] == 0


def test_extra_jobs_end_with_their_pilot():
    jobs = cpu_jobs((0, 100, 8, 0.25), (0, 95, 1, 1), limit=[100, 50])
    result = simulate(jobs, {"name": "alice", "lifetime": 100, "start_grace": 10}, cluster=NODE)
    assert result.jobs[["start", "end", "state"]].to_numpy().tolist()[1:] == [
        [10, 100, "preempted"],
        [100, 195, "completed"],
    ]


def test_the_fit_to_the_first_trial_and_the_prediction_for_the_second():
    def trial(name):
        alice, pilot = (run(example_config(name), changes).summary for changes in ({}, {"policy": "pilot"}))
        return alice["alice"]["extra_pool"], alice["pilots"]["machine_efficiency"] / pilot["pilots"][
            "machine_efficiency"
        ]

    assert trial("alice-32") == (11, pytest.approx(1.28, abs=0.001))
    assert trial("alice-64") == (3, pytest.approx(1 + 0.28 * (32 / 11) * (3 / 64), abs=0.001))


def test_a_longer_grace_trades_preemptions_for_saturation():
    eager, patient = (
        run(example_config("alice-grace"), {"policy.preempt_grace": grace}).summary for grace in ("1m", "1h")
    )
    assert eager["alice"]["preemptions"] > 2 * patient["alice"]["preemptions"] > 0
    assert eager["cpu_sharing"]["overloaded_share"] < patient["cpu_sharing"]["overloaded_share"] / 2


crowds = st.lists(
    st.tuples(st.integers(0, 15), st.integers(0, 40), st.sampled_from([1, 1, 2, 4]), st.sampled_from([0, 0.3, 1, 1])),
    min_size=12,
    max_size=30,
)


@settings(max_examples=80)
@given(rows=crowds, graces=st.tuples(st.integers(0, 3), st.integers(0, 3)), phases=st.booleans())
def test_invariants(rows, graces, phases):
    jobs = cpu_jobs(*rows, memory=[3 * GB * row[2] for row in rows], limit=[min(row[1] + 1, 30) for row in rows])
    policy = {"name": "alice", "lifetime": 60, "start_grace": graces[0], "preempt_grace": graces[1], "system_cores": 0}
    model = {"model": "cpu", "efficiency": {"phase": 4} if phases else "log"}
    result = simulate(jobs, policy, cluster=cluster(4, nodes=2, memory=19 * GB, swap=37 * GB), slowdown=model)
    schedule = result.schedule
    extra, state = schedule["reason"] == "extra", schedule["state"]
    assert set(state[~extra]) == {"completed"}
    assert sorted(schedule["job_id"][state == "completed"]) == list(range(1, len(rows) + 1))
    threads = threads_by_node(schedule)
    for _, running in spells(schedule):
        assert threads[running & ~extra].sum(axis=0).max() <= 4
        assert threads[running & extra].sum(axis=0).max() <= 3
        assert 3 * threads[running].sum(axis=0).max() <= 19
    assert np.all(schedule["cpu_time"] @ (threads > 0) <= 4 * result.summary["makespan"] + 1e-6)
    if not phases:
        efficiency = np.array(rows)[schedule["job_id"] - 1, 3]
        assert naive_work(schedule, efficiency, 19.0 * extra) == pytest.approx(schedule["work"], abs=1e-4)
        assert schedule["work"][state == "completed"] == pytest.approx(schedule["run"][state == "completed"])
