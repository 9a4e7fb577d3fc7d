import math

import numpy as np
import pytest

from simulator.studies.validate import formulas
from simulator.studies.validate.queues import QUEUES, delay_interval, queue_workload


def test_formulas_on_worked_cases():
    assert formulas.mm1_wait(0.8) == pytest.approx(4)
    assert formulas.mmc_wait(0.8, 1) == pytest.approx(4)
    assert formulas.mmc_wait(0.8, 2) == pytest.approx(0.8**2 / (1 - 0.8**2))
    assert formulas.mg1_wait(0.8, cv=0) == pytest.approx(2)  # constant run times halve the wait
    assert formulas.processor_sharing_delay(0.8) == pytest.approx(1 / (1 - 0.8) - 1)


def test_erlang_c_equals_its_textbook_sum():
    offered, servers = 3.2, 4
    waiting = offered**servers / math.factorial(servers) / (1 - 0.8)
    chance = waiting / (waiting + sum(offered**k / math.factorial(k) for k in range(servers)))
    assert formulas.mmc_wait(0.8, servers) == pytest.approx(chance / (servers - offered))


def test_shortest_first_is_the_limit_of_cobhams_priority_classes():
    edges = np.linspace(0, 30, 30_001)
    shares = -np.diff(np.exp(-edges))
    loads = np.cumsum(0.8 * shares * (edges[1:] + edges[:-1]) / 2)
    waits = 0.8 / ((1 - loads) * (1 - np.append(0, loads[:-1])))
    assert formulas.shortest_first_wait(0.8) == pytest.approx(np.sum(shares * waits), rel=1e-4)


def lindley_waits(workload):
    walk = np.append(0, np.cumsum(workload["run"][:-1] - np.diff(workload["submit"])))
    return walk - np.minimum.accumulate(walk)


@pytest.mark.parametrize("load", [0.5, 0.8])
def test_intervals_cover_as_often_as_they_claim_and_catch_an_error_of_a_tenth(load):
    queue, covered = QUEUES[0], 0
    for seed in range(100):
        workload = queue_workload(queue, load, seed)
        waits = lindley_waits(workload)
        covered += delay_interval(waits, workload, queue, load, 0.8).contains(queue.formula(load))
        for error in (0.9, 1.1):
            assert not delay_interval(error * waits, workload, queue, load, 0.9999).contains(queue.formula(load))
    assert abs(covered - 80) <= 3 * 4  # Binomial(100, 0.8) has a standard deviation of 4
