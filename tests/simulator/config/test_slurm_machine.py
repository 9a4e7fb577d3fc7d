"""The machine, from slurm.conf, from scontrol and from `slurm.set`."""

import pytest

from simulator.config.loading import load_config, with_settings
from simulator.runs.run import prepare
from tests.simulator.config.slurm_sites import config_with
from tests.support import jobs
from workloads import InputError

ONE_JOB = jobs([0], [10], [1], user=["ann"], account=["lab"], qos=["low"])
CONF = """
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=bf_interval=10,bf_window=60
AccountingStorageEnforce=limits
DefMemPerCPU=100
NodeName=c[08-10] CPUs=8 RealMemory=8000
NodeName=g1 CPUs=16 RealMemory=64000 Gres=gpu:a100:2 Weight=5
PartitionName=cpu Nodes=c[08-10] Default=YES MaxTime=10
PartitionName=all Nodes=ALL DefCpuPerGPU=4
"""
SHOW_CONFIG = """Configuration data as of 2024-01-01T12:00:00
AccountingStorageEnforce = limits
BOOT_TIME               = 2024-01-01T08:00:00
ClusterName             = site
DefMemPerCPU            = 100
InteractiveStepOptions  = --interactive --pty $SHELL
JobSubmitPlugins        = (null)
KillWait                = 30 sec
MaxMemPerNode           = UNLIMITED
OverTimeLimit           = 0 min
PriorityFlags           =
SchedulerParameters     = bf_interval=10,bf_window=60
SelectTypeParameters    = CR_CORE_MEMORY
SlurmctldHost[0]        = head(10.0.0.1)
SuspendTime             = INFINITE

Cgroup Support Configuration:
ConstrainCores          = yes

Slurmctld(primary) at head is UP
"""
_NODE = """NodeName={} Arch=x86_64 CoresPerSocket={cpus}
   CPUAlloc=0 CPUEfctv={cpus} CPUTot={cpus} CPULoad=0.21
   AvailableFeatures=(null)
   Gres={}
   OS=Linux 6.1 #1 SMP Tue Jan  1 00:00:00 UTC 1980
   RealMemory={} AllocMem=0 Sockets=1 Boards=1
   State=IDLE+DRAIN ThreadsPerCore=1 TmpDisk=0 Weight={} Owner=N/A
   Partitions={}
   Reason=set Weight=9 "later" [root@2024-01-01T09:00:00]

"""
SHOW_NODE = "".join(_NODE.format(name, "(null)", 8000, 1, "cpu,all", cpus=8) for name in ("c08", "c09", "c10"))
SHOW_NODE += _NODE.format("g1", "gpu:a100:2(S:0,1)", 64000, 5, "all", cpus=16)
_PARTITION = """PartitionName={}
   AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL Default={} QoS=N/A DefaultTime=NONE ExclusiveUser=NO GraceTime=0
   MaxNodes=UNLIMITED MaxTime={} MinNodes=0 LLN=NO MaxCPUsPerNode=UNLIMITED
   Nodes={}
   PriorityJobFactor=1 PriorityTier=1 RootOnly=NO OverSubscribe=NO OverTimeLimit=NONE PreemptMode=OFF
   State=UP TotalCPUs=24 TotalNodes=3 SelectTypeParameters=NONE
   JobDefaults={}
   DefMemPerNode=UNLIMITED MaxMemPerNode=UNLIMITED

"""
SHOW_PARTITION = _PARTITION.format("cpu", "YES", "00:10:00", "c[08-10]", "(null)")
SHOW_PARTITION += _PARTITION.format("all", "NO", "UNLIMITED", "c[08-10],g1", "DefCpuPerGPU=4")
ASSOC = "Account|User|Par Name|Share|MaxWall\nlab||root|1|01:00:00\nlab|ann||1|01:00:00\nlab|bo||1|02:00:00\n"


@pytest.fixture
def made(tmp_path):
    def make(settings=None, workload=ONE_JOB, **texts):
        return prepare(config_with(tmp_path, settings, **texts), workload)

    return make


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("CPUs=64 CoresPerSocket=64 CoreSpecCount=8", {"cores": 56}),
        ("CPUs=64 CoresPerSocket=64 CpuSpecList=0,8,16,24,32,40,48,56", {"cores": 56}),
        ("CoresPerSocket=8 ThreadsPerCore=2 CpuSpecList=0-2", {"cores": 12}),
        ("RealMemory=900 MemSpecLimit=100", {"memory": 800}),
        (
            "Gres=gpu:A100:2(S:0,1),gpu:t4,fpga:x:1K",
            {"gpus": 3, "gpu_types": {"a100": 2, "t4": 1}, "gres": {"fpga": 1024}},
        ),
        ("Gres=gpu:4", {"gpus": 4, "gpu_types": {}}),
    ],
)
def test_what_a_node_offers(made, line, expected):
    [group] = made(conf=f"NodeName=n1 {line}").config.cluster.groups
    assert {name: getattr(group, name) for name in expected} == expected


def test_nodes_go_by_weight_and_then_by_name(made):
    conf = "NodeName=n10,n9,n12 CPUs=4\nNodeName=a1 CPUs=4 Weight=2\nNodeName=n11 CPUs=8"
    groups = made(conf=conf).config.cluster.groups
    assert [(group.hosts, group.weight) for group in groups] == [("n[9-10]", 1), ("n11", 1), ("n12", 1), ("a1", 2)]


def test_how_nodes_are_chosen_and_shared(made):
    conf = "Licenses=A:4,b\nSelectTypeParameters=CR_Core,CR_LLN\nNodeName=n1 RealMemory=9\n"
    cluster = made(conf=conf + "PartitionName=p Nodes=n1 Default=YES LLN=YES ExclusiveUser=YES").config.cluster
    assert (cluster.licenses, cluster.placement, cluster.memory_is_consumable) == (
        {"a": 4, "b": 1},
        "least_loaded",
        False,
    )
    assert (cluster.groups[0].memory, cluster.partitions[0].least_loaded, cluster.partitions[0].exclusive_user) == (
        9,
        True,
        True,
    )


def test_idle_nodes_are_powered_down_after_their_own_time(made):
    conf = "SuspendTime=100\nResumeTimeout=400\nSuspendExcNodes=n4\nNodeName=n1 SuspendTime=7\nNodeName=n[2-4]\n"
    conf += "PartitionName=a Nodes=ALL Default=YES\nPartitionName=b Nodes=n[1-2] SuspendTime=50 SuspendTimeout=9"
    groups = made(conf=conf).config.cluster.groups
    times = [one.power and (one.power.sleep_after, one.power.shutdown_time, one.power.boot_time) for one in groups]
    assert times == [(7, 9, 400), (50, 9, 400), (100, 30, 400), None]
    assert made({"cluster.power.boot_time": 20}, conf=conf).config.cluster.groups[0].power.boot_time is None


def test_defaults_per_gpu_go_to_jobs_that_asked_for_no_cores(made):
    conf = "DefMemPerCPU=100\nNodeName=n1 CPUs=32 RealMemory=9000 Gres=gpu:4\n"
    conf += "PartitionName=p Nodes=n1 Default=YES DefCpuPerGPU=4 DefMemPerGPU=1000"
    sizes = {"cores": [1, 1, 3, 1], "requested_cores": [1, 1, 3, 1], "cores_per_task": [0, 1, 0, 0]}
    asked = jobs([0] * 4, [9] * 4, [1] * 4, gpus=[2, 1, 1, 0], memory=[100, 500, -1, -1], **sizes)
    given = made(conf=conf, workload=asked).workload
    assert (given["cores"].tolist(), given["memory"].tolist()) == ([8, 1, 3, 1], [2000, 500, 1000, 100])


def on_one_line(text):
    return "\n".join(" ".join(record.split()) for record in text.split("\n\n"))


@pytest.mark.parametrize(
    "texts",
    [
        {"conf": SHOW_CONFIG, "nodes": SHOW_NODE, "partitions": SHOW_PARTITION},
        {"conf": SHOW_CONFIG + SHOW_NODE + SHOW_PARTITION},
        {"conf": on_one_line(SHOW_PARTITION) + on_one_line(SHOW_NODE) + SHOW_CONFIG},
        {"conf": CONF.replace("CPUs=8", "CPUs=99"), "nodes": SHOW_NODE},
    ],
)
def test_scontrol_serves_in_place_of_slurm_conf(made, texts):
    shown = made(**texts)
    assert shown.config == made(conf=CONF).config
    assert "4 nodes that scontrol shows as down or drained are in service. Give --slurm-events." in shown.assumed


def test_a_mode_that_scontrol_repeats_on_a_partition_follows_the_clusters(made):
    def modes(config, partitions):
        changes = {"slurm.set.PreemptType": "preempt/partition_prio", "slurm.set.PreemptMode": "REQUEUE"}
        policy = made(changes, conf=config + SHOW_NODE + partitions).config.policy
        return [one.get("preempt_mode") for one in policy["partitions"].values()]

    assert modes(SHOW_CONFIG, SHOW_PARTITION) == [None, None]
    cancels = SHOW_CONFIG.replace("SuspendTime", "PreemptMode = CANCEL\nSuspendTime")
    assert modes(cancels, SHOW_PARTITION.replace("=OFF", "=CANCEL", 1)) == [None, "off"]


def test_one_of_scontrols_outputs_alone(made):
    assert [one.name for one in made({"cluster.placement": "pack"}, conf=SHOW_NODE).config.cluster.partitions] == [
        "cpu",
        "all",
    ]
    assert made({"cluster.nodes": 2}, conf=SHOW_CONFIG).config.policy["bf_interval"] == 10
    with pytest.raises(InputError, match="scontrol show node"):
        made(conf=SHOW_PARTITION)


def test_a_real_controllers_scontrol_gives_what_its_slurm_conf_does(shared):
    folder = shared / "slurm/campus/base"
    shown = {
        key: f"{folder}/scontrol_show_{name}.txt"
        for key, name in (("conf", "config"), ("nodes", "node"), ("partitions", "partition"))
    }
    one, two = (
        prepare(load_config({"slurm": files, "policy": "slurm"}), ONE_JOB).config
        for files in (shown, {"conf": str(folder / "slurm.conf")})
    )
    assert (one.cluster, one.workload, one.slurm.ignored) == (two.cluster, two.workload, {})
    assert one.policy["weights"] == two.policy["weights"]


@pytest.mark.parametrize(
    ("key", "value", "old", "new"),
    [
        ("SchedulerParameters.bf_window", 90, "bf_window=60", "bf_window=90"),
        ("schedulerparameters.BF_INTERVAL", None, "bf_interval=10,", ""),
        ("DefMemPerNode", 500, "DefMemPerCPU=100", "DefMemPerNode=500"),
        ("partition.cpu.MaxTime", "3-0", "MaxTime=10", "MaxTime=3-0"),
        ("partition.cpu.Nodes", "c08", "cpu Nodes=c[08-10]", "cpu Nodes=c08"),
        ("partition.all.Default", True, "Nodes=ALL", "Nodes=ALL Default=YES"),
        ("partition.all", None, "PartitionName=all Nodes=ALL DefCpuPerGPU=4", ""),
        ("node.g1.Gres", "gpu:8", "gpu:a100:2", "gpu:8"),
        ("node.c[08-10].RealMemory", 99, "8000", "99"),
        ("count.c09", 5, "c[08-10]", "c[08-12]"),
        ("add.c08", -1, "c[08-10]", "c[08-09]"),
        ("count.c09", 2, "c[08-10]", "c[08-09]"),
    ],
)
def test_a_setting_does_what_an_edit_of_the_file_does(made, key, value, old, new):
    changed = made({f"slurm.set.{key}": value}, conf=CONF).config
    assert changed == made(conf=CONF.replace(old, new)).config
    assert changed != made(conf=CONF).config


def test_settings_change_the_limits_of_a_qos_an_account_and_a_user(made):
    changes = {"qos.low.MaxTRESPerUser.cpu": 64, "account.lab.MaxWall": "30", "user.ann.MaxJobs": 2}
    both = jobs(
        [0, 0], [9, 9], [1, 1], [9000] * 2, user=["ann", "bo"], account=["lab"] * 2, qos=["low"] * 2, queue=["all"] * 2
    )
    scenario = made({f"slurm.set.{key}": value for key, value in changes.items()}, both, conf=CONF, assoc=ASSOC)
    assert scenario.config.policy["qos"]["low"]["per_user"] == {"cores": 64}
    assert scenario.config.policy["associations"][1]["per_user"] == {"jobs": 2}
    assert scenario.workload["limit"].tolist() == [1800, 7200]  # ann inherits her account's, and bo has his own


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("partition.cpuu.MaxTime", 5, "no such partition. Did you mean 'cpu'"),
        ("partition.cpu.MaxTime", "soon", r"slurm.set.partition.cpu: MaxTime=soon is not a time"),
        ("partition", 5, "expected keys under it"),
        ("qos.loww.Priority", 5, "Did you mean 'low'"),
        ("user.nobody.MaxJobs", 5, "neither the files nor the log"),
        ("count.x1", 5, "name one node of the kind"),
        ("count.g1", 10**9, "the limit"),
        ("node.x1.CPUs", 5, "names x1"),
        ("NodeName", "x", r"slurm.set.node.HOSTS"),
    ],
)
def test_a_bad_setting_is_refused(made, key, value, message):
    with pytest.raises(InputError, match=message):
        made({f"slurm.set.{key}": value}, conf=CONF)


def test_a_results_config_takes_the_choice_for_long_jobs_but_no_change_of_the_files(made):
    long = jobs([0], [1000], [1])
    stored = made(conf=CONF, workload=long).config
    assert prepare(stored, long).workload["run"].tolist() == [600, 400]
    assert prepare(with_settings(stored, {"slurm.too_long": "cut"}), long).workload["run"].tolist() == [600]
    with pytest.raises(InputError, match="Give --slurm-conf"):
        prepare(with_settings(stored, {"slurm.set.partition.cpu.MaxTime": 99}), long)
