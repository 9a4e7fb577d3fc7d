"""Every scheduling key of slurm.conf and of sacctmgr's dumps either changes a schedule, or is named by the run.

The keys are those of Slurm's manuals for slurm.conf and sacctmgr. Each is changed alone, on a crowded site.
"""

from functools import cache

import numpy as np
import pytest

from simulator.config.loading import load_config, parse_setting
from simulator.runs.run import prepare, run_scenario
from tests.support import jobs
from workloads.slurm import policy_options
from workloads.slurm.keys import FOLLOWED

CONF = """
ClusterName=site
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
AccountingStorageEnforce=limits,qos
SchedulerParameters=bf_interval=20,bf_resolution=10
PriorityType=priority/multifactor
PriorityWeightAge=1000
PriorityWeightFairshare=1000
PriorityWeightJobSize=1000
PriorityWeightQOS=500
PriorityMaxAge=30
PriorityDecayHalfLife=20
PriorityCalcPeriod=1
Licenses=solver:2
NodeName=c[1-4] CoresPerSocket=8 RealMemory=16000 Features=new
NodeName=g[1-2] CoresPerSocket=8 RealMemory=16000 Gres=gpu:a100:2
PartitionName=cpu Nodes=ALL Default=YES
PartitionName=gpu Nodes=g[1-2]
"""
QOS = "Name|Priority\nhigh|10\nnormal|5\nlow|1\nof_cpu|0\n"
ASSOC = "Account|User|ParentName|Share\nroot|||1\nsci||root|1\nlab||sci|1\nart||root|1\n"
ASSOC += "lab|ann||1\nlab|bo||1\nlab|cy||1\nart|di||1\n"

BY_QOS = "PreemptType=preempt/qos PreemptMode=REQUEUE qos.high.Preempt=low,normal qos.normal.Preempt=low"
BY_TIER = "PreemptType=preempt/partition_prio PreemptMode=REQUEUE partition.gpu.PriorityTier=2"
BILLED = "partition.cpu.TRESBillingWeights=CPU=1,Mem=1G partition.gpu.TRESBillingWeights=CPU=1,Mem=1G,GRES/gpu=30"
P = "SchedulerParameters."

# What the site must have for a change to matter, and the changes.
CHANGES = {
    "": f"""
        SelectType=select/linear SelectTypeParameters=CR_Core SelectTypeParameters=CR_CPU
        SelectTypeParameters.CR_LLN=true
        Licenses=solver:9 DefMemPerCPU=4000 DefMemPerNode=12000 DefMemPerGPU=16000 DefCpuPerGPU=4 MaxMemPerCPU=1000
        MaxMemPerNode=5000 SchedulerType=sched/builtin PriorityType=priority/basic PriorityWeightAge=99000
        PriorityWeightFairshare=0 PriorityWeightJobSize=99000 PriorityWeightQOS=99000 PriorityWeightTRES=Mem=99000
        PriorityMaxAge=1 PriorityDecayHalfLife=1 PriorityCalcPeriod=60 PriorityFavorSmall=YES OverTimeLimit=1
        PriorityFlags.NO_FAIR_TREE=true PriorityFlags.DEPTH_OBLIVIOUS=true PriorityFlags.ACCRUE_ALWAYS=true
        PriorityFlags.SMALL_RELATIVE_TO_TIME=true PriorityFlags.NO_NORMAL_QOS=true PriorityFlags.NO_NORMAL_ALL=true
        {P}bf_interval=300 {P}bf_window=1 {P}bf_resolution=300 {P}bf_max_job_test=1 {P}bf_max_job_user=1
        {P}bf_max_job_part=1 {P}bf_max_job_user_part=1 {P}bf_max_job_assoc=1 {P}bf_max_job_start=1
        {P}bf_node_space_size=2 {P}bf_min_age_reserve=9000 {P}bf_min_prio_reserve=99000 {P}bf_max_job_array_resv=0
        {P}bf_licenses=true {P}default_queue_depth=1 {P}partition_job_depth=1
        {P}sched_max_job_start=1
        node.c1.CPUs=4 node.c1.Procs=4 node.c1.Sockets=2 node.c1.SocketsPerBoard=2 node.c1.CoresPerSocket=4
        node.c1.ThreadsPerCore=2 node.c1.RealMemory=2000 node.c1.MemSpecLimit=14000 node.c1.CoreSpecCount=4
        node.c1.CpuSpecList=0-3 node.g1.Gres=gpu:v100:2 node.c1.Features=old node.c1.Feature=old node.c1.Weight=9
        node.c1.State=DOWN SuspendTime=5 node.c1.SuspendTime=5 partition.cpu.SuspendTime=5
        partition.cpu.Nodes=c[1-4] partition.gpu.Default=YES partition.cpu.DefaultTime=9 partition.cpu.MaxTime=3
        partition.cpu.MaxNodes=1 partition.cpu.MinNodes=2 partition.cpu.LLN=YES partition.cpu.ExclusiveUser=YES
        partition.cpu.OverSubscribe=EXCLUSIVE partition.cpu.Shared=EXCLUSIVE partition.cpu.Exclusive=NODE
        partition.cpu.Exclusive=USER partition.gpu.ReqResv=YES partition.cpu.AllowAccounts=sci
        partition.cpu.DenyAccounts=art partition.cpu.AllowQos=low partition.cpu.DenyQos=low
        partition.cpu.DefMemPerCPU=4000 partition.cpu.DefMemPerNode=12000 partition.gpu.DefMemPerGPU=16000
        partition.gpu.DefCpuPerGPU=4 partition.cpu.MaxMemPerCPU=1000 partition.cpu.MaxMemPerNode=5000
        partition.gpu.PriorityTier=2 partition.gpu.Priority=2 partition.gpu.TRESBillingWeights=GRES/gpu=99
        partition.cpu.OverTimeLimit=1
        qos.low.Priority=99 qos.low.UsageFactor=50 qos.low.GrpJobs=1 qos.low.GrpTRES=cpu=8 qos.low.GrpSubmit=1
        qos.low.GrpTRESMins=cpu=20 qos.low.GrpTRESRunMins=cpu=90 qos.low.GrpWall=5 qos.low.GrpJobsAccrue=1
        qos.low.MaxTRESPU=cpu=4 qos.low.MaxJobsPU=1 qos.low.MaxSubmitPU=1 qos.low.MaxJobsAccruePU=1
        qos.low.MaxTRESPA=cpu=4 qos.low.MaxJobsPA=1 qos.low.MaxSubmitPA=1 qos.low.MaxJobsAccruePA=1
        qos.low.MaxTRESRunMinsPU=cpu=50 qos.low.MaxTRESRunMinsPA=cpu=50 qos.high.MinPrioThreshold=99000
        qos.low.MaxWall=3 qos.low.MaxTRES=cpu=2 qos.low.MaxTRESPerNode=cpu=2 qos.low.MaxTRESMins=cpu=8
        qos.low.MinTRES=cpu=4 qos.high.Flags.NoReserve=true qos.low.Flags.RequiresReservation=true
        account.art.Share=99 account.art.ParentName=lab account.lab.GrpJobs=1 account.sci.GrpTRES=cpu=16
        account.lab.GrpSubmit=2 account.lab.GrpTRESMins=cpu=20 account.lab.GrpTRESRunMins=cpu=90 account.lab.GrpWall=5
        account.lab.GrpJobsAccrue=1 user.ann.MaxJobs=1 user.ann.MaxSubmit=1 user.ann.MaxJobsAccrue=1
        user.ann.MinPrioThreshold=99000 user.ann.MaxWall=3 user.ann.MaxTRES=cpu=2 user.ann.MaxTRESPerNode=cpu=2
        user.ann.MaxTRESMins=cpu=8 user.ann.QOS=low user.ann.DefaultQOS=high
    """,
    "SelectTypeParameters=CR_Core": "SelectTypeParameters=CR_Core_Memory SelectTypeParameters=CR_CPU_Memory",
    "SuspendTime=5": """
        SuspendTimeout=300 ResumeTimeout=9 SuspendExcNodes=c[1-4] SuspendExcParts=cpu partition.cpu.SuspendTimeout=300
        partition.cpu.ResumeTimeout=9
    """,
    "node.c1.SocketsPerBoard=1": "node.c1.Boards=2",
    "qos.low.GrpJobs=1": f"AccountingStorageEnforce=qos {P}assoc_limit_stop=true",
    "qos.of_cpu.GrpJobs=2": "partition.cpu.QOS=of_cpu",
    "partition.cpu.QOS=of_cpu qos.of_cpu.MaxJobsPU=1 qos.low.MaxJobsPU=9": "qos.low.Flags.OverPartQOS=true",
    "qos.low.GrpTRESMins=cpu=20": "qos.low.Flags.NoDecay=true AccountingStorageEnforce=safe",
    "partition.cpu.MaxTime=3": "qos.low.Flags.PartitionTimeLimit=true",
    "partition.cpu.MaxNodes=1": "qos.low.Flags.PartitionMaxNodes=true",
    "partition.cpu.MinNodes=2": "qos.low.Flags.PartitionMinNodes=true",
    "partition.gpu.DenyQos=low": "EnforcePartLimits=ALL",
    f"{P}default_queue_depth=1": f"{P}sched_interval=5",
    "partition.gpu.PriorityJobFactor=9": "PriorityWeightPartition=99000",
    "PriorityWeightPartition=900": "partition.gpu.PriorityJobFactor=9",
    "PriorityWeightPartition=90 partition.gpu.PriorityJobFactor=99": "PriorityFlags.NO_NORMAL_PART=true",
    "user.di.Priority=99": "PriorityWeightAssoc=99000",
    "PriorityWeightAssoc=9000": "user.di.Priority=99",
    "PriorityWeightAssoc=90 user.di.Priority=99": "PriorityFlags.NO_NORMAL_ASSOC=true",
    "PriorityWeightTRES=Mem=1": "PriorityFlags.NO_NORMAL_TRES=true",
    "PriorityFlags=NO_FAIR_TREE": "FairShareDampeningFactor=9 PriorityFlags=FAIR_TREE",
    BILLED: "PriorityFlags.MAX_TRES=true PriorityFlags.MAX_TRES_GRES=true",
    "OverTimeLimit=0": "KillWait=900",
    "PreemptMode=REQUEUE qos.high.Preempt=low": "PreemptType=preempt/qos",
    BY_QOS: """
        PreemptMode=CANCEL PreemptExemptTime=2 JobRequeue=0 PreemptParameters.youngest_first=true
        PreemptParameters.reclaim_licenses=true
        PreemptParameters.min_exempt_priority=1 SchedulerParameters.requeue_delay=5
        qos.high.Preempt=low qos.low.PreemptMode=cancel qos.low.GraceTime=60 qos.low.PreemptExemptTime=2
    """,
    "partition.cpu.Nodes=c[1-4]": f"{P}bf_one_resv_per_job=true",
    BY_TIER: "partition.cpu.PreemptMode=CANCEL partition.cpu.GraceTime=60",
}
# These matter only when a job has a choice among several victims, which some sizes of the site give.
OF_VICTIMS = ["PreemptParameters.strict_order=true", "PreemptParameters.reorder_count=0"]
NOT_FOLLOWED = f"""
    AccountingStorageType=accounting_storage/none AllowSpecResourcesUsage=YES BurstBufferType=burst_buffer/lua
    CliFilterPlugins=lua CompleteWait=9 DependencyParameters.max_depend_depth=1 Epilog=/x EpilogSlurmctld=/x
    FederationParameters=x JobSubmitPlugins=lua LicenseParameters=x MaxArraySize=0 MaxBatchRequeue=0 MaxJobCount=9
    MaxTasksPerNode=1 MCSPlugin=mcs/user NodeFeaturesPlugins=x PriorityParameters=x PrioritySiteFactorPlugin=x
    PriorityUsageResetPeriod=DAILY Prolog=/x PrologSlurmctld=/x RequeueExit=1 RequeueExitHold=1 ResvOverRun=5
    SchedulerTimeSlice=9 TopologyPlugin=topology/tree TopologyParam=Dragonfly AKeyOfALaterSlurm=1
    PriorityFlags.CALCULATE_RUNNING=true PriorityFlags.INCR_ONLY=true PriorityWeightTRES.BB/lua=9
    SelectTypeParameters.CR_Socket=true SelectTypeParameters.CR_Pack_Nodes=true
    SelectTypeParameters.CR_ONE_TASK_PER_CORE=true SelectTypeParameters.LL_SHARED_GRES=true
    {P}batch_sched_delay=9 {P}bf_busy_nodes=true {P}bf_hetjob_immediate=true {P}bf_hetjob_prio=min
    {P}bf_job_part_count_reserve=1 {P}bf_max_time=9 {P}bf_running_job_reserve=true {P}bf_topopt_enable=true
    {P}bf_window_linear=9 {P}bf_yield_interval=9 {P}bf_yield_sleep=9 {P}build_queue_timeout=9 {P}defer=true
    {P}defer_batch=true {P}max_array_tasks=9 {P}max_rpc_cnt=9 {P}max_sched_time=9 {P}max_switch_wait=9
    {P}pack_serial_at_end=true {P}reduce_completing_frag=true {P}sched_min_interval=9 {P}sched_interval=-1
    {P}time_min_as_soft_limit=true PreemptParameters.suspend_grace_time=9
    node.c1.State=CLOUD node.c1.TmpDisk=9 node.c1.RestrictedCoresPerGPU=1 node.c1.TRESWeights=CPU=1 node.g1.Gres=shard:9
    partition.cpu.AllocNodes=c1 partition.cpu.AllowGroups=x partition.cpu.Alternate=gpu partition.cpu.ExclusiveTopo=YES
    partition.cpu.MaxCPUsPerNode=1 partition.cpu.MaxCPUsPerSocket=1 partition.cpu.OverSubscribe=FORCE:2
    partition.cpu.OverSubscribe=YES partition.cpu.PowerDownOnIdle=YES partition.cpu.RootOnly=YES
    partition.cpu.SelectTypeParameters=CR_Socket partition.cpu.State=DOWN partition.cpu.Topology=x
    qos.low.UsageThres=0.5 qos.low.LimitFactor=2 qos.low.MaxTRES.billing=9 qos.low.GrpTRES.fs/disk=9
    qos.low.Flags.EnforceUsageThreshold=true qos.low.Flags.Relative=true qos.low.Flags.UsageFactorSafe=true
    user.ann.Partition=cpu user.ann.GrpCPUs=9
"""


def crowd(count=90):
    """Jobs with some of every kind of request, which keep the site busy for half an hour."""
    rng = np.random.default_rng(13)

    def some(values):
        return [values[index] for index in rng.integers(len(values), size=count)]

    queue, user, run = (
        some(["cpu", "cpu", "", "cpu,gpu", "gpu"]),
        some(["ann", "bo", "cy", "di"]),
        rng.integers(30, 400, count),
    )
    gpus, nodes = np.array(queue) == "gpu", np.array(some([1, 1, 1, 2, 2]))
    columns = {
        "submit": np.sort(rng.integers(0, 900, count)),
        "run": run,
        "nodes": nodes,
        "limit": np.ceil(run * np.array(some([-1, 0.5, 1.2, 1.2, 2, 2, 4])) / 60) * 60,
        "cores": nodes * np.where(gpus, 1, some([1, 2, 4, 4, 8])),
        "memory": nodes * np.array(some([-1, -1, 2000, 9000])),
        "gpus": nodes * gpus,
        "gpu_type": np.where(gpus, some(["", "a100"]), ""),
        "features": np.where(gpus, "", some(["", "", "new"])),
        "licenses": some(["", "", "", "solver:2"]),
        "queue": queue,
        "qos": some(["high", "normal", "low", "low", ""]),
        "user": user,
        "account": ["art" if name == "di" else "lab" for name in user],
    }
    rows = np.sort(np.append(np.arange(count), [30] * 7))  # one job becomes an array
    columns = {name: np.array(values)[rows] for name, values in columns.items()}
    depends = [f"afterany:{row - 9}" * (row % 10 == 0 and row > 40) for row in range(len(rows))]
    return jobs(**columns, requested_cores=columns["cores"], array=np.where(rows == 30, "a", ""), depends=depends)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, workload = tmp_path_factory.mktemp("site"), crowd()
    for name, text in {"conf": CONF, "qos": QOS, "assoc": ASSOC}.items():
        (folder / name).write_text(text)
    config = {"policy": "slurm", "slurm": {name: str(folder / name) for name in ("conf", "qos", "assoc")}}

    def scenario(changes):
        return prepare(
            load_config(config, dict(parse_setting(f"slurm.set.{one}") for one in changes.split())), workload
        )

    @cache
    def schedule(changes):
        result = run_scenario(scenario(changes))
        assert result.summary["ignored_settings"] == {}
        return [result.schedule[name].tolist() for name in ("job_id", "start", "end")]

    return scenario, schedule


@pytest.mark.parametrize(("given", "change"), [(given, one) for given, text in CHANGES.items() for one in text.split()])
def test_a_followed_key_changes_the_schedule(site, given, change):
    _, schedule = site
    assert schedule(f"{given} {change}") != schedule(given)


@pytest.mark.parametrize("change", OF_VICTIMS)
def test_a_key_on_the_choice_of_victims_changes_the_schedule(site, change):
    _, schedule = site
    sites = [f"{BY_QOS} node.c1.CoresPerSocket={cores} count.c2={n}" for cores in (8, 16) for n in range(4, 13)]
    assert any(schedule(f"{given} {change}") != schedule(given) for given in sites)


@pytest.mark.parametrize("change", NOT_FOLLOWED.split())
def test_any_other_key_is_named(site, change):
    scenario, _ = site
    [named] = scenario(change).config.slurm.ignored
    assert change.partition("=")[0].rpartition(".")[2] in named.split()


def test_every_key_that_counts_as_followed_is_tried_above():
    tried = {
        word
        for text in [*CHANGES.values(), *OF_VICTIMS]
        for word in text.lower().replace("=", ".").replace(",", " ").replace(".", " ").split()
    }
    of_policy = [
        value
        for name, value in vars(policy_options).items()
        if name.startswith("FOLLOWED_") and isinstance(value, frozenset)
    ]
    followed = set().union(*of_policy, *(names for where, names in FOLLOWED.items() if where != "reservation"))
    identities = {"clustername", "cluster", "nodename", "partitionname", "partitions", "name"}
    spellings = {"minpriothres", "minpriothresh"} | {name for name in followed if name.startswith("preempt_")}
    assert followed - tried - identities - spellings == set()
