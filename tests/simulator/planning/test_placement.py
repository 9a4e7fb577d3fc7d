"""Worked cases of where jobs go, and of what a policy may ask for."""

import numpy as np
import pytest

from simulator import Policy, PolicyError, simulate
from tests.support import jobs, starts


class Scripted(Policy):
    """Calls `script(system, *waiting)` in the first pass, and starts what fits in the later ones."""

    uses_nodes = True

    def __init__(self, script):
        self._script = script

    def schedule(self, system):
        script, self._script = self._script, None
        if script:
            script(system, *system.waiting)
        system.planner.clear()
        for job in system.waiting:
            if system.planner.fits(job):
                system.start(job)


def shared(nodes, **settings):
    return {"groups": [{"nodes": nodes, "cores": 4, "memory": "100MB"}], "shared": True, **settings}


def places(result):
    return result.jobs.sort_values("job_id").node_ids.tolist()


@pytest.mark.parametrize(
    ("placement", "expected"), [("first_fit", "0 1 0"), ("pack", "0 1 1"), ("spread", "0 1 2"), ("best_fit", "0 1 1")]
)
def test_shared_placement(placement, expected):
    workload = jobs([0] * 3, [9] * 3, [1] * 3, cores=[2, 3, 1])
    assert places(simulate(workload, cluster=shared(3, placement=placement))) == expected.split()


@pytest.mark.parametrize(
    ("placement", "size", "start", "nodes"),
    [
        ("first_fit", 2, 2, "0 2"),
        ("contiguous", 2, 2, "2-3"),
        ("best_fit", 2, 2, "6-7"),
        ("best_fit", 4, 2, "0 2-4"),
        ("contiguous", 4, 5, "0-3"),
    ],
)
def test_placement_among_holes(placement, size, start, nodes):
    # From time 1 the nodes 0, 2-4 and 6-7 are free; node 1 follows at 5.
    workload = jobs([0, 0, 0, 0, 0, 2], [1, 5, 1, 9, 1, 1], [1, 1, 3, 1, 2, size])
    policy = Scripted(None)
    result = simulate(workload, policy, cluster={"nodes": 8, "placement": placement})
    assert (starts(result)[-1], places(result)[-1]) == (start, nodes)


def test_a_booking_holds_memory_on_its_node():
    # Job 2 waits for memory alone. Job 3 fits now and leaves it slots enough, but not memory; job 4 leaves both.
    workload = jobs([0] * 4, [10, 5, 20, 20], [1] * 4, cores=[1] * 4, memory=[50, 80, 30, 20])
    assert starts(simulate(workload, "easy", cluster=shared(1))) == [0, 10, 15, 0]


def test_shapes():
    def script(system, odd, loose, exclusive):
        assert system.start(odd).node_cores.tolist() == [3, 2]
        # At 30 MB a core, the 70 MB left on each of the first two nodes hold two; node 0 has one slot.
        assert system.start(loose).node_cores.tolist() == [1, 2, 3]
        run = system.start(exclusive)
        assert (run.node_ids.tolist(), run.cores) == ([3], 4)
        assert system.free_on_nodes().tolist() == [0, 0, 1, 0]
        assert system.free_on_nodes("memory").tolist() == [40, 10, 10, 95]

    workload = jobs([0] * 3, [1] * 3, [2, 0, 1], cores=[5, 6, 1], memory=[60, 180, 5], exclusive=[0, 0, 1])
    assert simulate(workload, Scripted(script), cluster=shared(4)).jobs.nodes.tolist() == [2, 3, 1]


def test_given_nodes_are_tried_in_order_and_spare_bookings():
    def script(system, first, booked, long, short, forced):
        system.start(first, nodes=[1, 0])
        assert system.planner.book(booked) == 5  # on nodes 0 to 3
        system.start(long, nodes=np.array([3, 4]))
        system.start(short, nodes=(3, 2))
        system.start(forced, nodes=[0, 2])

    workload = jobs([0] * 5, [5, 1, 9, 5, 9], [2, 4, 1, 1, 1])
    result = simulate(workload, Scripted(script), cluster={"nodes": 5})
    assert places(result)[2:] == ["4", "3", "2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nodes": [0, 7]}, "no node 7"),
        ({"nodes": [-1, 0]}, "no node -1"),
        ({"nodes": [1, 1]}, "node 1 more than once"),
        ({"nodes": []}, "list of one or more"),
        ({"nodes": [0.5, 1]}, "list of one or more"),
        ({"nodes": [[0], [1, 2]]}, "list of one or more"),
        ({"nodes": 2}, "list of one or more"),
        ({"nodes": [1]}, "can never run on the nodes given"),
        ({"nodes": [0, 1]}, "too little is free"),
        ({"nodes": [1, 3]}, "runs into reservation 1 at 2"),
        ({"extra": True}, "needs `nodes`"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(options, message):
    def script(system, first, second):
        system.start(first)
        system.planner.book(second)
        with pytest.raises(PolicyError, match=message):
            system.start(second, **options)
        assert system.planner.bookings == {second: 0}

    cluster = {"nodes": 4, "reservations": [{"start": 2, "duration": 1, "nodes": 1}]}
    assert places(simulate(jobs([0, 0], [5, 5], [1, 2]), Scripted(script), cluster=cluster)) == ["0", "1-2"]


@pytest.mark.parametrize("sharing", [True, False])
def test_an_extra_job_holds_memory_but_no_slots(sharing):
    def script(system, regular, extra, too_large):
        system.start(regular)
        system.start(extra, nodes=[0], extra=True)
        assert (system.planner.free, system.free_on_nodes("memory").tolist()) == (0, [20])
        with pytest.raises(PolicyError, match="too little is free"):
            system.start(too_large, nodes=[0], extra=True)

    workload = jobs([0] * 3, [2, 5, 1], [1] * 3, cores=[4, 1, 1], memory=[50, 30, 80])
    assert starts(simulate(workload, Scripted(script), cluster=shared(1, shared=sharing))) == [0, 0, 5]


@pytest.mark.parametrize(("whole_nodes", "room"), [(False, np.inf), (True, 5)])
def test_a_booking_of_whole_nodes_shares_with_no_one(whole_nodes, room):
    def script(system, first, booked, small):
        system.start(first)
        assert system.planner.book(booked, whole_nodes=whole_nodes) == 5
        assert system.planner.room(small) == room

    simulate(jobs([0] * 3, [5, 5, 9], [1] * 3, cores=[2, 3, 1]), Scripted(script), cluster=shared(1))


@pytest.mark.parametrize("policy", ["easy", "conservative"])
def test_a_reservation_bars_others_and_draws_its_users(policy):
    cluster = {"nodes": 2, "reservations": [{"start": 4, "duration": 6, "nodes": "1", "users": ["ann"]}]}
    workload = jobs([0, 1, 1, 1, 5], [1, 20, 4, 3, 2], [1] * 5, user=["bob", "bob", "bob", "bob", "ann"])
    result = simulate(workload, policy, cluster=cluster)
    assert (starts(result), places(result)) == ([0, 1, 10, 1, 5], ["0", "0", "1", "1", "1"])
    assert places(simulate(jobs([0], [5], [1], user=["ann"]), policy, cluster=cluster)) == ["1"]


@pytest.mark.parametrize("policy", ["easy", "conservative"])
def test_overlapping_outages_stop_only_the_jobs_on_their_nodes(policy):
    outages = [{"start": 2, "duration": 4, "nodes": "1"}, {"start": 4, "duration": 4, "nodes": "1-2"}]
    table = simulate(jobs([0, 0], [20, 5], [1, 1]), policy, cluster={"nodes": 3, "outages": outages}).jobs
    attempts = table[["job_id", "start", "end", "node_ids"]].to_numpy().tolist()
    assert attempts == [[1, 0, 20, "0"], [2, 0, 2, "1"], [2, 2, 4, "2"], [2, 8, 13, "1"]]


@pytest.mark.parametrize("policy", ["fifo", "easy", "conservative"])
def test_no_job_starts_above_the_load_threshold(policy):
    # Job 1 keeps three of the four cores busy until 10; two jobs that use little leave the node open.
    workload = jobs([0, 1, 2], [10, 4, 4], [1] * 3, [30, 4, 4], cores=[3, 1, 1], cpu_time=[30, 1, 1])
    assert starts(simulate(workload, policy, cluster=shared(1, load_threshold=0.5))) == [0, 10, 10]


def test_a_job_goes_at_the_speed_of_its_slowest_node():
    cluster = {"groups": [{"nodes": 2, "speed": 4}, {"nodes": 1, "speed": 0.5}]}
    assert simulate(jobs([0, 0], [8, 8], [1, 2]), cluster=cluster).jobs.end.tolist() == [2, 16]
    alike = simulate(jobs([0], [8], [1]), cluster={"groups": [{"nodes": 2, "speed": 4}]})
    assert (alike.jobs.end.tolist(), alike.tracked_nodes) == ([2], False)


def test_a_booking_moves_up_when_another_node_comes_free_early():
    def script(system, first, second, third, wide):
        for job in (first, second, third):
            system.start(job)
        assert system.planner.book(wide) == 10
        system.preempt(third, requeue=False)
        system.planner.clear()
        assert system.planner.book(wide) == 5

    simulate(jobs([0] * 4, [5, 10, 20, 1], [1, 1, 1, 2]), Scripted(script), cluster={"nodes": 3})


def test_a_job_may_end_just_as_the_second_of_two_bookings_starts():
    def script(system, running, first, second, filler):
        system.start(running)
        assert [system.planner.book(first, after=3), system.planner.book(second, after=5)] == [3, 5]
        assert system.planner.room(filler) == 5

    simulate(jobs([0] * 4, [3, 20, 20, 9], [1] * 4), Scripted(script), cluster={"nodes": 2})
