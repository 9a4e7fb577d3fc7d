"""Names that HTML, a spreadsheet, matplotlib or a terminal would take for instructions."""

import csv
import json
from pathlib import Path

import pytest

from simulator import load_result
from simulator.report.public import figures
from simulator.studies.compare.result import load_comparison
from simulator.studies.sweep.result import load_sweep
from tests.simulator.report.pages import ParsedPage, words_in

NAMES = ["<script>", "=1+1", "$x^$", "[red]"]
DRAWN = {"<script>", "=1+1", r"\$x^\$", "[red]"}  # matplotlib shows \$ as $
ALL = "=1+1<script>$x^$[red]"
LOG = f"{ALL}.csv"
POLICY = f"{ALL}.py:First"
FIRST_COME = """
from simulator import Policy

class First(Policy):
    def schedule(self, system):
        for job in list(system.waiting):
            if not system.planner.fits(job):
                return
            system.start(job)

    def summarize(self, schedule):
        return {"<script>": {"[red]": 1, "=1+1": 2, "$x^$": "<script>", "warnings": ["<script> [red]"]}}
"""


@pytest.fixture(autouse=True)
def files(schedsim):
    rows = [f"{name},{name},{name},{name},0,{1000 * (4 - n)},{1 + n % 2},{n * 9000}" for n, name in enumerate(NAMES)]
    Path(LOG).write_text("\n".join(["job_id,name,user,queue,submit,run,nodes,start", *rows]))
    Path(f"{ALL}.py").write_text(FIRST_COME)


def check_outputs(folder, output):
    """Returns the page."""
    page = ParsedPage(Path(folder) / "report.html")
    assert "script" not in {tag for tag, _ in page.tags}
    assert all(name in page.text and name in output for name in NAMES)
    cells = [
        cell for path in Path(folder).glob("*.csv") for row in csv.reader(path.read_text().splitlines()) for cell in row
    ]
    assert any(cell.startswith("'=1+1") for cell in cells)
    assert not [cell for cell in cells if cell.startswith("=")]
    return page


def test_in_a_run(schedsim):
    output = schedsim("run", "--trace", LOG, "--nodes", 2, "--policy", POLICY, "--out", "out").output
    schedsim("export", "out", "out/evalys.csv")
    page = check_outputs("out", output)
    assert f"{ALL} under" in page.text
    assert f"{ALL} under" in output
    for name in NAMES:
        assert [row[0] for row in page.rows].count(name) >= 3  # in the fidelity, and as a queue and a user
        assert f"\n {name} " in output
    assert words_in(figures(load_result("out"))["gantt"]) >= DRAWN


def test_in_a_comparison(schedsim):
    policies = ["fifo", "sjf", POLICY, "wfp"]
    variants = {name: {"policy": policy} for name, policy in zip(NAMES, policies, strict=True)}
    Path("c.yaml").write_text(json.dumps({"compare": {"variants": variants}}))
    options = ("--trace", LOG, "--nodes", 2, "--replications", 2, "--workers", 1, "--out", "out")
    output = schedsim("compare", "c.yaml", *options).output
    page = check_outputs("out", output)
    assert page.row("Metric")[:2] == NAMES[:2]
    drawn = figures(load_comparison("out"))
    assert words_in(drawn["replications"]) >= DRAWN
    assert words_in(drawn["sizes"]) >= DRAWN


def test_in_a_sweep(schedsim):
    cluster = {"nodes": 2, "reservations": [{"start": 100, "duration": 100}]}
    grid = {"cluster.reservations[0].name": NAMES, "policy": ["sjf", POLICY]}
    Path("s.yaml").write_text(json.dumps({"cluster": cluster, "sweep": grid}))
    output = schedsim("sweep", "s.yaml", "--trace", LOG, "--workers", 1, "--out", "out").output
    page = check_outputs("out", output)
    assert all(page.row(name, "sjf") for name in NAMES)
    assert words_in(figures(load_sweep("out"))["mean_wait"]) >= DRAWN


def test_control_codes_are_spelled_out(schedsim):
    listed = [{"nodes": 1, "run": 5, "queue": queue} for queue in ("\x1b[31m", "\u202eabc", "队列")]
    Path("c.yaml").write_text(json.dumps({"workload": {"jobs": listed}, "cluster": {"nodes": 1}}))
    output = schedsim("run", "c.yaml", "--out", "out").output
    for text in (output, ParsedPage(Path("out/report.html")).text):
        assert all(shown in text for shown in (r"\x1b[31m", r"\u202eabc", "队列"))
        assert not {"\x1b", "\u202e"} & set(text)
