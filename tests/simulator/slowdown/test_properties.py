"""What must hold for any workload, with flex, CEIL, reservations and contention alone and together."""

from math import nan

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from policies.layers.ceil import Ceil
from policies.layers.flex import Flex
from policies.layers.topology import Topology
from policies.queueing.classic import conservative, easy, fifo, wfp
from simulator import Layer, run, simulate
from simulator.config.examples import example_config
from tests.support import jobs, starts

NODES = 8
STEP = 50.0  # so that gaps are seldom whole minutes
POINTS = [[0.4, 1.0], [1.0, 1.5]]
grants = st.sampled_from(["gap", "minimum"])
periods = st.fixed_dictionaries(
    {"start": st.integers(0, 3000), "duration": st.integers(1, 500)},
    optional={"nodes": st.integers(1, NODES), "every": st.just(4000)},
)
clusters = st.fixed_dictionaries({"nodes": st.just(NODES), "reservations": st.lists(periods, max_size=1)})


@st.composite
def workloads(draw):
    """Regular and flex jobs that keep within their limits."""
    job = st.tuples(
        st.integers(0, 30),
        st.integers(0, 20),
        st.integers(1, NODES),
        st.integers(1, 5),
        st.sampled_from([nan, nan, 1, 2, 4]),
        st.sampled_from([0, 0.5, 1]),
    )
    submit, work, nodes, spare, least, sensitivity = np.array(draw(st.lists(job, min_size=4, max_size=20))).T
    return jobs(
        submit * STEP + 0.1,
        work * STEP,
        nodes,
        limit=(work + spare) * STEP,
        min_limit=least * STEP,
        checkpoint=np.where(least > 0, 10, nan),
        sensitivity=sensitivity,
    )


class Spy(Layer):
    """Notes when the base first sees each job, and the earliest start that it ever planned for it."""

    def begin(self, system):
        self.system, self.seen, self.planned = system, {}, {}
        super().begin(system)

    def on_submit(self, job):
        self.seen.setdefault(job.id, self.system.now)
        super().on_submit(job)

    def plan(self, system):
        super().plan(system)
        for job, start in system.planner.bookings.items():
            self.planned[job.id] = min(start, self.planned.get(job.id, start))


def use_over_time(table):
    times = np.unique(table[["start", "end"]])
    running = (table["start"].to_numpy()[:, None] <= times[:-1]) & (times[:-1] < table["end"].to_numpy()[:, None])
    return running, table["nodes"].to_numpy() @ running / NODES, np.diff(times)


@settings(max_examples=120)
@given(workloads(), clusters, st.sampled_from([fifo, easy, conservative]), grants)
def test_a_grant_lies_between_minimum_and_limit_and_never_passes_a_planned_start(workload, cluster, base, grant):
    spy = Spy(base())
    result = simulate(workload, Flex(spy, grant=grant), cluster=cluster)
    for job_id, rows in result.jobs.groupby("job_id"):
        limit, least = workload["limit"][job_id - 1], workload["min_limit"][job_id - 1]
        assert rows["limit"].between(np.fmin(least, limit), limit).all()
        assert (rows["end"] <= rows["start"] + rows["limit"]).all()
    began = starts(result)
    assert all(began[job_id - 1] <= planned for job_id, planned in spy.planned.items())


@settings(max_examples=120)
@given(workloads(), clusters, st.sampled_from([wfp, conservative]), grants, st.booleans())
def test_together_work_is_conserved_and_no_job_meets_a_reservation(workload, cluster, base, grant, flex_outside):
    options = {"postponable": 0.5, "patience": 400, "ceiling": 0.9}
    policy = Flex(Ceil(base(), **options), grant) if flex_outside else Ceil(Flex(base(), grant), **options)
    result = simulate(workload, policy, cluster=cluster, slowdown={"model": "curve", "points": POINTS})
    table = result.jobs
    running, use, seconds = use_over_time(table)
    factor = 1 + np.outer(workload["sensitivity"][table["job_id"] - 1], np.interp(use, *np.transpose(POINTS)) - 1)
    table["done"] = (running / factor) @ seconds
    assert table["contention_delay"].tolist() == pytest.approx(table["end"] - table["start"] - table["done"], abs=1e-6)
    for job_id, rows in table.groupby("job_id"):
        if rows["state"].iloc[-1] == "completed":
            assert rows["done"].sum() == pytest.approx(workload["run"][job_id - 1] + 10 * (len(rows) - 1), abs=1e-6)
    assert np.all((use <= 0.9) | (running.sum(axis=0) == 1))
    for block in result.schedule.blocks:
        meanwhile = table[np.minimum(table["end"], block.end) > np.maximum(table["start"], block.start)]
        reserved = set(block.node_ids or range(NODES))
        assert not any(reserved & node_set(text) for text in meanwhile["node_ids"])


def node_set(text):
    spans = [word.split("-") for word in text.split()]
    return {node for span in spans for node in range(int(span[0]), int(span[-1]) + 1)}


@given(workloads(), st.sampled_from([fifo, wfp, conservative]), st.integers(0, 300), st.sampled_from([0, 0.8]))
def test_no_job_is_postponed_beyond_its_users_patience(workload, base, patience, low):
    spy = Spy(base())
    result = simulate(workload, Ceil(spy, postponable=0.7, patience=patience, low=low), cluster={"nodes": NODES})
    assert all(spy.seen[job + 1] <= submit + patience + 1e-6 for job, submit in enumerate(workload["submit"]))
    assert result.summary["attempts"] == {"completed": len(workload)}


@settings(max_examples=40)
@given(workloads(), st.sampled_from(["compact", "spread"]))
def test_the_dragonfly_model_agrees_with_counting_every_pair_of_nodes(workload, placement):
    model = {"model": "dragonfly", "group_nodes": 3, "factor": 3}
    table = simulate(workload, Topology(Flex(), placement, 3), cluster={"nodes": NODES}, slowdown=model).jobs
    leaving = np.zeros((len(table), 3))
    for row, nodes in enumerate(map(node_set, table["node_ids"])):
        for node in nodes:
            leaving[row, node // 3] += np.mean([other // 3 != node // 3 for other in nodes])
    running, _, seconds = use_over_time(table)
    for row, job in table.iterrows():
        others = (running.T @ leaving - leaving[row]) / [3, 3, 2]
        factor = 1 + workload["sensitivity"][job["job_id"] - 1] * 2 * (others @ leaving[row]) / job["nodes"]
        assert np.sum((seconds / factor)[running[row]]) == pytest.approx(job["work"], abs=1e-6)


def test_the_combined_example_exercises_all_four():
    summary = run(example_config("combined")).summary
    assert summary["flex"]["checkpoints"] > 0
    assert summary["ceil"]["postponed_jobs"] > 0
    assert summary["contention"]["slowed_jobs"] > 0
    assert len(summary["reservations"]) > 1
    assert summary["jobs"]["rejected"] == 0
