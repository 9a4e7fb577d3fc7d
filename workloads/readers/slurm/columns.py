"""The columns that only Slurm writes."""

# Field: the kind of its cells, then the names that it goes by.
FIELDS = {
    "raw_id": "id JobIDRaw",
    "user_cpu": "duration UserCPU",
    "system_cpu": "duration SystemCPU",
    "requested_memory": "slurm_memory ReqMem",
    "allocated_tres": "tres AllocTRES",
    "requested_tres": "tres ReqTRES",
    "cluster": "label Cluster",
    "unplaced": "node_list NodeList",
    "submit_line": "submit_line SubmitLine",
}
SACCT_ONLY = {"jobidraw", "nnodes", "ncpus", "alloccpus", "allocnodes", "reqcpus", "reqnodes", "reqmem", "exitcode"}
SACCT_ONLY |= {"alloctres", "reqtres", "elapsedraw", "timelimitraw", "totalcpu", "nodelist", "submitline"}
SACCT_NAMES = SACCT_ONLY | {"jobid", "jobname", "submit", "start", "end", "elapsed", "timelimit", "partition", "state"}
EXPORT_COMMAND = (
    "SLURM_TIME_FORMAT=%s sacct --allusers --duplicates --parsable2 --starttime 2024-01-01 --endtime now --format "
    "JobID,JobIDRaw,JobName,User,Account,Partition,QOS,Submit,Eligible,Start,End,Elapsed,Timelimit,NNodes,NCPUS,"
    "ReqCPUS,ReqMem,ReqTRES,AllocTRES,TotalCPU,State,Reservation,Constraints,NodeList,SubmitLine"
)
