"""A sweep of a user's policy on a log, in which one point can be made to stop so that a test can kill something."""

import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

POLICY = """
import os, time
from pathlib import Path
from simulator import Policy

class Mine(Policy):
    def __init__(self, trap: str = "", fault: str = ""):
        self.trap, self.fault = Path(trap), fault

    def begin(self, system):
        print("a policy may print")
        if self.fault == "exit":
            os._exit(3)
        if self.fault == "raise":
            raise ValueError("=broken")
        if system.seed == 3 and system.cluster.node_count == 4 and (self.trap / "armed").exists():
            (self.trap / "armed").unlink()
            (self.trap / "draft").write_text(f"{os.getpid()} {os.getppid()}")
            (self.trap / "draft").rename(self.trap / "caught")
            time.sleep(600)

    def schedule(self, system):
        for job in system.waiting:
            if system.planner.fits(job):
                system.start(job)
"""
POINTS = 8


def write_study(folder):
    rng = np.random.default_rng(1)
    rows = [f"{60 * job},{rng.integers(100, 900)},{rng.integers(1, 5)},1000" for job in range(40)]
    (folder / "log.csv").write_text("\n".join(["submit,run,nodes,limit", *rows, ""]))
    (folder / "mine.py").write_text(POLICY)
    (folder / "study.yaml").write_text(
        "workload: {trace: log.csv, transforms: [shake]}\n"
        f"policy: {{name: 'mine.py:Mine', trap: '{folder}'}}\n"
        "sweep: {cluster.nodes: [4, 6], seed: [1, 2, 3, 4]}\n"
    )
    return folder / "study.yaml"


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def running(module, *arguments):
    """A Python command in a process of its own, which does not outlive the block."""
    # A shell that starts the tests in the background would pass on that Ctrl-C is ignored.
    heed_interrupts = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [
        sys.executable,
        "-P",
        "-c",
        f"{heed_interrupts}; from {module} import main; main()",
        *map(str, arguments),
    ]
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def trapped_sweep(study, out, *options):
    """Yield the sweep's process once a point has stopped, with the ids of that point's process and of its parent."""
    caught = study.with_name("caught")
    caught.unlink(missing_ok=True)
    study.with_name("armed").touch()
    with running("simulator.cli.main", "sweep", study, "--out", out, "--no-report", *options) as process:
        wait_for(lambda: caught.exists() or process.poll() is not None)
        yield process, *map(int, caught.read_text().split())


def has_ended(pid):
    psutil = pytest.importorskip("psutil")
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stored_points(out):
    return list(out.glob(".schedsim-points/[0-9a-f]*.json"))


def tables(out):
    return [(out / name).read_bytes() for name in ("sweep.csv", "sweep.json")]
