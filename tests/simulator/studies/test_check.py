import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from simulator import Policy, simulate
from simulator.studies.check.decisions import Decision
from simulator.studies.check.run import check
from tests.support import jobs

# On 4 nodes, job 12 is due at 100, and job 13 fills the gap until then exactly. Job 10 is over before any of this.
LOG = "job_id,submit,run,nodes,limit\n10,0,0,1,1\n11,0,100,3,100\n12,10,50,4,50\n13,20,80,1,80\n"
CHECK = ("check", "--trace", "log.csv", "--nodes", 4, "--policy", "own.py:OwnBackfill", "--baseline", "base")


@pytest.fixture
def stored(schedsim, tmp_path):
    """Runs the check of a user's backfill policy, whose baseline has been stored."""
    (tmp_path / "log.csv").write_text(LOG)
    (tmp_path / "own.py").write_text(Path(__file__).with_name("own_backfill.py").read_text())
    assert "--update" in schedsim(*CHECK, status=2).stderr
    schedsim(*CHECK, "--update")
    return lambda *options, status=0: schedsim(*CHECK, *options, status=status)


def edit(name, old, new):
    assert old in Path(name).read_text()
    Path(name).write_text(Path(name).read_text().replace(old, new))


def failures(path):
    suite = ElementTree.parse(path).getroot()[0]
    found = {case.get("name"): case[0].text for case in suite.iter("testcase") if len(case)}
    assert int(suite.get("failures")) + int(suite.get("errors")) == len(found)
    return found


def test_one_changed_comparison_is_traced_to_its_job(stored):
    assert "Passed" in stored("--junit", "junit.xml").stdout
    assert failures("junit.xml") == {}
    edit("own.py", "job.limit <= shadow", "job.limit < shadow")
    sentence = "at time 20: job 13 starts at 20 (backfill) in the baseline, and now starts at 150"
    assert sentence in stored("--junit", "junit.xml", status=1).stdout
    assert sentence in failures("junit.xml")["schedule"]
    document = json.loads(stored("--json", status=1).stdout)
    assert (document["first_difference"]["job_id"], document["first_difference"]["time"]) == (13, 20)
    [wait] = [row for row in document["metrics"] if row["metric"] == "mean_wait"]
    assert (wait["baseline"], wait["value"]) == (90 / 4, (90 + 130) / 4)
    assert sentence in stored("--update").stdout
    stored()


@pytest.mark.parametrize(
    ("tolerance", "status"),
    [("mean_wait=32.5", 0), ("mean_wait=32", 1), ("mean_wait=145%", 0), ("mean_wait=144%", 1), ("max_wait=1m", 0)],
)
def test_tolerances(stored, tolerance, status):
    edit("own.py", "job.limit <= shadow", "job.limit < shadow")  # the mean wait goes from 22.5 to 55, the most by 40
    assert "job 13" in stored("--tolerance", tolerance, status=status).stdout
    stored("--set", f"check.tolerances.{tolerance}", status=status)


@pytest.mark.parametrize(
    ("tolerance", "message"),
    [
        ("mean_wiat=1%", "Did you mean 'mean_wait'?"),
        ("cpu_utilization=1%", "no metric 'cpu_utilization'"),
        ("mean_wait=-1", "no tolerance"),
        ("mean_wait=nan%", "no tolerance"),
        ("mean_wait", "METRIC=AMOUNT"),
    ],
)
def test_a_tolerance_that_could_never_fail_is_refused(stored, tolerance, message):
    assert message in stored("--tolerance", tolerance, status=2).stderr


def test_rejecting_jobs_fails_whatever_the_tolerances(stored):
    shown = stored("--nodes", 3, "--tolerance", "mean_wait=1d", status=1).stdout
    assert "jobs.simulated moved" in shown
    assert "cluster.groups[0].nodes was 4 and is 3." in shown


def test_a_changed_log_is_said_plainly(stored):
    Path("log.csv").write_text(LOG.replace("\n", "\r\n"))
    assert "The input log has changed" in stored().stdout
    edit("log.csv", "12,10,50", "12,10,49")
    assert "The input log has changed" in stored("--tolerance", "mean_wait=1d", status=1).stdout


def test_a_broken_run_replaces_the_junit_file_and_keeps_the_baseline(stored):
    stored("--junit", "junit.xml")
    before = Path("base/jobs.csv").read_bytes()
    edit("own.py", "waiting = system.waiting", "raise ValueError('<oops>\\x00')")
    stored("--junit", "junit.xml", "--update", status=2)
    assert "ValueError: <oops>\\x00" in failures("junit.xml")["run"]
    assert Path("base/jobs.csv").read_bytes() == before


def test_names_stay_text_in_junit_and_the_terminal(schedsim, tmp_path):
    listed = [{"job_id": "<script>[red]\x1b]]>", "run": 9, "nodes": 1}, {"job_id": "=1+1", "run": 1, "nodes": 1}]
    (tmp_path / "c.yaml").write_text(json.dumps({"workload": {"jobs": listed}, "cluster": {"nodes": 1}}))
    schedsim("run", "c.yaml", "--no-report", "--out", "base")
    schedsim("check", "c.yaml", "--baseline", "base")
    shown = schedsim("check", "c.yaml", "--baseline", "base", "--policy", "sjf", "--junit", "j.xml", status=1).stdout
    assert "job <script>[red]\\x1b]]> starts" in shown
    assert "job <script>[red]\\x1b]]> starts" in failures("j.xml")["schedule"]


def test_a_baseline_holds_when_it_moves_with_its_log_and_policy(schedsim, stored, tmp_path, monkeypatch):
    (tmp_path / "checkout").mkdir()
    for name in ("log.csv", "own.py", "base"):
        Path(name).rename(tmp_path / "checkout" / name)
    monkeypatch.chdir("checkout")
    document = json.loads(stored("--json").stdout)
    assert (document["passed"], document["changes"]) == (True, [])


def test_an_update_replaces_nothing_but_a_run(stored):
    Path("base/notes.txt").write_text("mine")
    stored("--update")
    assert Path("base/notes.txt").read_text() == "mine"
    Path("base/comparison.json").write_text("{}")
    assert "holds a comparison" in stored("--update", status=2).stderr


def against(folder, before, after):
    assert check(before, folder, update=True)
    assert check(before, folder)
    return check(after, folder)


def test_an_end_that_differs_comes_before_the_start_that_it_allows(tmp_path):
    workload = jobs([0, 0], [100, 5], [1, 1], limit=[60, 5], job_id=[7, 7])
    kept, killed = (simulate(workload, cluster={"nodes": 1}, settings={"limits.overrun": o}) for o in ("keep", "kill"))
    outcome = against(tmp_path, kept, killed)
    assert not outcome
    assert outcome.first_difference == Decision(60, 7, "ends at 100 as completed", "ends at 60 as timeout")
    assert outcome.metrics.set_index("metric")["difference"]["mean_wait"] == -20


def test_a_job_that_no_longer_runs(tmp_path):
    workload = jobs([0, 5, 20], [1, 1, 1], [1, 2, 1])
    outcome = against(tmp_path, *(simulate(workload, cluster={"nodes": nodes}) for nodes in (2, 1)))
    assert outcome.first_difference == Decision(5, 2, "starts at 5 (in order)", "does not run")
    assert "1 job is scheduled differently" in outcome.finding


@pytest.mark.parametrize("uses_nodes", [False, True])
def test_node_numbers_count_only_where_the_run_chooses_them(tmp_path, uses_nodes):
    class All(Policy):
        def __init__(self, step):
            self.step, self.uses_nodes = step, uses_nodes

        def schedule(self, system):
            for job in system.waiting[:: self.step]:
                system.start(job)

    workload = jobs([0, 0], [5, 5], [1, 1])
    outcome = against(tmp_path, *(simulate(workload, All(step), cluster={"nodes": 2}) for step in (1, -1)))
    assert outcome.first_difference == (Decision(0, 1, "runs on nodes 0", "runs on nodes 1") if uses_nodes else None)
    assert outcome.passed != uses_nodes
