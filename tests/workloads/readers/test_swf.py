import hashlib
import subprocess
import sys

import pytest

from tests.workloads.readers.samples import SWF, table
from workloads import InputError


def row(job=1, submit=0, run=10, size=1, status=1, queue=-1, partition=-1):
    return f"{job} {submit} 0 {run} {size} -1 -1 -1 -1 -1 {status} -1 -1 -1 {queue} {partition} -1 -1\n"


def test_fields(read):
    jobs = read(SWF)
    assert table(jobs) == {
        "job_id": [1, 2],
        "submit": [0, 5],
        "run": [100, 30],
        "limit": [200, None],
        "cores": [4, 8],
        "requested_cores": [2, 8],
        "memory": [8, 8],  # 4 × 2048 KB used, and 8 × 1024 KB requested
        "user": ["7", "8"],
        "account": ["3", "3"],
        "queue": ["1", "2"],
        "recorded_start": [10, None],
        "recorded_state": ["completed", "cancelled"],
        "cpu_time": [200, None],
    }
    assert (jobs.format, jobs.machine_nodes, jobs.machine_cores, jobs.dated) == ("swf", 4, 16, False)
    assert jobs.sha256 == hashlib.sha256(SWF.encode()).hexdigest()
    assert jobs.notes == {"size taken from the requested processors": 1, "memory taken from the used memory": 1}


def test_unusable_jobs_are_counted_and_the_rest_stay_in_file_order(read):
    jobs = read(row(1, 9) + row(2, submit=-1) + row(3, run=-1) + row(4, size=-1) + row(5, 3, run=0))
    assert jobs["job_id"].tolist() == [1, 5]
    assert jobs.skipped == {"no submit time": 1, "no run time": 1, "no size": 1}


def test_times_stay_as_written(read):
    relative, epoch = read("; UnixStartTime: 900000000\n" + row(submit=7)), read(row(submit=1_600_000_000))
    assert (relative["submit"][0], relative.dated) == (7, False)
    assert (epoch["submit"][0], epoch.dated) == (1_600_000_000, True)


def test_partition_stands_in_for_the_queue(read):
    assert read(row(partition=4))["queue"].tolist() == ["4"]


@pytest.mark.parametrize("statuses", [(0, 0), (0, 143)])
def test_a_status_that_says_nothing_is_not_read_as_failure(read, statuses):
    assert "recorded_state" not in read(row(1, status=statuses[0]) + row(2, status=statuses[1])).columns


def test_partial_runs_do_not_count_twice(read):
    assert read(row(run=30) + row(run=10, status=2) + row(run=20, status=3))["run"].tolist() == [30]


def test_fractions_extra_columns_and_comments_between_rows(read):
    jobs = read(row(1, 0.25) + "; a remark\n\n# another\n" + row(2, 1).replace("\n", " 77 78\n"))
    assert jobs["submit"].tolist() == [0.25, 1]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("3 9 0 10", "line 6: 4 fields.*truncated"),
        (row(run="ten"), "line 6: field 4 is 'ten'"),
        (row(run="nan"), "line 6: field 4 is 'nan'"),
        (row(run="1e300"), "too large for seconds"),
        (row(size=1.5), "whole numbers"),
    ],
)
def test_bad_rows(read, last, message):
    with pytest.raises(InputError, match=message):
        read(SWF + last)


def test_the_line_at_fault_is_right_deep_in_a_file(read):
    with pytest.raises(InputError, match="line 20001:"):
        read(row() * 20_000 + "1 2 3\n")


def test_a_header_alone_holds_no_jobs(read):
    with pytest.raises(InputError, match="holds no jobs"):
        read("; Version: 2.2\n")


def test_neither_pandas_nor_another_reader_is_imported(tmp_path):
    (tmp_path / "log").write_text(SWF)
    code = (
        "import sys; from workloads.readers import read_trace; read_trace('log');"
        "assert not {'pandas', 'workloads.readers.tables'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_an_endless_limit_is_no_limit(read):
    jobs = read(SWF.replace(" 200 ", " 1e300 "))
    assert "limit" not in jobs.columns
    assert jobs.notes["limits of over 3,000 years, read as no limit"] == 1
