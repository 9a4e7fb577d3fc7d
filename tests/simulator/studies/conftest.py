import pytest

from simulator.studies.sweep.run import sweep
from tests.simulator.studies.trap import write_study


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """A study, and the folder of its sweep on one process."""
    folder = tmp_path_factory.mktemp("study")
    sweep(write_study(folder), workers=1, out=folder / "one")
    return folder / "study.yaml", folder / "one"
