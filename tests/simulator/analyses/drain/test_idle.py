import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from simulator import Policy, idle_causes, run, simulate
from simulator.config.examples import example_config
from tests.support import crowded_workloads, jobs
from workloads import InputError

H = 3600
CEILING_ONLY = {"name": "ceil", "ceiling": 0.8, "postpone": False}


def causes(submit, hours, nodes, policy="easy", cluster=None, **columns):
    """Node-hours by (cause, subject), on ten nodes."""
    workload = jobs(H * np.array(submit), H * np.array(hours), nodes, **columns)
    result = simulate(
        workload, policy, cluster=cluster if "groups" in (cluster or {}) else {"nodes": 10} | (cluster or {})
    )
    rows = idle_causes(result, policy=None if isinstance(policy, str | dict) else policy).summary["by_subject"]
    return {(row["cause"], row["subject"]): pytest.approx(row["node_hours"]) for row in rows}


def test_the_worked_example():
    account = idle_causes(run(example_config("drain-example")))
    assert account.causes.to_numpy().tolist() == [["job_drain", 4, 4 + 7]]


@pytest.mark.parametrize("cluster", [{}, {"placement": "pack"}], ids=["counted", "tracked"])
class TestOnEitherPlanner:
    def test_only_the_nodes_that_the_next_job_needs_are_its_drain(self, cluster):
        # The first job frees 6 nodes and the second needs 7, so one of the 4 idle nodes is kept for it.
        expected = {("job_drain", 2): 1, ("fragmentation", None): 3, ("empty_queue", None): 3}
        assert causes([0, 0], [1, 1], [6, 7], cluster=cluster) == expected

    def test_a_job_that_would_delay_the_next_adds_to_its_drain(self, cluster):
        found = causes([0, 0, 0], [1, 1, 2], [6, 9, 2], cluster=cluster)
        assert found == {("job_drain", 2): 4, ("fragmentation", None): 1, ("empty_queue", None): 16}

    def test_a_reservation_s_drain_is_no_more_than_the_jobs_that_it_bars(self, cluster):
        cluster = cluster | {"reservations": [{"name": "work", "start": "2h", "duration": "1h"}]}
        expected = {("reservation_drain", "work"): 3, ("reservation", "work"): 10, ("empty_queue", None): 7 + 14}
        assert causes([0, 1], [1, 2], [10, 3], cluster=cluster) == expected

    def test_an_outage(self, cluster):
        cluster = cluster | {"outages": [{"name": "power", "start": "1h", "duration": "2h"}]}
        assert causes([0], [2], [10], cluster=cluster) == {("outage", "power"): 20}

    def test_a_ceiling(self, cluster):
        assert causes([0, 0], [1, 1], [7, 3], CEILING_ONLY, cluster) == {("ceiling", None): 3, ("empty_queue", None): 7}

    def test_no_backfill(self, cluster):
        found = causes([0, 0, 0], [1, 1, 1], [6, 6, 3], "fifo", cluster)
        passed_over = "held", "a job fits, but was not started"
        assert found == {passed_over: 3, ("fragmentation", None): 1, ("empty_queue", None): 1}


def test_a_partial_reservation_counts_only_what_its_users_leave_idle():
    cluster = {"reservations": [{"name": "class", "start": 0, "duration": "1h", "nodes": 4, "users": ["own"]}]}
    assert causes([0, 0], [1, 1], [6, 1], cluster=cluster, user=["other", "own"]) == {("reservation", "class"): 3}


def test_cores_stranded_by_memory_are_fragmentation():
    cluster = {"groups": [{"nodes": 1, "cores": 4, "memory": 100}], "shared": True}
    found = causes([0, 0], [1, 1], [1, 1], cluster=cluster, cores=[1, 1], memory=[80, 80])
    assert found == {("fragmentation", None): 1 / 4, ("empty_queue", None): 2 / 4 + 3 / 4}


class Patient(Policy):
    """Holds every job for an hour."""

    def schedule(self, system):
        for job in system.waiting:
            system.hold(job, "resting")
            system.wake_at(job.submit + H)
        for job in list(system.held):
            if system.now >= job.submit + H:
                system.start(job)


def test_held_jobs():
    assert causes([0], [1], [4], Patient()) == {("held", "resting"): 4, ("empty_queue", None): 12}


class FirstFit(Policy):
    """Books nothing, so a booking that the replay left behind would change its schedule."""

    def schedule(self, system):
        for job in system.waiting:
            if system.planner.fits(job):
                system.start(job)


POLICIES = [
    "fifo",
    "sjf",
    "easy",
    "wfp",
    "conservative",
    "random",
    {"name": "easy", "depth": 3},
    {"name": "ceil", "ceiling": 0.75, "patience": 9},
    {"name": "flex", "base": "conservative"},
    {"name": "flex", "base": {"name": "ceil", "patience": 9}},
    "slurm",
    FirstFit(),
]


@st.composite
def clusters(draw):
    def period():
        nodes = draw(st.sampled_from([None, 2, 5]))
        return {"start": draw(st.integers(0, 30)), "duration": draw(st.integers(1, 6)), "nodes": nodes}

    reservations = [period() | draw(st.sampled_from([{}, {"every": 25}, {"users": ["a"]}])) for _ in range(2)]
    return {
        "nodes": 8,
        "reservations": reservations[: draw(st.integers(0, 2))],
        "outages": [period()][: draw(st.integers(0, 1))],
    }


@pytest.mark.parametrize("policy", POLICIES, ids=lambda policy: str(policy)[:40].split(" object")[0])
@settings(max_examples=30)
@given(crowded_workloads(most_jobs=15), clusters())
def test_the_causes_sum_to_the_idle_time_of_the_schedule(policy, workload, cluster):
    odd = np.arange(len(workload)) % 2 == 1
    flexible = odd & (workload["limit"] > 3)
    workload = workload.with_columns(
        user=np.where(odd, "a", "b"), min_limit=np.where(flexible, 3, np.nan), checkpoint=np.where(flexible, 1, np.nan)
    )
    result = simulate(workload, policy, cluster=cluster)
    table, blocks = result.schedule, result.schedule.blocks
    account = idle_causes(result, policy=policy if isinstance(policy, Policy) else None).summary
    seconds = range(int(table["submit"].min()), int(table["end"].max()))
    idle = [8 - table["nodes"][(table["start"] <= second) & (second < table["end"])].sum() for second in seconds]
    assert sum(account["by_cause"].values()) == pytest.approx(sum(idle) / H)
    assert account["idle_node_hours"] == pytest.approx(sum(idle) / H)
    assert all(row["node_hours"] > 0 for row in account["by_subject"])
    out = sum(
        len(b.node_ids or range(8)) for b in blocks for s in seconds if b.kind == "outage" and b.start <= s < b.end
    )
    assert account["by_cause"]["outage"] == pytest.approx(out / H)
    if not blocks:
        queue_is_empty = [not np.any((table["submit"] <= s) & (s < table["start"])) for s in seconds]
        assert account["by_cause"]["empty_queue"] >= np.dot(idle, queue_is_empty) / H - 1e-9


def test_a_replay_leaves_each_job_on_its_nodes():
    # EASY keeps its booking from pass to pass, so planning again must not move it to other nodes.
    account = idle_causes(run(example_config("dragonfly"))).summary
    assert sum(account["by_cause"].values()) == pytest.approx(account["idle_node_hours"])


class OnNode(Policy):
    uses_nodes = True

    def __init__(self, node):
        self.node = node

    def schedule(self, system):
        for job in system.waiting:
            system.start(job, nodes=[self.node])


def test_a_replay_on_other_nodes_is_refused():
    result = simulate(jobs([0], [5], [1]), OnNode(0), cluster={"nodes": 2})
    with pytest.raises(InputError, match="job 1 runs on other nodes"):
        idle_causes(result, policy=OnNode(1))


def test_only_the_window_counts():
    result = run(example_config("drain-example"), {"metrics.window": {"start": 0, "end": "150m"}})
    assert idle_causes(result).summary["by_cause"]["job_drain"] == 4 + 3.5
