"""Independent random streams from one seed."""

import zlib

import numpy as np


def random_stream(seed: int, purpose: str) -> "np.random.Generator":
    """A generator of its own for each purpose, so that one user of chance never shifts another's draws."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])
