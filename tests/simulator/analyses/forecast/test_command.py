import gzip
import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.conftest import ROOT
from workloads._common.dates import parse_date
from workloads.readers.source import read_text

NOW = 1_704_067_200
SITES, QUEUES = ROOT / "simulator/studies/validate/campus", ROOT / "tests/data/slurm/campus"
CONF = "NodeName=n[1-4] CPUs=1\nPartitionName=all Nodes=n[1-4] Default=YES\nSelectType=select/linear\n"


def job(number, nodes, minutes, ran=None, more=""):
    state = "PENDING" if ran is None else f"RUNNING StartTime={NOW - ran}"
    return (
        f"JobId={number} UserId=ann(1) JobState={state} TimeLimit={minutes} SubmitTime={NOW - 7200} "
        f"NumNodes={nodes} NumCPUs={nodes} {more} Partition=all"
    )


def history(*runs, gap=3600):
    """One-node jobs with limits of an hour, the last of which was submitted `gap` ago."""
    times = [NOW - gap * (len(runs) - place) for place in range(len(runs))]
    rows = [f"{1000 + place},ann,{time},{time},{runs[place]},3600,1" for place, time in enumerate(times)]
    Path("log.csv").write_text("\n".join(["job_id,user,submit,start,run,limit,nodes", *rows]))
    return "--trace", "log.csv"


@pytest.fixture
def forecast(schedsim):
    def run(jobs, *arguments, status=0, futures=10):
        Path("slurm.conf").write_text(CONF)
        Path("queue.txt").write_text("\n".join(jobs))
        options = "--queue", "queue.txt", "--slurm-conf", "slurm.conf", "--now", NOW, "--futures", futures, "--json"
        result = schedsim("forecast", *options, *arguments, status=status)
        return result.stderr if status else json.loads(result.stdout)

    return run


def waits(document, key="median", part="jobs"):
    return [None if one[key] is None else one[key] - NOW for one in document[part]]


def test_without_a_history_jobs_run_to_their_limits_and_it_says_so(forecast):
    document = forecast([job(1, 4, 60, ran=600), job(2, 4, 30), job(3, 4, 10)])
    assert (waits(document), waits(document, "high")) == ([3000, 4800], [3000, 4800])
    assert 0 < waits(document, "low")[0] < 3000
    assert (document["basis"], document["jobs"][0]["waits_for"]) == ("limits", "free nodes")
    assert "No history, so the forecast is from limits" in document["warnings"][0]


def test_too_little_history_is_said(forecast):
    assert "Too little history: 2 jobs" in forecast([job(2, 4, 30)], *history(60, 60))["warnings"][0]


@pytest.mark.parametrize(("pending", "is_said"), [(1000, False), (1001, True)])
def test_a_long_queue_gets_fewer_backfill_passes_and_it_says_so(forecast, pending, is_said):
    queue = [job(number, 1, 60) for number in range(2000, 2000 + pending)]
    document = forecast(queue, *history(*[60] * 30), futures=1)
    assert any("backfill runs only every" in note for note in document["notes"]) == is_said


def test_the_interval_spans_the_run_times_that_are_still_possible(forecast):
    # Of the runs above the 600 s so far, a quarter take 900 s, half 1,200 s and a quarter 1,800 s.
    log = history(*[100, 900, 1200, 1200, 1800] * 8)
    document = forecast([job(1, 4, 60, ran=600), job(2, 4, 30)], *log, futures=60)
    assert [waits(document, key)[0] for key in ("low", "median", "high")] == [300, 600, 1200]


def test_new_jobs_that_go_first_delay_the_queue(forecast):
    # A job of 50 minutes arrives every 10, and takes a node before the longer one that needs all four.
    log = history(*[3000] * 60, gap=600)
    jobs = [job(1, 4, 60, ran=0), job(2, 4, 600)]
    assert waits(forecast(jobs, *log, "--policy", "fifo")) == [3000]
    document = forecast(jobs, *log, "--policy", "sjf", futures=1)
    assert waits(document)[0] > 86400
    assert any("could start later than shown" in warning for warning in document["warnings"])


@pytest.mark.parametrize("policy", ["slurm", "easy"])
def test_dependencies_throttles_begin_times_and_holds(forecast, policy):
    jobs = [
        job(1, 1, 60, ran=600),
        job(2, 1, 10, more="Dependency=afterok:1(unfulfilled)"),
        job(3, 1, 10, more="ArrayJobId=3 ArrayTaskId=1-3%1"),
        job(4, 1, 10, more=f"EligibleTime={NOW + 500}"),
        job(5, 1, 10, more="Reason=JobHeldUser"),
        job(6, 1, 10, more="Dependency=afterany:5(unfulfilled)"),
        job(7, 9, 10),
    ]
    document = forecast(jobs, "--policy", policy)
    assert [one["job_id"] for one in document["jobs"]] == ["2", "3_1", "3_2", "3_3", "4", "5", "6", "7"]
    assert waits(document)[:5] == pytest.approx([3000, 0, 600, 1200, 500], abs=60)
    assert waits(document)[5:] == [None] * 3
    assert [
        word in one["waits_for"] for word, one in zip(["hold", "hold", "larger"], document["jobs"][5:], strict=True)
    ] == [True] * 3


def test_shapes_of_a_new_job_are_each_tried_alone(forecast):
    jobs = [job(1, 3, 60, ran=600), job(2, 4, 30)]
    shapes = ["-N1 -t 30", "-N1 -t 31", "-N1 -t 2:00:00", "-N5 -t 1", "-N1 -t 1 -d afterok:2"]
    document = forecast(jobs, *(part for shape in shapes for part in ("--job", shape)))
    found = waits(document, part="new_jobs")
    assert found[:3] + found[4:] == pytest.approx([0, 0, 4800, 4800], abs=30)  # a short one fits before job 2
    assert (found[3], waits(document)) == (None, [3000])
    assert "Did you mean '--nodes'" in forecast(jobs, "--job", "--nodse=2", status=2)


def test_a_coming_reservation_is_planned_around(forecast):
    Path("res.psv").write_text(f"Name|TRES|TimeStart|TimeEnd\nwork|cpu=4|{NOW + 600}|{NOW + 3600}\n")
    document = forecast([job(2, 1, 30), job(3, 1, 5)], "--slurm-reservations", "res.psv")
    assert waits(document) == pytest.approx([3600, 0], abs=30)


@pytest.mark.parametrize(
    "jobs", [[job(1, 3, 60, ran=1), job(2, 3, 60, ran=1)], [job(1, 8, 60, ran=1)], [job(1, 9, 1), job(2, 9, 1)]]
)
def test_a_queue_that_does_not_match_the_machine(forecast, jobs):
    assert "The queue does not match the machine" in forecast([*jobs, job(9, 1, 1)], status=2)


def test_an_empty_queue_still_answers_for_a_new_job(forecast):
    assert waits(forecast(["No jobs in the system"], "--job", "-N2 -t 5"), part="new_jobs") == [0]


def test_a_history_in_another_zone_is_refused(forecast):
    Path("log.csv").write_text(f"job_id,submit,start,run,nodes\n1,{NOW - 3600},{NOW - 3600},5,1\n")
    assert "--timezone" in forecast([job(1, 4, 60, ran=600)], "--trace", "log.csv", status=2)


@pytest.mark.parametrize("run", ["drain", "preempt"])
def test_nothing_after_now_is_read(schedsim, run):
    """The files as they would have been at that moment give the same forecast as the whole ones."""
    folder = SITES / run
    snapshot = sorted(QUEUES.glob(f"{run}/queue/*.scontrol.txt.gz"))[2]
    now = int(snapshot.name[:10])
    clock = f"{datetime.fromtimestamp(now, UTC):%Y-%m-%dT%H:%M:%S}"

    def as_it_was(name, begins, start, end):
        header, *lines = read_text(folder / name).splitlines()
        rows = [dict(zip(header.split("|"), line.split("|"), strict=True)) for line in lines]
        rows = [row for row in rows if row[begins] <= clock]
        for row in rows:
            if name == "sacct.psv.gz":
                row["SubmitLine"] = re.sub(r"sleep \d+", "sleep 1", row["SubmitLine"])
            if name == "sacct.psv.gz" and row[end] > clock:
                ran = max(0, now - int(parse_date(row[start])))
                row |= {"State": "RUNNING", "Elapsed": f"00:{ran // 60:02}:{ran % 60:02}"}
                row |= {start: "Unknown", "State": "PENDING", "AllocTRES": ""} if row[start] > clock else {}
            row[end] = row[end] if row[end] <= clock else "Unknown"
        text = "\n".join([header, *("|".join(row.values()) for row in rows), ""]).encode()
        Path(name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)

    as_it_was("sacct.psv.gz", "Submit", "Start", "End")
    as_it_was("sacctmgr_event.psv", "TimeStart", "TimeStart", "TimeEnd")
    Path("queue.txt").write_text(
        gzip.decompress(snapshot.read_bytes()).decode().replace("Command=(null)", "Command=sleep 1")
    )
    site = "--slurm-conf", folder / "slurm.conf", "--slurm-assoc", folder / "sacctmgr_assoc.psv"
    site += "--slurm-qos", folder / "sacctmgr_qos.psv", "--now", now, "--futures", 3, "--json"
    whole, cut = (
        json.loads(
            schedsim(
                "forecast",
                "--queue",
                queue,
                "--trace",
                at / "sacct.psv.gz",
                "--slurm-events",
                at / "sacctmgr_event.psv",
                *site,
            ).stdout
        )
        for queue, at in ((snapshot, folder), ("queue.txt", Path()))
    )
    assert whole == cut | {"notes": whole["notes"]}
    assert len({one["median"] for one in whole["jobs"]}) > 3
    assert all(now <= one["low"] <= one["median"] <= one["high"] for one in whole["jobs"])


def test_the_table_names_each_job_and_what_it_waits_for(schedsim):
    Path("queue.txt").write_text("\n".join([job(1, 4, 60, ran=600), job(2, 4, 30).replace("ann", "[red]x")]))
    text = schedsim("forecast", "--queue", "queue.txt", "--nodes", 4, "--now", NOW, "--futures", 2).stdout
    assert re.search(r"2 +\[red\]x +free nodes +01-01 00:50 +50.0 min", text)
    assert "does not show the machine" in schedsim("forecast", "--queue", "queue.txt", status=2).stderr


def test_a_new_job_over_a_limit_is_refused_but_a_running_one_is_not(forecast):
    document = forecast(
        [job(1, 4, 60, ran=600)],
        "--set",
        "slurm.set={partition: {all: {MaxTime: 30}}}",
        "--job",
        "-t 31",
        "--job",
        "-t 30",
    )
    assert waits(document, part="new_jobs") == [None, 3000]


def test_nodes_that_are_drained_stay_out_for_a_time_that_is_not_read(forecast):
    def median(end):
        rows = [f"n{number}|{NOW - 1000}|{end}|DRAIN|repair" for number in (3, 4)]
        Path("events.psv").write_text("\n".join(["NodeName|TimeStart|TimeEnd|State|Reason", *rows]))
        return waits(forecast([job(2, 3, 30)], "--slurm-events", "events.psv", futures=39))[0]

    assert median(NOW + 5) == median("Unknown") == pytest.approx(1000, rel=0.6)
    assert median(NOW - 5) == 0


def test_nodes_that_scontrol_shows_drained_are_out(forecast):
    states = {1: "IDLE", 2: "IDLE", 3: "IDLE", 4: "IDLE+DRAIN Reason=disk [root@2023-12-31T23:00:00]"}
    Path("nodes.txt").write_text("\n".join(f"NodeName=n{n} CPUTot=1 State={state}" for n, state in states.items()))
    document = forecast([job(2, 4, 30)], "--slurm-nodes", "nodes.txt", futures=39)
    assert waits(document) == [pytest.approx(3600, rel=0.6)]
    assert document["jobs"][0]["waits_for"] == "nodes that are down or draining"


def test_fair_share_is_rebuilt_from_the_history(forecast):
    jobs = [job(1, 4, 60, ran=600).replace("ann", "eve"), job(2, 4, 30), job(3, 4, 30).replace("ann", "bob")]
    log = (*history(3000, 3000), "--set", "policy.weights.fair_share=1000")
    assert waits(forecast(jobs, *log)) == [4800, 3000]  # ann, who has used the machine, goes last


def test_the_usage_that_sshare_shows_holds_for_now(forecast):
    # Half of the machine has been ann's for ten half-lives, which is all of her usage. Bob's is a little more.
    jobs = [job(1, 2, 601, ran=36000), job(2, 4, 30).replace("ann", "bob"), job(3, 4, 30)]
    Path("shares.psv").write_text("Account|User|RawShares|RawUsage\nroot|ann|1|10380\nroot|bob|1|12000\n")
    rules = "--set", "policy.weights.fair_share=1000", "--set", "policy.half_life=1h"
    assert waits(forecast(jobs, "--slurm-shares", "shares.psv", *rules)) == [1860, 60]
