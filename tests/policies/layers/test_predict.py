import numpy as np
import pytest

from simulator import Predictor, simulate
from tests.support import jobs, starts
from workloads import InputError, read_trace

MACHINES = {"counted": {"nodes": 2}, "real": {"nodes": 2, "placement": "best_fit"}}
each_machine = pytest.mark.parametrize("cluster", MACHINES.values(), ids=MACHINES)


def after_two_short_jobs(run, last=103):
    """Ada's first two jobs take 10 s. From 100, bo holds one node until 200, and cy waits for both."""
    users = ["ada", "ada", "bo", "cy", "ada", "di"]
    submit, limits = [0, 0, 100, 101, 102, last], [1000, 1000, 100, 50, 1000, 500]
    return jobs(submit, [10, 10, 100, 50, run, 5], [1, 1, 1, 2, 1, 1], limits, user=users)


@each_machine
def test_a_job_predicted_to_be_short_is_backfilled(cluster):
    assert starts(simulate(after_two_short_jobs(10), "easy-sjbf", cluster=cluster))[3:5] == [200, 250]
    assert starts(simulate(after_two_short_jobs(10), "easy++", cluster=cluster))[3:5] == [200, 102]


@each_machine
def test_a_wrong_prediction_is_extended_and_ends_no_job(cluster):
    """Ada's job is expected to end at 112, 172, 412 and then at its limit, 1,102. Only then does di's 500 s fit."""
    assert starts(simulate(after_two_short_jobs(800, last=411), "easy++", cluster=cluster))[3:] == [902, 102, 952]
    result = simulate(after_two_short_jobs(800, last=412), "easy++", cluster=cluster)
    assert starts(result)[3:] == [902, 102, 412]
    assert set(result.jobs["state"]) == {"completed"}


@each_machine
def test_a_reservation_bars_a_job_by_its_limit(cluster):
    log = jobs([0, 0, 100], [10, 10, 900], [1, 1, 1], [20, 20, 1000], user=["ada"] * 3)
    result = simulate(log, "easy++", cluster=cluster | {"reservations": [{"start": 500, "duration": 100}]})
    assert starts(result)[2] == 600


def test_a_users_predictor_is_loaded_from_a_file(tmp_path):
    source = "from simulator import Predictor\nclass Short(Predictor):\n    def predict(self, job): return 100\n"
    (tmp_path / "short.py").write_text(source)
    log = jobs([0, 0, 0], [100, 10, 10], [1, 2, 1], [100, 10, 500], user=["a", "b", "c"])
    policy = {"name": "predict", "predictor": f"{tmp_path}/short.py:Short"}
    assert starts(simulate(log, policy, cluster={"nodes": 2})) == [0, 100, 0]


def test_a_prediction_that_is_no_time_is_refused():
    class Lost(Predictor):
        def predict(self, job):
            return float("nan")

    with pytest.raises(InputError, match="Lost predicts nan s for job 1"):
        simulate(jobs([0], [1], [1]), {"name": "predict", "predictor": Lost()}, cluster={"nodes": 1})


@pytest.mark.parametrize(
    ("policy", "exact", "published"),
    [("easy", False, 92.58), ("easy-sjbf", False, 69.41), ("easy-sjbf", True, 49.85), ("easy++", False, 63.50)],
)
def test_kth_gives_the_published_bounded_slowdowns(shared, policy, exact, published):
    """Gaussier, Glesser, Reis and Trystram's, with requested processors, no empty jobs and runs cut at their limit."""
    log = read_trace(shared / "traces/swf/KTH-SP2-1996-2.swf.gz")
    log = log.keep(log["run"] > 0, "empty")
    run, asked = np.fmin(log["run"], log["limit"]), log["requested_cores"]
    log = log.with_columns(run=run, limit=run if exact else log["limit"], cores=np.where(asked, asked, log["cores"]))
    assert simulate(log, policy).summary["mean_bounded_slowdown"] == pytest.approx(published, rel=0.02)
