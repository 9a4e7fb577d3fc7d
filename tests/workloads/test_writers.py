import gzip
import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.workloads.readers.samples import LOGS
from workloads import InputError, Workload
from workloads._common.csv_text import write_csv
from workloads.generators import generate
from workloads.readers import read_trace
from workloads.table import UNKNOWN
from workloads.writers import write_trace
from workloads.writers.anonymize import anonymize

T = 1_700_000_000
FULL = Workload.from_columns(
    {
        "job_id": ["900_1", "900_2", "950"],
        "submit": [T, T + 10, T + 20.5],
        "run": [100, 0, 0.1],
        "limit": [600, -1, 90],
        "nodes": [2, 1, 1],
        "cores": [8, 4, 2],
        "requested_cores": [6, 4, 0],
        "any_nodes": [True, False, False],
        "exclusive": [False, True, False],
        "memory": [4096, -1, 0.5],
        "gpus": [0, 2, 0],
        "features": ["fast,big", "", ""],
        "user": ["zoë", "=1+1", "zoë"],
        "account": ["physics", "", "<script>"],
        "queue": ["batch", "debug", "batch"],
        "qos": ["normal", "flex", ""],
        "name": ['say "hi", then\nleave', "007", "'=x"],
        "reservation": ["", "course", ""],
        "recorded_start": [T + 5, -1, T + 120],
        "recorded_state": ["completed", "cancelled", "timeout"],
        "eligible": [T, T + 12, -1],
        "depends": ["", "afterok:777", "afterok:900_1:900_2"],
        "priority": [1.5, -2, 0],
        "nice": [0, -10, 5],
        "deadline": [-1, T + 999, -1],
        "min_limit": [120, -1, -1],
        "checkpoint": [30, -1, -1],
        "cpu_time": [400, 0, -1],
        "sensitivity": [1, 0, 0.25],
        "part_of": ["900", "900", ""],
        "gpu_type": ["", "a100", ""],
        "gres": ["scratch:2,fpga:1", "", ""],
        "licenses": ["", "", "matlab:2"],
        "cores_per_task": [2, 0, 1],
        "required_nodes": ["n[1-2]", "", ""],
        "excluded_nodes": ["", "n3", ""],
        "all_memory": [False, True, False],
        "exclusive_user": [False, False, True],
        "array": ["900", "900", ""],
        "throttle": [1, 1, 0],
        "no_requeue": [True, False, False],
        "think_time": [-1, -1, 50],
        "recorded_queue": ["batch", "", ""],
        "recorded_hosts": ["n[1-2]", "", "n4"],
        "recorded_energy": [1500.5, -1, 0],
        "follows": ["", "900_1", ""],
        "resized": [False, True, False],
        "requeue": [False, True, False],
        "rejection": ["", "", "too wide"],
        "cluster": ["a", "a", "b"],
    },
    dated=True,
    machine_nodes=4,
    machine_cores=16,
)


def assert_same(read, written, columns):
    frames = (pd.DataFrame({name: jobs[name] for name in columns}) for jobs in (read, written))
    pd.testing.assert_frame_equal(*frames, check_exact=True)


@pytest.mark.parametrize("name", ["log.csv", "log.CSV.GZ", "log.parquet"])
def test_csv_and_parquet_keep_every_column(tmp_path, name):
    assert FULL.columns.keys() == UNKNOWN.keys()
    write_trace(FULL, tmp_path / name)
    read = read_trace(tmp_path / name)
    assert_same(read, FULL, UNKNOWN)
    assert read.dated


def test_swf_rows_and_what_they_lose(tmp_path):
    lost = " ".join(write_trace(FULL, tmp_path / "log.swf"))
    text = (tmp_path / "log.swf").read_text()
    assert [line for line in text.splitlines() if not line.startswith(";")] == [
        "1 1700000000 5 100 8 50 -1 6 600 524288 1 1 1 1 1 -1 -1 -1",
        "2 1700000010 -1 0 4 0 -1 4 -1 -1 5 2 -1 2 2 -1 -1 -1",
        "3 1700000020.5 99.5 0.1 2 -1 -1 2 90 256 0 1 2 3 1 -1 -1 -1",
    ]
    assert "; MaxNodes: 4\n; MaxProcs: 16\n" in text
    for word in ("numbered from 1", "each user", "timeout", "nodes", "qos", "depends", "gpus", "deadline"):
        assert word in lost
    assert_same(read_trace(tmp_path / "log.swf"), FULL, ["submit", "run", "limit", "cores", "memory", "cpu_time"])


@pytest.mark.parametrize("name", ["log.swf", "log.swf.gz", "log.csv", "log.parquet"])
@pytest.mark.parametrize("model", ["lublin", "poisson"])
def test_generate_writes_the_generated_jobs(schedsim, name, model):
    schedsim("generate", name, "--model", model, "--jobs", 200, "--nodes", 16, "--seed", 4)
    read, made = read_trace(name), generate({"model": model, "jobs": 200, "nodes": 16}, seed=4)
    assert_same(read, made, ["job_id", "submit", "run", "limit", "user"])
    assert np.array_equal(read["cores" if "swf" in name else "nodes"], made["nodes"])


def test_the_same_seed_gives_the_same_bytes(schedsim):
    for name in ("a.swf.gz", "b.swf.gz"):
        assert not schedsim("generate", name, "--jobs", 50, "--set", "users=3").stderr
    assert Path("a.swf.gz").read_bytes() == Path("b.swf.gz").read_bytes()
    read = read_trace("a.swf.gz")
    assert (read.machine_cores, set(read["user"])) == (128, {"1", "2", "3"})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["log.txt"], ".swf, .swf.gz"),
        (["log.swf", "--set", "max_limt=1h"], "Did you mean 'max_limit'"),
        (["log.swf", "--set", "users"], "KEY=VALUE"),
        (["log.swf", "--load", "nan"], "generate.load"),
    ],
)
def test_generate_refuses_bad_input(schedsim, arguments, message):
    assert message in schedsim("generate", *arguments, status=2).stderr
    assert not list(Path().iterdir())


def test_anonymize_is_consistent():
    jobs = anonymize(FULL.take(np.array([2, 0, 1])))
    assert jobs["job_id"].tolist() == [1, 2, 3]
    assert jobs["user"].tolist() == ["user1", "user2", "user1"]
    assert jobs["account"].tolist() == ["account1", "", "account2"]
    assert jobs["depends"].tolist() == ["", "", "afterok:1:2"]
    assert sum(jobs.notes.values()) == 1
    assert_same(jobs, FULL, ["submit", "run", "limit", "nodes", "recorded_start", "queue"])


def test_the_anonymous_file_does_not_depend_on_the_names(schedsim):
    renamed = FULL.with_columns(
        job_id=["c", "b", "a"],
        depends=["", "afterok:x", "afterok:c:b"],
        **{name: [text and text[::-1] + "!" for text in FULL[name]] for name in ("user", "account", "name")},
        reservation=["", "other", ""],
        part_of=["p", "p", ""],
        follows=[{"900_1": "c", "900_2": "b"}.get(job, job) for job in FULL["follows"]],
    )
    for name, jobs in (("one", FULL), ("two", renamed)):
        write_trace(jobs, Path(f"{name}.csv"))
        schedsim("convert", f"{name}.csv", f"{name}.csv.gz", "--anonymize")
    assert Path("one.csv.gz").read_bytes() == Path("two.csv.gz").read_bytes()
    assert b"user2" in gzip.decompress(Path("one.csv.gz").read_bytes())


def test_anonymize_leaves_no_name(schedsim):
    names = ("user", "account", "name", "queue", "qos", "features", "recorded_state", "recorded_hosts", "array")
    names += ("depends", "reservation", "cluster", "rejection", "required_nodes", "licenses", "custom.note")
    jobs = FULL.with_columns(**{name: ["jsmith", "cancelled_by_jsmith", "jsmithlab:1"] for name in names})
    write_trace(jobs, Path("in.csv"))
    for log in ("in.csv", LOGS / "name-in-state.csv"):
        for out in ("out.swf", "out.csv"):
            schedsim("convert", log, out, "--anonymize")
            assert "smith" not in Path(out).read_text()
    assert read_trace("out.csv")["recorded_state"].tolist() == ["cancelled", "other"]


def test_anonymize_keeps_arrays_and_hosts_consistent():
    jobs = anonymize(FULL.with_columns(depends=["", "", "afterok:900"]))
    assert (jobs["array"].tolist(), jobs["depends"][2]) == (["array1", "array1", ""], "afterok:array1")
    assert (jobs["recorded_hosts"][0], jobs["required_nodes"][0]) == ("host[1-2]", "host[1-2]")


def test_convert_and_generate_lose_no_log(schedsim):
    for seed, name in enumerate(["a.swf", "b.swf"]):
        schedsim("generate", name, "--jobs", 5, "--seed", seed)
    Path("mine.swf").write_text("my own")
    before = {path.read_bytes() for path in Path().iterdir()}
    schedsim("convert", "a.swf", "b.swf")
    schedsim("generate", "mine.swf", "--jobs", 5)
    assert before <= {path.read_bytes() for path in Path().iterdir()}


def test_convert_joins_files_and_counts_what_it_skips(schedsim):
    Path("a.swf").write_text("1 0 0 10 2" + " -1" * 13 + "\n2 5 0 -1 2" + " -1" * 13 + "\n")
    Path("b.swf").write_text("3 9 0 20 4" + " -1" * 13 + "\n")
    result = schedsim("convert", "a.swf", "b.swf", "out.csv")
    assert "2 of 3 jobs" in result.stdout
    assert "1 skipped: no run time" in result.stderr
    assert read_trace("out.csv")["run"].tolist() == [10, 20]


def test_convert_never_replaces_an_input(schedsim):
    for seed, name in enumerate(["a.swf", "b.swf", "c.swf"]):
        schedsim("generate", name, "--jobs", 5, "--seed", seed)
    Path("link.swf").symlink_to("a.swf")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "also an input" in schedsim("convert", "a.swf", "./a.swf", "--overwrite", status=2).stderr
    assert "also an input" in schedsim("convert", "link.swf", "a.swf", status=2).stderr
    assert "--overwrite" in schedsim("convert", "a.swf", "b.swf", "c.swf", status=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    schedsim("convert", "a.swf", "b.swf", "c.swf", "--overwrite")
    assert len(read_trace("c.swf")) == 10


def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    def fill_the_disk(stream, columns):
        stream.write("job_id")
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr("workloads.writers.write_csv", fill_the_disk)
    (tmp_path / "log.csv").write_text("earlier")
    with pytest.raises(InputError, match="Cannot write"):
        write_trace(FULL, tmp_path / "log.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", ["out.swf.gz", "out.csv", "out.parquet"])
def test_a_real_log_survives(shared, tmp_path, name):
    log = read_trace(shared / "traces/swf/KTH-SP2-1996-2.swf.gz")
    write_trace(log, tmp_path / name)
    assert_same(read_trace(tmp_path / name), log, log.columns)


@pytest.mark.parametrize("max_padded", [3, 30, 50])
def test_csv_cells_are_as_python_prints_them(monkeypatch, max_padded):
    monkeypatch.setattr("workloads._common.csv_text._MAX_PADDED", max_padded)
    whole = [0, 7, 10, 9999, 10_000, 10_001, 100_000_000, 1_700_000_009, 2**53 - 1]
    columns = {
        "whole": np.array(whole),
        "gaps": np.array([np.nan, *whole[1:]]),
        "any": np.array([-1, 0.1, np.inf, np.nan, 2.0**60, 5, -0.25, 1e-7, 0]),
        "text": np.array(["", "é李", "a,b", "x" * 40, "=1", "\udce9", None, "abcd", "\n"], dtype=object),
    }
    cells = {
        "any": ["-1", "0.1", "inf", "", repr(2.0**60), "5", "-0.25", "1e-07", "0"],
        "text": ["", "é李", '"a,b"', "x" * 40, "'=1", "\udce9", "", "abcd", '"\n"'],
    }
    stream = io.StringIO()
    write_csv(stream, columns)
    rows = zip(whole, ["", *whole[1:]], *cells.values(), strict=True)
    assert stream.getvalue() == "whole,gaps,any,text\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
