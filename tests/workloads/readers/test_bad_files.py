"""Files that are no logs, the stated limits, and seeded fuzzing."""

import gzip
import json
import os
import random
import re
import threading

import pytest

from tests.workloads.readers import samples
from tests.workloads.readers.samples import SLURM, SWF, sacct
from workloads import InputError
from workloads.readers import FORMATS, read_trace, source
from workloads.readers.delimited import read_rows
from workloads.readers.describe import describe
from workloads.readers.source import read_text

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \r\n\n", "is empty"),
        (gzip.compress(b""), "is empty"),
        (bytes(range(256)) * 9, "binary data"),
        (SWF.encode() + bytes(5000), "binary data"),
        (gzip.compress(SWF.encode())[:-12], "truncated or damaged"),
        (b"BZh9 nothing", "truncated or damaged"),
        (b"\xfd7zXZ\x00 nothing at all", "truncated or damaged"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00\x00\x00!\x00[Content_Types].xml", "save the sheet as CSV"),
    ],
    ids=range(9),
)
@pytest.mark.parametrize("reader", [read_trace, read_text])
def test_files_that_hold_no_text(tmp_path, content, message, reader):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.*{message}"):
        reader(tmp_path / "bad")


def test_paths_that_are_no_files(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_trace(tmp_path / "missing")
    with pytest.raises(InputError, match="is a folder"):
        read_trace(tmp_path)
    with pytest.raises(InputError, match="not a int"):
        read_trace(5)


def test_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=(tmp_path / "pipe").write_text, args=[SWF])
    writer.start()
    assert len(read_trace(tmp_path / "pipe")) == 2
    writer.join()


def test_limit_on_a_line(read):
    assert len(read(SWF + ";" * source.MAX_LINE + "\n")) == 2
    with pytest.raises(InputError, match="line of over 10,000,000 characters"):
        read(SWF + ";" * (source.MAX_LINE + 1) + "\n")


def test_limit_on_expansion(read):
    filler = gzip.compress((";" * 2**20 + "\n").encode())
    with pytest.raises(InputError, match="expands to over 150 times"):
        read(gzip.compress(SWF.encode()) + filler * 5000)


def test_limits_on_size(read, tmp_path, monkeypatch):
    (tmp_path / "config").write_text("#" * (source.MAX_SMALL_FILE + 1))
    with pytest.raises(InputError, match="over 16 MB"):
        read_text(tmp_path / "config")
    monkeypatch.setattr(source, "MAX_TEXT", 2**20)
    with pytest.raises(InputError, match="over 1 MB"):
        read(gzip.compress((SWF * 10_000).encode()))


def test_limit_on_an_array(read):
    with pytest.raises(InputError, match="over 4,000,001 tasks"):
        read(sacct({"JobID": "1_[0-99999999999999]"}))


_ROWS = (
    {"JobID": "7_1", "ReqMem": "5Gc", "AllocTRES": "cpu=8,mem=1G", "TotalCPU": "00:01.000", "Constraints": "a&b"},
    {"JobID": "7_1.batch"},
    {"JobID": "8_[1-3]", "SubmitLine": "sbatch -n 2 -t 5 --time-min=1 --nice=3 -d afterok:7 x"},
)
SAMPLES = {
    "swf": SWF,
    "sacct": sacct(*_ROWS),
    "sacct with commas": sacct(*_ROWS, delimiter=","),
    "fixed width": "".join((SLURM / "backfill" / "sacct_fixed_width.txt").read_text().splitlines(True)[:5]),
    "sacct-json": samples.sacct_json(),
    "csv": samples.CSV,
    "own csv": "job_id,submit,run,limit,cores,memory,nice,exclusive\n1,0,5,9,1,2,0,True\n2,1,5,9,1,2,0,False\n",
    "jobcomp": samples.JOBCOMP,
    "pbs": samples.PBS,
    "lsf": samples.lsf_record() * 2,
    "batsim": samples.BATSIM,
    "gridengine": (samples.LOGS / "grid-engine.acct").read_text(),
    "htcondor": (samples.LOGS / "condor_history").read_text(),
    "json": '[{"id": 1, "submit": 0, "run": 5, "nodes": 2, "custom.x": 1.5, "depends": "done(2)"}]',
}
_AWKWARD = [
    *"\n\r\t \"'|,;:=.-+[]{}*_#%²٣\x85",
    *("", "0", "-1", "1.5", "1,500", "1e308", "-1e308", "1e999", "nan", "inf", "null", "Unknown", "9" * 19, "9" * 5000),
    *("01/02/2024", "0001-01-01", "9999-12-31T23:59:59", "2024-03-31T02:30:00", "K", "1e999K"),
]


def mutated(text, rng):
    pieces = re.split(r"([\w.:-]+)", text)
    for _ in range(rng.randint(1, 3)):
        place = rng.randrange(len(pieces))
        pieces[place] = rng.choice([rng.choice(_AWKWARD), pieces[place] + rng.choice(_AWKWARD), rng.choice(pieces)])
    content = "".join(pieces).encode()
    return content[: rng.randrange(len(content))] if rng.random() < 0.1 else content


@pytest.mark.parametrize("name", SAMPLES)
def test_fuzzing_gives_sound_jobs_or_a_clean_error(read, tmp_path, name):
    rng = random.Random(name)
    outcomes = set()
    for _ in range(int(os.environ.get("SCHEDSIM_FUZZ", 120))):
        content = mutated(SAMPLES[name], rng)
        format = rng.choice(FORMATS[:-1]) if rng.random() < 0.05 else None
        try:
            jobs = read(content, format=format, timezone=rng.choice([None, "Europe/Oslo"]))
        except InputError as error:
            outcomes.add((str(tmp_path) in str(error) and len(str(error)) < 1200) or str(error))
            continue
        outcomes.add("read")
        assert ((jobs["submit"] >= 0) & (jobs["run"] >= 0) & (jobs["nodes"] + jobs["cores"] > 0)).all()
        assert len(set(jobs["job_id"].tolist())) == len(jobs)
        json.dumps(describe(jobs), allow_nan=False)
    assert outcomes == {"read", True}


def test_fuzzing_small_tables(tmp_path):
    rng = random.Random(1)
    for _ in range(300):
        (tmp_path / "table").write_bytes(mutated("efficiency;probability\n0,5;0,25\n1;0,75\n", rng))
        try:
            header, rows = read_rows(tmp_path / "table")
        except InputError:
            continue
        assert all(len(cells) == len(header) for _, cells in rows)
