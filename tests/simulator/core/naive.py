"""The scheduling rules of the manual, read as literally and slowly as possible. Shares no code with schedsim."""

from dataclasses import dataclass


@dataclass(eq=False)
class Job:
    number: int
    submit: float
    run: float
    nodes: int
    limit: float
    start: float | None = None


class Naive:
    def __init__(self, workload, nodes, policy, closed=()):
        """`closed` lists the (start, end) of reservations of the whole machine."""
        columns = [workload[name].tolist() for name in ("job_id", "submit", "run", "nodes", "limit")]
        self.jobs = [Job(*row) for row in zip(*columns, strict=True)]
        self.nodes, self.policy, self.closed = nodes, policy, closed
        self.waiting, self.running, self.promised = [], [], {}
        self.now = -1

    def starts(self):
        future = sorted(self.jobs, key=lambda job: job.submit)
        while future or self.waiting or self.running:
            timers = [time for time in (*self.promised.values(), *sum(self.closed, ())) if time > self.now]
            self.now = min([job.submit for job in future] + [job.start + job.run for job in self.running] + timers)
            killed = any(start == self.now for start, _ in self.closed)
            ended = [job for job in self.running if job.start + job.run == self.now or killed]
            self.running = [job for job in self.running if job not in ended]
            arrived = [job for job in future if job.submit == self.now]
            future = future[len(arrived) :]
            if self.policy == "conservative":
                self.conservative(bool(ended), arrived)
            else:
                self.waiting += arrived
                self.one_pass()
        return [job.start for job in sorted(self.jobs, key=lambda job: job.number)]

    def free(self):
        return self.nodes - sum(job.nodes for job in self.running)

    def fits(self, job):
        return job.nodes <= self.free() and self.is_open(job, self.now)

    def is_open(self, job, time):
        return all(time + job.limit <= start or time >= end for start, end in self.closed)

    def start(self, job):
        job.start = self.now
        self.waiting.remove(job)
        self.running.append(job)

    def expected_end(self, job):
        return max(job.start + job.limit, self.now)

    def free_at(self, time):
        return self.nodes - sum(job.nodes for job in self.running if self.expected_end(job) > time)

    def likely_times(self):
        ends = [self.expected_end(job) for job in self.running] + [end for _, end in self.closed]
        ends += [start + job.limit for job, start in self.promised.items()]
        return sorted(time for time in [self.now, *ends] if time >= self.now)

    def one_pass(self):
        key = {
            "sjf": lambda job: job.limit,
            "ljf": lambda job: -job.limit,
            "wfp": lambda job: -(((self.now - job.submit) / job.limit) ** 3) * job.nodes,
        }.get(self.policy, lambda job: 0)
        queue = sorted(self.waiting, key=key)
        while queue and self.fits(queue[0]):
            self.start(queue.pop(0))
        if not queue or self.policy in ("fifo", "sjf", "ljf"):
            return
        head, *rest = queue
        shadow = next(t for t in self.likely_times() if self.free_at(t) >= head.nodes and self.is_open(head, t))
        extra = self.free_at(shadow) - head.nodes
        if self.policy == "easy-sjbf":
            rest.sort(key=lambda job: job.limit)
        for job in rest:
            if self.fits(job) and self.now + job.limit <= shadow:
                self.start(job)
            elif self.fits(job) and job.nodes <= extra:
                extra -= job.nodes
                self.start(job)

    def conservative(self, ended, arrived):
        if ended:
            for job in self.waiting:
                self.promise(job)
        for job in arrived:
            self.waiting.append(job)
            self.promise(job)
        # Only a new event, or a promise falling due, is an occasion for a pass.
        if (ended or arrived or self.now in self.promised.values()) and not self.start_due():
            self.promised.clear()
            for job in self.waiting:
                self.promise(job)
            self.start_due()

    def promise(self, job):
        self.promised.pop(job, None)

        def spare(time):
            others = sum(o.nodes for o, start in self.promised.items() if start <= time < start + o.limit)
            return self.free_at(time) - others

        def possible(start):
            moments = [start] + [time for time in self.promised.values() if start < time < start + job.limit]
            return self.is_open(job, start) and all(spare(time) >= job.nodes for time in moments)

        self.promised[job] = next(filter(possible, self.likely_times()))

    def start_due(self):
        due = [job for job in self.waiting if self.promised[job] <= self.now]
        for job in due:
            if self.promised[job] == self.now and self.fits(job):
                self.start(job)
                del self.promised[job]
        return all(job.start is not None for job in due)
