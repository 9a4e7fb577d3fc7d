"""Small Slurm sites, written to a folder."""

from simulator.config.loading import load_config
from tests.support import jobs
from workloads import Workload

NOON = 1704110400  # Monday, 2024-01-01


def config_with(folder, settings=None, policy="slurm", **texts):
    """A config that names each text as a file of the `slurm` section."""
    for name, text in texts.items():
        (folder / name).write_text(text)
    return load_config({"slurm": {name: str(folder / name) for name in texts}, "policy": policy}, settings)


def dated(submit, run, nodes, **columns):
    """A workload whose times count from `NOON`."""
    columns |= {name: [NOON + time for time in columns[name]] for name in columns.keys() & {"recorded_start"}}
    return Workload(jobs([NOON + time for time in submit], run, nodes, **columns).columns, dated=True)
