"""EASY as a user might write it, with sums of its own in place of the planner."""

from simulator import Policy


class OwnBackfill(Policy):
    def schedule(self, system):
        waiting = system.waiting
        while waiting and system.planner.fits(waiting[0]):
            system.start(waiting.pop(0))
        if not waiting:
            return
        ends = [(max(run.limit_end, system.now), run.nodes) for run in system.running]

        def free_at(time):
            return system.cluster.node_count - sum(nodes for end, nodes in ends if end > time)

        shadow = min((end for end, _ in ends if free_at(end) >= waiting[0].nodes), default=system.now)
        extra = free_at(shadow) - waiting[0].nodes
        for job in waiting[1:]:
            if not system.planner.fits(job):
                continue
            if system.now + job.limit <= shadow:
                system.start(job, reason="backfill")
            elif job.nodes <= extra:
                extra -= job.nodes
                system.start(job, reason="backfill")
