from functools import partial

import pytest

from tests.workloads.readers import samples


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as a log file, whose name gives no hint of its format."""
    return partial(samples.read, tmp_path)
