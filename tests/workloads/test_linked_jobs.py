"""Shaking, resampling and slicing keep arrays and dependencies whole."""

import numpy as np
import pandas as pd
import pytest

from workloads import Workload
from workloads.transforms import apply_transforms

DAY = 86400


def pipelines(weeks=6):
    """Each week, an array of three tasks over the week's end; another that follows it; and a job that needs both."""
    rows = []
    for week in range(weeks):
        a, b, end = str(100 * week + 1), str(100 * week + 2), 7 * DAY * (week + 1)
        rows += [(f"{a}_{task}", end - 1 + task, a, "", "ann", f"a{week}") for task in range(3)]
        rows += [(f"{b}_{task}", end + 5, b, f"aftercorr:{a}", "ann", f"b{week}") for task in range(3)]
        rows += [(str(100 * week + 3), end + DAY, "", f"afterok:{b},afterany:{a}_1", "bo", f"c{week}")]
    table = pd.DataFrame(
        [("0", 0, "", "", "ann", "first"), *rows], columns=["job_id", "submit", "array", "depends", "user", "name"]
    )
    return Workload.from_columns(dict(table.assign(run=1, nodes=1).items()))


@pytest.mark.parametrize("transform", [{"shake": "1h"}, "resample"])
@pytest.mark.parametrize("seed", range(3))
def test_every_pipeline_stays_as_it_was(transform, seed):
    given = pipelines()
    jobs = pd.DataFrame(dict(apply_transforms(given, [transform], seed).columns))
    assert jobs["job_id"].is_unique
    assert not np.array_equal(jobs["submit"], given["submit"])
    lasts = jobs[jobs["name"].str.startswith("c")]
    assert len(jobs[jobs["name"] != "first"]) == 7 * len(lasts) > 0
    for last in lasts.itertuples():
        second = jobs[jobs["array"] == last.depends.split(",")[0].removeprefix("afterok:")]
        [first_id] = {text.removeprefix("aftercorr:") for text in second["depends"]}
        first = jobs[jobs["array"] == first_id]
        assert last.depends.endswith(f"afterany:{first_id}_1")
        assert first["job_id"].tolist() == [f"{first_id}_{task}" for task in range(3)]
        assert (last.submit - first["submit"]).tolist() == [DAY + 1, DAY, DAY - 1]
        assert (last.submit - second["submit"]).tolist() == [DAY - 5] * 3


def test_a_window_does_not_cut_an_array():
    before, after = (apply_transforms(pipelines(1), [{"window": {side: "7d"}}], 0) for side in ("end", "start"))
    assert before["job_id"].tolist() == ["0", "1_0", "1_1", "1_2"]
    assert after["job_id"].tolist() == ["2_0", "2_1", "2_2", "3"]
