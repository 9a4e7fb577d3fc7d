"""PBS, LSF, Grid Engine and HTCondor: resources, time that is not run time, reruns and dependencies."""

import json

import pytest

from tests.workloads.readers.samples import LOGS, NOON, lsf_record, table
from workloads import InputError
from workloads.readers import read_trace

T = 1_700_000_000


def holds(jobs, **expected):
    assert table(jobs, *expected) == expected


def pbs(more="", job="1.srv", kind="E", start=10, end=110):
    return f"11/14/2023 23:00:00;{kind};{job};user=ann ctime={T} start={T + start} end={T + end} {more}\n"


def lsf(job=21, requirement="", depends="", name="a", effective="", running=600, submit=NOON, end=NOON + 660, **more):
    record = lsf_record(job, **more).replace('"normal" "" ""', f'"normal" "{requirement}" "{depends}"')
    later = f'"{effective}" "" -1 "" -1 0 "" 0 0 "" {running}'
    record = record.replace('"select[type == any]" "a field of some later version" 7', later)
    record = record.replace(f" 8 {NOON} ", f" 8 {submit} ").replace(f'"10.1" {NOON + 660}', f'"10.1" {end}')
    return record.replace('say ""hi""', name)


def grid(job=1, start=10, end=110, failed="0:0", pe="NONE:1", task=0, category="", pe_task="NONE", host="h1", cpu=50):
    times = f"{T}:{start and T + start}:{start and T + end}"
    head = f"all.q:{host}:g:ann:sim:{job}:sge:0:{times}:{failed}:{end - start}" + ":0" * 17
    return f"{head}:NONE:dept:{pe}:{task}:{cpu}:0.0:0.0:{category}:0.0:{pe_task}:0.0:0:0\n"


def ad(**more):
    times = {"QDate": T, "JobCurrentStartDate": T + 10, "CompletionDate": T + 110}
    return {"ClusterId": 1, "ProcId": 0, "Owner": "ann", "JobStatus": 4} | times | more


def history(*ads, between="*** Offset = 0\n"):
    return "".join("".join(f"{k} = {json.dumps(v)}\n" for k, v in sorted(one.items())) + between for one in ads)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("gpus.pbs", {"gpus": [2, 1], "cores": [8, 28], "recorded_hosts": ["g1", ""]}),
        ("suspended.pbs", {"run": [1800, 10_800]}),
        ("slot-counts.pbs", {"cores": [8], "nodes": [2], "recorded_hosts": ["b[1-2]"]}),
        ("rerun.pbs", {"job_id": ["1", "1#2", "2"], "run": [3600, 100, 100], "submit": [T, T + 3610, T]}),
        ("rerun.pbs", {"recorded_state": ["requeued", "completed", "completed"]}),
        ("grid-engine.acct", {"cores": [4, 1], "run": [600, 300], "limit": [3600, 1800], "submit": [T, T + 1]}),
        ("grid-engine.acct", {"cpu_time": [2010, 295], "account": ["proj"] * 2, "recorded_hosts": ["h1", "h2"]}),
        ("condor_history", {"cores": [4], "run": [100], "submit": [T], "recorded_start": [T + 10], "user": ["ua"]}),
    ],
)
def test_small_logs(name, expected):
    holds(read_trace(LOGS / name), **expected)


def test_a_key_that_a_pbs_line_has_twice(read):
    jobs = read_trace(LOGS / "two-users.pbs")
    assert (jobs["user"][0], jobs.notes) == ("ua", {"line 1 has user= twice: the first is used": 1})
    holds(read(pbs("Resource_List.ncpus=1").replace("ann", "ann jobname=x start=5")), run=[100])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (pbs("Resource_List.select=2:ncpus=4:ngpus=2:mem=1gb:gpu_type=a100+1:ncpus=8"), (16, 2048, 4, "a100")),
        (pbs("exec_vnode=(a:ncpus=4:ngpus=1:mem=1024kb)+(b:ncpus=4:ngpus=1:mem=1024kb)"), (8, 2, 2, "")),
        (pbs("Resource_List.nodes=2:ppn=4:gpus=3+big:ppn=2 Resource_List.pmem=1gb"), (10, 10_240, 6, "")),
        (pbs("exec_host=g/0-3 exec_gpus=g-gpu/0+g-gpu/1 Resource_List.mem=1.5gb"), (4, 1536, 2, "")),
        (lsf(requirement="rusage[swp=1:mem=4000]"), (8, 8000, 0, "")),
        (lsf(requirement="rusage[mem=2GB/task] rusage[ngpus_excl_p=1]"), (8, 16_384, 2, "")),
        (lsf(requirement="select[mem==4] rusage[mem=(300 100)/job:duration=(5 5)]"), (8, 300, 0, "")),
        (lsf(effective="select[gpu_model0=='V100'] rusage[mem=10.00:ngpus_physical=1.00/task]"), (8, 20, 8, "V100")),
        (grid(pe="smp:4", category="-l gpu=2,gpu_type=a40,h_vmem=2G -soft -l mem_free=9G"), (4, 8192, 2, "a40")),
        (grid(category="-l h_rt=1:00:00,mem_free=1048576k"), (1, 1000, 0, "")),
        (history(ad(RequestGPUs=2, RequestMemory=512, RequireGPUs='DeviceName == "A40"')), (1, 512, 2, "A40")),
        (history(ad(RequestMemory="ifThenElse(x, 1, 2)", MemoryProvisioned=128, RequestCpus=2)), (2, 128, 0, "")),
        (history(ad(JobUniverse=11, MaxHosts=3, RequestCpus=2, RequestMemory=10)), (6, 30, 0, "")),
    ],
    ids=range(13),
)
def test_resources_wherever_they_are(read, text, expected):
    jobs = read(text)
    assert tuple(jobs[name][0] for name in ("cores", "memory", "gpus", "gpu_type")) == expected


@pytest.mark.parametrize(
    ("text", "unused"),
    [
        (pbs("Resource_List.nodes=1:ib Resource_List.scratch=5gb Resource_List.mps=0"), ("ib", "scratch")),
        (lsf(requirement="rusage[matlab=1]"), ("rusage[matlab]",)),
        (grid(category="-l arch=lx-amd64,h_rt=60"), ("-l arch",)),
        (history(ad(RequestDisk=9)), ("requestdisk",)),
    ],
    ids=range(4),
)
def test_resources_that_are_not_read_are_listed(read, text, unused):
    assert read(text).unused_columns == unused


@pytest.mark.parametrize(
    ("text", "run"),
    [
        (pbs("Resource_List.ncpus=1 resources_used.walltime=00:10:00", end=2010), 600),
        ("11/14/2023 22:00:00;z;1.srv;\n" + pbs("Resource_List.ncpus=1 resources_used.walltime=00:01:00"), 60),
        (lsf(running=200), 200),
        (history(ad(CumulativeSuspensionTime=30)), 70),
        ("submit,start,end,suspended,nodes\n0,10,110,30,1\n", 70),
    ],
    ids=range(5),
)
def test_time_suspended_is_not_run_time(read, text, run):
    jobs = read(text)
    assert (jobs["run"][0], jobs.notes) == (run, {"time suspended, left out of the run time": 1})


def test_a_prologue_is_no_suspension(read):
    holds(read(pbs("Resource_List.ncpus=1 resources_used.walltime=00:01:00")), run=[100])
    holds(read(lsf(running=590)), run=[600])


TORQUE_START = f"11/14/2023 23:00:00;S;1.srv;user=ann ctime={T} start={T + 10} exec_host=a/0\n"
RERUNS = {
    "pbs": [pbs("exec_host=a/0", kind="R"), pbs("exec_host=a/0 Exit_status=0", start=200, end=250)],
    "torque": [TORQUE_START + "11/14/2023 23:01:40;R;1.srv;\n", pbs("exec_host=a/0 Exit_status=0", start=200, end=250)],
    "lsf": [lsf(submit=T, start=T + 10, end=T + 110, status=32), lsf(submit=T, start=T + 200, end=T + 250)],
    "gridengine": [grid(failed="25:99"), grid(start=200, end=250)],
    "htcondor": [
        history(ad(JobStartDate=T + 10, JobCurrentStartDate=T + 200, CompletionDate=T + 250, RemoteWallClockTime=150))
    ],
}


@pytest.mark.parametrize("name", RERUNS)
def test_a_rerun_is_submitted_when_its_attempt_ended(read, tmp_path, name):
    expected = {"submit": [T, T + 110], "run": [100, 50], "recorded_state": ["requeued", "completed"]}
    holds(read("".join(RERUNS[name])), **expected)
    for day, text in enumerate(RERUNS[name]):
        (tmp_path / f"day{day}").write_text(text)
    holds(read_trace(sorted(tmp_path.glob("day*"))), **expected)


@pytest.mark.parametrize("text", [pbs("exec_host=a/0"), lsf(), grid(), history(ad())], ids=range(4))
def test_files_joined_with_cat_count_a_job_once(read, text):
    jobs = read(text + "\ufeff" * ("ClusterId" not in text) + text)
    assert (len(jobs), jobs.skipped) == (1, {"repeated record": 1})


def test_one_id_on_two_servers_is_two_jobs(read):
    other = pbs("exec_host=b/0 Exit_status=1", "1.other", start=200, end=250).replace(f"ctime={T}", f"ctime={T + 1}")
    jobs = read("11/14/2023 22:00:00;D;1.srv;\n" + other + pbs("exec_host=a/0 Exit_status=1"))
    holds(jobs, submit=[T + 1, T], recorded_state=["failed", "cancelled"])


def test_exit_status_minus_eleven(read):
    torque = "exec_host=a/0 Exit_status=-11 Resource_List.walltime=00:01:30"
    holds(read(pbs(torque) + pbs(f"{torque} run_count=1", "2.srv")), recorded_state=["timeout", "requeued"])


def test_pbs_dependencies(read):
    queued = "11/14/2023 22:00:00;Q;3.srv;queue=q depend=afterok:1.srv@srv:2[].srv,beforeany:9.srv\n"
    jobs = read(queued + "".join(pbs("exec_host=a/0", job) for job in ("1.srv", "2[0].srv", "2[1].srv", "3.srv")))
    holds(jobs, depends=["", "", "", "afterok:1,afterok:2"], array=["", "2", "2", ""])


@pytest.mark.parametrize(
    ("condition", "depends"),
    [
        ("done(1) && ended( 2 )", "afterok:1,afterany:2"),
        ("(exit(1) || started(2[3]))", "afternotok:1?after:2[3]"),
        ("1", "afterok:1"),
        ('done(""prep a"")', "afterok:1"),
        ("numended(prep*, *)", "afterany:1,afterany:2"),
        ("exit(1, > 3)", ""),
        ("!done(1)", ""),
    ],
)
def test_lsf_dependencies(read, condition, depends):
    jobs = read(lsf(1, name="prep a") + lsf(2, name="prep b[3]", index=3) + lsf(3, depends=condition))
    assert jobs["depends"][2] == depends
    assert any("not read" in note for note in jobs.notes) == (not depends)


def test_lsf_events_are_not_its_accounting():
    with pytest.raises(InputError, match=r"Name lsb\.acct"):
        read_trace(LOGS / "lsb.events")


def test_grid_engine(read):
    jobs = read(
        "# Version: 8.1.9\n# \n# DO NOT MODIFY THIS FILE MANUALLY!\n"
        + grid(pe="mpi:8", pe_task="1.h2", host="h2", cpu=30)
        + grid(pe="mpi:8")
        + grid(2, pe="mpi:8", failed="37:137", category="-q a:b -l excl=TRUE,h_rt=100")
        + grid(3, task=7, failed="0:1").replace("\n", ":more:fields\n")
        + grid(4, start=0, failed="26:0")
    )
    holds(jobs, job_id=["1", "2", "3[7]"], array=["", "", "3"], cpu_time=[80, 50, 50], limit=[None, 100, None])
    holds(jobs, recorded_hosts=["h[1-2]", "", "h1"], recorded_state=["completed", "timeout", "failed"])
    holds(jobs, exclusive=[False, True, False], account=[""] * 3)
    assert (jobs.format, jobs.skipped) == ("gridengine", {"never started": 1})


def test_grid_engine_in_json(read):
    times = {"submission_time": T * 10**6, "start_time": (T + 10) * 10**6 + 500_000, "end_time": (T + 110) * 10**6}
    line = {"job_number": 5, **times, "slots": 2, "exit_status": 0, "usage": {"eusage": {"cpu": 7.5}}}
    holds(read(json.dumps(line) + "\n"), job_id=[5], submit=[T], run=[99.5], cores=[2], cpu_time=[7.5])


ADS = (
    ad(DAGManJobId=9, DAGNodeName="A", LastRemoteHost="slot1_2@w1", Cmd="/bin/sim", JobPrio=-2, MaxRuntime=600),
    ad(ClusterId=2, DAGManJobId=9, DAGNodeName="B", DAGParentNodeNames="A", ExitCode=1),
    ad(ClusterId=3, JobStatus=3, CompletionDate=0, EnteredCurrentStatus=T + 9000, RemoteWallClockTime=40),
    ad(ClusterId=4, JobStatus=3, CompletionDate=0, JobCurrentStartDate=0, EnteredCurrentStatus=T + 50),
    ad(ClusterId=9, JobUniverse=7),
)


@pytest.mark.parametrize("text", [history(*ADS), history(*ADS, between="\n"), json.dumps(ADS, indent=1)], ids=range(3))
def test_htcondor(read, text):
    jobs = read(text)
    holds(jobs, job_id=["1.0", "2.0", "3.0"], run=[100, 100, 40], depends=["", "afterok:1.0", ""])
    holds(jobs, recorded_state=["completed", "failed", "cancelled"], recorded_hosts=["w1", "", ""])
    holds(jobs, name=["sim", "", ""], priority=[-2, 0, 0], limit=[600, None, None])
    assert jobs.skipped == {"never started": 1, "ran on the access point, in no slot": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (grid() + grid(2)[:70], "line 2: too few fields"),
        (grid() + grid(category="-l h_vmem=lots"), "line 2: 'lots' is not a memory size"),
        (history(ad()) + 'Args = ""\n', "line 9: the job has no ClusterId"),
        (history(ad(), ad(ClusterId=2), between=""), "line 8: a second ClusterId"),
        ("=" * 62 + "\nqname        all.q\n", "output of qacct"),
        ("000 (001.000.000) 2024-01-15 12:00:00 Job submitted\n", "condor_history -long"),
    ],
    ids=range(6),
)
def test_messages_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
