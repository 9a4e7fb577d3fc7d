"""A Slurm site's files as part of a config."""
