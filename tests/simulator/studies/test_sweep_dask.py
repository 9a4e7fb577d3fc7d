"""Sweeps on a real scheduler and two workers, each a process of its own on 127.0.0.1."""

import json
import socket
from contextlib import ExitStack

import pytest

from simulator.studies.sweep.run import sweep
from simulator.studies.tune.run import tune
from tests.simulator.studies.trap import (
    POINTS,
    has_ended,
    running,
    stored_points,
    tables,
    trapped_sweep,
    wait_for,
    write_study,
)
from workloads import InputError

distributed = pytest.importorskip("distributed")

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, folder, stack):
        self._folder, self._stack, self.workers = folder, stack, {}
        details = folder / "scheduler.json"
        stack.enter_context(running("dask.__main__", "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", details))
        wait_for(lambda: details.exists() and details.read_text().endswith("}"))
        self.address = json.loads(details.read_text())["address"]
        self.client = stack.enter_context(distributed.Client(self.address, timeout=60, set_as_default=False))

    def fill(self):
        """Have two workers."""
        options = ("--no-nanny", "--nthreads", 1, "--local-directory", self._folder)
        while len(self.workers) < 2:
            worker = self._stack.enter_context(running("dask.__main__", "worker", self.address, *LOOPBACK, *options))
            self.workers[worker.pid] = worker
        self.client.wait_for_workers(2, timeout=120)


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("dask"), stack)


@pytest.fixture
def cluster(started):
    started.fill()
    return started


def test_workers_need_none_of_the_clients_files(cluster, undisturbed, tmp_path, request):
    study, expected = undisturbed
    request.addfinalizer(lambda: write_study(study.parent))

    def remove_files(done, total):
        for name in ("log.csv", "mine.py"):
            study.with_name(name).unlink(missing_ok=True)

    assert sweep(study, dask=cluster.address, out=tmp_path, progress=remove_files).reused == 0
    assert tables(tmp_path) == tables(expected)


def test_failures_read_as_they_do_locally(cluster, tmp_path):
    study, grid = write_study(tmp_path), {"sweep": {"policy.fault": ["raise", "exit", ""]}, "cluster.nodes": 4}
    sweep(study, grid, workers=2, out=tmp_path / "local")
    assert len(sweep(study, grid, dask=cluster.client, out=tmp_path / "dask").failed) == 2
    assert tables(tmp_path / "dask") == tables(tmp_path / "local")


def test_a_killed_worker_loses_nothing(cluster, undisturbed, tmp_path):
    study, expected = undisturbed
    with trapped_sweep(study, tmp_path / "dask", "--dask", cluster.address) as (process, _, dask_worker):
        cluster.workers.pop(dask_worker).kill()
        assert process.wait(120) == 0
    assert tables(tmp_path / "dask") == tables(expected)


def test_a_killed_sweep_resumes(cluster, undisturbed, tmp_path):
    study, expected = undisturbed
    out = tmp_path / "dask"
    with trapped_sweep(study, out, "--dask", cluster.address) as (process, stopped_point, _):
        wait_for(lambda: stored_points(out))
        process.kill()
    wait_for(lambda: has_ended(stopped_point))
    assert 0 < sweep(study, dask=cluster.address, out=out).reused < POINTS
    assert tables(out) == tables(expected)


def test_a_search_gives_the_same_files_as_it_does_locally(cluster, tmp_path):
    section = {"search": {"cluster.nodes": {"low": 5, "high": 9}}, "trials": 3, "batch": 1, "replications": 2}
    study, settings = write_study(tmp_path), {"tune": section, "cluster.nodes": 4}
    tune(study, settings, workers=1, out=tmp_path / "local")
    assert len(tune(study, settings, dask=cluster.client, out=tmp_path / "dask").confirmation)
    assert (tmp_path / "dask/tuning.json").read_bytes() == (tmp_path / "local/tuning.json").read_bytes()


def test_an_absent_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("simulator.studies.sweep.dask_cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
            sweep(write_study(tmp_path), dask=f"tcp://127.0.0.1:{unheard.getsockname()[1]}")
