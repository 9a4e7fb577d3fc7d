"""The public logs, against the counts in the README that comes with them."""

import pytest

from workloads import InputError
from workloads._common.usage import recorded_peak
from workloads.readers import read_trace

XDMOD = (
    "JobID JobIDRaw Cluster Partition QOS Account Group GID User UID Submit Eligible Start End Elapsed ExitCode State "
    "NNodes NCPUS ReqCPUS ReqMem ReqTRES AllocTRES Timelimit NodeList JobName"
)
SONAR = (
    "JobID JobIDRaw User Account State Start End AveCPU AveDiskRead AveDiskWrite AveRSS AveVMSize ElapsedRaw ExitCode "
    "Layout MaxRSS MaxVMSize MinCPU ReqCPUS ReqMem ReqNodes Reservation Submit Suspended SystemCPU TimelimitRaw "
    "UserCPU NodeList Partition AllocTRES Priority JobName"
)
COLUMNS = {"sacct/xdmod-phillips.log.gz": XDMOD, "sacct/xdmod-job-arrays.log": XDMOD, "sacct/sonar-2024-11.txt": SONAR}


@pytest.mark.parametrize(
    ("path", "count", "size", "largest", "peak"),
    [
        ("swf/KTH-SP2-1996-2.swf.gz", 28_489, "cores", 100, 104),
        ("swf/Theta-2022.swf.gz", 23_911, "cores", 4048, 5084),
        ("swf/Theta-2023-part.swf.gz", 8401, "cores", 4389, 5538),
        ("swf/SDSC-BLUE-2000-4.2-cln.swf.gz", 243_306, "cores", 1152, 2944),
        ("swf/UniLu-Gaia-2014-1.swf.gz", 51_987, "cores", 516, 1978),
        ("swf/CEA-Curie-2011-2.1-cln.swf.gz", 312_826, "cores", 79_920, 91_838),
        ("swf/NASA-iPSC-1993-3.1-cln.swf.gz", 18_239, "cores", 128, 0),
        ("swf/LLNL-Thunder-2007-1.1-cln.swf.gz", 121_039, "cores", 3860, 0),
        ("swf/METACENTRUM-2009-2.swf.gz", 103_656, "cores", 60, 604),
        ("swf/Theta-CQSim-test-extra-columns.swf", 100, "cores", 2048, 5552),
        ("csv/lumos-theta-2023.csv.gz", 23_387, "nodes", 4392, 4392),
        ("csv/nrel-eagle-2019-sample.csv", 1000, "nodes", 360, 1995),
        ("alcf/ANL-ALCF-DJC-MIRA_20200101_20201231.csv.gz", 6833, "nodes", 49_152, 49_152),
        ("sacct/sonar-2024-11.txt", 29, "cores", 20, 142),
        ("sacct/xdmod-phillips.log.gz", 4285, "cores", 64, 340),
        ("sacct/xdmod-job-arrays.log", 6, "cores", 256, 1536),
        ("sacct/powersched-gpu-fixed-width.log.gz", 3319, "cores", 96, 4512),
        ("pbs/purdue-steele-20100929.log.gz", 5122 + 6, "cores", 120, 3508),  # its R records are of six attempts
        ("pbs/unl-20110908.log", 7, "cores", 1, 7),
        ("lsf/aws-hcs-lsf10.acct", 82, "cores", 30, 30),
        ("lsf/xdmod-lsf.acct", 2, "cores", 128, 256),
        ("batsim/batsim-paper-seed1.json", 800, "nodes", 16, 0),
    ],
)
def test_counts(shared, path, count, size, largest, peak):
    jobs = read_trace(shared / "traces" / path, columns=COLUMNS.get(path, "").split() or None)
    assert (jobs.read, jobs[size].max(), recorded_peak(jobs, size)) == (count, largest, peak)


@pytest.mark.parametrize(
    ("name", "count", "user"),
    [
        ("ubccr-simple.log", 4, "user001"),
        ("ubccr-all-fields-2110.log", 5, "user001"),
        ("sarc-slurm_21_8_8.json", 1, "purah"),
        ("sarc-slurm_23_2_6.json", 1, "masterkohga"),
        ("sarc-slurm_23_11_5.json", 1, "masterkohga"),
    ],
)
def test_small_dumps(shared, name, count, user):
    jobs = read_trace(shared / "traces" / "sacct" / name)
    assert (jobs.read, jobs["user"][0]) == (count, user)


def test_a_dump_with_no_run_time_is_refused(shared):
    with pytest.raises(InputError, match=r"(?s)no run time \(Elapsed.*sacct --allusers"):
        read_trace(shared / "traces" / "sacct" / "kabre-2024.csv.gz")
