"""Job logs as tables: readers, transforms and generators."""

from workloads.errors import InputError
from workloads.readers import read_trace
from workloads.table import Workload

__all__ = ["InputError", "Workload", "read_trace"]
