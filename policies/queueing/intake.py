"""The base of policies that keep an index of their waiting jobs."""

from simulator import JobState, JobView, Policy, RunView, SystemView

_WAITING, _HELD = JobState.WAITING, JobState.HELD


class QueuePolicy(Policy):
    """Keeps a subclass's queue in step with what the layers around it hold, release, reject and start.

    A subclass dequeues a job before it starts it, or else names it in `starting`. Any start may change the queue, as
    the layers hear of it at once.
    """

    def begin(self, system: SystemView) -> None:
        self._system = system
        self._set_aside: set[JobView] = set()
        self.starting: JobView | None = None

    def has(self, job: JobView) -> bool:
        """Whether the job is in the queue."""
        raise NotImplementedError

    def enqueue(self, job: JobView) -> None:
        raise NotImplementedError

    def dequeue(self, job: JobView) -> None:
        raise NotImplementedError

    def on_submit(self, job: JobView) -> None:
        state = self._system.state(job)
        if state is _HELD:
            self._set_aside.add(job)
        elif state is _WAITING and not self.has(job):
            self.enqueue(job)

    def on_start(self, run: RunView) -> None:
        if run.job is not self.starting:
            self._drop(run.job)

    def on_withdraw(self, job: JobView) -> None:
        if self._drop(job) and self._system.state(job) is _HELD:
            self._set_aside.add(job)

    def on_release(self, job: JobView) -> None:
        if job in self._set_aside:
            self._set_aside.remove(job)
            self.on_submit(job)
            self._system.repeat_pass()

    def _drop(self, job: JobView) -> bool:
        self._set_aside.discard(job)
        if not self.has(job):
            return False
        self.dequeue(job)
        self._system.planner.cancel(job)
        self._system.repeat_pass()  # this policy's pass may be over, and others may have waited for the job
        return True
