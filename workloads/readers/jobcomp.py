from workloads.readers.slurm.jobcomp import read as read
