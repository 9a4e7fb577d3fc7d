"""Time limits as users choose them.

After Tsafrir, Etsion and Feitelson: about twenty round values cover 89% of jobs, and the queue's maximum is the most
common. The values, and how a job picks one, are this project's choice.
"""

import numpy as np

from workloads._common.units import HOUR, MINUTE
from workloads.table import Column

_ROUND_VALUES = np.array(
    [minutes * MINUTE for minutes in (5, 10, 15, 20, 30, 45, 60, 90)]
    + [hours * HOUR for hours in (2, 3, 4, 5, 6, 8, 10, 12, 18, 24, 36)]
)
_MAX_LIMIT_SHARE = 0.2
_ODD_LIMIT_SHARE = 0.11
_STOP_PROBABILITY = 0.3


def user_limits(rng: np.random.Generator, run: Column, max_limit: float) -> Column:
    """A limit from `run` to `max_limit` for each job."""
    values = np.append(_ROUND_VALUES[max_limit > _ROUND_VALUES], max_limit)
    padded = np.searchsorted(values, run) + rng.geometric(_STOP_PROBABILITY, len(run)) - 1
    round_value = values[np.minimum(padded, len(values) - 1)]
    odd_value = np.minimum(np.ceil(run * rng.uniform(1, 3, len(run)) / MINUTE) * MINUTE, max_limit)
    habit = rng.random(len(run))
    return np.select([habit < _MAX_LIMIT_SHARE, habit > 1 - _ODD_LIMIT_SHARE], [max_limit, odd_value], round_value)
