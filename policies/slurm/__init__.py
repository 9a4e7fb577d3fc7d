"""The policy `slurm`."""

from policies.slurm.policy import Slurm

__all__ = ["Slurm"]
