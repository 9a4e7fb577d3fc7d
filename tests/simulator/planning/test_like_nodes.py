"""On identical whole nodes, tracking the nodes must change nothing."""

import random

import pytest

from policies.queueing import classic
from simulator import simulate
from tests.support import jobs, starts

MAINTENANCE = [[], [{"start": 12, "duration": 3}], [{"start": 5, "duration": 2, "every": 24}]]


@pytest.mark.parametrize("make", [classic.fifo, classic.sjf, classic.easy, classic.easy_sjbf, classic.wfp])
@pytest.mark.parametrize("seed", range(12))
def test_tracked_nodes_give_the_counted_schedule(make, seed):
    # A coarse grid of times is full of ties, zero lengths and overruns.
    rng = random.Random(seed)
    columns = (range(150), range(15), [1, 1, 1, 2, 2, 3, 5, 8, 11], range(1, 20))
    workload = jobs(*(rng.choices(options, k=80) for options in columns))

    def run(uses_nodes):
        policy = make()
        policy.uses_nodes, policy.ceiling = uses_nodes, 0.75 if seed % 4 == 0 else 1.0
        result = simulate(workload, policy, cluster={"nodes": 12, "reservations": MAINTENANCE[seed % 3]})
        assert result.tracked_nodes == uses_nodes
        return starts(result)

    assert run(True) == run(False)
