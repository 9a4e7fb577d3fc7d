"""slurm.conf and the dumps, from text to a resolved config."""

import random

import pytest

from policies.slurm import Slurm
from simulator import run
from simulator.config.loading import load_config
from simulator.config.plugins import make_policy
from simulator.runs.run import prepare
from tests.policies.slurm.recordings import RECORDINGS, config_of
from tests.support import jobs, starts
from workloads import InputError, Workload
from workloads.slurm.conf import Node, read_conf
from workloads.slurm.entries import parse_pairs

CONF = """
ClusterName=site   # a comment
selecttype = select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=bf_continue,bf_window=60,\\
bf_interval=10,batch_sched_delay=20
PriorityType=priority/multifactor
PriorityWeightAge = 10
PriorityWeightFairShare=20
PriorityDecayHalfLife=2-12
PriorityMaxAge=90
PreemptType=preempt/qos
AccountingStorageEnforce=limits
DefMemPerCPU=500
NodeName=DEFAULT Sockets=2 CoresPerSocket=2 RealMemory=4000
NodeName=g1 Gres=gpu:a100:2(S:0),gpu:t4,mps:100 Feature="ib,new" weight=9
NodeName=DEFAULT ThreadsPerCore=2
NodeName=c[1-4]
NodeName=c5 State=FUTURE
NodeName=login CPUs=2
NodeSet=fast Feature=new
PartitionName=DEFAULT MaxTime=2:00:00 DefaultTime=10
PartitionName=cpu Nodes=c[1-5] Default=YES
PartitionName=gpu Nodes=fast,c4 PriorityTier=5 OverSubscribe=EXCLUSIVE QOS=gpu
"""
ASSOC = """Cluster|Account|User|Partition|Par Name|Share|GrpJobs|GrpTRES|GrpTRESMins|MaxJobs
site|lab|||dept|parent||cpu=1.50K,mem=2G,gres/gpu=4|cpu=100|
site|lab|ann|||3|5|||2
other|lab|bo|||1||||
"""
QOS = """Name|Priority|Flags|UsageFactor|GrpJobs|MaxTRESPU|MaxJobsPU|
gpu|7|NoReserve,DenyOnLimit|0.500000|9|node=2,license/x=1|4|
"""
NOON = 1704110400  # 2024-01-01


@pytest.fixture
def scenario(tmp_path):
    def make(settings=None, workload=None, policy="slurm", **texts):
        for name, text in ({"conf": CONF} | texts).items():
            (tmp_path / name).write_text(text)
        files = {name: str(tmp_path / name) for name in {"conf", *texts}}
        config = load_config({"slurm": files, "policy": policy}, settings)
        return prepare(config, jobs([0], [10], [1]) if workload is None else workload)

    return make


@pytest.mark.parametrize(
    ("line", "pairs"),
    [
        ("A=1 b = 2", [("A", "1"), ("b", "2")]),
        ("A= B=x=y", [("A", ""), ("B", "x=y")]),
        ("A = x=1,y=2", [("A", "x=1,y=2")]),
        ('A="x y" Reason=bad disk C=1', [("A", "x y"), ("Reason", "bad disk"), ("C", "1")]),
    ],
)
def test_pairs(line, pairs):
    assert [entry[:2] for entry in parse_pairs(line, "")] == pairs


def test_nodes_take_the_defaults_before_them(tmp_path):
    (tmp_path / "slurm.conf").write_text(CONF)
    nodes = read_conf(tmp_path / "slurm.conf").nodes
    assert nodes["g1"] == Node(4, 4000, 3, ("ib", "new"), 9, True, (("a100", 2), ("t4", 1)), (("mps", 100),))
    assert nodes["c1"] == Node(8, 4000, 0, (), 1, True)
    assert (nodes["login"].cpus, nodes["c5"].in_service) == (2, False)


def test_the_cluster_has_a_group_for_each_kind_of_node_and_set_of_partitions(scenario):
    made = scenario()
    cluster = made.config.cluster
    assert [(group.name, group.nodes, group.cores, group.gpus) for group in cluster.groups] == [
        ("c1..c3", 3, 8, 0),
        ("c4", 1, 8, 0),
        ("g1", 1, 4, 3),
    ]
    assert [(one.name, one.groups, one.default) for one in cluster.partitions] == [
        ("cpu", ("c1..c3", "c4"), True),
        ("gpu", ("c4", "g1"), False),
    ]
    assert (cluster.shared, cluster.placement) == (True, "best_fit")
    assert "2 nodes of conf are left out: they are down, or in no partition." in made.assumed


def test_the_policy_gets_the_sites_settings(scenario):
    assert scenario(assoc=ASSOC, qos=QOS).config.policy == {
        "name": "slurm",
        "over_time_limit": 0,
        "bf_interval": 10,
        "bf_window": 3600,
        "weights": {"age": 10, "fair_share": 20},
        "max_age": 5400,
        "half_life": 60 * 3600,
        "partitions": {"cpu": {"priority": 1}, "gpu": {"priority": 1, "tier": 5, "qos": "gpu"}},
        "preemption": {"by": "qos"},
        "qos": {
            "gpu": {
                "priority": 7,
                "usage_factor": 0.5,
                "flags": ["no_reserve"],
                "total": {"jobs": 9},
                "per_user": {"nodes": 2, "tres": {"license/x": 1}, "jobs": 4},
            }
        },
        "associations": [
            {
                "account": "lab",
                "parent": "dept",
                "shares": "parent",
                "total": {"cores": 1536, "memory": 2048, "gpus": 4},
                "minutes": {"cores": 100},
            },
            {"account": "lab", "user": "ann", "shares": 3, "total": {"jobs": 5}, "per_user": {"jobs": 2}},
        ],
    }


def test_limits_that_the_site_does_not_enforce_are_left_out(scenario):
    policy = scenario(conf=CONF.replace("Enforce=limits", "Enforce=qos"), qos=QOS).config.policy
    assert policy["qos"] == {"gpu": {"priority": 7, "usage_factor": 0.5, "flags": ["no_reserve"]}}


def test_what_is_not_followed_is_named_also_by_a_rerun(scenario):
    conf = CONF + "JobSubmitPlugins=lua\nNewKey=1\nKillWait=30\nSlurmdDebug=info\nPartitionName=x Nodes=c1 RootOnly=YES"
    made = scenario(conf=conf, qos="Name|Priority|UsageThres\n" + "".join(f"q{n}|1|0.5\n" for n in range(5)))
    ignored = made.config.slurm.ignored
    assert ignored.items() >= {"JobSubmitPlugins": "lua", "NewKey": "1", "RootOnly of partition": "x: YES"}.items()
    assert ignored["UsageThres of QOS"].startswith("q0: 0.5; q1: 0.5; q2: 0.5; and 2 more")
    assert not ignored.keys() & {"KillWait", "SlurmdDebug", "PriorityWeightAge", "bf_continue", "bf_window"}
    assert prepare(made.config, jobs([0], [10], [1])).config.slurm.ignored == ignored


def test_a_default_that_no_job_takes_is_kept_apart(scenario):
    assert "DefMemPerCPU" not in scenario().config.slurm.unused
    assert scenario(workload=jobs([0], [10], [1], memory=[5])).config.slurm.unused["DefMemPerCPU"] == "500"


def test_the_users_options_win_also_in_a_base(scenario):
    policy = {"name": "flex", "base": {"name": "slurm", "bf_interval": 99, "weights": {"age": 0}}}
    base = scenario(policy=policy).config.policy["base"]
    assert (base["bf_interval"], base["bf_window"], base["weights"]) == (99, 3600, {"age": 0, "fair_share": 20})


def test_another_policy_gets_the_machine_alone(scenario):
    made = scenario(policy="easy")
    assert (made.config.policy, made.config.cluster.node_count) == ("easy", 5)
    assert any("--policy slurm" in line for line in made.assumed)
    assert made.config.slurm.ignored.keys() >= {"--slurm-conf", "PriorityWeightAge", "bf_window"}


def test_nodes_resizes_only_a_machine_of_like_nodes(scenario):
    cluster = run(config_of("backfill"), {"cluster.nodes": 20}).schedule.cluster
    assert (cluster.node_count, cluster.core_count) == (20, 160)
    with pytest.raises(InputError, match=r"3 groups of nodes.*cluster\.scale"):
        scenario({"cluster.nodes": 20})
    assert scenario({"cluster.scale": 2}).config.cluster.node_count == 10


def test_the_users_sharing_and_placement_win(scenario):
    cluster = scenario({"cluster.shared": False, "cluster.placement": "first_fit"}).config.cluster
    assert (cluster.shared, cluster.placement) == (False, "first_fit")


@pytest.mark.parametrize(("nodes", "placement"), [(256, "best_fit"), (257, "first_fit")])
def test_many_like_whole_nodes_are_only_counted(scenario, nodes, placement):
    made = scenario(conf=f"SelectType=select/linear\nNodeName=n[1-{nodes}]")
    assert made.config.cluster.placement == placement
    assert any("best_fit" in line for line in made.assumed) == (placement == "first_fit")


def test_partitions_give_their_jobs_defaults_that_a_rerun_keeps(tmp_path):
    (tmp_path / "slurm.conf").write_text(CONF)
    (tmp_path / "log.csv").write_text(
        "job_id,submit,run,limit,nodes,cores,queue\n1,0,60,,1,2,cpu\n2,0,900,,1,2,\n3,0,60,99,1,1,gpu\n"
    )
    config = {"workload": {"trace": str(tmp_path / "log.csv")}, "slurm": {"conf": str(tmp_path / "slurm.conf")}}
    assert prepare(load_config(config)).workload["memory"].tolist() == [1000, 1000, 500]
    result = run(config | {"policy": "slurm"})
    by_id = result.jobs.sort_values("job_id")
    assert by_id["limit"].tolist() == [600, 7200, 99]
    assert by_id["cores"].tolist() == [2, 2, 8]  # the last takes all of c4, whose weight is below g1's
    result.save(tmp_path / "out")
    (tmp_path / "slurm.conf").unlink()
    assert run(tmp_path / "out" / "config.yaml").jobs.equals(result.jobs)


def dated(**columns):
    return Workload.from_columns({"submit": [NOON, NOON + 9000], "run": [9, 9], "nodes": [1, 1], **columns}, dated=True)


def test_reservations_keep_their_nodes_and_belong_to_the_jobs_that_name_them(scenario):
    text = """ReservationName=course StartTime=2024-01-01T13:00:00 EndTime=2024-01-01T14:00:00 Duration=01:00:00
       Nodes=c[1-2],g1 NodeCnt=3 Users=(null) Accounts=lab

    ReservationName=old StartTime=2023-01-01T13:00:00 EndTime=2023-01-01T14:00:00
       Nodes=c1 NodeCnt=1
    """
    made = scenario(workload=dated(user=["ann", "bo"], reservation=["", "course"]), reservations=text)
    [reservation] = made.config.cluster.reservations
    assert (reservation.start, reservation.duration) == ("2024-01-01T13:00:00+00:00", 3600)
    assert (reservation.nodes, reservation.named) == ("c[1-2],g1", True)
    assert any(line.startswith("1 of 2 reservations are left out") for line in made.assumed)


def test_a_reservation_known_by_its_cpus_is_placed_in_local_time(tmp_path):
    (tmp_path / "res").write_text("Name|TRES|TimeStart|TimeEnd\nhalf|cpu=33|2024-01-01T14:00:00|2024-01-01T14:30:00\n")
    settings = {"slurm.reservations": str(tmp_path / "res"), "workload.timezone": "Europe/Oslo"}
    made = prepare(load_config({"cluster": {"nodes": 8, "cores_per_node": 8}}, settings), dated())
    [reservation] = made.config.cluster.reservations
    assert (reservation.start, reservation.nodes) == ("2024-01-01T13:00:00+00:00", 5)
    assert any("known only by size" in line for line in made.assumed)


def test_both_reservation_dumps_of_the_recording_agree():
    config = config_of("reservation-flex")
    other = {"slurm.reservations": str(RECORDINGS / "reservation-flex" / "scontrol_show_res.txt")}
    one, two = (prepare(load_config(config, settings)).config.cluster for settings in ({}, other))
    assert len(one.reservations) == 1
    assert one == two


def test_includes_are_found_beside_the_file(tmp_path):
    (tmp_path / "slurm.conf").write_text("ClusterName=x\nInclude /no/such/folder/%c-nodes.conf\n")
    (tmp_path / "x-nodes.conf").write_text("NodeName=n[1-3]\n")
    assert list(read_conf(tmp_path / "slurm.conf").nodes) == ["n1", "n2", "n3"]


def test_a_file_as_windows_saves_it_reads_alike(tmp_path, scenario):
    (tmp_path / "windows").write_bytes(CONF.replace("\n", "\r\n").encode("utf-16"))
    assert scenario({"slurm.conf": str(tmp_path / "windows")}).config == scenario().config


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"conf": "1 2 3"}, "line 1: expected Name=value"),
        ({"conf": "a=b"}, "Check that it is a slurm.conf"),
        ({"conf": "NodeName=n1 CPUs=many"}, "line 1: CPUs=many must be a whole number"),
        ({"conf": "NodeName=n[1-999999999]"}, "line 1: The node list"),
        ({"conf": "NodeName=n1\nNodeName=n1"}, "line 2: NodeName=n1 defines n1 a second time"),
        ({"conf": "NodeName=n1\nPartitionName=p Nodes=n2"}, "line 2: Nodes=n2 names n2, which no NodeName"),
        ({"conf": "NodeName=n1 State=DOWN"}, "no node that is in service"),
        ({"conf": "NodeName=n1\nPriorityMaxAge=soon"}, "line 2: PriorityMaxAge=soon is not a time"),
        ({"conf": "Include missing.conf"}, "line 1: cannot find the included missing.conf"),
        ({"conf": "Include qos", "qos": "Include conf"}, "Does one include itself"),
        ({"assoc": QOS}, "no column Account. Export it with `sacctmgr -P show assoc`"),
        ({"assoc": ASSOC.replace("site|", "third|")}, "several clusters"),
        ({"qos": QOS.replace("node=2", "node=two")}, "line 2: MaxTRESPU"),
        ({"reservations": "Name|TimeStart|TimeEnd\nr|2024-01-01|2024-01-02"}, "has no dates"),
    ],
)
def test_bad_files_are_refused_with_their_place(scenario, texts, message):
    with pytest.raises(InputError, match=message):
        scenario(**texts)


def test_damaged_files_give_only_clean_errors(scenario):
    rng, loaded = random.Random(1), 0
    reservations = (RECORDINGS / "reservation-flex" / "scontrol_show_res.txt").read_text()
    texts = {"conf": CONF, "assoc": ASSOC, "qos": QOS, "reservations": reservations}
    for _ in range(120):
        name = rng.choice(list(texts))
        text = list(texts[name])
        for _ in range(rng.randint(1, 4)):
            place = rng.randrange(len(text))
            text[place : place + rng.randint(0, 6)] = rng.choice(["", *'=|,[]"\\#\n -0:', "9" * 12])
        try:
            made = scenario(workload=dated(), **texts | {name: "".join(text)})
            loaded += isinstance(make_policy(made.config.policy), Slurm)
        except InputError:
            continue
    assert 12 < loaded < 120


@pytest.mark.parametrize(
    ("name", "queue", "nodes", "cores"),
    [
        ("epcc-cirrus.conf", "standard", 368 + 38 + 1, 368 * 36 + 38 * 40 + 112),
        ("ubccr-ubhpc.conf", "debug", 217, 7968),
    ],
)
def test_real_sites_files_load_and_run(shared, name, queue, nodes, cores):
    listed = [{"run": 60, "nodes": 2, "queue": queue}]
    conf = str(shared / "traces" / "slurm_conf" / name)
    result = run({"workload": {"jobs": listed}, "slurm": {"conf": conf}, "policy": "slurm"})
    assert (result.schedule.cluster.node_count, result.schedule.cluster.core_count) == (nodes, cores)
    assert starts(result) == [0]
    assert result.summary["ignored_settings"]["TopologyPlugin"] == "topology/tree"


def test_the_command_takes_all_four_files(schedsim):
    config = config_of("reservation-flex")
    options = [word for name, path in config["slurm"].items() for word in (f"--slurm-{name}", path)]
    result = schedsim("run", "--trace", config["workload"]["trace"], "--policy", "slurm", "--no-report", *options)
    assert "on 16 nodes with 128 cores" in result.output
    assert "212.2 s" in result.output
