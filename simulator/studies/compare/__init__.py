"""Variants of a run on the same workloads, with paired confidence intervals."""
