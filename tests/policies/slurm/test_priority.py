"""Priority factors, against sprio and sshare of a real controller and against worked cases."""

from collections import defaultdict
from math import log

import numpy as np
import pytest

from policies.slurm.accounts import Accounts
from policies.slurm.fair_tree import FairTree
from policies.slurm.options import Association, Qos, Weights
from policies.slurm.priority import Formula, PriorityQueue
from policies.slurm.timer import Timer
from policies.slurm.usage import DecayedUsage
from simulator import JobView, RunView, simulate
from simulator.config.loading import load_config
from simulator.runs.run import prepare
from tests.policies.slurm.recordings import config_of, rows_of
from tests.support import jobs, starts
from workloads._common.settings import convert

SPRIO = rows_of("multifactor", "sprio.psv", "time job user priority age fair_share size qos")
SSHARE = rows_of("multifactor", "sshare.psv", "time account user shares norm usage effective factor level")
# The controller recalculated 11 s into each minute: sprio gives job 8, eligible from 1798187960, an age of 85/1000 of
# 600 s. That is 51 s, so it was worked out at 1798188011, give or take the second that Slurm's times are cut to.
RECALCULATION = Timer(60, (1798188011 % 60) / 60)


@pytest.fixture(scope="module")
def scenario():
    return prepare(load_config(config_of("multifactor")))


def recorded_tree(scenario):
    return FairTree(Accounts(convert(scenario.config.policy["associations"], tuple[Association, ...], "")))


def sshare_by_time():
    samples = defaultdict(dict)
    for row in SSHARE:
        if row["user"]:
            samples[int(row["time"])][row["account"].strip(), row["user"]] = row
    return samples


def recorded_events(workload):
    """(time, what, row), in order.

    This controller never charged the time between a job's last recalculation and its end: from 1798188037 to
    1798188097 carol's usage grows by 64 CPUs for 30 s, not 60. The policy charges it, as Slurm's manual says, so here
    each job is cut short likewise.
    """
    eligible, start = workload["eligible"], workload["recorded_start"]
    end = np.maximum(start, [RECALCULATION.last(time) for time in start + workload["run"]])
    times = {"1 eligible": eligible, "2 start": start, "3 end": end}
    return sorted((time, what, row) for what, column in times.items() for row, time in enumerate(column.tolist()))


def test_fair_tree_gives_sshares_factors_from_its_usage(scenario):
    tree, samples = recorded_tree(scenario), sshare_by_time()
    assert len(samples) == 22
    for users in samples.values():
        factors = tree.factors(np.array([float(users[key]["usage"]) for key in tree.users]))
        assert factors.tolist() == pytest.approx([float(users[key]["factor"]) for key in tree.users])


def test_decayed_usage_follows_sshare(scenario):
    workload, tree, usage = scenario.workload, recorded_tree(scenario), DecayedUsage(600)
    for time, what, row in recorded_events(workload):
        change = {"2 start": usage.start, "3 end": usage.stop}.get(what)
        if change:
            change(tree.number(workload["account"][row], workload["user"][row]), workload["cores"][row], time)
    ours, theirs = [], []
    for time, users in list(sshare_by_time().items())[2:]:
        ours += usage.at(RECALCULATION.last(time), len(tree.users)).tolist()
        theirs += [float(users[key]["usage"]) for key in tree.users]
    # Slurm decays each period's usage for the whole period, where half is exact: 3.4% less at these settings.
    assert np.abs(np.subtract(ours, theirs)).sum() < 0.05 * sum(theirs)


def test_factors_match_sprio(scenario):
    options, workload = scenario.config.policy, scenario.workload
    weights, qos = Weights(**options["weights"]), convert(options["qos"], dict[str, Qos], "")
    formula = Formula(weights, options["max_age"], options["half_life"], RECALCULATION, False, {}, qos)
    queue = PriorityQueue(formula, recorded_tree(scenario), scenario.config.cluster)
    named = {name: workload[name].tolist() for name in ("user", "account", "qos", "any_nodes")}
    views = [
        JobView(row, job_id, 0, 60, 1, cores, cores, **{name: values[row] for name, values in named.items()})
        for row, (job_id, cores) in enumerate(zip(workload["job_id"], workload["cores"].tolist(), strict=True))
    ]
    by_id, events, waiting, errors = {view.id: view for view in views}, recorded_events(workload), set(), []
    for sample in SPRIO:
        while events[0][0] < int(sample["time"]):
            time, what, row = events.pop(0)
            job = views[row]
            if what == "1 eligible":
                queue.add(job, "", time)
                waiting.add(job)
            elif what == "2 start":
                queue.start(RunView(job, row, time, time + 60, 1, job.cores))
            else:
                queue.end(job, time)
        if (job := by_id.get(sample["job"])) in waiting and workload["recorded_start"][job.index] >= int(
            sample["time"]
        ):
            factors = queue.factors(job, "", int(sample["time"]))
            errors.append([getattr(factors, name) - int(sample[name]) for name in ("age", "fair_share", "size", "qos")])
    age, fair_share, size, qos = np.abs(errors).T
    assert len(errors) == len(SPRIO) - 2  # job 65 never started, and job 41 came in the second of its sample
    assert size.max() <= 0.5
    assert qos.max() == 0
    assert age.max() <= 0.5
    assert fair_share.max() <= 0.5


def factors_of(associations, usage):
    tree = FairTree(Accounts([Association(*fields) for fields in associations]))
    return dict(zip((user for _, user in tree.users), tree.factors(np.array(usage, float)).tolist(), strict=True))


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


@pytest.mark.parametrize("begin", [0, 1.8e9])
def test_usage_halves_in_a_half_life(begin):
    usage = DecayedUsage(100)
    usage.start(0, 4, begin)
    usage.stop(0, 4, begin + 100)
    at_end = 4 * 100 / log(2) / 2
    assert usage.at(begin + 100, 2).tolist() == pytest.approx([at_end, 0])
    assert usage.at(begin + 300, 2).tolist() == pytest.approx([at_end / 4, 0])


def test_usage_without_decay_adds_up():
    usage = DecayedUsage(0)
    usage.start(0, 4, 10)
    usage.start(0, 1, 20)
    usage.stop(0, 4, 30)
    assert usage.at(50, 1).tolist() == [4 * 20 + 30]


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
    ],
)
def test_each_factor_can_put_the_later_job_first(options, columns):
    assert second_to_start({}) == 2
    assert second_to_start(options, **columns) == 3


def test_a_qos_that_charges_nothing_costs_no_fair_share():
    options = {"weights": {"fair_share": 100}, "qos": {"free": {"usage_factor": 0}}}
    assert second_to_start(options, user=["a", "a", "b"], qos=["free", "", ""]) == 2
