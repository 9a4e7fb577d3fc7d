#!/usr/bin/env python3
"""Record small cases on real Slurm controllers, each showing one rule. It takes ten minutes; see campus.py for needs.

unshare -n -u ./rules.py OUT [CASE]...
"""

import csv
import re
import sys
import threading
import time
from pathlib import Path

import campus
from campus import FIELDS, HOME

QOS_FIELDS = (
    "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,UsageFactor,GrpTRES,GrpTRESMins,GrpTRESRunMins,"
    "GrpJobs,MaxTRES,MaxWall,MaxTRESPU,MaxJobsPU,MaxSubmitPU,GrpJobsAccrue,MaxJobsAccruePU,MaxJobsAccruePA,MinPrioThreshold"
)
ASSOC_FIELDS = (
    "Cluster,Account,User,Partition,ParentName,Share,Priority,GrpJobs,GrpTRES,MaxJobs,GrpJobsAccrue,MaxJobsAccrue,"
    "MinPrioThreshold"
)
ONE, TWO = "n1 CPUs=8", "n[1-2] CPUs=8"
TYPED = ["a1 CPUs=8 Gres=gpu:a100:4", "v1 CPUs=8 Gres=gpu:v100:4"]
BY_QOS = ["PreemptType=preempt/qos", "PreemptMode=REQUEUE"]
RESERVE = "scontrol create reservation ReservationName=r StartTime=now Duration=4 Users=u01 "


def job(at, options, run, user="u01"):
    return (
        at,
        user,
        options + ("" if "-t " in options else f" -t {run // 60 + 1}") + ("" if "-q " in options else " -q normal"),
        run,
    )


# name: (nodes, more lines of slurm.conf, changes to QOS, jobs and (time, command) pairs)
CASES = {
    "limit-counts-distinct-nodes": ([TWO], [], {"normal": "MaxTRESPU=node=1"}, [job(0, "-c 1", 55)] * 4),
    "task-stays-on-one-node": ([TWO], [], {}, [job(0, "-c 5", 55)] * 2 + [job(10, "--ntasks=1 --cpus-per-task=6", 20)]),
    "array-counts-little-in-backfill": (
        [TWO],
        ["SchedulerParameters=bf_interval=5,bf_resolution=1,bf_max_job_test=12,bf_max_job_array_resv=3"],
        {},
        [job(0, "-c 8", 115), job(5, "-N 2 --ntasks-per-node=8 --array=1-15", 2), job(15, "-c 8", 20, "u05")],
    ),
    "gpu-types": (TYPED, [], {}, [job(0, "-c 4 --gres=gpu:a100:4", 55)] * 2),
    "weight-before-fit": (
        ["n[1-3] CPUs=8 Weight=1", "z1 CPUs=8 RealMemory=1000000 Weight=100"],
        [],
        {},
        [
            job(0, "-c 8", 10),
            job(0, "-c 8", 10),
            job(0, "-c 8", 110),
            job(25, "-c 8", 110),
            job(35, "-c 8 --mem=900000", 20),
        ],
    ),
    "reservation-is-for-jobs-that-name-it": (
        [TWO],
        [],
        {},
        [
            (0, RESERVE + "Nodes=n2"),
            job(3, "-c 8", 110, "u05"),
            job(10, "-c 8", 110),
            job(20, "-c 8 --reservation=r", 20),
        ],
    ),
    "reservation-of-cores": (
        [TWO],
        [],
        {},
        [(0, RESERVE + "Nodes=n[1-2] CoreCnt=2,2"), job(5, "-N 2 -n 12", 20, "u05")],
    ),
    "throttle-with-dependency": (
        ["n[1-4] CPUs=8"],
        [],
        {},
        [job(0, "-c 8", 20), job(3, "-c 8 --array=0-2%1 --dependency=afterok:1", 45)],
    ),
    "several-partitions": (
        [TWO],
        ["PartitionName=p Nodes=n1 Default=YES", "PartitionName=q Nodes=n2"],
        {},
        [job(0, "-c 8 -p p", 110), job(0, "-c 8 -p q", 20), job(5, "-c 8 -p p,q", 20)],
    ),
    "blocked-partition-keeps-its-nodes": (
        ["n[1-3] CPUs=8"],
        [
            "SchedulerType=sched/builtin",
            "SchedulerParameters=sched_interval=5",
            "PartitionName=hi Nodes=n[1-2] PriorityTier=2",
            "PartitionName=p Nodes=ALL Default=YES",
        ],
        {},
        [job(0, "-c 8 -p hi", 70), job(5, "-N 2 -n 16 -p hi", 20), job(10, "-c 8 -w n3", 150), job(15, "-c 8", 150)],
    ),
    "preempt-requeue": (
        [ONE],
        BY_QOS,
        {"normal": "Preempt=scavenger"},
        [job(0, "-c 8 -q scavenger", 70), job(20, "-c 8", 20, "u05")],
    ),
    "preempt-cancel-with-grace": (
        [ONE],
        BY_QOS,
        {"normal": "Preempt=scavenger", "scavenger": "PreemptMode=cancel GraceTime=40"},
        [job(0, "-c 8 -q scavenger", 230), job(20, "-c 8", 20, "u05")],
    ),
    "preempt-only-what-is-needed": (
        [TWO],
        BY_QOS,
        {"normal": "Preempt=scavenger"},
        [*[job(at, "-c 4 -q scavenger", 70) for at in (0, 4, 8, 12)], job(30, "-c 4", 20, "u05")],
    ),
    "preempt-suspend-by-partition": (
        [ONE],
        [
            "PreemptType=preempt/partition_prio",
            "PreemptMode=SUSPEND,GANG",
            "SchedulerTimeSlice=300",
            "PartitionName=p Nodes=ALL Default=YES PriorityTier=1 OverSubscribe=FORCE:1",
            "PartitionName=hi Nodes=ALL PriorityTier=2 OverSubscribe=FORCE:1",
        ],
        {},
        [job(0, "-c 8", 110), job(20, "-c 8 -p hi", 40, "u05")],
    ),
    "licences": ([ONE], ["Licenses=solver:2"], {}, [*[job(0, "-c 1 -L solver:2", 55)] * 2, job(10, "-c 1", 20)]),
}

CANCEL = ["PreemptType=preempt/qos", "PreemptMode=CANCEL"]
OVER_SCAVENGER = {"normal": "Preempt=scavenger"}
TIERS = ["PartitionName=p Nodes=ALL Default=YES PriorityTier=1", "PartitionName=hi Nodes=ALL PriorityTier=2"]
APART = ["PartitionName=p Nodes=n1 Default=YES PriorityTier=2", "PartitionName=q Nodes=n2"]
BUILTIN = ["SchedulerType=sched/builtin", "SchedulerParameters=sched_interval=5"]
BILLED = "PartitionName=p Nodes=ALL Default=YES TRESBillingWeights=CPU=1.0,Mem=0.25G"
WIDE = "-N 2 -n 16"
HOLE = [job(0, "-c 8", 110), job(5, WIDE, 20)]
LONG_INTO_HOLE = [*HOLE, job(15, "-c 8", 150, "u05")]
TWO_INTO_HOLE = [*HOLE, job(15, "-c 2", 20), job(17, "-c 2", 20, "u05")]
EITHER = [job(0, "-c 8 -p p", 110), job(0, "-c 4 -p q", 170), job(5, "-c 8 -p p,q", 20), job(15, "-c 4 -p q -t 10", 30)]
USAGE = [
    *(job(0, f"-c {cores}", 130, user) for cores, user in [(6, "u01"), (6, "u05"), (2, "u02"), (1, "u06"), (1, "u08")]),
    job(10, WIDE, 40),
    job(15, WIDE, 40, "u06"),
]
THREE = [job(0, "-c 1", 50)] * 3


def backfill(parameters):
    return [f"SchedulerParameters=bf_interval=5,bf_resolution=1,{parameters}"]


def multifactor(*more):
    return ["PriorityType=priority/multifactor", "PriorityCalcPeriod=1", *more]


def account(change, whose="account physics"):
    return 0, f"sacctmgr -i modify {whose} where Cluster=CLUSTER set {change}"


CASES |= {
    "preempt-exempt-time": (
        [ONE],
        CANCEL,
        OVER_SCAVENGER | {"scavenger": "PreemptExemptTime=00:01:10"},
        [job(0, "-c 8 -q scavenger", 200), job(10, "-c 8", 20, "u05")],
    ),
    "preempt-lowest-qos-first": (
        [TWO],
        CANCEL,
        {"high": "Preempt=scavenger,normal"},
        [job(0, "-c 8", 70), job(5, "-c 8 -q scavenger", 70), job(20, "-c 8 -q high", 20, "u05")],
    ),
    "preempt-youngest-first": (
        [TWO],
        CANCEL + backfill("preempt_youngest_first"),
        OVER_SCAVENGER,
        [job(0, "-c 8 -q scavenger", 70), job(8, "-c 8 -q scavenger", 70), job(20, "-c 8", 20, "u05")],
    ),
    "preempt-fewest-nodes-first": (
        ["n[1-3] CPUs=8"],
        CANCEL,
        OVER_SCAVENGER,
        [job(0, WIDE + " -q scavenger", 70), job(5, "-c 8 -q scavenger", 70), job(20, "-c 8", 20, "u05")],
    ),
    "preempt-searches-again": (
        ["n[1-3] CPUs=8"],
        CANCEL,
        OVER_SCAVENGER,
        [job(0, "-c 8 -q scavenger", 70), job(5, WIDE + " -q scavenger", 70), job(20, WIDE, 20, "u05")],
    ),
    "preempt-by-partition-with-grace": (
        [TWO],
        [
            "PreemptType=preempt/partition_prio",
            "PreemptMode=REQUEUE",
            TIERS[0] + " GraceTime=40",
            TIERS[1],
            "PartitionName=safe Nodes=ALL PriorityTier=1 PreemptMode=OFF",
        ],
        {},
        [job(0, "-c 8 -p safe", 170), job(5, "-c 8", 110), job(15, "-c 8 -p hi", 20, "u05")],
    ),
    "preempt-no-requeue": (
        [ONE],
        BY_QOS,
        OVER_SCAVENGER,
        [job(0, "-c 8 -q scavenger --no-requeue", 70), job(20, "-c 8", 20, "u05")],
    ),
    "preempt-within-qos": (
        [ONE],
        CANCEL + multifactor("PriorityWeightQOS=1000"),
        {"normal": "PreemptMode=cancel,within"},
        [job(0, "-c 8 --nice=100", 150), job(10, "-c 8 --nice=200", 20), job(50, "-c 8", 40, "u05")],
    ),
    "preemptor-goes-first": (
        [ONE],
        CANCEL,
        OVER_SCAVENGER,
        [job(0, "-c 8 -q high", 50), job(5, "-c 8 -q scavenger", 40), job(10, "-c 8", 40, "u05")],
    ),
    "preempt-in-backfill": (
        [TWO],
        CANCEL,
        OVER_SCAVENGER,
        [job(0, "-c 8", 170), job(5, "-c 8 -q scavenger", 150), job(10, WIDE, 20), job(20, "-c 8", 20, "u05")],
    ),
    "preempt-suspend-keeps-memory": (
        [ONE],
        [
            "PreemptType=preempt/partition_prio",
            "PreemptMode=SUSPEND,GANG",
            "SchedulerTimeSlice=300",
            *(line + " OverSubscribe=FORCE:1" for line in TIERS),
        ],
        {},
        [job(0, "-c 8 --mem=40000", 70), job(15, "-c 8 -p hi --mem=40000", 20, "u05")],
    ),
    "preempt-suspended-job-resumes-first": (
        [ONE],
        [
            "PreemptType=preempt/partition_prio",
            "PreemptMode=SUSPEND,GANG",
            "SchedulerTimeSlice=300",
            *(line + " OverSubscribe=FORCE:1" for line in TIERS),
        ],
        {},
        [job(0, "-c 8", 70), job(15, "-c 4 -p hi", 50, "u05"), job(25, "-c 4", 20)],
    ),
    "job-of-a-reservation-goes-first": (
        [TWO],
        [],
        {"normal": "MaxJobsPU=1"},
        [(0, RESERVE + "Nodes=n2"), job(3, "-c 1", 40), job(8, "-c 1", 40), job(13, "-c 1 --reservation=r", 40)],
    ),
    "job-with-required-nodes-blocks-only-those": (
        [TWO],
        BUILTIN,
        {},
        [job(0, "-c 4 -w n1", 70), job(5, "-c 8 -w n1", 20), job(10, "-c 8", 110), job(15, "-c 4", 20)],
    ),
    "several-partitions-are-all-booked": ([TWO], APART, {}, EITHER),
    "bf-one-resv-per-job": ([TWO], APART + backfill("bf_one_resv_per_job"), {}, EITHER),
    "bf-licenses": (
        [ONE],
        ["Licenses=solver:2", *backfill("bf_licenses")],
        {},
        [job(0, "-c 1 -L solver:1", 70), job(5, "-c 1 -L solver:2", 20), job(15, "-c 1 -L solver:1 -t 5", 100)],
    ),
    "bf-min-age-reserve": ([TWO], backfill("bf_min_age_reserve=300"), {}, LONG_INTO_HOLE),
    "bf-min-prio-reserve": (
        [TWO],
        multifactor("PriorityWeightQOS=1000", *backfill("bf_min_prio_reserve=600")),
        {},
        LONG_INTO_HOLE,
    ),
    "min-prio-threshold": (
        [TWO],
        multifactor("PriorityWeightQOS=1000"),
        {"normal": "MinPrioThresh=600"},
        LONG_INTO_HOLE,
    ),
    "qos-no-reserve": ([TWO], [], {"normal": "Flags=NoReserve"}, LONG_INTO_HOLE),
    "bf-max-job-start": (
        [TWO],
        ["SchedulerParameters=bf_interval=10,bf_resolution=1,bf_max_job_start=1"],
        {},
        [job(0, "-c 8 -t 5", 110), job(5, WIDE, 20), *[job(12, "-c 1", 20)] * 7],
    ),
    "bf-max-job-user-part": ([TWO], backfill("bf_max_job_user_part=1"), {}, TWO_INTO_HOLE),
    "bf-max-job-assoc": ([TWO], backfill("bf_max_job_assoc=1"), {}, TWO_INTO_HOLE),
    "bf-node-space-size": (
        [TWO],
        backfill("bf_node_space_size=3"),
        {},
        [*HOLE, job(8, "-c 2", 20), job(12, WIDE, 20), job(18, "-c 2", 20)],
    ),
    "assoc-limit-stop": (
        [ONE],
        ["SchedulerType=sched/builtin", "SchedulerParameters=sched_interval=5,assoc_limit_stop"],
        {"normal": "MaxTRESPU=cpu=3"},
        [job(0, "-c 2", 70), job(5, "-c 2", 20), job(15, "-c 2", 20, "u05")],
    ),
    "over-time-limit": ([ONE], ["OverTimeLimit=1"], {}, [job(0, "-c 8 -t 1", 230), job(5, "-c 8", 20)]),
    "billing-weights": (
        [ONE],
        multifactor("PriorityWeightFairshare=1000", BILLED),
        {},
        [job(0, "-c 6", 130), job(0, "-c 2 --mem=48G", 130, "u02"), job(10, "-c 8", 40, "u02"), job(15, "-c 8", 40)],
    ),
    "billing-max-tres": (
        [ONE],
        multifactor("PriorityWeightFairshare=1000", "PriorityFlags=MAX_TRES", BILLED),
        {},
        [
            job(0, "-c 5 --mem=20G", 130),
            job(0, "-c 1 --mem=28G", 130, "u02"),
            job(10, "-c 8", 40, "u02"),
            job(15, "-c 8", 40),
        ],
    ),
    "priority-tres": (
        [ONE],
        multifactor("PriorityWeightTRES=mem=1000"),
        {},
        [job(0, "-c 8", 40), job(5, "-c 8", 40), job(10, "-c 8 --mem=30G", 40)],
    ),
    "priority-small-relative-to-time": (
        [ONE],
        multifactor("PriorityWeightJobSize=1000", "PriorityFlags=SMALL_RELATIVE_TO_TIME"),
        {},
        [job(0, "-c 8", 40), job(5, "-c 8 -t 9", 40), job(10, "-c 8 -t 2", 40)],
    ),
    "priority-no-normal-qos": (
        [ONE],
        multifactor("PriorityWeightJobSize=300", "PriorityWeightQOS=10", "PriorityFlags=NO_NORMAL_QOS"),
        {},
        [job(0, "-c 8", 40), job(5, "-c 8", 40), job(10, "-c 5 -q high", 40)],
    ),
    "priority-of-association": (
        [ONE],
        multifactor("PriorityWeightAssoc=1000"),
        {},
        [account("Priority=10", "account chem"), job(3, "-c 8", 40), job(8, "-c 8", 40), job(13, "-c 8", 40, "u05")],
    ),
    "priority-no-fair-tree": (
        [TWO],
        multifactor("PriorityWeightFairshare=1000", "PriorityFlags=NO_FAIR_TREE"),
        {},
        USAGE,
    ),
    "accrue-limit": (
        [ONE],
        multifactor("PriorityWeightAge=1000", "PriorityMaxAge=10"),
        {"normal": "MaxJobsAccruePU=1"},
        [job(0, "-c 8", 130, "u08"), job(5, "-c 8", 40), job(10, "-c 8", 40), job(30, "-c 8", 40, "u05")],
    ),
    "accrue-always": (
        [ONE],
        multifactor("PriorityWeightAge=1000", "PriorityMaxAge=10", "PriorityFlags=ACCRUE_ALWAYS"),
        {},
        [job(0, "-c 4", 70), job(0, "-c 4", 170), job(5, "-c 8 --dependency=afterany:1", 40), job(30, "-c 8", 40)],
    ),
    "fair-share-from-sshare": (
        [ONE],
        multifactor("PriorityWeightFairshare=1000"),
        {},
        [
            job(0, "-c 8", 70),
            (140, "begin"),
            job(142, "-c 8", 40, "u08"),
            job(147, "-c 8", 40),
            job(152, "-c 8", 40, "u02"),
        ],
    ),
    "limit-per-gpu-type": (
        TYPED,
        [],
        {"normal": "MaxTRESPU=gres/gpu:a100=2"},
        [*[job(0, "-c 1 --gres=gpu:a100:2", 55)] * 2, job(10, "-c 1 --gres=gpu:v100:4", 20)],
    ),
    "limit-on-billing": (
        [ONE],
        [BILLED],
        {"normal": "GrpTRES=billing=9"},
        [*[job(0, "-c 1 --mem=16G", 55)] * 2, job(10, "-c 4", 20)],
    ),
    "limit-on-running-minutes": (
        [ONE],
        multifactor(),
        {"normal": "GrpTRESRunMins=cpu=50"},
        [job(0, "-c 4 -t 10", 70), job(5, "-c 2 -t 10", 20), job(10, "-c 1 -t 5", 20)],
    ),
    "limit-on-minutes-safe": (
        [ONE],
        multifactor("AccountingStorageEnforce=associations,limits,qos,safe"),
        {"normal": "GrpTRESMins=cpu=40"},
        [job(0, "-c 4 -t 8", 55), job(5, "-c 4 -t 5", 20)],
    ),
    "partition-qos-hides-job-qos": (
        [ONE],
        ["PartitionName=p Nodes=ALL Default=YES QOS=CLUSTERhigh"],
        {"normal": "MaxJobsPU=1", "high": "MaxJobsPU=2"},
        THREE,
    ),
    "qos-over-partition-qos": (
        [ONE],
        ["PartitionName=p Nodes=ALL Default=YES QOS=CLUSTERhigh"],
        {"normal": "MaxJobsPU=2 Flags=OverPartQOS", "high": "MaxJobsPU=1"},
        THREE,
    ),
    "qos-hides-association": ([ONE], [], {"normal": "MaxJobsPU=2"}, [account("MaxJobs=1"), *[job(5, "-c 1", 50)] * 3]),
    "qos-per-user-hides-group-of-association": (
        [ONE],
        [],
        {"normal": "MaxTRESPU=cpu=2"},
        [account("GrpTRES=cpu=1"), *[job(5, "-c 1", 50)] * 3],
    ),
    "preempt-suspend-by-qos": (
        [ONE],
        [
            "PreemptType=preempt/qos",
            "PreemptMode=SUSPEND,GANG",
            "SchedulerTimeSlice=300",
            *(line + " OverSubscribe=FORCE:1" for line in TIERS),
        ],
        OVER_SCAVENGER,
        [job(0, "-c 8 -q scavenger", 70), job(15, "-c 8 -p hi", 50, "u05"), job(25, "-c 8 -q scavenger", 20)],
    ),
    "preemptor-is-booked-as-if-victims-were-gone": (
        ["n[1-3] CPUs=8"],
        CANCEL,
        OVER_SCAVENGER,
        [
            job(0, "-c 8 -t 1", 55),
            job(3, "-c 8 -q scavenger -t 10", 150),
            job(8, "-N 3 -n 24", 20),
            job(15, "-c 8", 100, "u05"),
        ],
    ),
    "qos-no-reserve-with-preemption": (
        [TWO],
        CANCEL,
        OVER_SCAVENGER | {"scavenger": "Flags=NoReserve"},
        [*HOLE, job(15, "-c 8 -q scavenger", 200, "u05")],
    ),
    "array-beyond-window-counts-once": (
        [TWO],
        backfill("bf_window=2,bf_max_job_test=8"),
        {},
        [job(0, "-c 8 -t 10", 70), job(5, WIDE + " --array=1-12", 1), job(15, "-c 8", 20, "u05")],
    ),
    "partition-job-depth": (
        [ONE],
        ["SchedulerType=sched/builtin", "SchedulerParameters=sched_interval=5,partition_job_depth=2"],
        {"normal": "MaxJobsPU=1"},
        [job(0, "-c 1", 60), *[job(5, "-c 1", 20)] * 2, job(15, "-c 1", 20, "u05")],
    ),
    "node-limit-prefers-nodes-in-use": (
        [TWO],
        [],
        {"normal": "MaxTRESPU=node=1"},
        [
            job(0, "-c 6", 100, "u05"),
            job(5, "-c 4", 70),
            job(10, "-c 2", 20),
            job(15, "-c 4", 20),
            job(20, "-c 2", 20, "u08"),
        ],
    ),
    "other-gres": (
        ["n1 CPUs=8 Gres=scratch:3"],
        ["GresTypes=gpu,scratch"],
        {},
        [*[job(0, "-c 1 --gres=scratch:2", 55)] * 2, job(10, "-c 1 --gres=scratch:1", 20)],
    ),
    "required-nodes": ([TWO], [], {}, [job(0, "-c 8 -w n2", 55)] * 2),
    "excluded-nodes": ([TWO], [], {}, [job(0, "-c 8 -x n1", 55)] * 2),
    "all-memory": (
        ["n1 CPUs=8 RealMemory=32000", "z1 CPUs=8"],
        [],
        {},
        [job(0, "-c 1 --mem=0", 55)] * 2 + [job(10, "-c 1", 20)],
    ),
    "per-gpu-defaults": (
        TYPED[:1],
        ["PartitionName=p Nodes=ALL Default=YES DefCpuPerGPU=4 DefMemPerGPU=1000"],
        {},
        [job(0, "--gres=gpu:1", 55)] * 3,
    ),
    "specialised-cores": (["n1 CPUs=8 CpuSpecList=0,1"], [], {}, [job(0, "-c 4", 55)] * 2),
    "exclusive-user": (
        [ONE],
        [],
        {},
        [job(0, "-c 1 --exclusive=user", 70), job(5, "-c 1", 20), job(15, "-c 1", 20, "u05")],
    ),
    "exclusive-user-partition": (
        [ONE],
        ["PartitionName=p Nodes=ALL Default=YES ExclusiveUser=YES"],
        {},
        [job(0, "-c 1", 70), job(5, "-c 1", 20), job(15, "-c 1", 20, "u05")],
    ),
    "least-loaded": (
        [TWO],
        ["SelectTypeParameters=CR_Core_Memory,CR_LLN"],
        {},
        [job(0, "-c 2", 55)] * 2 + [job(10, "-c 8", 20)],
    ),
    "memory-only-filters": (
        ["n1 CPUs=8 RealMemory=8000", "z1 CPUs=8"],
        ["SelectTypeParameters=CR_Core"],
        {},
        [job(0, "-c 4 --mem=50000", 55)] * 3,
    ),
    "repeating-reservation": (
        [TWO],
        [],
        {},
        [
            (0, RESERVE.replace("Duration=4", "Duration=1") + "Nodes=n1 Flags=HOURLY"),
            job(3, "-c 8", 200, "u05"),
            job(130, "-c 8 -t 120", 20, "u05"),
            job(135, "-c 8", 20, "u05"),
        ],
    ),
    "drained-node": (
        [TWO],
        [],
        {},
        [
            job(0, "-c 8", 150),
            job(0, "-c 8", 30),
            (10, "scontrol update NodeName=n2 State=DRAIN Reason=repair"),
            job(45, "-c 8", 20),
            (100, "scontrol update NodeName=n2 State=RESUME"),
        ],
    ),
    "submit-limit-on-queued-jobs": (
        [ONE],
        [],
        {"normal": "MaxSubmitJobsPerUser=2"},
        [*(job(at, "-c 8", 30) for at in (0, 3, 6)), job(9, "-c 8", 30, "u05"), job(50, "-c 8", 30)],
    ),
    "submit-limits-on-size-and-access": (
        [TWO],
        [
            "EnforcePartLimits=ALL",
            "PartitionName=p Nodes=ALL Default=YES MaxNodes=1 AllowAccounts=physics DenyQos=CLUSTERscavenger",
        ],
        {"normal": "MaxTRES=cpu=6 Flags=DenyOnLimit"},
        [
            job(0, "-c 8", 50),
            job(2, "-N 2 -n 2", 50),
            job(4, "-c 6", 50, "u05"),
            job(6, "-c 6 -q scavenger", 50),
            job(8, "-c 6", 20),
        ],
    ),
}


class Case(campus.Site):
    def __init__(self, index, name, out):
        super().__init__(index, f"{name}:0:base", out)
        (self.out / "queue").rmdir()
        nodes, more, self.qos_changes, self.steps = CASES[name]
        more, self.refused, self.begun = [line.replace("CLUSTER", self.cluster) for line in more], [], ""
        self.suspends = any("SUSPEND" in line for line in more)
        common = [
            line
            for line in campus.conf(self.cluster, 17000 + 100 * index, [], self.home).splitlines()
            if not line.startswith(
                ("NodeName", "PartitionName", "Priority", "DefMem", "Scheduler", "AccountingStorageTRES")
            )
        ]
        settings = dict(
            line.split("=", 1)
            for line in [
                *common,
                "DefMemPerCPU=100",
                "SchedulerType=sched/backfill",
                "SchedulerParameters=bf_interval=5,bf_resolution=1",
                "AccountingStorageTRES=gres/gpu,gres/gpu:a100,gres/gpu:v100",
                *(x for x in more if not x.startswith("Partition")),
            ]
        )
        lines, gres, self.nodes = [f"{key}={value}" for key, value in settings.items()], [], []
        for line in nodes:
            names, hardware = line.split(" ", 1)
            span = re.fullmatch(r"(\w+)\[(\d+)-(\d+)\]", names)
            each = [f"{span[1]}{n}" for n in range(int(span[2]), int(span[3]) + 1)] if span else [names]
            first = 17001 + 100 * index + len(self.nodes)
            self.nodes += each
            lines.append(
                f"NodeName={names} NodeHostname=head NodeAddr=127.0.0.1 Port=[{first}-{first + len(each) - 1}] "
                f"Sockets=1 CoresPerSocket=8 {hardware}" + ("" if "RealMemory" in line else " RealMemory=64000")
            )
            if kind := re.search(r"gpu:(\w+):4", line):
                gres.append(f"NodeName={names} Name=gpu Type={kind[1]} File={HOME}/gpu[0-3]")
            if "scratch" in line:
                gres.append(f"NodeName={names} Name=scratch Count=3 Flags=CountOnly")
        lines += [x for x in more if x.startswith("Partition")] or ["PartitionName=p Nodes=ALL Default=YES"]
        (self.home / "slurm.conf").write_text("\n".join([*lines, ""]))
        (self.home / "gres.conf").write_text("\n".join([*gres, ""]))
        for node in self.nodes:
            (self.home / "spool" / node).mkdir(exist_ok=True)

    def submit(self, user, options, run):
        """A refused job leaves no record, so its row of submitted.psv is written here."""
        now = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime())
        # A suspended `sleep` would go on counting.
        if super().submit(user, options, run, HOME / "work" if self.suspends else "sleep"):
            return
        asked = dict(re.findall(r"-(\w) (\S+)", options))
        nodes, cpus = asked.get("N", "1"), asked.get("n") or asked["c"]
        self.refused.append(
            "|".join(
                [
                    str(900 + len(self.refused)),
                    user,
                    campus.USERS[user],
                    "p",
                    asked["q"],
                    "",
                    now,
                    clock(run),
                    clock(60 * int(asked["t"])),
                    nodes,
                    cpus,
                    f"cpu={cpus},node={nodes}",
                    f"sbatch -A {campus.USERS[user]} {options} --wrap sleep {run}",
                ]
            )
            + "\n"
        )

    def command(self, line):
        if line == "begin":  # the log opens here, with the usage of the jobs before it
            self.save("sshare.psv", self.slurm("sshare -a -l -P"))
            self.begun = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime())
        else:
            self.slurm(line.replace("CLUSTER", self.cluster))
        if "HOURLY" in line:
            self.save("scontrol_show_res.txt", self.slurm("scontrol show res"))

    def play(self):
        for qos, change in self.qos_changes.items():
            self.slurm(
                f"sacctmgr -i modify qos {self.qos(qos)} set "
                + re.sub("scavenger|normal", lambda name: self.qos(name[0]), change)
            )
        zero = time.time() + 3
        for at, *step in self.steps:
            time.sleep(max(0, zero + at - time.time()))
            self.submit(*step) if len(step) == 3 else self.command(*step)
        while self.slurm("squeue -h") and time.time() < zero + 420:
            time.sleep(5)
        time.sleep(8)
        conf, commands = (
            (self.home / "slurm.conf").read_text(),
            " ".join(step[1] for step in self.steps if len(step) == 2),
        )
        self.save("slurm.conf", conf)
        self.save(
            "sacct.psv",
            self.slurm(
                f"sacct -a -X -D -P -M {self.cluster} -S {self.begun or '2000-01-01'} -E now "
                f"-o Reservation,Suspended,{FIELDS}"
            ),
        )
        self.save("submitted.psv", as_submitted((self.out / "sacct.psv").read_text()) + "".join(self.refused))
        self.save(
            "sacctmgr_qos.psv",
            self.slurm(
                f"sacctmgr -P show qos {','.join(map(self.qos, ['normal', 'high', 'scavenger']))} format={QOS_FIELDS}"
            ),
        )
        if "Fairshare" in conf or "sacctmgr" in commands:
            self.save(
                "sacctmgr_assoc.psv", self.slurm(f"sacctmgr -P show assoc Cluster={self.cluster} format={ASSOC_FIELDS}")
            )
        if "NO_FAIR_TREE" in conf:
            self.save("sshare_at_end.psv", self.slurm("sshare -a -l -P"))
        if "DRAIN" in commands:
            self.save(
                "sacctmgr_event.psv", self.slurm(f"sacctmgr -P show event Cluster={self.cluster} Start=2000-01-01")
            )
        if "reservation" in commands:
            self.save(
                "sacctmgr_reservation.psv",
                self.slurm(
                    f"sacctmgr -P show reservation Cluster={self.cluster} start=2000-01-01 "
                    "format=Cluster,Name,TRES,NodeName,TimeStart,TimeEnd,Flags"
                ),
            )


def clock(seconds):
    return time.strftime("%H:%M:%S", time.gmtime(seconds))


def as_submitted(dump):
    """A row per job with its request and true run time, and nothing that the controller decided."""
    rows = {}
    for row in csv.DictReader(dump.splitlines(), delimiter="|"):
        asked = re.search(r" -p (\S+)", row["SubmitLine"])
        run = clock(int(row["SubmitLine"].split()[-1]))
        rows.setdefault(
            row["JobID"],
            row
            | {
                "Partition": asked[1] if asked else row["Partition"],
                "Elapsed": run,
                "NNodes": row["ReqNodes"],
                "NCPUS": row["ReqCPUS"],
            },
        )
    names = [
        "JobID",
        "User",
        "Account",
        "Partition",
        "QOS",
        "Reservation",
        "Submit",
        "Elapsed",
        "Timelimit",
        "NNodes",
        "NCPUS",
        "ReqTRES",
        "SubmitLine",
    ]
    return "".join(
        "|".join(cells) + "\n" for cells in [names, *([row[name] for name in names] for row in rows.values())]
    )


def main(out, *names):
    cases = [Case(index, name, Path(out)) for index, name in enumerate(names or CASES)]
    try:
        campus.start_services(cases[0].env)
        (HOME / "work").write_text("#!/bin/sh\nfor second in $(seq $1); do sleep 1; done\n")
        (HOME / "work").chmod(0o755)
        for case in cases:
            case.start()
        time.sleep(25)
        players = [threading.Thread(target=case.play) for case in cases]
        for player in players:
            player.start()
            time.sleep(0.5)
        for player in players:
            player.join()
    finally:
        for process in reversed(campus.started):
            process.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
