"""The limit on how many tasks of an array run at once, for a base that does not know it."""

from collections import defaultdict, deque

from policies.layers.gate import Gate
from simulator import JobState, JobView, RunView, SystemView


class Throttle(Gate):
    """Gives `base` at most `job.throttle` tasks of an array at a time, in the order in which they came."""

    def begin(self, system: SystemView) -> None:
        self._let_in: dict[str, set[int]] = defaultdict(set)
        self._lines: dict[str, deque[JobView]] = defaultdict(deque)
        self._freed: dict[str, None] = {}
        super().begin(system)

    def admit(self, job: JobView) -> None:
        if job.throttle and job.array and job.index not in self._let_in[job.array]:
            self._lines[job.array].append(job)
            self._freed[job.array] = None
            self.keep(job, "array throttle")
        else:
            self.base.on_submit(job)

    def on_start(self, run: RunView) -> None:
        super().on_start(run)
        if run.job.throttle:  # it may have been running from the outset
            self._let_in[run.job.array].add(run.job.index)

    def on_withdraw(self, job: JobView) -> None:
        super().on_withdraw(job)
        if self._gives_up_place(job):
            self._system.repeat_pass()

    def on_end(self, job: JobView) -> None:
        self._gives_up_place(job)
        self.base.on_end(job)

    def schedule(self, system: SystemView) -> None:
        while self._freed:
            array = self._freed.popitem()[0]
            line, let_in = self._lines[array], self._let_in[array]
            while line and len(let_in) < line[0].throttle:
                if (job := line.popleft()) in self._kept:
                    let_in.add(job.index)
                    self.let_through(job)
        self.base.schedule(system)

    def _gives_up_place(self, job: JobView) -> bool:
        if not job.throttle or self._system.state(job) is not JobState.ENDED:
            return False
        self._let_in[job.array].discard(job.index)
        self._freed[job.array] = None
        return True
