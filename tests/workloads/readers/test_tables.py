import bz2
import gzip
import io
import lzma

import pandas as pd
import pytest
from hypothesis import Phase, given, settings, strategies as st
from xopen import xopen

from tests.workloads.readers import samples
from tests.workloads.readers.samples import CSV, NOON, SLURM, table
from workloads import InputError, Workload
from workloads._common.csv_text import write_csv
from workloads.readers import read_trace
from workloads.readers.delimited import read_rows
from workloads.table import UNKNOWN

FEBRUARY = NOON + 17 * 86_400 + 5400
JOBS = {
    "job_id": [1, 2],
    "submit": [NOON, FEBRUARY],
    "run": [600.5, 1234.25],
    "limit": [3600, 7200],
    "nodes": [2, 1024],
    "user": ["zoë", "bob"],
    "recorded_start": [NOON + 60, FEBRUARY],
}
EUROPEAN = CSV.replace(",", ";").replace(".", ",")


def dates(first, second):
    return CSV.replace("2024-01-15", first).replace("2024-02-01", second)


AS_SAVED = {
    "plain": CSV,
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "UTF-16": CSV.encode("utf-16"),
    "UTF-16 with no mark": CSV.encode("utf-16-be"),
    "Windows-1252": CSV.encode("cp1252"),
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "no last line end": CSV.rstrip(),
    "upper case": CSV.replace("Submit Time", "SUBMIT_TIME").replace("Nodes", "NODES"),
    "combining accents": CSV.replace("ë", "e\N{COMBINING DIAERESIS}"),
    "tabs": CSV.replace(",", "\t"),
    "spaces after commas": CSV.replace(",", ", "),
    "quotes": '"' + CSV.rstrip().replace(",", '","').replace("\n", '"\n"') + '"',
    "empty columns": CSV.replace("\n", ",,\n"),
    "title and blank rows": "Jobs by user and queue, 2024,,\n\n" + CSV.replace("\n", "\n,,,,,,\n\n"),
    "a title that begins as a bitmap does": "BMC cluster\n" + CSV,
    "totals": CSV + "Total,,,,1834.75,10800,1026\n",
    "decimal commas": "sep=;\n" + EUROPEAN,
    "thousands points": EUROPEAN.replace("3600", "3.600").replace("1234", "1.234").replace("1024", "1.024"),
    "thousands commas": CSV.replace("3600", '"3,600"').replace("1024", '"1,024"'),
    "thousands spaces": EUROPEAN.replace("1234", "1\N{NO-BREAK SPACE}234"),
    "day first": dates("15/01/2024", "01/02/2024"),
    "month first": dates("1/15/24", "2/1/24").replace("13:30:00", "1:30 PM"),
    "dots": dates("15.01.2024", "01.02.2024"),
    "month names": dates("15-Jan-2024", "1 February 2024"),
    "offsets": CSV.replace("12:00:00", "13:00:00+01:00").replace("13:30:00", "13:30:00Z"),
    "clock durations": CSV.replace("3600", "01:00:00").replace("7200", "2h"),
    "a row of no units": CSV.replace("Nodes\n", "Nodes\n,,,,-,-,-\n"),
    "a row of units": CSV.replace("Nodes\n", "Nodes\n,,,,s,(min),\n").replace("3600", "60").replace("7200", "120"),
    "a unit in the header": CSV.replace("Wall Time", "Wall Time (min)").replace("3600", "60").replace("7200", "120"),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_file_as_people_save_it(read, form):
    jobs = read(AS_SAVED[form])
    assert table(jobs) == JOBS
    assert (jobs.format, jobs.dated, jobs.read) == ("csv", True, 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("rows", [0, 30_000])
def test_one_accented_name_in_any_encoding(read, encoding, rows):
    for name in ["zoë", "É", "Ñandú", "5€", "œuvre", "Åsa"][: 1 if rows else None]:
        text = "submit,run,nodes,user\n" + "0,1000,1,ann\n" * rows + f"0,5,1,{name}\n"
        assert read(text.encode(encoding))["user"][-1] == name


def test_compression_is_told_from_the_content(tmp_path):
    with xopen(tmp_path / "log.gz", "wt", threads=0, format="zst") as stream:
        stream.write(CSV)
    (tmp_path / "unpacked.gz").write_bytes(CSV.encode())
    assert table(read_trace(tmp_path / "log.gz")) == table(read_trace(tmp_path / "unpacked.gz")) == JOBS


def test_a_later_cell_settles_an_earlier_one(read):
    assert read("submit,run,nodes\n02/01/2024,1,1\n01/15/2024,1,1\n")["submit"][0] == FEBRUARY - 48_600
    assert read("submit;run;nodes\n0;1.500;1\n0;2,5;1\n")["run"].tolist() == [1500, 2.5]
    assert read("submit;run;nodes\n0;1,500;1\n0;0,125;1\n")["run"].tolist() == [1.5, 0.125]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dates("03/01/2024", "01/02/2024"), "line 2, .*'03/01/2024 12:0.:00' is ambiguous"),
        (dates("15/01/2024", "02/15/2024"), "line 3, .*other way round"),
        (dates("2024-02-30", "2024-02-01"), "line 2, .*not a date"),
        ("submit;run;nodes\n0;1,500;1\n", "line 2, run: '1,500' is ambiguous"),
        (CSV.replace("3600", "01:00"), "line 2, Wall Time: .*hours:minutes or minutes:seconds"),
        (CSV.replace("1234.25", "#DIV/0!"), "line 3, Run Time: '#DIV/0!' is not a number"),
        (CSV.replace("1024", "1.5"), "line 3, Nodes: .*whole number"),
        (CSV.replace("bob", "bob,jr"), "line 3: 8 fields, but 7"),
        (CSV[:-12], "line 3: .*truncated"),
        ('submit,run,nodes,name\n0,1,1,"a\n0,1,1,b\n', "line 2: .*quote that is not closed"),
        (f"submit,run,nodes\n{NOON}000,1,1\n", "milliseconds"),
        ("Submit,run,nodes\n45306.5,1,1\n45306.75,1,1\n", "spreadsheet's day numbers"),
        ("submit,run,nodes,time_limit\n" + "0,3000,1,60\n" * 3, "--columns limit=time_limit:min"),
        ("submit,length,nodes\n0,1,1\n", "no column holds the run time.*--columns run=NAME"),
        ("Dear all,\nthe machine is down.\n", "not a job log"),
    ],
    ids=range(15),
)
def test_what_is_ambiguous_or_wrong_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_mapping_with_units(read):
    text = "t,delay,stop,n,wall,nodes\n1000,5,61000,4,2,99\n"
    mapping = {"submit": "t:ms", "wait": "delay", "end": "stop:ms", "nodes": "N", "limit": "wall:min"}
    expected = {"submit": [1], "recorded_start": [6], "run": [55], "nodes": [4], "limit": [120]}
    assert table(read(text, columns=mapping), *expected) == expected
    with pytest.raises(InputError, match=r"no column 'dely'. Did you mean 'delay'"):
        read(text, columns=mapping | {"wait": "dely"})
    with pytest.raises(InputError, match="Did you mean 'limit'"):
        read(text, columns=mapping | {"limt": "wall"})


def test_alcf_and_lumos_names_need_no_mapping(read):
    alcf = read(
        "JOB_NAME,COBALT_JOBID,QUEUED_TIMESTAMP,START_TIMESTAMP,END_TIMESTAMP,WALLTIME_SECONDS,NODES_REQUESTED,NODES_USED\n"
        '"7.m",7,"2024-01-15 12:00:00","2024-01-15 12:01:00","2024-01-15 12:11:00","900.0000","500.00","512.00"\n'
    )
    lumos = read(f",job,user,node_num,submit_time,wait_time,run_time,wall_time\n0,7,30.0,512.0,{NOON},60,600,900.0\n")
    expected = {
        "job_id": [7],
        "submit": [NOON],
        "recorded_start": [NOON + 60],
        "run": [600],
        "limit": [900],
        "nodes": [512],
    }
    assert table(alcf, *expected) == table(lumos, *expected) == expected
    assert lumos["user"][0] == "30"


_TEXT = st.text("a1.0 ,;|\"'=+-@#\t\r\né", max_size=6) | st.sampled_from(["None", "NULL", "1.0", "'=1", "nan"])
_VALUES = {float: st.floats(0, 1e9), int: st.integers(1, 2**31 - 1), bool: st.booleans(), str: _TEXT}
_JOB = st.fixed_dictionaries(
    {name: _VALUES[type(unknown)] for name, unknown in UNKNOWN.items() if name != "job_id"}
    | {"depends": st.sampled_from(["", "afterok:1:2,singleton", "after:9+5?afterany:1"])}
)


@settings(max_examples=40, phases=[Phase.generate])
@given(st.lists(_JOB, min_size=1, max_size=3))
def test_our_own_columns_read_back_exactly(tmp_path_factory, rows):
    rows = [row | {name: row[name].strip(" ") for name in ("user", "account", "queue", "qos")} for row in rows]
    written = Workload.from_columns({name: [row[name] for row in rows] for name in rows[0]})
    stream = io.StringIO()
    write_csv(stream, written.columns)
    folder = tmp_path_factory.mktemp("own")
    assert table(samples.read(folder, stream.getvalue()), *UNKNOWN) == table(written, *UNKNOWN)
    assert table(read_trace(written.to_frame()), *UNKNOWN) == table(written, *UNKNOWN)


def test_a_dataframe_with_dates_and_durations():
    frame = pd.read_csv(io.StringIO(CSV), parse_dates=["Submit Time", "Start Time"], index_col="Job ID")
    frame["Run Time"] = pd.to_timedelta(frame["Run Time"], unit="s")
    frame["Start Time"] = frame["Start Time"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    assert table(read_trace(frame)) == JOBS
    assert read_trace(frame, timezone="+01:00")["submit"][0] == NOON - 3600


def test_a_dataframe_of_sacct_output():
    path = SLURM / "multifactor" / "sacct_steps.psv"
    assert table(read_trace(pd.read_csv(path, sep="|"))) == table(read_trace(path))


def test_parquet(read):
    pytest.importorskip("pyarrow")
    content = pd.DataFrame(JOBS).to_parquet()
    assert table(read(content)) == JOBS
    with pytest.raises(InputError, match="not a whole Parquet file"):
        read(content[:-20])


@pytest.mark.parametrize(
    "text",
    [
        "efficiency,probability\n0.125,0.25\n1,0.75\n",
        "\ufeffA histogram;\r\n\r\n# of 2024\r\nefficiency; probability;\r\n0,125;0,25;\r\n;;\r\n1;0,75;\r\n",
        'efficiency,probability\n"0,125","0,25"\n1,"0,75"\n',
        "efficiency|probability|\n0.125|0.25|\n1|0.75|\n",
        "```\nefficiency,probability\n0.125,0.25\n1,0.75\nTotal,1\n```",
    ],
)
def test_small_tables(tmp_path, text):
    (tmp_path / "table").write_text(text, newline="")
    header, rows = read_rows(tmp_path / "table")
    assert (header, [cells for _, cells in rows]) == (["efficiency", "probability"], [["0.125", "0.25"], ["1", "0.75"]])
    assert rows[-1][0] == text.partition("Total")[0].count("\n")


def test_a_results_table_says_which_starts_were_read(read):
    jobs = read("submit,start,end,nodes,recorded_start,run\n0,5,15,1,70,10\n")
    assert jobs["recorded_start"].tolist() == [70]
    assert "name its folder" in " ".join(jobs.notes)
