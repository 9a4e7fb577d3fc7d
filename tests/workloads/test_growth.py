"""The transform `grow`."""

import numpy as np
import pytest

from workloads import Workload
from workloads.transforms import apply_transforms

DAY, WEEK = 86_400, 7 * 86_400


def office_hours(weeks=8, count=4000):
    """Jobs on weekdays from 9 to 17, with heavy-tailed run times. Every other one has GPUs."""
    rng = np.random.default_rng(0)
    days = 7 * rng.integers(0, weeks, count) + rng.integers(0, 5, count)
    submit = np.sort(days * DAY + rng.integers(9 * 3600, 17 * 3600, count))
    columns = {"submit": submit, "run": np.ceil(rng.lognormal(7, 1.5, count)), "nodes": np.ones(count)}
    return Workload.from_columns(columns | {"gpus": np.arange(count) % 2 * 2, "recorded_start": submit})


def grown(jobs, factor, seed=0):
    return apply_transforms(jobs, [{"grow": {"factor": factor, "where": {"min_gpus": 1}}}], seed)


@pytest.mark.parametrize("factor", [0.5, 1.3, 2.25])
@pytest.mark.parametrize("seed", range(3))
def test_gpu_demand_grows_and_the_rest_stays(factor, seed):
    jobs = office_hours()
    more = grown(jobs, factor, seed)
    assert np.sum(more["run"] * more["gpus"]) == pytest.approx(factor * np.sum(jobs["run"] * jobs["gpus"]), rel=0.04)
    assert more["submit"][more["gpus"] == 0].tolist() == jobs["submit"][jobs["gpus"] == 0].tolist()
    assert len(set(more["job_id"])) == len(more)
    assert "recorded_start" not in more.columns


@pytest.mark.parametrize("weeks", [1, 8])
def test_the_cycle_and_the_span_stay(weeks):
    jobs = office_hours(weeks)
    submit = grown(jobs, 3)["submit"]
    assert (submit.min(), submit.max()) == (jobs["submit"].min(), jobs["submit"].max())
    assert np.all((submit % WEEK < 5 * DAY) & (submit % DAY >= 8.5 * 3600) & (submit % DAY <= 17.5 * 3600))
    assert np.bincount((submit // WEEK).astype(int)) == pytest.approx(8000 / weeks, rel=0.15)


def test_copies_depend_on_copies():
    columns = {"job_id": ["1_0", "1_1", "2", "3"], "array": ["1", "1", "", ""], "follows": ["", "", "", "2"]}
    columns |= {"depends": ["", "", "afterok:1", ""], "submit": [0, 0, 5, 5], "run": [1] * 4, "nodes": [1] * 4}
    more = apply_transforms(Workload.from_columns(columns), [{"grow": 2}], 0)
    copies = more.take(np.array(["copy" in job for job in more["job_id"]]))
    assert copies["job_id"].tolist() == ["copy-1_0", "copy-1_1", "copy-3", "copy-4"]
    assert copies["array"].tolist() == ["copy-1", "copy-1", "", ""]
    assert (copies["depends"][2], copies["follows"][3]) == ("afterok:copy-1", "copy-3")


@pytest.mark.parametrize(
    ("where", "kept"),
    [({"max_cores": 4}, [1]), ({"min_cores": 5}, [2]), ({"gpu_type": "a100"}, [2]), ({"queue": "b"}, [1])],
)
def test_conditions_on_cores_gpus_and_a_choice_of_queues(where, kept):
    columns = {"submit": [0, 0], "run": [1, 1], "cores": [4, 8], "gpu_type": ["", "a100"], "queue": ["a,b", "a"]}
    assert apply_transforms(Workload.from_columns(columns), [{"filter": where}], 0)["job_id"].tolist() == kept
