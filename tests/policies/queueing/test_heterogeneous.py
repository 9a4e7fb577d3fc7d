"""Min-min, max-min and sufferage."""

import random

import pytest

from simulator import run, simulate
from simulator.config.examples import example_config
from tests.simulator.planning.brute_force import random_cluster, random_jobs
from tests.support import jobs, starts
from workloads import InputError
from workloads._common.units import HOUR

RULES = {
    "min-min": lambda best, second: best,
    "max-min": lambda best, second: -best,
    "sufferage": lambda best, second: best - second,
}


def nodes_of_speed(*speeds):
    return {"groups": [{"nodes": 1, "speed": speed} for speed in speeds]}


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        # The fast node finishes each in turn at 1, 3 and 9 h; the slow one would need 2, 4 and 12 h.
        ("min-min", [(0, 1, "0"), (1, 3, "0"), (3, 9, "0")]),
        # The longest has the fast node until 6 h. The slow one takes the 4 h job, then the 2 h job (6 h against 7 h).
        ("max-min", [(4, 6, "1"), (0, 4, "1"), (0, 6, "0")]),
        # The longest loses 6 h on its second node. Then the 2 h job loses 7 − 2 h, and the 4 h job only 8 − 4 h.
        ("sufferage", [(0, 2, "1"), (2, 6, "1"), (0, 6, "0")]),
    ],
)
def test_worked_example(policy, expected):
    table = run(example_config("node-speeds"), {"policy": policy}).jobs.sort_values("job_id")
    assert list(zip(table.start / HOUR, table.end / HOUR, table.node_ids, strict=True)) == expected


def textbook(rule, submit, run_times, limits, speeds):
    """The heuristic for one-node jobs, run over all waiting jobs at every arrival and end."""
    started, on_node, now = {}, {}, 0
    while len(started) < len(submit):
        on_node = {n: j for n, j in on_node.items() if started[j] + run_times[j] / speeds[n] > now + 1e-9}
        ready = [now] * len(speeds)
        for node, job in on_node.items():
            ready[node] = started[job] + limits[job] / speeds[node]
        waiting = [job for job, time in enumerate(submit) if time <= now and job not in started]
        while waiting:
            done = {j: sorted((ready[n] + limits[j] / speed, n) for n, speed in enumerate(speeds)) for j in waiting}
            job = min(waiting, key=lambda j, done=done: rule(done[j][0][0], done[j][1][0]))
            waiting.remove(job)
            completion, node = done[job][0]
            if ready[node] == now:
                started[job], on_node[node] = now, job
            ready[node] = completion
        ends = [started[job] + run_times[job] / speeds[node] for node, job in on_node.items()]
        now = min(time for time in [*submit, *ends] if time > now)
    return [started[job] for job in range(len(submit))]


@pytest.mark.parametrize("policy", RULES)
@pytest.mark.parametrize("seed", range(10))
def test_one_node_jobs_follow_the_textbook(policy, seed):
    rng = random.Random(seed)
    speeds = [0.5, 1, 2, 4]
    submit = sorted(rng.choices([0, 5, 9, 20], k=20))
    limits = [rng.uniform(1, 20) for _ in submit]
    run_times = [limit * rng.uniform(0.3, 1) for limit in limits]
    result = simulate(jobs(submit, run_times, [1] * 20, limits), policy, cluster=nodes_of_speed(*speeds))
    assert starts(result) == pytest.approx(textbook(RULES[policy], submit, run_times, limits, speeds))


def test_a_wide_job_waits_for_fast_nodes_rather_than_take_a_slow_one():
    # Both fast nodes are free at 1, and finish it at 3. With the slow node it would run from 0.5 to 8.5.
    workload = jobs([0, 0.5], [4, 8], [1, 2])
    assert starts(simulate(workload, "min-min", cluster=nodes_of_speed(4, 4, 1))) == [0, 1]


def test_a_reserved_node_is_passed_over():
    cluster = nodes_of_speed(4, 1, 2) | {"reservations": [{"start": 1, "duration": 50, "nodes": "0"}]}
    assert simulate(jobs([0], [8], [1]), "min-min", cluster=cluster).jobs.node_ids.tolist() == ["2"]


@pytest.mark.parametrize("policy", RULES)
@pytest.mark.parametrize("seed", range(15))
def test_every_job_that_fifo_can_run_is_run(policy, seed):
    rng = random.Random(seed)
    workload, cluster = random_jobs(rng), random_cluster(rng, outages=True) | {"shared": False}
    for group in cluster["groups"]:
        group["speed"] = rng.choice([0.5, 1, 2])
    accounts = [simulate(workload, name, cluster=cluster).summary["jobs"] for name in (policy, "fifo")]
    assert accounts[0] == accounts[1]


def test_shared_nodes_are_refused():
    with pytest.raises(InputError, match="plan whole nodes"):
        simulate(jobs([0], [1], [1]), "sufferage", cluster={"nodes": 2, "shared": True})


@pytest.mark.parametrize("policy", RULES)
@pytest.mark.parametrize("seed", range(10))
def test_one_batch_gets_the_schedule_that_defines_the_heuristic(policy, seed):
    rng, speeds = random.Random(seed), [0.5, 1, 2, 4]
    times = [rng.uniform(1, 20) for _ in range(12)]
    ready, expected = [0] * len(speeds), {}
    while left := [job for job in range(len(times)) if job not in expected]:
        done = {job: sorted((ready[n] + times[job] / speed, n) for n, speed in enumerate(speeds)) for job in left}
        job = min(left, key=lambda job, done=done: RULES[policy](done[job][0][0], done[job][1][0]))
        completion, node = done[job][0]
        expected[job], ready[node] = ready[node], completion
    result = simulate(jobs([0] * 12, times, [1] * 12, times), policy, cluster=nodes_of_speed(*speeds))
    assert starts(result) == pytest.approx([expected[job] for job in range(12)])


def test_sufferage_keeps_to_its_plan_through_a_batch():
    batch = jobs([0] * 6, [48, 120, 60, 144, 72, 84], [1] * 6)
    assert starts(simulate(batch, "sufferage", cluster=nodes_of_speed(4, 2, 1))) == [0, 36, 0, 0, 66, 24]


def test_min_max_is_another_name_for_max_min():
    batch, cluster = jobs([0, 0], [10, 40], [1, 1]), nodes_of_speed(1)
    assert starts(simulate(batch, "min-max", cluster=cluster)) == [40, 0]
