import numpy as np
import pytest

from tests.workloads.readers.samples import NOON, SACCT_ROW, SLURM, sacct, sacct_json, table
from workloads import InputError
from workloads.readers import read_trace
from workloads.readers.fields import EXPORT_COMMAND


@pytest.mark.parametrize("form", ["alloc.psv", "steps_trailing.psv", "fixed_width.txt", ".json.gz"])
def test_every_form_of_a_recording_gives_the_same_jobs(form):
    names = ("job_id", "submit", "eligible", "recorded_start", "run", "limit", "nodes", "cores", "memory", "user")
    other = read_trace(SLURM / "backfill" / f"sacct_{form}".replace("_.", "."))
    assert table(other, *names) == table(read_trace(SLURM / "backfill" / "sacct_steps.psv"), *names)


@pytest.mark.parametrize(
    ("run", "count", "wait"), [("backfill", 96, 82.9), ("reservation-flex", 106, 212.2), ("multifactor", 124, 93.2)]
)
def test_recordings_have_the_jobs_and_waits_that_slurm_reported(run, count, wait):
    jobs = read_trace([*(SLURM / run).glob("sacct_never*"), SLURM / run / "sacct_steps.psv"])
    assert jobs.read == count
    assert np.mean(jobs["recorded_start"] - jobs["submit"]) == pytest.approx(wait, abs=0.05)


def test_default_output_is_refused_with_the_export_command():
    with pytest.raises(InputError, match=r"(?s)no submit time \(Submit\).*sacct --allusers"):
        read_trace(SLURM / "backfill" / "sacct_default.txt")


@pytest.mark.parametrize(
    ("cells", "name", "expected"),
    [
        ({}, "submit", NOON),
        ({"Submit": str(NOON + 1)}, "submit", NOON + 1),
        ({"Elapsed": "2-03:04:05"}, "run", 183_845),
        ({"Elapsed": ""}, "run", 600),
        ({"Timelimit": "UNLIMITED"}, "limit", None),
        ({"Timelimit": "Partition_Limit"}, "limit", None),
        ({"TimelimitRaw": "90"}, "limit", 5400),
        ({"NCPUS": "1.50K"}, "cores", 1536),
        ({"NCPUS": "1.50K", "AllocTRES": "cpu=1540,node=2"}, "cores", 1540),
        ({"ReqMem": "5000Mc"}, "memory", 40_000),
        ({"ReqMem": "2Gn"}, "memory", 4096),
        ({"ReqMem": "1.50G"}, "memory", 1536),
        ({"ReqMem": "0n"}, "memory", None),
        ({"ReqMem": "0?"}, "memory", None),
        ({"ReqMem": f"{2**31 + 100}Mn"}, "memory", 800),
        ({"ReqMem": "1G", "AllocTRES": "cpu=8,mem=3G"}, "memory", 3072),
        ({"AllocTRES": "cpu=8,gres/gpu:a100=2,gres/gpu=2,gres/gpumem=9G"}, "gpus", 2),
        ({"AllocTRES": "cpu=8,gres/gpu:a=2,gres/gpu:b=1"}, "gpus", 3),
        ({"TotalCPU": "01:02.500"}, "cpu_time", 62.5),
        ({"TotalCPU": "00:00:00"}, "cpu_time", None),
        ({"UserCPU": "01:00.000", "SystemCPU": "00:05.000"}, "cpu_time", 65),
        ({"CPUTime": "01:20:00"}, "cpu_time", None),
        ({"Priority": "4294901758"}, "priority", 0),
        ({"State": "CANCELLED by 501"}, "recorded_state", "cancelled"),
        ({"Constraints": "ib&bigmem"}, "features", "ib,bigmem"),
        ({"Constraints": "ib&(a|b)"}, "features", "ib"),
        ({"Constraints": "a|b"}, "features", ""),
        ({"ReqNodes": "1"}, "any_nodes", True),
        ({"ReqNodes": "2"}, "any_nodes", False),
    ],
)
def test_cells(read, cells, name, expected):
    assert table(read(sacct(cells)), name) == {name: [expected]}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sbatch --ntasks=8 job.sh", {"any_nodes": True, "limit": 3600}),
        ("sbatch -n8 -N 2 job.sh", {"any_nodes": False}),
        ("sbatch --parsable -n 8 --wrap srun -N1 --time-min=9 x", {"any_nodes": True, "min_limit": None}),
        ("sbatch job.sh -n 8 --nice=5", {"any_nodes": False, "nice": 0}),
        ("sbatch -t 1-12 --time-min 90 --nice=-5 job.sh", {"limit": 129_600, "min_limit": 5400, "nice": -5}),
        ("sbatch --time=2:00:00 --time-min=1:30 --nice job.sh", {"limit": 7200, "min_limit": 120, "nice": 100}),
        ("sbatch -t 5 job.sh", {"limit": 3600}),
        ("sbatch -H --exclusive -C ib job.sh", {"exclusive": True, "features": "ib"}),
        ("sbatch --exclusive=user job.sh", {"exclusive": False}),
    ],
)
def test_submit_line(read, line, expected):
    assert table(read(sacct({"SubmitLine": line})), *expected) == {name: [value] for name, value in expected.items()}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("afterok:1", "afterok:1"),
        ("afterok:1:8,singleton", "afterok:1,afterok:7_0,singleton"),  # 8 is the task's raw id
        ("afterany:7", "afterany:7"),
        ("aftercorr:7", "afterok:7_1"),
        ("afterok:1?after:7_1+5", "afterok:1?after:7_1+5"),
        ("afterok:999", ""),
    ],
)
def test_dependencies_name_jobs_by_their_ids(read, written, expected):
    tasks = {"JobID": "7_0", "JobIDRaw": "8"}, {"JobID": "7_1", "JobIDRaw": "7"}
    jobs = read(sacct({}, *tasks, {"JobID": "9_1", "SubmitLine": f"sbatch -d {written} x"}))
    assert jobs["depends"][-1] == expected
    assert ("dependencies on jobs that are not in the log, dropped" in jobs.notes) == (not expected)


def test_steps_carry_the_cpu_time_and_are_no_jobs(read):
    steps = [{"JobID": f"7_1.{step}", "TotalCPU": "00:30.000"} for step in ("batch", "extern", "0")]
    jobs = read(sacct({"JobID": "7_1", "TotalCPU": "00:00:00"}, *steps, {"JobID": "8+0"}, {"JobID": "8+1"}))
    assert table(jobs, "job_id", "cpu_time") == {"job_id": ["7_1", "8+0", "8+1"], "cpu_time": [90, None, None]}
    assert jobs.read == 3


def test_jobs_that_never_started_or_still_run(read):
    waiting = {"End": "Unknown", "Elapsed": "00:00:00"}
    jobs = read(
        sacct(
            waiting | {"JobID": "1_[1-9:2,20%4]", "Start": "Unknown", "State": "PENDING"},
            waiting | {"Start": "None", "State": "CANCELLED by 5"},
            waiting | {"End": SACCT_ROW["Start"], "State": "CANCELLED by 5", "NodeList": "None assigned"},
            {"End": "Unknown", "State": "RUNNING"},
            {"End": SACCT_ROW["Start"], "Elapsed": "00:00:00", "State": "FAILED", "NodeList": "n1"},
        )
    )
    assert table(jobs, "job_id", "run") == {"job_id": [4, 5], "run": [600, 0]}
    assert jobs.skipped == {"never started": 3}
    assert jobs.notes["array tasks that share a row, which counts as one job"] == 6
    assert jobs.notes["still running: replayed with the run time so far"] == 1


def test_requeued_attempts_and_wrapped_ids_are_jobs_of_their_own(read):
    def on(day):
        return {name: SACCT_ROW[name].replace("-15T", f"-{day}T") for name in ("Submit", "Start", "End")}

    again = {"JobID": "1"}
    jobs = read(
        sacct({"State": "REQUEUED"}, again | on(16), on(17) | {"SubmitLine": "sbatch -d afterok:1 x"}, again | on(29))
    )
    assert table(jobs, "job_id", "depends") == {
        "job_id": ["1", "1#2", "3", "1#3"],
        "depends": ["", "", "afterok:1#2", ""],
    }


def test_dumps_joined_with_cat(read):
    jobs = read(sacct({"End": "Unknown", "Elapsed": "00:01:00", "State": "RUNNING"}) + sacct({}, {}))
    assert jobs["run"].tolist() == [600, 600]
    assert jobs.skipped == {"repeated record": 1}


@pytest.mark.parametrize("name", ["a|b", "|a||", "two\nlines", "a|b\n2|c\nd", '"quoted', "2|2|job"])
@pytest.mark.parametrize("line", ["sbatch x", "sbatch --wrap a | b", "sbatch --wrap a\nb | c\nd"])
@pytest.mark.parametrize("end", ["\n", "|\n"])
def test_bars_and_line_breaks_in_free_text(read, name, line, end):
    rows = {"JobName": name, "Constraints": "a|b", "SubmitLine": line.replace("sbatch", "sbatch -n 8")}, {}
    text = sacct(*({key: cell.replace("\n", "\v") for key, cell in row.items()} for row in rows))
    jobs = read(text.replace("\n", end).replace("\v", "\n"))
    expected = {"name": [name, "job"], "user": ["ann", "ann"], "run": [600, 600], "any_nodes": [True, False]}
    assert table(jobs, *expected) == expected


@pytest.mark.parametrize("cut", [5, 30, 75])
def test_a_cut_row_is_refused_wherever_it_stands(read, cut):
    header, first, second, third = sacct({"SubmitLine": "sbatch x"}, {}, {}).splitlines()
    for rest in ([], [third]):
        with pytest.raises(InputError, match=r"line 3: .*truncated"):
            read("\n".join([header, first, second[:cut], *rest]))


def test_commas_as_the_delimiter_with_lists_unquoted(read):
    row = {"JobName": "a,b", "ReqTRES": "cpu=8,mem=1G", "AllocTRES": "cpu=8,mem=2G,node=2", "NodeList": "n[1,3]"}
    jobs = read(sacct(row, delimiter=","))
    assert table(jobs, "name", "memory", "cores") == {"name": ["a,b"], "memory": [2048], "cores": [8]}


@pytest.mark.parametrize("end", ["\n", "|\n"])
def test_no_header(read, end):
    text = sacct({}, {}).partition("\n")[2].replace("\n", end)
    assert read(text, columns=list(SACCT_ROW))["run"].tolist() == [600, 600]
    with pytest.raises(InputError, match="name its columns: --columns"):
        read(text)
    with pytest.raises(InputError, match=r"12 fields|13 fields"):
        read(text, columns=list(SACCT_ROW)[:-2] * 2)


def test_fixed_width_with_accents_and_cut_cells(read):
    jobs = read(
        "JobID    JobName     Submit  Elapsed NNodes      State \n"
        "------ --------- ---------- -------- ------ ---------- \n"
        f"1           été {NOON} 00:10:00      2 CANCELLED+ \n"
        f"1.bat+     batch {NOON} 00:10:00      1  CANCELLED \n"
        f"2            a b {NOON} 00:20:00     16  COMPLETED\n"
    )
    assert table(jobs, "name", "nodes") == {"name": ["été", "a b"], "nodes": [2, 16]}
    assert jobs["recorded_state"].tolist() == ["cancelled", "completed"]


def test_local_times_across_clock_changes(read):
    # Oslo's clocks went from 03:00 back to 02:00 at 2023-10-29T01:00:00 UTC.
    change = 1_698_541_200

    def at(submit, start, end, elapsed):
        times = {"Submit": submit, "Start": start, "End": end}
        return {name: f"2023-10-29T{time}:00" for name, time in times.items()} | {"Elapsed": elapsed}

    text = sacct(
        at("01:00", "01:30", "03:30", "03:00:00"),
        at("02:50", "02:10", "02:20", "00:10:00"),  # it cannot have started before it was submitted
        at("01:00", "02:30", "03:10", "00:40:00"),  # its run time shows that it started in the second 02:30
        at("01:00", "02:30", "02:10", ""),
    )
    jobs = read(text, timezone="Europe/Oslo")
    assert ((jobs["recorded_start"] - change) / 60).tolist() == [-90, 10, 30, -30]
    assert (jobs["run"] / 60).tolist() == [180, 10, 40, 40]
    assert read(text).notes["ran across a clock change: give --timezone"] == 1


@pytest.mark.parametrize(
    ("written", "limit"),
    [
        ({}, 3600),
        ({"limit": None}, None),
        ({"limit": {"set": True, "infinite": False, "number": 60}, "state": ["COMPLETED"]}, 3600),
        ({"limit": {"set": True, "infinite": True, "number": 0}}, None),
    ],
)
def test_json_of_each_version(read, written, limit):
    jobs = read(sacct_json(**written))
    expected = {"limit": limit, "run": 600, "nodes": 2, "cores": 8, "gpus": 3, "recorded_state": "completed"}
    assert table(jobs, *expected) == {name: [value] for name, value in expected.items()}


def test_json_ids_are_those_of_the_text_forms(read):
    assert read(sacct_json(array={"job_id": 3, "task_id": {"set": True, "number": 0}}))["job_id"][0] == "3_0"
    assert read(sacct_json(het={"job_id": 4, "job_offset": 1}))["job_id"][0] == "4+1"


def test_the_docs_give_the_export_command_that_errors_give():
    assert EXPORT_COMMAND in (SLURM.parents[2] / "docs/reference/logs.md").read_text()


def test_a_running_jobs_cpu_time_is_not_known(read):
    running = {"JobID": "2", "State": "RUNNING", "End": "Unknown", "TotalCPU": "00:00:00"}
    jobs = read(
        sacct(
            {"TotalCPU": "01:00.000"},
            running,
            running | {"JobID": "2.batch"},
            running | {"JobID": "2.0", "TotalCPU": "00:03.000"},
        )
    )
    assert table(jobs, "cpu_time") == {"cpu_time": [60, None]}
