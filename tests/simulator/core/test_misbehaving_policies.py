import importlib

import pytest

from simulator import JobView, Policy, PolicyError, RunView, simulate
from simulator.core import events
from tests.support import jobs

TWO_JOBS = jobs(submit=[3, 3], run=[5, 5], nodes=[2, 2], job_id=[71, 72])


def run_with(one_pass, **cluster):
    class Bad(Policy):
        def schedule(self, system):
            one_pass(system)

    return simulate(TWO_JOBS, Bad(), cluster={"nodes": 3, **cluster})


def start_all(system, **options):
    for job in system.waiting:
        system.start(job, **options)


def start_twice(system):
    job = system.waiting[0]
    system.start(job)
    system.start(job)


def shrink(system):
    system.waiting[0].nodes = 1


@pytest.mark.parametrize(
    ("one_pass", "message"),
    [
        (start_all, "Policy <Bad> cannot start job 72 at time 3: it needs 2 slots and 1 are free"),
        (start_twice, "cannot start job 71 at time 3: it is not waiting"),
        (lambda system: system.start(71), "a int in place of a job"),
        (lambda system: start_all(system, limit=2), "cannot grant job 71 2 s"),
        (lambda system: start_all(system, nodes=[0, 1]), "uses_nodes = True"),
        (lambda system: system.cpu_load, "uses_cpu_load = True"),
        (lambda system: system.preempt(system.waiting[0]), "cannot preempt job 71 at time 3: it is not running"),
        (lambda system: system.release(system.waiting[0]), "it is not held"),
        (lambda system: system.wake_at(system.now), "not a time in the future"),
        (lambda system: None, "stalled at time 3.*2 jobs are still waiting, the first being job 71"),
        (lambda system: 1 / 0, r"(?s)failed at time 3: ZeroDivisionError.*test_misbehaving_policies.py, line \d+"),
        (lambda system: exit(0), "SystemExit"),
        (shrink, "immutable"),
    ],
)
def test_a_bad_decision_names_the_policy_the_job_and_the_time(one_pass, message):
    with pytest.raises(PolicyError, match=message):
        run_with(one_pass)


def test_a_start_into_a_reservation_is_refused():
    with pytest.raises(PolicyError, match="runs into the reservation at 7"):
        run_with(start_all, reservations=[{"start": 4, "duration": 1}])


def test_a_policy_that_only_ever_sets_alarms_is_stopped(monkeypatch):
    monkeypatch.setattr(events, "_MAX_IDLE_TIMERS", 1000)
    with pytest.raises(PolicyError, match="woken 1,000 times"):
        run_with(lambda system: system.wake_at(system.now + 1))


def test_a_policy_that_preempts_for_ever_is_stopped():
    with pytest.raises(PolicyError, match=r"job 71 has been stopped .* will never finish"):
        run_with(lambda system: system.preempt(system.start(system.waiting[0]).job))


def test_no_view_shows_a_true_run_time():
    seen = []

    def look(system):
        for job in system.waiting:
            if system.planner.fits(job):
                run = system.start(job)
                seen.extend(getattr(job, name) for name in JobView.__struct_fields__)
                seen.extend(getattr(run, name) for name in RunView.__struct_fields__)

    class Looks(Policy):
        schedule = staticmethod(look)

    simulate(jobs([0], [1234], [1], limit=[5000]), Looks(), cluster={"nodes": 1})
    assert 5000 in seen
    assert 1234 not in seen


def test_an_installed_policy_is_blamed_for_its_own_fault(tmp_path, monkeypatch):
    (tmp_path / "site-packages").mkdir()
    source = "from simulator import Policy\nclass Faulty(Policy):\n    def schedule(self, system):\n"
    (tmp_path / "site-packages/faulty.py").write_text(source + "        system.planner.fits(None)\n")
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    with pytest.raises(PolicyError, match=r"faulty\.py, line 4, in schedule"):
        simulate(TWO_JOBS, importlib.import_module("faulty").Faulty(), cluster={"nodes": 3})
