"""Reads Slurm's job records: sacct's text and JSON, and the job completion log."""
