from simulator.config.slurm.site import apply_slurm_files as apply_slurm_files
