"""A small log in each format, and a way to read text as a file."""

import json
from pathlib import Path

from workloads.readers import read_trace

SLURM = Path(__file__).resolve().parents[2] / "data" / "slurm"
LOGS = SLURM.with_name("logs")
NOON = 1_705_320_000  # 2024-01-15T12:00:00 UTC: 19,737 days and 12 hours

SWF = """\
; Version: 2.2
;   MaxNodes: 4
; MaxProcs: 16
1 0 10 100 4 50 2048 2 200 -1 1 7 3 -1 1 -1 -1 -1
2 5 -1 30 -1 -1 -1 8 -1 1024 5 8 3 -1 2 -1 -1 -1
"""

SACCT_ROW = {
    "JobID": "1",
    "JobIDRaw": "",
    "JobName": "job",
    "User": "ann",
    "Submit": "2024-01-15T12:00:00",
    "Start": "2024-01-15T12:01:00",
    "End": "2024-01-15T12:11:00",
    "Elapsed": "00:10:00",
    "Timelimit": "01:00:00",
    "NNodes": "2",
    "NCPUS": "8",
    "State": "COMPLETED",
}


def sacct(*rows, delimiter="|"):
    """A dump of rows that each differ from `SACCT_ROW` as given. Ids count from 1."""
    header = list(dict.fromkeys([*SACCT_ROW, *(name for row in rows for name in row)]))
    full = [SACCT_ROW | {"JobID": str(number)} | row for number, row in enumerate(rows, 1)]
    lines = [header, *([row.get(name, "") for name in header] for row in full)]
    return "".join(delimiter.join(cells) + "\n" for cells in lines)


CSV = """\
Job ID,User,Submit Time,Start Time,Run Time,Wall Time,Nodes
1,zoë,2024-01-15 12:00:00,2024-01-15 12:01:00,600.5,3600,2
2,bob,2024-02-01 13:30:00,2024-02-01 13:30:00,1234.25,7200,1024
"""

JOBCOMP = (
    "JobId=9 UserId=ann(1001) GroupId=lab(100) Name=my run NodeCnt=7 JobState=TIMEOUT Partition=long TimeLimit=10 "
    "StartTime=2024-01-15T12:01:00 EndTime=2024-01-15T12:11:00 NodeList=n[1-2] NodeCnt=2 ProcCnt=8 "
    "WorkDir=/home/a b QOS=x ReservationName= Tres=cpu=8,mem=2G,node=2,gres/gpu=1 Account=lab QOS=normal WcKey= "
    "Cluster=c SubmitTime=2024-01-15T12:00:00 EligibleTime=2024-01-15T12:00:30 ArrayJobId=7 ArrayTaskId=2 "
    "DerivedExitCode=0:0 ExitCode=0:0 \n"
    "JobId=10 UserId=bob(1002) GroupId=lab(100) Name=x JobState=CANCELLED Partition=long TimeLimit=UNLIMITED "
    "StartTime=2024-01-15T12:05:00 EndTime=2024-01-15T12:05:00 NodeList=(null) NodeCnt=0 ProcCnt=1 WorkDir=/ "
    "ReservationName= Tres= Account=lab QOS=normal WcKey= Cluster=c SubmitTime=2024-01-15T12:00:00 "
    "EligibleTime=unknown DerivedExitCode=0:0 ExitCode=0:0 \n"
)

_PBS_TIMES = f"ctime={NOON} qtime={NOON} etime={NOON + 5} start={NOON + 60} end={NOON + 660}"
PBS = f"""\
01/15/2024 12:00:00;L;license;floating license hour:1 day:1
01/15/2024 12:00:00;Q;11.server;queue=work
01/15/2024 12:00:40;R;11.server;user=ann ctime={NOON} start={NOON + 10} end={NOON + 40} exec_host=a/0 Exit_status=-3
01/15/2024 12:00:40;R;11.server;user=ann ctime={NOON} start={NOON + 10} end={NOON + 40}
01/15/2024 12:11:00;E;11.server;user=ann account="big end=1 lab" jobname=a;b queue=work {_PBS_TIMES} \
exec_host=a/0*8+b/0*8 Resource_List.ncpus=16 Resource_List.mem=2gb Resource_List.place=scatter:excl \
Resource_List.walltime=100:00:00 Exit_status=0 resources_used.cput=01:00:00
01/15/2024 12:11:00;D;12[3].server;requestor=bob
01/15/2024 12:11:00;E;12[3].server;user=bob queue=work {_PBS_TIMES} exec_host=c/0-2,5+c/7 \
Resource_List.pmem=100mb Exit_status=271
01/15/2024 12:11:00;E;12[].server;user=bob queue=work {_PBS_TIMES} Resource_List.ncpus=1 Exit_status=0
01/15/2024 12:11:00;E;13.server;user=bob queue=work ctime={NOON} start=0 end={NOON + 9} Resource_List.ncpus=1
"""


def lsf_record(job=21, start=NOON + 60, asked="0", hosts='2 "4*a" "4*b"', index=0, status=64, reason=0, newer=True):
    usage = "90.5 9.5" + " -1" * 17
    record = (
        f'"JOB_FINISH" "10.1" {NOON + 660} {job} 1001 0 8 {NOON} 0 0 {start} "ann" "normal" "" "" "" "login" "/" '
        f'"" "" "" "file" {asked} {hosts} {status} 60.0 "say ""hi""" "cd\nls" {usage} "" "lab" 0 8 "" "" {index}'
    )
    if newer:
        record += (
            f' 0 0 "" "" "" "" 0 "" {reason} "" -1 "" "" "" "" -1 "" "" 0 "" 0 "" "" 1 1058 "1" '
            '2 a 1 0 5 1 0 b 1 0 5 1 0 3600 0 0 "select[type == any]" "a field of some later version" 7'
        )
    return record + "\n"


BATSIM = json.dumps(
    {
        "nb_res": 4,
        "jobs": [
            {"id": "a", "subtime": 1.5, "res": 2, "walltime": 100, "profile": "short"},
            {"id": 2, "subtime": 3, "res": 4, "walltime": -1, "profile": "long"},
            {"id": 3, "subtime": 4, "res": 1, "profile": "mpi"},
        ],
        "profiles": {
            "short": {"type": "delay", "delay": 20},
            "long": {"type": "DelayProfile", "delay": 90.25},
            "mpi": {"type": "parallel_homogeneous", "cpu": 1e6, "com": 0},
        },
    }
)


def sacct_json(limit=60, state="COMPLETED", **more):
    times = {
        "submission": NOON,
        "eligible": NOON,
        "start": NOON + 60,
        "end": NOON + 660,
        "elapsed": 600,
        "limit": limit,
    }
    allocated = [("cpu", None, 8), ("mem", "", 1000), ("energy", "", None), ("node", "", 2), ("gres", "gpu", 3)]
    tres = {"allocated": [dict(zip(("type", "name", "count"), item, strict=True)) for item in allocated]}
    job = {"job_id": 5, "user": "ann", "time": times, "state": {"current": state}, "tres": tres, **more}
    return json.dumps({"meta": {}, "jobs": [job]})


def read(folder, content, **options):
    path = folder / "log"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_trace(path, **options)


def table(workload, *names):
    """Columns as lists, with None for NaN so that they compare equal."""
    return {
        name: [None if value != value else value for value in workload[name].tolist()]
        for name in names or workload.columns
    }
