from simulator import run, simulate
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


def test_a_start_before_the_end_of_an_awaited_array_is_counted():
    listed = [
        {"job_id": "7_0", "run": 10, "nodes": 1, "array": "7"},
        {"job_id": "7_1", "run": 99, "nodes": 1, "array": "7"},
        {"job_id": "8", "run": 10, "nodes": 1, "depends": "afterok:7"},
    ]
    summary = run({"workload": {"jobs": listed}, "cluster": {"nodes": 2}, "policy": "fifo"}).summary
    assert any(line.startswith("1 jobs started before") for line in summary["warnings"])
