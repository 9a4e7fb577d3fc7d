import json

import numpy as np
import pytest

from tests.conftest import ROOT
from workloads import InputError
from workloads.slurm.queue import read_queue
from workloads.slurm.queue_requests import request_of_options

T0 = 1_704_067_200  # 2024-01-01T00:00:00
SCONTROL = """\
JobId=7 JobName=a JobState=PENDING b
   UserId=ann(1000) GroupId=ann(1000) MCS_label=N/A
   Priority=10 Nice=0 Account=lab QOS=normal
   JobState=RUNNING Reason=None Dependency=(null)
   RunTime=00:10:00 TimeLimit=01:00:00 TimeMin=N/A
   SubmitTime=2024-01-01T00:00:00 EligibleTime=2024-01-01T00:00:00
   StartTime=2024-01-01T00:05:00 EndTime=2024-01-01T01:05:00 Deadline=N/A
   Partition=gpu AllocNode:Sid=login:1
   NodeList=g[1-2]
   NumNodes=2 NumCPUs=8 NumTasks=2 CPUs/Task=4 ReqB:S:C:T=0:0:*:*
   ReqTRES=cpu=8,mem=8G,node=2
   AllocTRES=cpu=8,mem=8G,node=2
   Command=/bin/sleep 1234 Reservation=mine
   WorkDir=/home/ann
   TresPerNode=gres/gpu:2

JobId=8 ArrayJobId=8 ArrayTaskId=1-5:2%2 ArrayTaskThrottle=2 JobName=b
   UserId=bob(1001) GroupId=bob(1001) MCS_label=N/A
   Priority=10 Nice=0 Account=lab QOS=normal
   JobState=PENDING Reason=Dependency Dependency=afterok:7(unfulfilled)
   RunTime=00:00:00 TimeLimit=1-00:00:00 TimeMin=N/A
   SubmitTime=2024-01-01T00:01:00 EligibleTime=Unknown
   StartTime=Unknown EndTime=Unknown Deadline=N/A
   Partition=cpu,big AllocNode:Sid=login:1
   NodeList=
   NumNodes=1-1 NumCPUs=1 NumTasks=1 CPUs/Task=1 ReqB:S:C:T=0:0:*:*
   MinCPUsNode=1 MinMemoryCPU=500M MinTmpDiskNode=0

JobId=5 JobName=done
   UserId=bob(1001) JobState=COMPLETED RunTime=00:00:01 TimeLimit=00:01:00 NumNodes=1
"""
HEADER = "JOBID USER PARTITION ST TIME TIME_LIMIT NODES CPUS TRES_PER_NODE SUBMIT_TIME START_TIME NODELIST DEPENDENCY"
ROWS = [
    HEADER.split(),
    [
        "7",
        "ann",
        "gpu",
        "R",
        "10:00",
        "1:00:00",
        "2",
        "8",
        "gres:gpu:2",
        "2024-01-01T00:00:00",
        "2024-01-01T00:05:00",
        "g[1-2]",
        "(null)",
    ],
    [
        "8_[1-5:2%2]",
        "bob",
        "cpu,big",
        "PD",
        "0:00",
        "1-00:00:00",
        "1",
        "1",
        "N/A",
        "2024-01-01T00:01:00",
        "N/A",
        "",
        "afterok:7(unfulfilled)",
    ],
]


def as_json(wrapped):
    def number(value):
        return {"set": value is not None, "infinite": False, "number": value or 0} if wrapped else value

    running = {"job_id": 7, "user_name": "ann", "partition": "gpu", "nodes": "g[1-2]", "tres_per_node": "gres/gpu:2"}
    running |= {"job_state": ["RUNNING"] if wrapped else "RUNNING", "array_job_id": number(0)}
    running |= {"array_task_id": number(None), "submit_time": number(T0), "start_time": number(T0 + 300)}
    running |= {"time_limit": number(60), "node_count": number(2), "cpus": number(8)}
    pending = {"job_id": 8, "user_name": "bob", "partition": "cpu,big", "dependency": "afterok:7(unfulfilled)"}
    pending |= {"job_state": ["PENDING"] if wrapped else "PENDING", "array_job_id": number(8), "nodes": ""}
    pending |= {"array_task_id": number(None), "array_task_string": "1-5:2%2", "submit_time": number(T0 + 60)}
    pending |= {"start_time": number(0), "time_limit": number(1440), "node_count": number(1), "cpus": number(1)}
    return json.dumps({"jobs": [running, pending], "last_update": number(T0 + 900)})


FORMS = {
    "scontrol": SCONTROL,
    "one line each": "\n".join(" ".join(job.split()) for job in SCONTROL.split("\n\n")),
    "from Windows": "\ufeff" + SCONTROL.replace("\n", "\r\n"),
    "json": as_json(wrapped=True),
    "older json": as_json(wrapped=False),
    "bars": "\n".join(map("|".join, ROWS)),
    "spaces": "\n".join(map(" ".join, ROWS)),
    "set right": "Mon Jan 01 00:15:00 2024\n" + "\n".join(" ".join(f"{cell:>23}" for cell in row) for row in ROWS),
    "set left": "\n".join(" ".join(f"{cell:23}" for cell in row) for row in ROWS),
}


@pytest.fixture
def read(tmp_path):
    def read(text, *arguments):
        (tmp_path / "queue").write_text(text, encoding="utf-8", newline="")
        return read_queue(tmp_path / "queue", *arguments)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_queue(read, form):
    queue = read(FORMS[form])
    names = ("job_id", "user", "queue", "run", "limit", "nodes", "cores", "gpus", "throttle", "depends")
    assert list(zip(*(queue.jobs[name].tolist() for name in names), strict=True)) == [
        ("7", "ann", "gpu", 600, 3600, 2, 8, 4, 0, ""),
        *((f"8_{task}", "bob", "cpu,big", 0, 86400, 1, 1, 0, 2, "afterok:7") for task in (1, 3, 5)),
    ]
    assert (queue.now, queue.jobs["recorded_hosts"][0]) == (T0 + 900, "g[1-2]")


def test_a_name_or_a_command_is_never_taken_for_a_field(read):
    jobs = read(SCONTROL).jobs
    assert (jobs["name"][0], jobs["reservation"][0]) == ("a JobState=PENDING b", "")
    assert jobs["memory"].tolist() == [8192, 500, 500, 500]


def test_an_earlier_now_takes_back_what_came_after_it(read):
    jobs = read(SCONTROL, T0 + 30).jobs
    assert (jobs["job_id"].tolist(), jobs["recorded_state"].tolist()) == ([7], ["pending"])


def test_local_times_follow_the_zone(read):
    assert read(SCONTROL, None, "+01:00").now == T0 + 900 - 3600


def test_the_recorded_forms_agree():
    folder = ROOT / "tests/data/slurm/campus/base/queue"
    one, other = (
        read_queue(folder / f"1798212909.{name}", 1798212909).jobs for name in ("scontrol.txt.gz", "squeue.psv")
    )
    assert len(one) == 128  # the rows that squeue printed
    for name in ("job_id", "submit", "recorded_start", "limit", "nodes", "cores", "gpus", "qos", "recorded_hosts"):
        np.testing.assert_array_equal(one[name], other[name])
    waiting = one["recorded_state"] == "pending"
    np.testing.assert_array_equal(one["throttle"][waiting], other["throttle"][waiting])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hello", "is not a queue"),
        ("JOBID PARTITION NAME USER ST TIME NODES NODELIST(REASON)\n", "lacks squeue's column TIME_LIMIT"),
        (FORMS["json"][:-20], "not whole JSON"),
        ('{"jobs": [{"job_id": 1, "state": {}}]}', "not the output of `squeue --json`"),
        (FORMS["bars"].replace("1-5:2%2]", "1,3,5,7,"), "line 3: .* cut short"),
        (FORMS["bars"].replace("1-5:2", "1-999999999"), "200,000 jobs, the limit"),
        (FORMS["bars"].replace("|R|", "|RUNN|"), "line 2: JobState=RUNN is not a state"),
        (FORMS["bars"].replace("2024-01-01T00:05:00", "Ystday 00:05"), "line 2, StartTime"),
        (SCONTROL + SCONTROL, "is there twice"),
        (SCONTROL + "JobId=9 JobName=x", "cut short"),
        ("JOBID|ST|TIME|TIME_LIMIT|NODES\n1|R|5:00|10:00|1", "Give --now"),
    ],
)
def test_bad_queues(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-N 2 --ntasks-per-node=4 -c2 -t 90 --mem 1G", {"nodes": 2, "cores": 16, "limit": 5400, "memory": 2048}),
        ("sbatch -n 6 --mem-per-cpu=100 -A lab", {"any_nodes": True, "cores": 6, "memory": 600, "account": "lab"}),
        ("-N2 --gres=gpu:a100:2 --exclusive -p x", {"gpus": 4, "gpu_type": "a100", "exclusive": True, "queue": "x"}),
    ],
)
def test_sbatch_s_options(options, expected):
    assert expected.items() <= request_of_options(options).items()


@pytest.mark.parametrize("options", ["--nodse 2", "-N two", "-t 2h", "--mem lots", "-p", "job.sh", "-J 'a"])
def test_an_option_that_would_be_ignored_is_refused(options):
    with pytest.raises(InputError):
        request_of_options(options)
