"""Ways to run the policy in tests."""

from simulator import Layer, simulate

FOUR = {"nodes": 4}


def replay(workload, cluster=FOUR, **options):
    return simulate(workload, {"name": "slurm", **options}, cluster=cluster)


class Watching(Layer):
    """Plans and asks for reasons after every pass, as `explain` and flex jobs do."""

    def schedule(self, system):
        super().schedule(system)
        self.plan(system)
        waiting = [*system.waiting, *system.held]
        self.seen[system.now] = {
            job.id: (self.explain(job, system), system.planner.bookings.get(job)) for job in waiting
        }

    def begin(self, system):
        self.seen = {}
        super().begin(system)
