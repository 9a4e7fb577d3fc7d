"""Notices a machine on which the log's sizes probably mean something else than they did."""

import numpy as np

from simulator.cluster.machine import Cluster
from workloads import Workload
from workloads._common.units import counted

_NOTABLE_ROUNDING = 1.1


def size_warnings(logged: Workload, sized: Workload, cluster: Cluster) -> list[str]:
    """Warnings about what was read as a size. `sized` are the jobs with what they hold on `cluster`."""
    warnings = _ignored_gpus(logged, cluster)
    if not np.all(logged["cores"] > 0):
        return warnings
    processors_are_nodes = "nodes" not in logged.columns and logged.machine_nodes == logged.machine_cores > 0
    if processors_are_nodes and cluster.core_count >= 2 * max(cluster.node_count, logged.machine_cores):
        warnings.append(
            f"The log's machine had {logged.machine_nodes:,} nodes and as many processors, so its sizes may be nodes. "
            f"They were taken as cores, of {cluster.core_count:,}. If they are nodes, give each node one core."
        )
    needed, held = (float(np.sum(jobs["cores"] * jobs["run"])) for jobs in (logged, sized))
    if not cluster.shared and held > _NOTABLE_ROUNDING * needed:
        warnings.append(
            f"Jobs take whole nodes, and so hold {held / needed:.1f} times the core-time that the log gives them. "
            "If the site lets jobs share nodes, add --set cluster.shared=true."
        )
    return warnings


def _ignored_gpus(jobs: Workload, cluster: Cluster) -> list[str]:
    """A warning if jobs ask for GPUs and the machine does not say how many it has."""
    if "gpus" not in jobs.columns or any(group.gpus is not None for group in cluster.groups):
        return []
    asking = int(np.count_nonzero(jobs["gpus"]))
    warning = (
        f"The GPU requests of {counted(asking, 'job')} were ignored, as the machine's GPUs are not known. "
        "Give `gpus` in cluster.groups, or --slurm-conf."
    )
    return [warning] if asking else []
