"""A site's files as options of the policy."""

import pytest

from simulator import make_policy
from workloads import InputError
from workloads.slurm.conf import read_conf
from workloads.slurm.dumps import read_associations, read_qos, read_shares
from workloads.slurm.policy_options import policy_options

MACHINE = "NodeName=n1 CPUs=8\nAccountingStorageEnforce=limits\n"


@pytest.fixture
def options_of(tmp_path):
    def translate(conf="", **tables):
        readers = {"associations": read_associations, "qos": read_qos, "shares": read_shares}
        for name, text in {"conf": MACHINE + conf, **tables}.items():
            (tmp_path / name).write_text(text)
        rows = {name: read(tmp_path / name) if name in tables else [] for name, read in readers.items()}
        options, _ = policy_options(read_conf(tmp_path / "conf"), **rows)
        make_policy({"name": "slurm", **options})
        return options

    return translate


def test_weights_are_per_megabyte_and_may_be_negative(options_of):
    options = options_of(
        "PriorityWeightTRES=CPU=-10,GRES/gpu=5\n"
        'PartitionName=p Nodes=n1 TRESBillingWeights="CPU=1,Mem=0.25G,License/X=2"'
    )
    assert options["weights"]["tres"] == {"cpu": -10, "gres/gpu": 5}
    assert options["partitions"]["p"]["billing"] == {"cpu": 1, "mem": 0.25 / 1024, "license/x": 2}


@pytest.mark.parametrize(
    "line",
    [
        "SchedulerParameters=preempt_youngest_first,preempt_reorder_count=3",
        "PreemptParameters=youngest_first,reorder_count=3",
    ],
)
def test_preemption_in_the_old_and_the_new_spelling(options_of, line):
    options = options_of(f"PreemptType=preempt/qos\nPreemptMode=GANG,SUSPEND,WITHIN\nPreemptExemptTime=5\n{line}")
    expected = {"by": "qos", "mode": "suspend", "within": True, "exempt_time": 300}
    assert options["preemption"] == expected | {"youngest_first": True, "reorder_count": 3}


def test_over_time_is_in_minutes(options_of):
    options = options_of("OverTimeLimit=10\nPartitionName=p Nodes=n1 OverTimeLimit=UNLIMITED GraceTime=10")
    assert options["over_time_limit"] == 600
    assert options["partitions"]["p"] == {"priority": 1, "grace_time": 10, "over_time_limit": "unlimited"}


def test_a_qos_with_limits_of_every_kind(options_of):
    qos = "Name|Priority|GrpTRES|GrpWall|MaxTRESRunMinsPU|MaxJobsPU|MaxSubmitPA|Flags\n"
    qos += "q|3|mem=2G,gres/gpu:A100=4,billing=7|1-00:00:00|cpu=600|0|9|NoDecay,DenyOnLimit\n"
    assert options_of(qos=qos)["qos"]["q"] == {
        "priority": 3,
        "flags": ["no_decay"],
        "total": {"memory": 2048, "billing": 7, "tres": {"gres/gpu:a100": 4}},
        "minutes": {"jobs": 1440},
        "running_minutes_per_user": {"cores": 600},
        "per_user": {"jobs": 0},
        "per_account": {"submitted": 9},
    }


def test_sshare_gives_the_tree_and_each_associations_own_usage(options_of):
    shares = (
        "Account|User|Partition|RawShares|RawUsage|FairShare\nroot||||100|0.5\n top|||10|100|\n  sub|||parent|70|\n"
    )
    shares += "   sub|ann|a|1|40|0.3\n   sub|ann|b|1|30|0.3\n  top|bob||2|25|0.6\n"
    assert options_of(shares=shares)["associations"] == [
        {"account": "root", "shares": 1},
        {"account": "top", "parent": "root", "shares": 10, "usage": 5},  # of a user who has gone
        {"account": "sub", "parent": "top", "shares": "parent"},
        {"account": "sub", "user": "ann", "shares": 1, "usage": 70},
        {"account": "top", "user": "bob", "shares": 2, "usage": 25},
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"conf": "PreemptType=preempt/job_prio"}, "line 3: PreemptType=preempt/job_prio must be preempt/qos"),
        ({"conf": "PreemptType=preempt/qos\nPreemptMode=REQUEUE,CANCEL"}, "just one of"),
        ({"conf": "PartitionName=p Nodes=n1 TRESBillingWeights=CPU=much"}, "CPU=much is not a weight"),
        ({"shares": "Account|User|FairShare\nroot||1\n"}, "Export it with `sshare -a -P`"),
        ({"shares": "Account|User|RawUsage\nroot||lots\n"}, "line 2: RawUsage=lots must be a whole number"),
    ],
)
def test_bad_values_are_named(options_of, files, message):
    with pytest.raises(InputError, match=message):
        options_of(**files)
