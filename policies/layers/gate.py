"""The base of layers that keep jobs from their base for a while."""

from simulator import JobState, JobView, Layer, RunView, SystemView

_WAITING, _HELD = JobState.WAITING, JobState.HELD


class Gate(Layer):
    """Sees each job once no layer around it holds the job, and gives up one that another layer takes over."""

    def begin(self, system: SystemView) -> None:
        self._system = system
        self._kept: set[JobView] = set()
        self._held_by_others: set[JobView] = set()
        super().begin(system)

    def admit(self, job: JobView) -> None:
        """A waiting job has reached the gate: `keep` it, or give it to `base.on_submit`."""
        raise NotImplementedError

    def forget(self, job: JobView) -> None:
        """A kept job has been released, started or rejected, by this layer or another."""

    def keep(self, job: JobView, reason: str) -> None:
        self._kept.add(job)
        self._system.hold(job, reason)

    def let_through(self, job: JobView) -> None:
        """Release a kept job and give it to the base."""
        self._drop(job)
        self._system.release(job)
        self.base.on_submit(job)

    def on_submit(self, job: JobView) -> None:
        state = self._system.state(job)
        if state is _WAITING:
            self.admit(job)
        elif state is _HELD and job not in self._kept:
            self._held_by_others.add(job)

    def on_start(self, run: RunView) -> None:
        self._drop(run.job)

    def on_withdraw(self, job: JobView) -> None:
        if self._system.state(job) is not _HELD:
            self._drop(job)

    def on_release(self, job: JobView) -> None:
        if job in self._kept or job in self._held_by_others:
            pass_to = self.base if job in self._kept else self
            self._drop(job)
            pass_to.on_submit(job)
            self._system.repeat_pass()

    def _drop(self, job: JobView) -> None:
        self._held_by_others.discard(job)
        if job in self._kept:
            self._kept.remove(job)
            self.forget(job)
