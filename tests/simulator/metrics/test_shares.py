import pytest

from simulator import simulate
from simulator.metrics.shares import target_shares
from tests.support import jobs


def test_an_account_is_owed_only_what_it_waited_for_below_its_target():
    # a has the machine for 360 s while b waits for it, then b for 120 s. c runs nothing in the window.
    summary = simulate(jobs([0, 0], [360, 120], [4, 4], account=["a", "b"]), cluster={"nodes": 4}).summary
    a, b = summary["account_shares"].values()
    assert (a["target"], a["delivered"], a["shortfall"]) == (0.5, 0.75, 0)
    assert (b["delivered"], b["shortfall"]) == (0.25, pytest.approx(180 / (180 + 120)))
    assert b["over_time"] == [0] * 18 + [1] * 6


def test_an_account_that_submits_little_has_no_shortfall():
    summary = simulate(jobs([0, 0], [100, 10], [3, 1], account=["a", "b"]), cluster={"nodes": 4}).summary
    assert summary["account_shares"]["b"]["shortfall"] == 0


def test_targets_come_from_the_policy_s_tree_through_any_layer():
    associations = [{"account": "a", "shares": 3}]
    policy = {"name": "ceil", "base": {"name": "slurm", "associations": associations}}
    summary = simulate(jobs([0, 0], [9, 9], [1, 1], account=["a", "b"]), policy, cluster={"nodes": 4}).summary
    assert [summary["account_shares"][name]["target"] for name in "ab"] == [0.75, 0.25]


@pytest.mark.parametrize(
    ("accounts", "targets"),
    [
        (["physics", "biology", "arts"], [0.6 * 0.25, 0.6 * 0.75, 0.4]),
        (["physics", "arts"], [0.6, 0.4]),
        (["physics", "science"], [1 / 5, 4 / 5]),  # its own user has 4 shares
        (["history", "physics"], [9 / 15, 6 / 15]),  # its parent passes it up to the root
    ],
)
def test_targets_are_shared_out_among_the_active_accounts(accounts, targets):
    associations = [
        {"account": "science", "shares": 6},
        {"account": "science", "user": "dean", "shares": 4},
        {"account": "physics", "parent": "science"},
        {"account": "biology", "parent": "science", "shares": 3},
        {"account": "arts", "shares": 4},
        {"account": "humanities", "shares": "parent"},
        {"account": "history", "parent": "humanities", "shares": 9},
    ]
    assert target_shares(accounts, associations) == pytest.approx(targets)
