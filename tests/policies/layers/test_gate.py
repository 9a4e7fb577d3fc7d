"""A layer may hold, release or reject any waiting job, over any base, at any point of a pass."""

import random

import pytest
from hypothesis import given, settings, strategies as st

from simulator import JobState, Layer, make_policy, simulate
from simulator.config.plugins import installed_policies
from tests.support import crowded_workloads, jobs, starts

PILOTS = {"groups": [{"nodes": 2, "cores": 8, "memory": "64GB", "swap": "64GB"}], "shared": True}
SPECS = {"topology": {"name": "topology", "group_nodes": 4}}
NEED_A_FITTED_CONFIG = {"twin", "power-cap"}


class Meddler(Layer):
    """Holds and rejects at random, and notes each start of a job that it holds."""

    def __init__(self, base, seed, passes_on):
        super().__init__(base)
        self.chance, self.passes_on = random.Random(seed), passes_on
        self.mine, self.rejected, self.started, self.wrongly_started = {}, set(), set(), []

    def begin(self, system):
        self.system = system
        super().begin(system)

    def meddle(self):
        for job in self.system.waiting:
            draw = self.chance.random()
            if self.system.state(job) is not JobState.WAITING or job.id == 1:
                continue
            if draw < 0.03:
                self.rejected.add(job.id)
                self.system.reject(job, "by chance")
            elif draw < 0.2 and job.index not in self.mine:
                self.mine[job.index] = job, self.system.now + 3
                self.system.hold(job, "by chance")
                self.system.wake_at(self.system.now + 3)

    def let_go(self):
        for job, until in list(self.mine.values()):
            if job is not None and until <= self.system.now:
                self.mine[job.index] = None, until
                self.system.release(job)
                if self.passes_on:
                    self.base.on_submit(job)

    def on_submit(self, job):
        self.meddle()
        super().on_submit(job)

    def on_start(self, run):
        self.started.add(run.job.id)
        if self.mine.get(run.job.index, [None])[0] is not None:
            self.wrongly_started.append(run.job.id)
        self.meddle()

    def schedule(self, system):
        steps = [self.meddle, self.let_go, lambda: self.base.schedule(system)]
        self.chance.shuffle(steps)
        for step in steps:
            step()
        system.repeat_pass()


@pytest.mark.parametrize("base", sorted(set(installed_policies()) - NEED_A_FITTED_CONFIG))
@settings(max_examples=12)
@given(workload=crowded_workloads(), seed=st.integers(0, 1000), passes_on=st.booleans())
def test_holds_and_rejections_are_obeyed_by_every_base(base, workload, seed, passes_on):
    count = len(workload)
    depends = [f"afterany:{index}" if index % 4 == 3 else "" for index in range(count)]
    workload = workload.with_columns(depends=depends, min_limit=[-1 if index % 3 else 10 for index in range(count)])
    if base in ("pilot", "alice"):
        workload = workload.with_columns(cores=workload["nodes"], nodes=[1] * count)
    layer = Meddler(make_policy(SPECS.get(base, base)), seed, passes_on)
    result = simulate(workload, layer, cluster=PILOTS if base in ("pilot", "alice") else {"nodes": 8})
    assert layer.wrongly_started == []
    assert set(result.jobs["job_id"]) == layer.started == set(range(1, count + 1)) - layer.rejected


@pytest.mark.parametrize("base", ["fifo", "easy", "conservative", "slurm"])
def test_rejecting_the_head_after_the_pass_lets_the_next_job_start(base):
    class Impatient(Layer):
        def schedule(self, system):
            super().schedule(system)
            for job in system.waiting:
                if job.nodes == 2:
                    system.reject(job, "too large")

    log = jobs([0, 1, 1], [100, 10, 500], [1, 2, 1])
    assert starts(simulate(log, Impatient(make_policy(base)), cluster={"nodes": 2})) == [0, 1]


def test_every_layer_hears_of_starts_and_withdrawals():
    heard = []

    class Listener(Layer):
        def on_start(self, run):
            heard.append(("start", run.job.id))

        def on_withdraw(self, job):
            heard.append(("withdraw", job.id))

    log = jobs([0, 0], [5, 5], [1, 1], depends=["", "afterok:1"])
    simulate(log, Listener(Listener(make_policy("dependencies"))), cluster={"nodes": 2})
    assert heard == [event for event in [("withdraw", 2), ("start", 1), ("start", 2)] for _ in range(2)]
