from simulator import simulate
from tests.support import jobs

# Job 2 needs job 1's end and job 3 is not yet eligible. Job 4 needs only job 1's start, and job 5 either end.
HELD = jobs(
    submit=[0, 0, 0, 0, 20, 0],
    run=[10, 1, 1, 1, 1, 50],
    nodes=[1] * 6,
    depends=["", "afterok:1", "", "after:1", "afterany:1?afterany:6", ""],
    eligible=[0, 99, 5, 99, 99, 0],
)


def test_a_policy_that_ignores_holds_draws_a_warning():
    (warning,) = simulate(HELD, "easy", cluster={"nodes": 6}).summary["warnings"]
    assert warning.startswith("2 jobs started before they were eligible")


def test_the_advised_policy_draws_none():
    assert simulate(HELD, {"name": "dependencies", "base": "easy"}, cluster={"nodes": 6}).summary["warnings"] == []
