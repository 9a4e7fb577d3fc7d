"""How one node divides its cores among the jobs on it."""

from collections import defaultdict

UNITS_PER_CORE = 10**9
"""Demand is kept in whole units, so that it does not drift and five times 0.8 is exactly 4."""
_WEIGHT_PER_NICE_STEP = 1.25  # as in Linux
_NICE_RANGE = (-20, 19)


def in_units(cores: float) -> int:
    """Convert cores to units, rounding down so that three times 2/3 does not overload two cores."""
    return int(cores * UNITS_PER_CORE + 1e-3)


def nice_weight(nice: int) -> float:
    """Return the weight of a nice value, relative to 0."""
    return _WEIGHT_PER_NICE_STEP ** -min(max(nice, _NICE_RANGE[0]), _NICE_RANGE[1])


def stretch_by_weight(demands: list[tuple[float, int]], capacity: int) -> dict[float, float]:
    """Return the factor that stretches the jobs of each weight, given (weight, demand) for those on one node.

    Cores are shared in proportion to weight × demand. No job gets more than it asks for; the rest goes to the others.
    """
    by_weight: dict[float, int] = defaultdict(int)
    for weight, demand in demands:
        by_weight[weight] += demand
    factors = dict.fromkeys(by_weight, 1.0)
    slowed = sorted(by_weight)
    while slowed:
        heaviest = slowed[-1]
        pressure = sum(weight / heaviest * by_weight[weight] for weight in slowed) / capacity
        if pressure >= 1:
            return factors | {weight: pressure * (heaviest / weight) for weight in slowed}
        capacity -= by_weight[slowed.pop()]
    return factors
