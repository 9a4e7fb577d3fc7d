from pathlib import Path

import pytest

from simulator import simulate
from tests.support import jobs

HEADER = (
    "job_id,workload_name,submission_time,requested_number_of_resources,requested_time,success,starting_time,"
    "execution_time,finish_time,waiting_time,turnaround_time,stretch,allocated_resources"
)


def exported(schedsim, result):
    result.save("run")
    schedsim("export", "run", "out.csv")
    header, *rows = Path("out.csv").read_text().splitlines()
    assert header == HEADER
    return [row.replace(f",{result.schedule.name},", ",", 1) for row in rows]


def test_jobs_are_written_in_batsims_columns(schedsim):
    workload = jobs([0, 0, 0, 5, 50], [10, 30, 10, 20, 0], [1, 1, 2, 3, 1], limit=[60] * 5)
    assert exported(schedsim, simulate(workload, "fifo", cluster={"nodes": 4})) == [
        "1,0,1,60,1,0,10,10,0,10,1,0",
        "2,0,1,60,1,0,30,30,0,30,1,1",
        "3,0,2,60,1,0,10,10,0,10,1,2-3",
        "4,5,3,60,1,10,20,30,5,25,1.25,0 2-3",
        "5,50,1,60,1,50,0,50,0,0,,0",
    ]


def test_each_attempt_is_a_job_that_waits_from_the_end_of_the_last(schedsim):
    result = simulate(jobs([0], [10], [1]), cluster={"nodes": 1, "outages": [{"start": 4, "duration": 5}]})
    assert exported(schedsim, result) == ["1,0,1,10,0,0,4,4,0,4,1,0", "1#2,4,1,10,1,9,10,19,5,15,1.5,0"]


def test_shared_nodes_get_a_warning(schedsim):
    simulate(jobs([0], [10], [1], cores=[1]), cluster={"nodes": 1, "cores_per_node": 2, "shared": True}).save("run")
    assert "counts a whole node for each" in schedsim("export", "run", "out.csv").stderr


@pytest.mark.parametrize(
    ("folder", "out", "words"),
    [
        ("run", "run/jobs.csv", "not an earlier export"),
        ("run", "out.swf", ".csv"),
        ("nowhere", "out.csv", "Cannot read"),
    ],
)
def test_only_an_earlier_export_is_replaced(schedsim, folder, out, words):
    exported(schedsim, simulate(jobs([0], [10], [1]), cluster={"nodes": 1}))
    before = {path: path.read_bytes() for path in Path().rglob("*.csv")}
    assert words in schedsim("export", folder, out, status=2).stderr
    schedsim("export", "run", "out.csv")
    assert {path: path.read_bytes() for path in Path().rglob("*.csv")} == before
