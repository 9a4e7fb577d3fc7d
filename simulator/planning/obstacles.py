"""Why a job does not fit, where that lies in the plan and not in the nodes. Every planner says these alike."""

from collections.abc import Iterable

from simulator.cluster.reservations import Block
from simulator.core.planner import Obstacle, Planner
from simulator.core.views import JobView


def blocks_ahead(planner: Planner, blocks: Iterable[Block], job: JobView, now: float) -> list[Block]:
    """The blocks that begin within the job's limit or, if it is planned to start next, before then. In force first."""
    bookings = planner.bookings
    is_next = job in bookings and job is min(bookings, key=bookings.__getitem__)
    horizon = max(now + job.limit, bookings[job] if is_next else now)
    ahead = [block for block in blocks if block.start < horizon]
    return sorted(ahead, key=lambda block: (0, block.end) if block.start <= now else (1, block.start))


def block_obstacle(block: Block, now: float) -> Obstacle:
    return Obstacle(block.kind if block.start <= now else "reservation_ahead", block.name)


def plan_obstacle(planner: Planner, job: JobView, now: float, has_ceiling: bool) -> Obstacle | None:
    """For a job that has room on the machine: the ceiling, or the booking that it would delay."""
    if has_ceiling and job.claim > planner.free:
        return Obstacle("ceiling")
    if planner.fits(job):
        return None
    until, end = planner.room(job), now + job.limit
    others = [(start, other) for other, start in planner.bookings.items() if start < end and other is not job]
    if others:
        return Obstacle("job_ahead", min(others, key=lambda booking: abs(booking[0] - until))[1].id)
    # With no one in its way, only a ceiling can count more slots than its claim against it.
    return Obstacle("ceiling" if has_ceiling and job not in planner.bookings else "passed_over")
