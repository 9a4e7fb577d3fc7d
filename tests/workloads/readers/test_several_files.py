import pytest

from tests.workloads.readers.samples import PBS, SWF, sacct, table
from workloads import InputError
from workloads.readers import read_trace


@pytest.fixture
def read_all(tmp_path):
    def read(*texts):
        paths = [tmp_path / f"part{number}" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return read_trace(paths)

    return read


@pytest.mark.parametrize("order", [1, -1])
def test_a_job_in_two_dumps_keeps_its_most_complete_record(read_all, order):
    running = {"End": "Unknown", "Elapsed": "00:01:00", "State": "RUNNING"}
    pending = {"Start": "Unknown", "End": "Unknown", "Elapsed": "00:00:00", "State": "PENDING"}
    jobs = read_all(*[sacct({}, running, pending, pending), sacct({}, {}, {}, running, {})][::order])
    assert dict(zip(jobs["job_id"], jobs["run"], strict=True)) == {1: 600, 2: 600, 3: 600, 4: 60, 5: 600}
    assert jobs.read == 5
    assert jobs.notes["jobs in more than one file, counted once"] == 4


def test_jobs_that_look_alike_within_a_file_all_stay(read_all):
    text = "submit,run,nodes\n0,5,1\n0,5,1\n"
    assert table(read_all(text, text + "0,5,1\n0,6,1\n"), "run") == {"run": [5, 5, 5, 6]}


def test_a_dependency_reaches_into_another_file(read_all):
    jobs = read_all(sacct({}), sacct({"JobID": "2", "SubmitLine": "sbatch -d afterok:1 x"}))
    assert jobs["depends"].tolist() == ["", "afterok:1"]


def test_swf_files_with_their_own_start_times(read_all):
    jobs = read_all("; UnixStartTime: 900000000\n" + SWF, "; UnixStartTime: 900001000\n" + SWF)
    assert table(jobs, "job_id", "submit") == {"job_id": ["1", "2", "1#2", "2#2"], "submit": [0, 5, 1000, 1005]}


def test_formats_do_not_mix(read_all):
    with pytest.raises(InputError, match=r"part0 is swf and .*part1 is pbs"):
        read_all(SWF, PBS)
