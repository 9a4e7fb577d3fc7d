"""Every command that writes, against someone else's file and against its own inputs."""

import shutil
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from simulator.cli.main import cli

LOG = "job_id,submit,start,run,limit,nodes,cores,cpu_time,user\n" + "".join(
    f"{n},{100 * n},{100 * n + 7 * (n % 9)},90,200,1,1,45,u{n % 3}\n" for n in range(1, 201)
)
CONFIG = (
    "cluster: {nodes: 2}\nsweep: {policy: [fifo]}\ncompare: {replications: 1, variants: {a: , b: {policy: fifo}}}\n"
    "tune: {trials: 1, replications: 2, search: {policy.depth: [1, 2]}}\n"
)
SIMULATE = "c.yaml --trace {log} --no-report --out out"
WRITERS = {
    # The command and its output option: the rest of its line, and a file that it writes.
    "run --out": (SIMULATE, "out/jobs.csv"),
    "compare --out": (f"{SIMULATE} --workers 1", "out/runs.csv"),
    "sweep --out": (f"{SIMULATE} --workers 1", "out/sweep.csv"),
    "tune --out": (f"{SIMULATE} --workers 1", "out/trials.csv"),
    "fit --out": ("{log} --nodes 2 --policy fifo --no-report --out out", "out/fit.json"),
    "validate --out": ("--only exact --out out", "out/validation.json"),
    "check --baseline": ("c.yaml --trace {log} --update --baseline out", "out/jobs.csv"),
    "check --junit": ("c.yaml --trace {log} --baseline stored --junit out/j.xml", "out/j.xml"),
    "convert out": ("{log} out/new.csv", "out/new.csv"),
    "generate out": ("out/new.csv --jobs 20", "out/new.csv"),
    "export out": ("stored out/new.csv", "out/new.csv"),
    "drain --plot": ("{log} --nodes 2 --plot out/p.png", "out/p.png"),
    "risk --plot": ("--trace {log} --cores 2 --slots 2-3 --plot out/p.png", "out/p.png"),
    "wait-bound --plot": ("{log} --backtest --plot out/p.png", "out/p.png"),
}
INPUTS = {
    "config",
    "configs",
    "folder",
    "logs",
    "source",
    "sources",
    "trace",
    "histogram",
    "measured",
    "queue",
    "samples",
}
"""The names of the path parameters that are only read, beside Slurm's files."""


def path_parameters():
    context = click.Context(cli)
    for name in cli.list_commands(context):
        for parameter in cli.get_command(context, name).params:
            read = parameter.opts[0].lstrip("-") in INPUTS or parameter.opts[0].startswith("--slurm-")
            if isinstance(parameter.type, click.Path) and not read:
                yield f"{name} {parameter.opts[0]}"


OUTPUTS = list(path_parameters())


def test_every_path_that_a_command_takes_is_known_as_an_input_or_is_tested_here():
    assert set(OUTPUTS) <= WRITERS.keys()


def all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(params=[name for name in WRITERS if name in OUTPUTS])
def writer(request, schedsim):
    """A function that runs one writing command on a log, and the path of a file that it writes."""
    line, target = WRITERS[request.param]
    Path("log.csv").write_text(LOG)
    Path("c.yaml").write_text(CONFIG if request.param.startswith("tune") else CONFIG.partition("tune")[0])
    if "stored" in line:
        schedsim("run", "c.yaml", "--trace", "log.csv", "--no-report", "--out", "stored")

    def write(log="log.csv"):
        arguments = [request.param.split()[0], *line.format(log=log).split()]
        return CliRunner().invoke(cli, arguments, catch_exceptions=False)

    write.reads_log = "{log}" in line
    return write, Path(target)


def test_no_bytes_are_lost(writer):
    write, target = writer
    target.parent.mkdir()
    target.write_text("a year's work")
    done = write()
    assert target.name in done.stderr
    if done.exit_code == 0:
        assert Path(f"{target}.bak").read_text() == "a year's work"
    else:
        assert (done.exit_code, target.read_text()) == (2, "a year's work")

    shutil.rmtree("out")
    assert write().exit_code == 0
    written = all_files().keys()
    again = write()
    assert again.exit_code == 0
    assert all_files().keys() == written, "a rerun onto its own output leaves nothing behind"

    outputs = [path for path in written if path.parent == target.parent and not path.name.startswith(".")]
    for path in outputs:
        path.write_text(f"{path.name}, edited")
    write()
    assert {f"{path.name}, edited".encode() for path in outputs} <= set(all_files().values())

    if write.reads_log:  # the file is still on record as its own output, but is now the input
        target.write_text(LOG)
        done = write(target)
        assert target.read_text() == LOG
        assert done.exit_code == 2
        assert "is also an input" in done.stderr
