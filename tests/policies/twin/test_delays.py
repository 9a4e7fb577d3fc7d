"""Holds, dependencies and latency, and what a twin says of itself."""

import pytest

from simulator import simulate
from tests.policies.twin.test_scheduler import twin
from tests.support import jobs, starts
from workloads import InputError


def said(result):
    return " ".join(warning for warning in result.summary["warnings"] if warning.startswith("This twin"))


@pytest.mark.parametrize(("hold", "share", "warned"), [(30, 0.3, False), (50, 0.5, True), (400, 1.0, True)])
def test_the_imposed_share_is_the_holds_over_all_wait(hold, share, warned):
    result = twin(jobs([0, 0], [100, 10], [8, 8]), holds={"rows": [{"job_id": 2, "hold": hold}]})
    assert starts(result) == [0, max(100, hold)]
    assert result.summary["twin"]["imposed_share"] == pytest.approx(share)
    assert ("could not explain" in said(result)) == warned


@pytest.mark.parametrize(
    ("fitted", "words"),
    [
        ({"tenfold_share": 0.8}, "80% of its wait on a machine ten times"),
        ({"mean_wait": 20}, "In overload only the direction"),
        ({"mean_wait_relative_error": -0.6}, "missed its own log's waits by 60%"),
        ({"tenfold_share": 0.7, "mean_wait": 30, "moving_mean_relative_error": 0.3}, ""),
    ],
)
def test_what_the_fit_measured_reaches_every_run(fitted, words):
    warnings = said(twin(jobs([0, 0], [100, 10], [8, 8]), fitted=fitted))
    assert words in warnings if words else not warnings


def test_a_dependency_waits_for_the_simulated_end_even_if_its_target_comes_later():
    rows = {"rows": [{"job_id": 1, "after": 2}, {"job_id": 3, "after": 1}]}
    assert starts(twin(jobs([0, 60, 61], [10, 2000, 10], [1] * 3), dependencies=rows)) == [2060, 60, 2070]


def test_a_dependency_on_an_absent_job_is_dropped_with_a_warning():
    result = twin(jobs([0], [10], [1]), dependencies={"rows": [{"job_id": 1, "after": 7}]})
    assert starts(result) == [900]
    assert "dropped 1 dependencies" in said(result)


def test_a_dependency_outlasts_a_requeue():
    policy = {"name": "twin", "dependencies": {"rows": [{"job_id": 2, "after": 1}]}}
    cluster = {"nodes": 4, "outages": [{"start": 50, "duration": 10}]}
    assert starts(simulate(jobs([0, 1], [100, 10], [1, 1]), policy, cluster=cluster)) == [0, 160]


def test_latency_follows_holds_and_dependencies():
    options = {"holds": {"rows": [{"job_id": 2, "hold": 20}]}, "dependencies": {"rows": [{"job_id": 3, "after": 1}]}}
    assert starts(twin(jobs([0] * 3, [100] * 3, [1] * 3), latency=[7], **options)) == [7, 27, 114]


def test_the_logs_own_eligible_times_are_obeyed_on_request():
    workload = jobs([0], [10], [1], eligible=[50])
    assert starts(twin(workload)) == [0]
    assert starts(twin(workload, logged_holds=True)) == [50]


def test_the_logs_eligible_times_are_imposed_too_unless_their_cause_is_simulated():
    workload = jobs([0] * 3, [100] * 3, [1] * 3, eligible=[0, 300, 100], depends=["", "", "afterany:1"])
    result = twin(workload, logged_holds=True)
    assert starts(result) == [0, 300, 100]
    assert result.summary["twin"]["imposed_share"] == result.summary["twin"]["logged_share"] == 0.75
    assert "They are the log's own eligible times, and" in said(result)
    assert twin(workload, latency=[10]).summary["twin"]["imposed_share"] == 0


def test_a_hold_on_another_users_job_of_that_id_is_not_applied():
    result = twin(jobs([0], [10], [1], user=["bob"]), holds={"rows": [{"job_id": 1, "user": "ann", "hold": 99}]})
    assert starts(result) == [0]
    assert "0 of 1 holds" in said(result)


def test_a_table_is_read_as_a_spreadsheet_saves_it(tmp_path):
    table = tmp_path / "holds.csv"
    table.write_bytes(b"\xef\xbb\xbfhold,job_id,user\r\n30,1,'=ann\r\n,,\r\n")
    assert starts(twin(jobs([0], [10], [1], user=["=ann"]), holds={"table": str(table)})) == [30]
    table.write_text("job_id,hold\n1,30\n2,soon\n")
    with pytest.raises(InputError, match=r"holds\.csv, line 3: .*hold"):
        twin(jobs([0], [10], [1]), holds={"table": str(table)})
