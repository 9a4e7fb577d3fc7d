import pytest

from tests.workloads.readers.samples import BATSIM, JOBCOMP, NOON, PBS, lsf_record, table
from workloads import InputError


def test_jobcomp(read):
    jobs = read(JOBCOMP)
    assert {name: values[0] for name, values in table(jobs).items()} == {
        **{"job_id": "7_2", "submit": NOON, "eligible": NOON + 30, "recorded_start": NOON + 60, "run": 600},
        **{"limit": 600, "nodes": 2, "cores": 8, "memory": 2048, "gpus": 1, "recorded_state": "timeout"},
        **{"user": "ann", "account": "lab", "queue": "long", "qos": "normal", "name": "my run NodeCnt=7"},
        **{"array": "7", "recorded_hosts": "n[1-2]"},
    }
    assert (jobs.format, jobs.skipped) == ("jobcomp", {"never started": 1})


def test_jobcomp_with_a_line_break_in_a_name(read):
    assert read(JOBCOMP.replace("my run", "my\nrun"))["name"][0] == "my\nrun NodeCnt=7"


def test_pbs_and_torque(read):
    jobs = read(PBS)
    assert table(jobs.take([0]), "job_id", "run", "recorded_state") == {
        "job_id": ["11"],
        "run": [30],
        "recorded_state": ["requeued"],
    }
    jobs = jobs.take([1, 2])
    expected = {
        "job_id": ["11#2", "12[3]"],
        "submit": [NOON + 40, NOON],
        "recorded_hosts": ["a,b", "c"],
        "array": ["", "12"],
        "eligible": [NOON + 5, NOON + 5],
        "run": [600, 600],
        "limit": [360_000, None],
        "nodes": [2, 1],
        "cores": [16, 5],
        "memory": [2048, 500],
        "exclusive": [True, False],
        "cpu_time": [3600, None],
        "account": ["big end=1 lab", ""],
        "name": ["a;b", ""],
        "recorded_state": ["completed", "cancelled"],
    }
    assert table(jobs, *expected) == expected
    assert jobs.skipped == {"summary of an array, whose tasks are jobs": 1, "never started": 1}
    assert jobs.notes["requeued attempts, each replayed as a job"] == 1


def test_lsf(read):
    jobs = read(
        lsf_record()
        + '"JOB_RESIZE" "10.1" 1 2 3\n'
        + lsf_record(22, asked='2 "x" "y"', hosts="8" + ' "a"' * 8, index=3, status=32, reason=5)
        + lsf_record(23, start=0, hosts="0", status=32)
        + lsf_record(24, newer=False)
    )
    expected = {
        "job_id": ["21", "22[3]", "24"],
        "recorded_start": [NOON + 60] * 3,
        "run": [600] * 3,
        "limit": [3600, 3600, None],
        "nodes": [2, 1, 2],
        "cores": [8] * 3,
        "cpu_time": [100] * 3,
        "name": ['say "hi"'] * 3,
        "account": ["lab"] * 3,
        "recorded_state": ["completed", "timeout", "completed"],
    }
    assert table(jobs, *expected) == expected
    assert jobs.skipped == {"never started": 1}


def test_batsim(read):
    jobs = read(BATSIM)
    assert table(jobs) == {
        "job_id": ["a", "2"],
        "submit": [1.5, 3],
        "run": [20, 90.25],
        "limit": [100, None],
        "nodes": [2, 4],
    }
    assert (jobs.machine_nodes, jobs.skipped) == (4, {"profile is not a delay": 1})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (JOBCOMP[:-120], "line 2: no SubmitTime"),
        (PBS + "01/15/2024 12:11:00;E;14.server;user=bob", "line 10: .*no end time"),
        (PBS + "01/15/20", "line 10: expected a record"),
        (lsf_record()[:80], "line 1: .*truncated"),
        (lsf_record(hosts='999999999999 "a"'), "line 1: .*incomplete"),
        (BATSIM[:-9], "not whole JSON"),
        (BATSIM.replace('"profile": "long"', '"profile": "gone"'), "the profile 'gone'"),
        ('{"jobs": [{"job_id": 1, "time": {}}]}', "not the output of sacct --json"),
        ('{"a": ' + "[" * 100_000, "not whole JSON"),
    ],
    ids=range(9),
)
def test_damaged_logs(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_options_that_do_not_apply(read):
    with pytest.raises(InputError, match="Leave out --columns"):
        read(PBS, columns=["a", "b"])
    with pytest.raises(InputError, match="Did you mean 'pbs'"):
        read(PBS, format="pbss")
    with pytest.raises(InputError, match="Did you mean 'Europe/Oslo'"):
        read(PBS, timezone="Europe/Olso")


@pytest.mark.parametrize(
    ("text", "cut_at"),
    [(lsf_record(), " 3600 "), (f"01/15/2024 12:11:00;E;1.s;ctime={NOON} start={NOON} end={NOON} user=ann\n", "nn")],
    ids=["lsf", "pbs"],
)
def test_a_record_cut_after_the_fields_that_it_needs_is_noted(read, text, cut_at):
    assert read(text).notes == {}
    assert read(text[: text.rindex(cut_at)]).notes == {"last record has no line end, and may be cut short": 1}
