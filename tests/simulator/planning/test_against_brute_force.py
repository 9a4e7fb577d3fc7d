"""The planner against one that tries everything, with several resources, partitions and reservations."""

import random
from math import inf

import pytest

from policies.queueing import classic
from simulator import simulate
from tests.simulator.planning.brute_force import Watched, can_start, earliest, holdings_of, random_cluster, random_jobs

SEEDS = range(25)


def planned(runs):
    return [holding for run in runs for holding in holdings_of(run, run.limit_end)]


def actual(runs):
    return [holding for run in runs for holding in holdings_of(run, inf)]


@pytest.mark.parametrize("seed", SEEDS)
def test_easy_books_the_earliest_start_and_backfill_keeps_it(seed):
    def check(system, started):
        if not system.waiting:
            return
        head, machine = system.waiting[0], system.cluster
        ahead = [run for run in system.running if run not in started or run.job.index < head.index]
        promised = earliest(head, machine, planned(ahead), system.reservations, system.now)
        assert not can_start(head, machine, actual(ahead), system.reservations, system.now, system.now + head.limit)
        assert earliest(head, machine, planned(system.running), system.reservations, system.now) == promised
        system.planner.clear()
        assert system.planner.book(head) == promised
        system.planner.clear()

    rng = random.Random(seed)
    simulate(random_jobs(rng), Watched(classic.easy(), check), cluster=random_cluster(rng, outages=True))


@pytest.mark.parametrize("seed", SEEDS)
def test_conservative_gives_each_job_the_earliest_start_that_earlier_jobs_leave(seed):
    rng, runs = random.Random(seed), []
    policy = Watched(classic.conservative(), lambda system, started: runs.extend(started))
    schedule = simulate(random_jobs(rng, exact=True), policy, cluster=random_cluster(rng)).schedule
    runs.sort(key=lambda run: run.job.index)
    for position, run in enumerate(runs):
        assert run.start == earliest(
            run.job, schedule.cluster, planned(runs[:position]), schedule.blocks, run.job.submit
        )


@pytest.mark.parametrize("seed", SEEDS)
def test_fits_room_and_windows_agree(seed):
    def check(system, started):
        planner, now = system.planner, system.now
        planner.clear()
        for job in system.waiting:
            free = can_start(job, system.cluster, actual(system.running), system.reservations, now, now + job.limit)
            assert planner.fits(job) == free
        for job in system.waiting[: 1 + seed % 2]:
            planner.book(job)
        for job in system.waiting[2:]:
            room = planner.room(job)
            assert planner.fits(job) == (now + job.limit <= room)
            if planner.fits(job):
                assert any(job.claim <= slots and now + job.limit <= until for slots, until in planner.windows())
        planner.clear()

    rng = random.Random(seed)
    simulate(random_jobs(rng), Watched(classic.fifo(), check), cluster=random_cluster(rng, outages=True))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_job_is_rejected_only_if_an_empty_machine_cannot_hold_it(seed):
    rng = random.Random(seed)
    workload, cluster = random_jobs(rng), random_cluster(rng)
    result = simulate(workload, "fifo", cluster=cluster)
    for row in range(len(workload)):
        request = _Request({name: values[row] for name, values in workload.columns.items()})
        sizes = [request.nodes] if request.any_nodes else _node_counts(request, result.schedule.cluster)
        possible = any(can_start(request.on(n), result.schedule.cluster, [], [], 0, 1) for n in sizes)
        assert possible == (request.job_id in result.schedule["job_id"])


class _Request:
    def __init__(self, columns):
        vars(self).update(columns)
        self.any_nodes = self.nodes == 0

    def on(self, nodes):
        self.nodes = nodes
        return self


def _node_counts(request, cluster):
    """The nodes that it asks for, or as many as its cores need on the largest that are open to it."""
    groups = [g for g in cluster.groups if (request.queue != "ac" or g.name != "b")]
    cores = [g.cores for g in groups if request.features in ("", *g.features)]
    return [max(request.nodes, -(-request.cores // max(cores)))] if cores else []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("make", [lambda: classic.easy(depth=3), classic.conservative])
def test_overruns_outages_and_a_ceiling_leave_a_schedule_that_passes_the_audit(make, seed):
    rng, policy = random.Random(seed), make()
    policy.ceiling = 0.7

    def check(system, started):
        held = sum(run.cores for run in system.running)
        assert held <= 0.7 * system.cluster.slot_count + 1e-9 or len(system.running) == 1

    result = simulate(random_jobs(rng), Watched(policy, check), cluster=random_cluster(rng, outages=True))
    assert result.summary["jobs"]["simulated"] + result.summary["jobs"]["rejected"] == 20
