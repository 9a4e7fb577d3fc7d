"""The rules for Slurm's job records, whichever form they come in."""
