"""The recorded runs of a real Slurm controller."""

import csv
from pathlib import Path

RECORDINGS = Path(__file__).resolve().parents[2] / "data" / "slurm"


def config_of(name, **options):
    folder = RECORDINGS / name
    files = {"conf": "slurm.conf", "assoc": "sacctmgr_assoc.psv", "qos": "sacctmgr_qos.psv"}
    files["reservations"] = "sacctmgr_reservation.psv"
    return {
        "workload": {"trace": str(folder / "sacct_steps.psv")},
        "slurm": {key: str(folder / file) for key, file in files.items()},
        "policy": {"name": "slurm", **options},
    }


def rows_of(name, file, header=None):
    with (RECORDINGS / name / file).open() as stream:
        return list(csv.DictReader(stream, header and header.split(), delimiter="|"))
