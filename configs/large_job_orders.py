"""Two queue orders for drain-ordering.yaml. In both, the large jobs come first and the rest follow in submit order."""

from simulator import JobView

LARGE = 2048


def largest_first(job: JobView, now: float) -> float:
    return -job.nodes if job.nodes > LARGE else job.index


def smallest_first(job: JobView, now: float) -> float:
    return -1 / job.nodes if job.nodes > LARGE else job.index
