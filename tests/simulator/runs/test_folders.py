import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from simulator import load_result, load_sweep, run, simulate
from simulator.runs.folders import writing_folder
from tests.support import jobs
from workloads._common.files import replacing

LOG = "submit,run,limit,nodes\n0,100,100,1\n0,10,10,1\n"
QUIET = ("--nodes", 1, "--no-report")


@pytest.fixture
def log(schedsim):
    Path("site").mkdir()
    Path("site/log.csv").write_text(LOG)
    return "site/log.csv"


def mean_wait(config):
    return run(config).summary["mean_wait"]


def write(path, text, *inputs):
    with replacing(path, inputs) as draft:
        draft.write_text(text)


def has_attributes(folder):
    try:
        os.setxattr(folder, "user.test", b"")
    except (OSError, AttributeError):
        return False
    return True


def test_convert_with_the_output_forgotten_loses_neither_log(schedsim):
    for seed, name in enumerate(("a.swf", "b.swf")):
        schedsim("generate", name, "--jobs", 20, "--seed", seed)
    a, b = Path("a.swf").read_bytes(), Path("b.swf").read_bytes()
    assert "kept as b.swf.bak" in schedsim("convert", "a.swf", "b.swf").stderr
    assert (Path("a.swf").read_bytes(), Path("b.swf.bak").read_bytes()) == (a, b)


def test_only_an_unedited_output_of_the_same_inputs_is_replaced(tmp_path):
    if not has_attributes(tmp_path):
        pytest.skip("this file system has no extended attributes")
    out = tmp_path / "out"
    write(out, "first", "a")
    write(out, "second", "a")
    write(out, "from another input", "b")
    out.write_text("edited")
    write(out, "last", "b")
    found = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert found == {"out": "last", "out.bak": "second", "out.bak2": "edited"}


def test_without_attributes_every_other_content_is_kept(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "setxattr", raising=False)
    for text in ("first", "first", "second"):
        write(tmp_path / "out", text)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "second", "out.bak": "first"}


def test_a_generated_log_that_a_result_needs_is_kept(schedsim):
    schedsim("generate", "a.swf", "--jobs", 20)
    needed = Path("a.swf").read_bytes()
    schedsim("run", "--trace", "a.swf", "--no-report")
    schedsim("generate", "a.swf", "--jobs", 30)
    assert Path("a.swf.bak").read_bytes() == needed


def test_a_results_only_workload_stays(schedsim):
    simulate(jobs([0, 0], [100, 10], [1, 1]), cluster={"nodes": 1}).save("res")
    workload, config = Path("res/workload.csv").read_bytes(), Path("res/config.yaml").read_bytes()
    schedsim("run", "res/config.yaml", "--policy", "sjf", "--no-report", "--out", "res")
    assert (Path("res/workload.csv").read_bytes(), Path("res/config.yaml.bak").read_bytes()) == (workload, config)
    assert mean_wait("res/config.yaml") == 5
    schedsim("run", "--no-report", "--out", "res")
    assert Path("res/workload.csv").read_bytes() == workload


def test_a_result_does_not_depend_on_another_results_files(schedsim):
    simulate(jobs([0, 0], [100, 10], [1, 1]), cluster={"nodes": 1}).save("first")
    schedsim("run", "first/config.yaml", "--no-report", "--out", "second")
    load_result("first").save("copy")
    shutil.rmtree("first")
    assert [mean_wait("second/config.yaml"), mean_wait("copy/config.yaml")] == [50, 50]


@pytest.mark.parametrize("first_release", [False, True])
def test_a_run_onto_a_sweep_keeps_the_sweep(schedsim, log, first_release):
    schedsim("sweep", "--trace", log, "--set", "sweep.policy=[fifo,sjf]", *QUIET, "--workers", 1, "--out", "x")
    if first_release:
        Path("x/.schedsim-files.json").write_text('["sweep.csv", "sweep.json"]')
    assert "sweep.json" in schedsim("run", "--trace", log, *QUIET, "--out", "x").stderr
    assert load_sweep("x").table["mean_wait"].tolist() == [50, 5]
    assert load_result("x").summary["mean_wait"] == 50


def test_a_file_that_was_edited_or_is_of_another_result_is_kept(tmp_path):
    def save(*names):
        with writing_folder(tmp_path) as draft:
            for name in names:
                (draft / name).write_text(names[0])

    save("sweep.json", "report.html")
    save("summary.json", "report.html", "plot.png")
    (tmp_path / "plot.png").write_text("annotated")
    save("summary.json")
    found = {path.name: path.read_text() for path in tmp_path.glob("[!.]*")}
    assert found.keys() == {"sweep.json", "report.html.bak", "summary.json", "plot.png"}
    assert (found["report.html.bak"], found["plot.png"]) == ("sweep.json", "annotated")


def test_a_folder_reruns_after_it_has_moved_with_its_log_or_without(schedsim, log):
    schedsim("run", "--trace", log, *QUIET, "--out", "site/results/a")
    shutil.copytree("site/results/a", "alone")
    assert mean_wait("alone/config.yaml") == 50
    shutil.copytree("site", "copy")
    Path("copy/log.csv").write_text(LOG.replace("100", "200"))
    assert "differs from" in schedsim("run", "copy/results/a/config.yaml", "--no-report").stderr
    Path("site").rename("archive")
    assert mean_wait("archive/results/a/config.yaml") == 50
    schedsim("check", "archive/results/a/config.yaml", "--baseline", "archive/results/a")


def test_two_writers_take_turns(tmp_path):
    def save(name):
        with writing_folder(tmp_path) as draft:
            for file in "abc":
                (draft / file).write_text(name)

    with writing_folder(tmp_path) as draft:
        (draft / "a").write_text("first")
        second = threading.Thread(target=save, args=["second"])
        second.start()
        second.join(0.3)
        assert second.is_alive()
    second.join()
    assert [path.read_text() for path in tmp_path.glob("[!.]*")] == ["second"] * 3


def test_the_drafts_and_locks_of_a_killed_run_are_cleared(tmp_path):
    script = (
        "import os, pathlib, sys; from simulator.runs.folders import writing_folder as w\n"
        "from workloads._common.files import replacing\nout = pathlib.Path(sys.argv[1])\n"
        "with w(out) as d, replacing(out / 'plot.png') as f: (d / 'a').touch(); f.touch(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert len(list(tmp_path.iterdir())) == 4
    with writing_folder(tmp_path) as draft:
        (draft / "a").touch()
    write(tmp_path / "plot.png", "")
    assert {path.name for path in tmp_path.iterdir()} == {"a", "plot.png", ".schedsim-files.json"}
    assert list(json.loads((tmp_path / ".schedsim-files.json").read_text())) == ["a"]
