"""Small questions on a Slurm site, from a log and its files to the answer."""

import json
from pathlib import Path

import pytest

from simulator import run
from simulator.config.loading import parse_setting

HEADER = "JobID|User|Account|Partition|QOS|Submit|Elapsed|Timelimit|NNodes|NCPUS\n"
LONG = "1|a|x|p|low|1735689600|6-00:00:00|7-00:00:00|1|8\n"
SHORT = "2|b|x|p|normal|1735693200|01:00:00|01:00:00|1|8\n"  # an hour later
CONF = "NodeName=n1 CPUs=8\nPartitionName=p Nodes=n1 Default=YES MaxTime=7-0\n"
HOUR, DAY = 3600, 86400


@pytest.fixture
def site(tmp_path):
    def config(log=HEADER + LONG + SHORT, conf=CONF, **more):
        files = {"log": log, "conf": conf, "qos": "Name|Priority|Preempt\nnormal|100|low\nlow|0|\n"}
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        slurm = {"conf": str(tmp_path / "conf"), "qos": str(tmp_path / "qos")}
        return {"workload": {"trace": str(tmp_path / "log")}, "slurm": slurm, "policy": "slurm"} | more

    return config


def waits(result):
    first = result.jobs.drop_duplicates("job_id")
    return dict(zip(map(str, first["job_id"]), first["start"] - first["submit"], strict=True))


@pytest.mark.parametrize(
    ("choice", "expected", "said"),
    [
        ("chain", {"1-1": 0, "2": 3 * DAY - HOUR, "1-2": HOUR}, "1 job over the time limit of 3.0 d: chained"),
        ("cut", {"1": 0, "2": 3 * DAY - HOUR}, "1 job over the time limit of 3.0 d: cut short"),
        ("reject", {"2": 0}, "'over the time limit of 3.0 d': 1"),
        ("run", {"1": 0, "2": 6 * DAY - HOUR}, "1 job over the time limit of 3.0 d: run anyway"),
    ],
)
def test_a_shorter_time_limit(site, choice, expected, said):
    result = run(site(), {"slurm.set.partition.p.MaxTime": "3-0", "slurm.too_long": choice})
    assert waits(result) == expected
    assert said in f"{result.summary['warnings']} {result.summary['rejected']}"


def test_preemption_turned_on(site):
    assert waits(run(site())) == {"1": 0, "2": 6 * DAY - HOUR}
    result = run(site(conf=CONF + "PreemptType=preempt/qos\nPreemptMode=REQUEUE\n"))
    assert (waits(result)["2"] <= 60, result.summary["preemptions"]) == (True, 1)


@pytest.mark.parametrize("policy", ["easy", "slurm"])
def test_the_pieces_of_a_job_on_an_empty_machine_do_not_wait(site, policy):
    result = run(
        site(HEADER + LONG, CONF.replace("n1", "n[1-2]"), policy=policy), {"workload.transforms": [{"split": "3d"}]}
    )
    assert (waits(result), result.jobs["end"].max() - result.jobs["start"].min()) == ({"1-1": 0, "1-2": 0}, 6 * DAY)


def test_a_resized_job_does_not_queue_again(site):
    log = "JobID|Submit|Start|End|Timelimit|NNodes|State\n"
    log += "1|1704067200|1704067200|1704067800|01:00:00|2|RESIZING\n"
    log += "2|1704067210|1704070800|1704071400|00:10:00|2|COMPLETED\n"
    log += "1|1704067800|1704067800|1704070800|01:00:00|1|COMPLETED\n"
    assert waits(run(site(log, "SelectType=select/linear\nNodeName=n[1-2]", policy="fifo"))) == {
        "1": 0,
        "1#2": 0,
        "2": 3590,
    }


def test_a_comparison_counts_the_chained_jobs_and_cannot_answer_for_a_plugin(site, schedsim):
    def compare(change):
        variants = {"now": {}, "then": {f"slurm.set.{key}": value for key, value in change.items()}}
        Path("q.yaml").write_text(json.dumps(site(compare={"replications": 2, "variants": variants})))
        return " ".join(schedsim("compare", "q.yaml", "--no-report").output.split())

    assert "chained in pieces" in compare({"partition.p.MaxTime": "3-0"})
    answer = compare({"JobSubmitPlugins": "lua"})
    assert "cannot answer" in answer.lower()
    assert "JobSubmitPlugins" in answer


@pytest.mark.parametrize(
    ("column", "change", "setting"),
    [
        ("QOS", "qos.normal.MaxJobsPU=1", "MaxJobsPU of QOS"),
        ("QOS", "PreemptType=preempt/qos", "PreemptType"),
        ("QOS", "partition.p.DenyQos=low", "DenyQos of partition"),
        ("Account", "partition.p.AllowAccounts=y", "AllowAccounts of partition"),
        ("User", "PriorityWeightFairshare=9", "PriorityWeightFairshare"),
    ],
)
def test_a_setting_that_needs_a_column_which_the_log_lacks_is_named(site, column, change, setting):
    conf, key = (
        CONF + "AccountingStorageEnforce=limits\nPreemptMode=CANCEL",
        dict([parse_setting(f"slurm.set.{change}")]),
    )
    log = HEADER + LONG + SHORT + SHORT.replace("2|b|x", "3|b|y")
    assert setting not in run(site(log, conf), key).config.slurm.unused
    lacking = run(site(log.replace(f"|{column}|", "|Other|"), conf), key)
    assert setting in lacking.config.slurm.unused
    assert any(f"no {column}," in line and setting in line for line in lacking.summary["assumed"])


def test_a_column_that_a_transform_assigns_is_not_lacking(site):
    assigned = {"workload.transforms": [{"assign": {"column": "qos", "value": "low"}}]}
    assert run(site((HEADER + LONG).replace("QOS", "Other")), assigned).config.slurm.unused == {}


def test_jobs_of_a_partition_that_is_gone_are_counted(site):
    result = run(site(HEADER + LONG.replace("|p|", "|old|") + SHORT))
    assert (
        "1 jobs name a partition that the site lacks ('old'), and go to the default, 'p'." in result.summary["assumed"]
    )
