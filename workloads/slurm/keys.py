"""Which of Slurm's settings are followed under any policy, and which cannot change a schedule.

Names are in lower case. The policy's own are in policy_options.py. A setting on no list is reported.
"""

import re


def _names(text: str) -> frozenset[str]:
    return frozenset(text.lower().split())


FOLLOWED = {
    "conf": _names("""
        ClusterName SelectType Licenses JobRequeue EnforcePartLimits AccountingStorageEnforce
        DefMemPerCPU DefMemPerNode DefMemPerGPU DefCpuPerGPU MaxMemPerCPU MaxMemPerNode
        SuspendTime SuspendTimeout ResumeTimeout SuspendExcNodes SuspendExcParts
    """),
    "selecttypeparameters": _names("CR_CPU CR_CPU_Memory CR_Core CR_Core_Memory CR_LLN"),
    "node": _names("""
        NodeName CPUs Procs Boards Sockets SocketsPerBoard CoresPerSocket ThreadsPerCore RealMemory Gres Feature
        Features Weight State CoreSpecCount CpuSpecList MemSpecLimit Partitions SuspendTime
    """),
    "partition": _names("""
        PartitionName Nodes Default DefaultTime MaxTime MaxNodes MinNodes LLN ExclusiveUser ReqResv
        AllowAccounts DenyAccounts AllowQos DenyQos SuspendTime SuspendTimeout ResumeTimeout
        DefMemPerCPU DefMemPerNode DefMemPerGPU DefCpuPerGPU MaxMemPerCPU MaxMemPerNode
    """),
    "qos": _names("Name MaxWall MaxTRES MaxTRESPerNode MaxTRESMins MinTRES"),
    "flags": _names("PartitionTimeLimit PartitionMaxNodes PartitionMinNodes RequiresReservation"),
    "association": _names("Cluster Account User MaxWall MaxTRES MaxTRESPerNode MaxTRESMins QOS DefaultQOS"),
    "reservation": _names("HOURLY DAILY WEEKLY WEEKDAY WEEKEND"),
}
"""By where they stand: at the top of slurm.conf, in one of its lists, or on a line or row of some kind."""

HARMLESS = {
    "conf": _names("""
        AccountingStoreFlags AccountingStoreJobComment BackupAddr BackupController BatchStartTimeout BOOT_TIME
        CacheGroups CommunicationParameters ControlAddr ControlMachine CoreSpecPlugin CredType CryptoType
        DataParserParameters DebugFlags DefRuntimePlugin DisableRootJobs EioTimeout EpilogMsgTime EpilogTimeout
        FastSchedule FirstJobId FrontEndName GetEnvTimeout GpuFreqDef GresTypes GroupUpdateForce GroupUpdateTime
        HASH_VAL HashPlugin HttpParserType InactiveLimit InteractiveStepOptions JobContainerType JobFileAppend
        KeepAliveTime KillOnBadExit LaunchParameters LaunchType LogTimeFormat MailDomain MailProg MaxDBDMsgs MaxJobId
        MaxNodeCount MaxStepCount MessageTimeout MinJobAge MpiDefault MpiParams MULTIPLE_SLURMD NamespaceType
        NEXT_JOB_ID PluginDir
        PlugStackConfig PrEpParameters PrEpPlugins PrivateData ProctrackType PrologEpilogTimeout PrologFlags
        PrologTimeout RebootProgram ReconfigFlags ResumeFailProgram ResumeProgram ResvEpilog ResvProlog ReturnToService
        RoutePlugin SallocDefaultCommand SbcastParameters SchedulerPort ScronParameters SLURM_CONF SLURM_VERSION
        StateSaveLocation SuspendProgram SwitchParameters SwitchType TCPTimeout TmpFS TrackWCKey TreeWidth
        UrlParserType UsePAM VSizeFactor WaitTime X11Parameters
    """),
    "schedulerparameters": _names("""
        bf_continue max_script_size max_submit_line_size kill_invalid_depend enable_user_top salloc_wait_nodes
        sbatch_wait_nodes step_retry_count step_retry_time disable_hetjob_steps enable_hetjob_steps
        no_backup_scheduling nohold_on_prolog_fail disable_job_shrink
    """),
    "dependencyparameters": _names("kill_invalid_depend disable_remote_singleton"),
    "preemptparameters": _names("send_user_signal"),
    "selecttypeparameters": _names("CR_CORE_DEFAULT_DIST_BLOCK"),
    "node": _names("NodeAddr NodeHostname BcastAddr Port Reason CpuBind GresConf Parameters state_now"),
    "partition": _names("Hidden CpuBind DisableRootJobs"),
    "qos": _names("ID Description Descr"),
    "flags": _names("DenyOnLimit"),
    "association": _names("ID ParentID ParID LFT RGT Lineage Comment DefaultAccount DefAcct IsDefault"),
    "reservation": _names("MAINT SPEC_NODES ALL_NODES PART_NODES STATIC NO_HOLD_JOBS_AFTER_END USER_DELETE OVERLAP"),
}
"""They concern daemons, logs, steps or what a job does on its nodes, and the log has the run times that resulted."""

HARMLESS_FAMILIES = re.compile(
    "accountingstorage|defaultstorage|acctgather|auth|bcast|cert|cpufreq|extsensors|healthcheck|jobacctgather|jobcomp|"
    "jobcredential|metrics|propagate|serializer|slurm(?:ctld|d|restd|stepd|sched|user)|srun|task|tls|unkillable"
)
"""How the names of further harmless settings at the top of slurm.conf begin."""

POWER_SAVING = _names("ResumeRate SuspendRate SuspendExcStates")
"""Harmless while no SuspendTime is set."""

DEFAULTS = {
    name.lower(): set(values.split("|"))
    for name, _, values in (
        setting.partition("=")
        for setting in """
        KillWait=30 MaxArraySize=1001 MaxJobCount=10000 MaxTasksPerNode=512 MaxBatchRequeue=5 SchedulerTimeSlice=30
        FairShareDampeningFactor=1 TopologyPlugin=topology/none|topology/default|topology/flat
        State=up AllowAccounts=all AllowQos=all AllowGroups=all AllocNodes=all
        MaxCPUsPerNode=unlimited MaxCPUsPerSocket=unlimited
        PreemptExemptTime=0|00:00:00|-1 GraceTime=0|00:00:00 PreemptMode=off|cluster UsageFactor=1|1.000000
        PriorityTier=1 PriorityJobFactor=1 Share=1 LimitFactor=-1|1|1.000000 SchedulerType=sched/backfill
        OverSubscribe=no|exclusive|force:1 Shared=no|exclusive|force:1 Exclusive=no|node|user
        ResumeRate=300 SuspendRate=60
        """.split()  # noqa: SIM905
    )
}
"""The values at which a setting asks for nothing more than is simulated. For the others these are 0, NO and OFF."""
