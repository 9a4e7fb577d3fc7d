from workloads.readers.slurm.sacct_rows import RowMender as RowMender
