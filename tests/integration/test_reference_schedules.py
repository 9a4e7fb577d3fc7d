import pandas as pd
import pytest

from simulator import simulate
from tests.conftest import ROOT
from workloads import read_trace

REFERENCES = [
    *(("kth", policy) for policy in ("fifo", "sjf", "easy", "easy-sjbf")),
    *((log, policy) for log in ("theta", "ctc", "sdsc") for policy in ("fifo", "easy", "easy-sjbf")),
    *((log, policy) for log in ("kth-tiefree", "theta-tiefree") for policy in ("easy", "conservative", "wfp")),
    ("kth-overload", "easy"),
]


@pytest.mark.parametrize(("log", "policy"), REFERENCES)
def test_schedule_equals_an_independent_simulators_job_for_job(shared, log, policy):
    expected = pd.read_csv(shared / "reference" / f"{log}.{policy}.csv.gz").set_index("job_id")["start"]
    schedule = simulate(read_trace(shared / "reference" / f"{log}.swf.gz"), policy).schedule
    assert len(schedule) == len(expected)
    assert abs(schedule["start"] - expected[schedule["job_id"]].to_numpy()).max() <= 1e-4


def test_overruns_on_theta_give_the_naive_readings_wait(shared):
    summary = simulate(read_trace(shared / "traces/swf/Theta-2022.swf.gz")).summary
    assert summary["mean_wait"] == pytest.approx(44225.31, abs=0.005)
    assert summary["notes"]["run past their limit and keep their run time"] == 6264


@pytest.mark.parametrize(
    ("log", "read", "skipped", "rejected"),
    [
        ("KTH-SP2-1996-2.swf.gz", 28489, 0, 0),
        ("Theta-2023-part.swf.gz", 8401, 0, 8),
        ("SDSC-BLUE-2000-4.2-cln.swf.gz", 243306, 10744, 0),
        ("UniLu-Gaia-2014-1.swf.gz", 51987, 127, 0),
        ("CEA-Curie-2011-2.1-cln.swf.gz", 312826, 19, 0),
        ("NASA-iPSC-1993-3.1-cln.swf.gz", 18239, 0, 0),
        ("LLNL-Thunder-2007-1.1-cln.swf.gz", 121039, 2248, 0),
        ("METACENTRUM-2009-2.swf.gz", 103656, 0, 0),
        ("Theta-CQSim-test-extra-columns.swf", 100, 0, 0),
    ],
)
def test_every_job_of_a_real_log_is_accounted_for(shared, log, read, skipped, rejected):
    summary = simulate(read_trace(shared / "traces/swf" / log)).summary
    simulated = read - skipped - rejected
    assert summary["jobs"] == {"read": read, "simulated": simulated, "skipped": skipped, "rejected": rejected}
    assert (sum(summary["skipped"].values()), sum(summary["rejected"].values())) == (skipped, rejected)


@pytest.mark.parametrize(("policy", "mean_wait"), [("fifo", 170), ("easy", 60)])
def test_a_slurm_dump_replays_with_the_machine_taken_from_it(policy, mean_wait):
    summary = simulate(read_trace(ROOT / "tests/data/slurm/backfill/sacct_steps.psv"), policy).summary
    assert summary["jobs"] == {"read": 96, "simulated": 96, "skipped": 0, "rejected": 0}
    assert summary["cluster"]["groups"] == [{"nodes": 16, "cores": 8, "slots": 8}]
    assert summary["mean_wait"] == pytest.approx(mean_wait, abs=0.5)
