"""Priority factors, against sprio and sshare of a real controller and against worked cases."""

from collections import defaultdict
from math import log

import numpy as np
import pytest
from msgspec.structs import replace

from policies.slurm.fair_share import FairShare, Usage
from policies.slurm.options import Association
from policies.slurm.scheduler import Scheduler
from policies.slurm.timer import Timer
from simulator import Layer, make_policy, simulate
from simulator.config.loading import load_config
from simulator.runs.run import prepare
from tests.policies.slurm.recordings import config_of, rows_of
from tests.support import jobs, starts
from workloads import InputError
from workloads._common.settings import convert

SPRIO = rows_of("multifactor", "sprio.psv", "time job user priority age fair_share size qos")
SSHARE = rows_of("multifactor", "sshare.psv", "time account user shares norm usage effective factor level")
# The controller recalculated 11 s into each minute: sprio gives job 8, eligible from 1798187960, an age of 85/1000 of
# 600 s. That is 51 s, so it was worked out at 1798188011, give or take the second that Slurm's times are cut to.
RECALCULATION = Timer(60, (1798188011 % 60) / 60)


@pytest.fixture(scope="module")
def scenario():
    return prepare(load_config(config_of("multifactor")))


def factors_of(associations, usage, *flags, dampening=1):
    """By user. `usage` is that of the users, in their order."""
    usage = iter(usage)
    given = [one if isinstance(one, Association) else Association(*one) for one in associations]
    tree = FairShare([replace(one, usage=next(usage)) if one.user else one for one in given], 0, flags, dampening, 0)
    tree.update(0)
    return {one.user: tree.user(one.account, one.user).factor for one in given if one.user}


def sshare_by_time():
    samples = defaultdict(dict)
    for row in SSHARE:
        if row["user"]:
            samples[int(row["time"])][row["account"].strip(), row["user"]] = row
    return samples


def charged_ends(workload):
    """This controller never charged the time between a job's last recalculation and its end.

    From 1798188037 to 1798188097 carol's usage grows by 64 CPUs for 30 s, not 60. The policy charges it, as Slurm's
    manual says, so here each job is cut short likewise.
    """
    start = workload["recorded_start"]
    return np.maximum(start, [RECALCULATION.last(time) for time in start + workload["run"]])


def test_fair_tree_gives_sshares_factors_from_its_usage(scenario):
    associations = convert(scenario.config.policy["associations"], tuple[Association, ...], "")
    keys, samples = [(one.account, one.user) for one in associations if one.user], sshare_by_time()
    assert len(samples) == 22
    for users in samples.values():
        factors = factors_of(associations, [float(users[key]["usage"]) for key in keys])
        assert list(factors.values()) == pytest.approx([float(users[key]["factor"]) for key in keys])


def test_the_classic_factors_are_sshares():
    rows = [row for row in rows_of("rules/priority-no-fair-tree", "sshare_at_end.psv") if row["RawShares"]]
    tree = [(row["Account"].strip(), row["User"], "", int(row["RawShares"])) for row in rows]
    users = [row for row in rows if row["User"]]
    factors = factors_of(tree, [float(row["RawUsage"]) for row in users], "no_fair_tree")
    assert list(factors.values()) == pytest.approx([float(row["FairShare"]) for row in users], abs=0.002)


def test_decayed_usage_follows_sshare(scenario):
    workload, usage = scenario.workload, defaultdict(lambda: Usage(600, 0, 0))
    users, cores = list(zip(workload["account"], workload["user"], strict=True)), workload["cores"]
    changes = zip([*workload["recorded_start"], *charged_ends(workload)], [*-cores, *cores], users * 2, strict=True)
    changes, ours, theirs = sorted(changes), [], []
    for time, rows in list(sshare_by_time().items())[2:]:
        while changes and changes[0][0] < time:
            when, freed, user = changes.pop(0)
            usage[user].charge(-freed, when, RECALCULATION.last(when))
        ours += [usage[user].at(RECALCULATION.last(time)) for user in rows]
        theirs += [float(row["usage"]) for row in rows.values()]
    # Slurm decays each period's usage for the whole period, where half is exact: 3.4% less at these settings.
    assert np.abs(np.subtract(ours, theirs)).sum() < 0.05 * sum(theirs)


class AsRecorded(Layer):
    """Starts each job when the controller did, and notes the policy's priorities whenever sprio ran."""

    def __init__(self, base, starts):
        super().__init__(base)
        self.starts, self.priorities = starts, {}

    def begin(self, system):
        super().begin(system)
        self.alarms = {*self.starts.values(), *(int(row["time"]) for row in SPRIO)}

    def schedule(self, system):
        while self.alarms:
            if (time := self.alarms.pop()) > system.now:
                system.wake_at(time)
        for record in self.base._ranking.ranked(system.now):
            self.priorities |= {(system.now, str(job.id)): record.priority for job in record.tasks}
        for job in system.waiting:
            if self.starts[job.id] == system.now:
                system.start(job)


def test_priorities_match_sprio(scenario):
    recorded, start = scenario.workload, scenario.workload["recorded_start"]
    workload = recorded.with_columns(submit=recorded["eligible"], run=charged_ends(recorded) - start)
    options = scenario.config.policy | {"phase": (1798188011 % 60) / 60}
    scheduler = make_policy(options).base
    assert isinstance(scheduler, Scheduler)
    policy = AsRecorded(scheduler, dict(zip(workload["job_id"].tolist(), start.tolist(), strict=True)))
    # Placing the jobs is not at issue, so the machine has the same CPUs and no memory to run short of.
    simulate(workload, policy, cluster={"nodes": 16, "cores_per_node": 8, "shared": True})
    keys = [(int(row["time"]), row["job"]) for row in SPRIO]
    errors = [
        policy.priorities[key] - int(row["priority"])
        for key, row in zip(keys, SPRIO, strict=True)
        if key in policy.priorities
    ]
    assert len(errors) >= len(SPRIO) - 2  # job 65 never started, and job 41 came in the second of its sample
    assert np.abs(errors).max() <= 1


def test_every_user_of_a_better_account_goes_first():
    tree = [("a", "", "", 3), ("b", "", "", 1), ("a", "heavy"), ("a", "idle"), ("b", "light"), ("b", "lighter")]
    # a has 75% of the shares and 70% of the usage, and b 25% and 30%.
    assert factors_of(tree, [70, 0, 20, 10]) == {"idle": 1, "heavy": 0.75, "lighter": 0.5, "light": 0.25}


def test_the_users_of_tied_accounts_are_ranked_together():
    tree = [("a", "a1"), ("a", "a2"), ("b", "b1"), ("b", "b2")]
    assert factors_of(tree, [1, 9, 4, 6]) == {"a1": 1, "b1": 0.75, "b2": 0.5, "a2": 0.25}


def test_subaccounts_no_shares_and_parent_shares():
    tree = [("top", "", "", 1), ("sub", "", "top", "parent"), ("sub", "u", "", 1), ("top", "v", "", 1)]
    tree += [("top", "none", "", 0), ("top", "pooled", "", "parent")]
    assert factors_of(tree, [1, 2, 0, 50]) == {"pooled": 1, "u": 0.75, "v": 0.5, "none": 0.25}


def test_depth_oblivious_and_dampened_factors():
    # Account a has half the shares and 3/4 of the usage: p = 1.5. Among its users, l is 4/3 and 2/3.
    tree, usage = [("a", "over"), ("a", "under"), ("b", "other")], [2, 1, 1]
    pull = 1 / (1 + (5 * log(1.5)) ** 2)
    expected = {"over": 2**-2, "under": 2 ** -(1.5 * (2 / 3) ** pull), "other": 2**-0.5}
    assert factors_of(tree, usage, "depth_oblivious") == pytest.approx(expected)
    assert factors_of(tree, usage, "no_fair_tree", dampening=2)["other"] == pytest.approx(2**-0.25)


@pytest.mark.parametrize("begin", [0, 1.8e9])
def test_usage_halves_in_a_half_life(begin):
    usage = Usage(100, 0, begin)
    usage.charge(4, begin, begin)
    usage.charge(-4, begin + 100, begin)
    at_end = 4 * 100 / log(2) / 2
    assert [usage.at(begin + 100), usage.at(begin + 300)] == pytest.approx([at_end, at_end / 4])


def test_usage_without_decay_adds_up_and_is_known_as_of_the_last_recalculation():
    usage = Usage(0, 7, 0)
    for rate, time, recalculated in [(4, 10, 0), (1, 20, 15), (-4, 30, 15)]:
        usage.charge(rate, time, recalculated)
    assert [usage.at(15), usage.at(50)] == [7 + 4 * 5, 7 + 4 * 20 + 30]


def second_to_start(options, **columns):
    """Of two jobs that wait for a third to end."""
    workload = jobs([0, 1, 2], [1000, 10, 10], columns.pop("nodes", [4, 4, 4]), **columns)
    times = starts(simulate(workload, {"name": "slurm", "backfill": False, **options}, cluster={"nodes": 4}))
    return 2 if times[1] < times[2] else 3


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ({}, {"nice": [0, 5, 0]}),
        ({"weights": {"fair_share": 100}}, {"user": ["a", "a", "b"]}),
        ({"weights": {"size": 100}}, {"nodes": [4, 3, 4]}),
        ({"weights": {"size": 100}, "favor_small": True}, {"nodes": [4, 4, 3]}),
        ({"weights": {"qos": 100}, "qos": {"high": {"priority": 7}}}, {"qos": ["", "", "high"]}),
        ({"weights": {"partition": 100}, "partitions": {"b": {"priority": 9}}}, {"queue": ["a", "a", "b"]}),
        ({"partitions": {"b": {"tier": 2}}}, {"queue": ["a", "a", "b"]}),
        ({"weights": {"age": 100}, "max_age": 1000}, {"eligible": [0, 500, 2]}),
        ({"weights": {"partition": 200, "tres": {"node": -100}}}, {"nodes": [4, 4, 3]}),
        ({"weights": {"tres": {"cpu": 1}}, "priority_flags": ["no_normal_tres"]}, {"nodes": [4, 2, 4]}),
        (
            {"weights": {"partition": 1}, "partitions": {"b": {"priority": 2}}, "priority_flags": ["no_normal_part"]},
            {"queue": ["a", "a", "b"]},
        ),
        (
            {"weights": {"fair_share": 100}, "associations": [{"account": "root", "user": "b", "usage": 5}]},
            {"user": ["a", "b", "c"]},
        ),
    ],
)
def test_each_factor_can_put_the_later_job_first(options, columns):
    assert second_to_start({}) == 2
    assert second_to_start(options, **columns) == 3


def test_a_qos_that_charges_nothing_costs_no_fair_share():
    options = {"weights": {"fair_share": 100}, "qos": {"free": {"usage_factor": 0}}}
    assert second_to_start(options, user=["a", "a", "b"], qos=["free", "", ""]) == 2


@pytest.mark.parametrize(
    ("flags", "billing"), [([], 2 + 4 + 3 + 1), (["max_tres"], 4 + 1), (["max_tres_gres"], 4 + 3 + 1)]
)
def test_billing_adds_its_terms_or_takes_the_largest(flags, billing):
    workload = jobs([0], [10], [1], cores=[2], memory=[16384], gpus=[1], licenses=["x:2"], queue=["p"])
    cluster = {"groups": [{"nodes": 1, "cores": 4, "gpus": 1}], "shared": True, "licenses": {"x": 2}}
    weights = {"cpu": 1, "mem": 0.25 / 1024, "gres/gpu": 3, "license/x": 0.5}
    policy = {"name": "slurm", "priority_flags": flags, "partitions": {"p": {"billing": weights}}}
    assert len(simulate(workload, policy | {"per_user": {"billing": billing}}, cluster=cluster).jobs) == 1
    with pytest.raises(InputError, match="billing unit"):
        simulate(workload, policy | {"per_user": {"billing": billing - 1}}, cluster=cluster)
