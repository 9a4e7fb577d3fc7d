"""What a Slurm job asked for, apart from what the scheduler made of it."""

import json

import pytest

from tests.workloads.readers.samples import JOBCOMP, NOON, sacct, sacct_json, table
from workloads import InputError
from workloads.readers import read_trace


def first(jobs, names):
    return {name: values[0] for name, values in table(jobs, *names).items()}


def at(submit, start, end, **cells):
    """A record, in seconds after noon."""
    times = {"Submit": NOON + submit, "Start": NOON + start, "End": NOON + end, "ElapsedRaw": end - start}
    return {name: str(value) for name, value in (times | cells).items()}


# The sample job has 2 nodes and 8 cores.
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"ReqGRES": "gpu:2"}, {"gpus": 4}),
        ({"ReqGRES": "PER_JOB:gpu:v100:3"}, {"gpus": 3, "gpu_type": "v100"}),
        ({"ReqGRES": "gpu,scratch:1K"}, {"gpus": 2, "gres": "scratch:1024"}),
        ({"AllocGRES": "7696487:4"}, {"gpus": 4}),
        ({"ReqTRES": "cpu=8,gres/gpu:A100=2,gres/gpu=2"}, {"gpus": 2, "gpu_type": "a100"}),
        ({"ReqTRES": "gres/gpu=2", "AllocTRES": "gres/gpu=2,gres/gpu:a100=2"}, {"gpus": 2, "gpu_type": ""}),
        ({"AllocTRES": "gres/gpu=2,gres/gpu:a100=2"}, {"gpus": 2, "gpu_type": "a100"}),
        ({"ReqTRES": "gres/gpu:a=1,gres/gpu:b=1"}, {"gpus": 2, "gpu_type": ""}),
        ({"ReqTRES": "gres/fpga=4,gres/gpumem=8G,license/x@db=3"}, {"gres": "fpga:2", "licenses": "x@db:3"}),
        ({"ReqTRES": "1=8,2=16000,4=2"}, {"memory": 16000}),
        ({"Licenses": "Matlab,ansys:2"}, {"licenses": "matlab:1,ansys:2"}),
        ({"ReqMem": "8022.0MB"}, {"memory": 8022}),
        ({"NodeList": "n[1-2]", "ConsumedEnergy": "1.50K"}, {"recorded_hosts": "n[1-2]", "recorded_energy": 1500}),
        ({"ConsumedEnergyRaw": "1234", "ConsumedEnergy": "1.23K"}, {"recorded_energy": 1234}),
        ({"ConsumedEnergyRaw": str(2**64 - 2)}, {"recorded_energy": None}),
        ({"AllocTRES": "cpu=8,energy=900"}, {"recorded_energy": 900}),
        ({"Elapsed": "", "Suspended": "00:04:00"}, {"run": 360}),
        ({"Elapsed": "00:06:00", "Suspended": "00:04:00"}, {"run": 360}),
    ],
)
def test_resources_in_columns(read, cells, expected):
    assert first(read(sacct(cells)), expected) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--gres=gpu:a100:2,fpga", {"gpus": 4, "gpu_type": "a100", "gres": "fpga:1"}),
        ("--gres gpu", {"gpus": 2}),
        ("-G 3", {"gpus": 3, "gpu_type": ""}),
        ("--gpus=v100:3", {"gpus": 3, "gpu_type": "v100"}),
        ("--gpus-per-node=2", {"gpus": 4}),
        ("-n 4 --gpus-per-task=1", {"gpus": 4}),
        ("--ntasks-per-node=4 --tres-per-task=gres/gpu=1", {"gpus": 8}),
        ("--sockets-per-node=2 --gpus-per-socket=1", {"gpus": 4}),
        ("--mem=2G", {"memory": 4096, "all_memory": False}),
        ("--mem-per-cpu 100", {"memory": 800}),
        ("-G2 --mem-per-gpu=1G", {"memory": 2048}),
        ("--mem=0", {"memory": None, "all_memory": True}),
        ("-n 2 -c 4", {"cores_per_task": 4, "any_nodes": True}),
        ("-n 2 -c 3", {"cores_per_task": 4}),  # rounded up to cores of two threads
        ("-L solver:2,b", {"licenses": "b:1,solver:2"}),
        ("-w n[1-2] --exclude=m3", {"required_nodes": "n[1-2]", "excluded_nodes": "m3"}),
        ("-w ./hosts", {"required_nodes": ""}),
        ("--exclusive=user", {"exclusive_user": True, "exclusive": False}),
        ("--no-requeue", {"no_requeue": True, "requeue": False}),
        ("--requeue --reservation=course", {"requeue": True, "reservation": "course"}),
        ("-a 1-9%3", {"throttle": 3}),
        ("-p short,long", {"queue": "short,long", "recorded_queue": "long"}),
        ("-p a,b", {"queue": "long", "recorded_queue": ""}),  # it was moved
        ("--wrap sleep 7", {"run": 600}),
    ],
)
def test_resources_on_the_command_line(read, options, expected):
    assert first(read(sacct({"Partition": "long", "SubmitLine": f"sbatch {options} x"})), expected) == expected


def test_an_interactive_job_cannot_be_requeued(read):
    assert read(sacct({"SubmitLine": "/usr/bin/srun --pty bash"}))["no_requeue"][0]


def test_an_exclusive_jobs_memory_is_its_request(read):
    cells = {"ReqTRES": "cpu=1,mem=2000M", "AllocTRES": "cpu=8,mem=16000M", "SubmitLine": "sbatch --exclusive x"}
    assert first(read(sacct(cells)), ["memory", "requested_cores"]) == {"memory": 2000, "requested_cores": 1}


@pytest.mark.parametrize(
    ("column", "cell", "expected"),
    [
        ("req_tres", "billing=4,cpu=4,gres/gpu=2,mem=16000M,node=1", {"gpus": 2, "memory": 16000, "cores": 4}),
        ("tres_per_node", "gres:gpu:a100:2", {"gpus": 4, "gpu_type": "a100"}),
        ("tres_per_job", "gres/gpu=3", {"gpus": 3}),
        ("gres", "gpu:1,fpga:2", {"gpus": 2, "gres": "fpga:2"}),
        ("submit_line", "sbatch -n 6 -c 2 --mem-per-cpu=1G -G 1 x", {"gpus": 1, "cores": 12, "memory": 12288}),
    ],
)
def test_resources_in_a_csv_export(read, column, cell, expected):
    jobs = read(f'submit_time,elapsed_time,alloc_nodes,{column}\n2021-05-01 02:00:00,3600,2,"{cell}"\n')
    assert first(jobs, expected) == expected


def test_resources_in_json_and_jobcomp(read):
    document = json.loads(sacct_json(array={"job_id": 3, "task_id": 0, "limits": {"max": {"running": {"tasks": 4}}}}))
    document["jobs"][0]["tres"]["requested"] = [{"type": "gres", "name": "gpu:a100", "count": 3}]
    document["jobs"][0]["licenses"] = "x:2"
    expected = {"gpu_type": "a100", "licenses": "x:2", "array": "3", "throttle": 4}
    assert first(read(json.dumps(document)), expected) == expected
    assert read(JOBCOMP.replace("Tres=cpu=8,mem=2G,node=2,gres/gpu=1", "Gres=gpu:2"))["gpus"][0] == 4


def test_a_preempted_jobs_attempts_are_one_job(read):
    jobs = read(
        sacct(
            at(0, 5, 25, State="PREEMPTED"),
            at(1, 9, 19, State="PREEMPTED"),
            at(26, 150, 180, JobID=1, State="PREEMPTED"),
            at(181, 310, 380, JobID=1),
            at(90_000, 90_000, 90_005, JobID=2),  # the id wrapped round
        )
    )
    assert table(jobs, "job_id", "run", "recorded_state", "requeue") == {
        "job_id": ["1", "2", "2#2"],
        "run": [70, 10, 5],
        "recorded_state": ["completed", "preempted", "completed"],
        "requeue": [True, False, False],
    }
    assert (jobs["submit"][0], jobs["recorded_start"][0], jobs.read) == (NOON, NOON + 5, 3)
    assert jobs.notes["attempts after a preemption, joined to their job"] == 2
    assert jobs.notes["ended by preemption: the time that it ran stands in for its run time"] == 1


@pytest.mark.parametrize(("state", "run"), [("COMPLETED", 130), ("CANCELLED", 100)])
def test_a_last_attempt_that_is_shorter_than_an_earlier_one(read, state, run):
    jobs = read(sacct(at(0, 0, 100, State="PREEMPTED"), at(101, 200, 230, JobID=1, State=state)))
    assert jobs["run"].tolist() == [run]


def test_a_resized_job_goes_on_at_its_new_size(read):
    jobs = read(sacct(at(0, 0, 600, State="RESIZING"), at(600, 600, 3600, JobID=1, NNodes=1)))
    assert table(jobs, "job_id", "follows", "resized", "part_of", "limit") == {
        "job_id": ["1", "1#2"],
        "follows": ["", "1"],
        "resized": [False, True],
        "part_of": ["1", "1"],
        "limit": [3600, 3000],
    }


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize(("gap", "state"), [(0, "RUNNING"), (1, "RUNNING"), (0, "COMPLETED")])
def test_a_job_that_truncated_dumps_cut_is_one_job(tmp_path, joined, gap, state):
    parts = [at(0, 3600, 7200 - gap, State=state), at(0, 7200, 9000 - gap, State=state), at(0, 9000, 14_400)]
    texts = [sacct(part) for part in reversed(parts)]
    paths = [tmp_path / str(number) for number in range(1 if joined else 3)]
    for path, text in zip(paths, ["".join(texts)] if joined else texts, strict=True):
        path.write_text(text)
    jobs = read_trace(paths)
    assert table(jobs, "recorded_start", "run") == {"recorded_start": [NOON + 3600], "run": [10_800]}
    assert not any("still running" in note for note in jobs.notes)


@pytest.mark.parametrize("joined", [False, True])
def test_one_id_on_two_clusters_is_two_jobs(tmp_path, joined):
    after = {"SubmitLine": "sbatch -d afterok:1 x"}
    texts = [sacct({"Cluster": name}, {"Cluster": name} | after) for name in "ab"]
    paths = [tmp_path / "a"] if joined else [tmp_path / "a", tmp_path / "b"]
    for path, text in zip(paths, ["".join(texts)] if joined else texts, strict=True):
        path.write_text(text)
    assert table(read_trace(paths), "job_id", "cluster", "depends") == {
        "job_id": ["1", "2", "1#2", "2#2"],
        "cluster": ["a", "a", "b", "b"],
        "depends": ["", "afterok:1", "", "afterok:1#2"],
    }


def tasks(**cells):
    """Four tasks of 100 s, which ran two at a time."""
    starts = [0, 0, 100, 100]
    return [at(0, t, t + 100, JobID=f"7_{n}", Eligible=NOON + t, **cells) for n, t in enumerate(starts)]


@pytest.mark.parametrize(
    ("rows", "throttle", "inferred"),
    [
        (tasks(SubmitLine="sbatch --array=0-3%3 x"), 3, None),
        ([*tasks(), {"JobID": "7_[4-9%3]", "Start": "Unknown", "Elapsed": "00:00:00", "State": "PENDING"}], 3, None),
        (tasks(), 2, 4),
    ],
)
def test_a_throttle_replaces_the_eligible_times_that_it_caused(read, rows, throttle, inferred):
    jobs = read(sacct(*rows))
    assert table(jobs, "array", "throttle", "eligible") == {
        "array": ["7"] * 4,
        "throttle": [throttle] * 4,
        "eligible": [NOON] * 4,
    }
    assert jobs.notes.get("throttle not in the log: taken as the most tasks that ran at once") == inferred


def test_eligible_times_that_no_throttle_explains_stand(read):
    jobs = read(sacct(at(0, 0, 100, JobID="7_0", Eligible=NOON), at(0, 900, 999, JobID="7_1", Eligible=NOON + 900)))
    assert table(jobs, "throttle", "eligible") == {"throttle": [0, 0], "eligible": [NOON, NOON + 900]}
    assert jobs.notes["array tasks whose recorded eligible time stands in for an unknown request"] == 1


def test_throttles_inferred_from_a_real_controllers_log_are_those_asked_for(shared, tmp_path):
    path = shared / "slurm/campus/base/sacct.psv"
    (tmp_path / "bare").write_text("".join(line.rpartition("|")[0] + "\n" for line in path.read_text().splitlines()))
    asked, inferred = read_trace(path)["throttle"], read_trace(tmp_path / "bare")["throttle"]
    assert (asked > 0).sum() == 282
    assert (inferred == asked).mean() > 0.95
    assert not inferred[asked == 0].any()


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("afterok:1(unfulfilled)", "afterok:1"),
        ("afterok: 1", "afterok:1"),
        ("AfterOK:1; afterany : 2", "afterok:1,afterany:2"),
        ("afterok:1(failed) ? after:2+5", "afterok:1?after:2+5"),
        ("1 2", "afterany:1,afterany:2"),
        ("['1', '2']", "afterany:1,afterany:2"),
        ("1.0", "afterany:1"),
        ("afterok:7_*(unfulfilled)", "afterok:7"),
        ("afterok:7_[0-1]", "afterok:7_0,afterok:7_1"),
        ("(null)", ""),
    ],
)
def test_dependencies_in_other_spellings(read, written, expected):
    rows = ["1,0,9,1,,", "2,0,9,1,,", "7_0,0,9,1,7,", "7_1,0,9,1,7,", f'9,0,9,1,,"{written}"']
    jobs = read("\n".join(["job_id,submit,run,nodes,array,depends", *rows, ""]))
    assert jobs["depends"][-1] == expected
    assert not any("dependencies" in note for note in jobs.notes)


@pytest.mark.parametrize("last", [{}, {"SubmitLine": "sbatch x"}])
def test_an_error_line_in_a_dump_is_named(read, last):
    header, one, two = sacct(last, last).splitlines()
    jobs = read(f"{header}\n{one}\nsacct: error: slurmdbd: no response\n{two}\n")
    assert len(jobs) == 2
    assert any(note.startswith("line 3 ") and "slurmdbd: no response" in note for note in jobs.notes)


def test_an_error_in_a_json_dump_is_named(read):
    document = json.loads(sacct_json()) | {"errors": [{"description": "no response"}]}
    assert read(json.dumps(document)).notes["errors of sacct's, so jobs may be missing: 'no response'"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sacct({"AllocTRES": f"cpu={10**19}"}), "line 2, AllocTRES: .* too large"),
        (sacct({}, delimiter=":"), "another --delimiter"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
