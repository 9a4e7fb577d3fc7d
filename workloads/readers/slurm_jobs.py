from workloads.readers.slurm.jobs import apply_slurm_rules as apply_slurm_rules, fold_steps as fold_steps
