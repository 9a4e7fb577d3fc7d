"""A Slurm site's files as plain data: slurm.conf, and the dumps of sacctmgr and scontrol."""
