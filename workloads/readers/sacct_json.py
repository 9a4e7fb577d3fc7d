from workloads.readers.slurm.sacct_json import read as read
