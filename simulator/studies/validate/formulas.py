"""Mean delays from queueing theory, for Poisson arrivals, in units of the mean run time.

`load` is the offered work over the capacity, below 1. `cv` is the run times' standard deviation over their mean.
"""

import math


def mm1_wait(load: float) -> float:
    """One server, exponential run times, in order of arrival."""
    return load / (1 - load)


def mmc_wait(load: float, servers: int) -> float:
    """Several servers and one queue: Erlang's C formula."""
    turned_away = 1.0  # Erlang's B, by its recurrence, which cannot overflow
    for count in range(1, servers + 1):
        turned_away = load * servers * turned_away / (count + load * servers * turned_away)
    must_wait = turned_away / (1 - load * (1 - turned_away))
    return must_wait / (servers * (1 - load))


def mg1_wait(load: float, cv: float) -> float:
    """One server and any run times: the Pollaczek–Khinchine formula."""
    return load * (1 + cv**2) / (2 * (1 - load))


def shortest_first_wait(load: float) -> float:
    """One server, exponential run times, the shortest first and no preemption: Phipps's formula."""
    from scipy.integrate import quad

    def weighted_wait(run: float) -> float:
        load_of_shorter = load * (1 - (1 + run) * math.exp(-run))
        return math.exp(-run) * load / (1 - load_of_shorter) ** 2

    return float(quad(weighted_wait, 0, math.inf)[0])


def processor_sharing_delay(load: float) -> float:
    """One server shared equally by all jobs present: the time in the system beyond a job's own, for any run times."""
    return load / (1 - load)
