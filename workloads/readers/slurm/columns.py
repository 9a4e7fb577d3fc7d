"""The columns of Slurm's logs, beyond those that every log has."""

# Field: the kind of its cells, then the names that it goes by.
FIELDS = {
    "raw_id": "id JobIDRaw",
    "user_cpu": "duration UserCPU",
    "system_cpu": "duration SystemCPU",
    "suspended": "duration Suspended time_suspended",
    "requested_memory": "slurm_memory ReqMem",
    "allocated_tres": "tres AllocTRES tres_alloc tres_alloc_str tres",
    "requested_tres": "tres ReqTRES tres_req tres_req_str",
    "allocated_gres": "gres AllocGRES gres_alloc",
    "requested_gres": "gres ReqGRES gres_req tres_per_node gres_per_node",
    "job_gres": "gres tres_per_job",
    "submit_line": "submit_line SubmitLine",
    "cluster": "label Cluster",
    "recorded_hosts": "label recorded_hosts NodeList",
    "recorded_energy": "number recorded_energy ConsumedEnergyRaw",
    "rounded_energy": "energy ConsumedEnergy",
    "cores_per_task": "count cores_per_task cpus_per_task",
    "required_nodes": "label required_nodes ReqNodeList",
    "excluded_nodes": "label excluded_nodes ExcNodeList",
    "throttle": "count throttle ArrayTaskThrottle array_max_tasks",
}
SACCT_ONLY = {"jobidraw", "nnodes", "ncpus", "alloccpus", "allocnodes", "reqcpus", "reqnodes", "reqmem", "exitcode"}
SACCT_ONLY |= {"alloctres", "reqtres", "elapsedraw", "timelimitraw", "totalcpu", "nodelist", "submitline"}
SACCT_NAMES = SACCT_ONLY | {"jobid", "jobname", "submit", "start", "end", "elapsed", "timelimit", "partition", "state"}
EXPORT_COMMAND = (
    "SLURM_TIME_FORMAT=%s sacct --allusers --duplicates --parsable2 --starttime 2024-01-01 --endtime now --format "
    "JobID,JobIDRaw,JobName,User,Account,Partition,QOS,Submit,Eligible,Start,End,Elapsed,Timelimit,NNodes,NCPUS,"
    "ReqCPUS,ReqMem,ReqTRES,AllocTRES,TotalCPU,State,Reservation,Constraints,NodeList,Cluster,"
    "ConsumedEnergyRaw,SubmitLine"
)
