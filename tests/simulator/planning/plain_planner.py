"""The oracle: a node planner with no cache, index or shortcut. It sums all attempts and bookings for every question.

It has no ceiling, opportunistic jobs or load threshold, and gives no reasons. Series of reservations must end.
"""

from collections import Counter
from dataclasses import dataclass
from math import inf

import numpy as np

from simulator import RunView
from simulator.cluster.allocations import Allocations
from simulator.core.errors import RefusalError
from tests.simulator.planning.plain_nodes import Hold, Way, counts, covers, nodes_of


@dataclass
class Question:
    """May the job hold its nodes from `start` to `end`?"""

    way: Way
    start: float
    end: float
    limit_end: float
    is_now: bool
    """A job that is past its limit is in the way of a start now, but not of a plan."""
    bookings: list
    gone: tuple = ()
    suspended: tuple = ()


class PlainPlanner:
    plans_nodes = True
    gate = sleeps_at = why_not = withhold = None

    def __init__(self, cluster, capacity, series, *_):
        assert capacity == cluster.slot_count
        self.cluster, self.series, self.nodes = cluster, series, nodes_of(cluster, series)
        self.now, self.replan_at = 0.0, inf
        self.running, self.booked, self.history = {}, {}, []
        self.blocks, self.in_force, self.closed = [], [], set()

    @property
    def free(self):
        held = sum(hold.on(node).get("slots", 0) for hold in self.running.values() for node in hold.amounts)
        return self.cluster.slot_count * (1 - sum(block.stops_everything for block in self.in_force)) - held

    @property
    def bookings(self):
        return {job: hold.start for job, hold in self.booked.items()}

    def windows(self):
        return [(self.free, inf)]

    def request_class(self, job):
        return hash((job.index, job.queue))

    def usable_nodes(self, job):
        ways = self._ways(job)
        return np.array([node.number for node in self.nodes if any(way.suits(node) for way in ways)])

    def fits(self, job, limit=None):
        limit = job.limit if limit is None else limit
        if job in self.booked and self.booked[job].start != self.now:
            return False
        return bool(self._due(job, limit) or self._place_now(job, limit)) and self._gate_allows(job, limit)

    def room(self, job):
        ends = {*self.bookings.values(), *(block.start for block in self.blocks), inf}
        fitting = [end for end in ends if end > self.now and self._place_now(job, end - self.now, estimate=False)]
        return max(fitting, default=self.now) if self._gate_allows(job, job.limit) else self.now

    def nodes_without(self, job, runs, limit=None, suspend=False, among=None, licenses=False):
        limit, holds = job.limit if limit is None else limit, [self.running[run.row] for run in runs]
        if (self.short_of_licenses(job) and not licenses) or not (runs or self._gate_allows(job, limit)):
            return None
        hold = self._place_now(job, limit, among, **{"suspended" if suspend else "gone": holds})
        return hold and np.array([node.number for node in hold.amounts])

    def short_of_licenses(self, job):
        return not self._has_licenses(Question(self._ways(job)[0], self.now, self.now, self.now, True, []))

    def book(self, job, *, after=-inf, whole_nodes=False):
        after, old = max(after, self.now), self.booked.pop(job, None)
        hold = self._earliest(job, job.limit, after, True, ())
        if old and old.start >= after and self.booked and not (hold and hold.start < old.start):
            hold = old
        if hold:
            self.booked[job], hold.whole_nodes = hold, whole_nodes
        return hold.start if hold else inf

    def book_later(self, job, limit, window, licenses=False, without=()):
        self.cancel(job)
        hold = self._earliest(job, limit, self.now, licenses, [self.running[run.row] for run in without])
        if hold and hold.start - window <= self.now:
            self.booked[job], hold.whole_nodes = hold, True
        self.replan_at = self.now  # so no pass is ever skipped

    def cancel(self, job):
        self.booked.pop(job, None)

    def close(self, queue):
        (partition,) = self.cluster.partitions_of(queue)
        self.close_nodes([node.number for node in self.nodes if node.group.name in partition.groups])

    def close_nodes(self, node_ids):
        self.closed.update(node_ids)

    def clear(self):
        self.booked, self.closed, self.replan_at = {}, set(), inf

    def take(self, job, row, limit, nodes, nice, extra):
        hold = (
            (nodes is None and self._due(job, limit))
            or self._place_now(job, limit, nodes)
            or self._place_now(job, limit, nodes, bookings=[])
        )
        if not hold:
            raise RefusalError("the oracle has no room for it")
        self.cancel(job)
        hold.end, hold.limit_end = self.now + self._duration(job, limit), self.now + limit
        hold.licenses = counts(job.licenses)
        if not job.gpu_type:
            self._choose_gpu_types(hold)
        return self._start(job, hold, row)

    def give_back(self, run):
        del self.running[run.row]

    def expect(self, run, until):
        if until > self.running[run.row].end:
            self.booked = {}
        self.running[run.row].end = until

    def suspend(self, run):
        self.running[run.row].suspended, self.running[run.row].start = True, self.now

    def can_resume(self, run):
        hold = self.running[run.row]
        end = self.now + max(0.0, run.limit_end - hold.start)
        question = Question(hold.way, self.now, self.now, end, True, [], gone=(hold,))
        blocks = [block for block in self.blocks if block.start <= end and not block.drain]
        return (
            hold.suspended
            and self.free > 0
            and all(self._has_room(question, node, held) for node, held in hold.amounts.items())
            and not any(self._bars_user(question, node) for node in hold.amounts)
            and not any(self._meets(block, hold) for block in blocks)
        )

    def resume(self, run, row, limit):
        hold = self.running.pop(run.row)
        hold.suspended, hold.start, hold.end = False, self.now, self.now + limit
        hold.limit_end = hold.end
        return self._start(run.job, hold, row)

    def announce(self, block):
        self.blocks.append(block)
        for hold in self.booked.values():
            meanwhile = block.start < hold.limit_end and (hold.start < block.end or block.stops_everything)
            if meanwhile and self._meets(block, hold):
                self.booked = {}

    def in_the_way(self, block, running):
        there = [run for run in running if self._meets(block, self.running[run.row]) and not block.drain]
        if not block.cores:
            return there
        stopped = []
        for run in sorted(there, key=lambda run: run.limit_end):
            question = Question(None, self.now, self.now, self.now, True, [], [self.running[r.row] for r in stopped])
            nodes = [node for node in self.running[run.row].amounts if covers(block, node)]
            if any(self._left(question, node, -inf)["unreserved"] < block.cores for node in nodes):
                stopped.append(run)
        return stopped

    def begin_block(self, block):
        self.in_force.append(block)

    def end_block(self, block):
        self.in_force.remove(block)
        self.blocks.remove(block)

    def allocations(self):
        def column(name):
            return np.array([held[name] for _, _, held in self.history])

        row, node = np.array([entry[:2] for entry in self.history]).T
        counted = {name: column(name) for node in self.nodes for name in node.has if ":" in name}
        return Allocations(row, node, node + 1, column("slots"), column("memory"), column("gpus"), counted)

    def _start(self, job, hold, row):
        self.running[row] = hold
        self.history += [(row, node.number, held) for node, held in hold.amounts.items()]
        ids, cores = np.array([(node.number, held["slots"]) for node, held in hold.amounts.items()]).T
        return RunView(job, row, self.now, hold.limit_end, len(ids), int(cores.sum()), 0, False, ids, cores)

    def _gate_allows(self, job, limit):
        return self.gate is None or self.gate(job, limit)

    def _duration(self, job, limit):
        return limit if any(one.first.cores for one in self.series) else min(limit, job.estimate)

    def _ways(self, job):
        named = [one for one in self.series if one.first.named and one.first.name == job.reservation]
        over = max((block.end for one in named for block in one), default=-inf)
        return [
            Way(job, self.cluster, partition, series, -inf if series else over)
            for partition in self.cluster.partitions_of(job.queue) or [None]
            for series in [*named, None]
        ]

    def _due(self, job, limit):
        """The job's booking, if that is for now and nothing is in its way."""
        hold = self.booked.get(job)
        if hold and hold.start == self.now:
            question = Question(hold.way, self.now, self.now, self.now + limit, True, [])
            if self._has_licenses(question) and all(
                self._is_open(question, node) and self._has_room(question, node, held)
                for node, held in hold.amounts.items()
            ):
                return hold
        return None

    def _place_now(self, job, limit, order=None, estimate=True, bookings=None, **victims):
        bookings = [hold for other, hold in self.booked.items() if other is not job] if bookings is None else bookings
        end = self.now + (self._duration(job, limit) if estimate else limit)
        for way in self._ways(job):
            question = Question(way, self.now, end, self.now + limit, True, bookings, **victims)
            if self._has_licenses(question) and (hold := self._place(question, order)):
                return hold
        return None

    def _earliest(self, job, limit, after, licenses, gone):
        """Room appears only when something ends, or when a reservation that the job names begins."""
        times = {after} | {one.end for one in [*self.running.values(), *self.booked.values(), *self.blocks]}
        times |= {time for one in self.series for block in one if block.named for time in (block.start, block.end)}
        for time in sorted(time for time in times if time >= after):
            for way in self._ways(job):
                for is_now in (True, False) if time == self.now else (False,):
                    end, bookings = time + self._duration(job, limit), list(self.booked.values())
                    if licenses and not self._has_licenses(Question(way, time, end, end, False, bookings, gone)):
                        continue
                    if hold := self._place(Question(way, time, end, time + limit, is_now, bookings, gone), None):
                        hold.licenses = way.licenses if licenses else Counter()
                        return hold
        return None

    def _place(self, question, order):
        way = question.way
        if not way.may_start(question.start):
            return None
        listed = [node for node in self.nodes if order is None or node.number in order]
        usable = [node for node in listed if way.suits(node) and self._is_open(question, node)]
        offers = {node: offer for node in usable if (offer := self._offer(question, node))}
        rank = self._rank(question, offers) if order is None else lambda node: list(order).index(node.number)
        given = way.place(offers, rank)
        if given is None:
            return None
        amounts = {node: way.holds(node, given[node]) for node in self.nodes if node in given}
        return Hold(way, amounts, question.start, question.end, question.limit_end)

    def _rank(self, question, offers):
        way, rule = question.way, "least_loaded" if question.way.least_loaded else self.cluster.placement
        at_present = Question(way, self.now, self.now, self.now, True, [], question.gone, question.suspended)

        def free(node):
            return self._left(at_present, node, -inf)["slots"]

        def tier(node):
            asleep = question.is_now and self.sleeps_at is not None and self.sleeps_at[node.number] <= self.now
            return asleep, node.group.weight

        def helps_backfill(node):
            if rule in ("best_fit", "contiguous", "least_loaded"):
                return False
            if question.is_now:
                return any(node in hold.amounts for hold in self._others(question))
            return self._offer(at_present, node) < offers[node]

        def rank(node):
            meanwhile = [one for one in self.blocks if one.start < question.end and question.start < one.end]
            is_its_own = any(covers(one, node) and way.is_admitted(one) and not one.cores for one in meanwhile)
            by_rule = {
                "pack": free(node),
                "spread": -free(node),
                "least_loaded": -free(node) / node.has["slots"],
                "best_fit": best.index(node) if node in best else inf,
            }
            return not is_its_own, tier(node), not helps_backfill(node), by_rule.get(rule, 0)

        best = way.best_fit_order(offers, tier, free)
        return rank

    def _others(self, question):
        """The other jobs' bookings, even if the question ignores them."""
        return [hold for job, hold in self.booked.items() if job is not question.way.job]

    def _offer(self, question, node):
        """The most of the job's tasks that the node holds."""
        way = question.way
        for tasks in way.task_counts():
            if way.asks(tasks) <= node.has and self._has_room(question, node, way.holds(node, tasks)):
                return tasks
        return 0

    def _has_room(self, question, node, amounts):
        return all(amount <= left[name] for left in self._levels(question, node) for name, amount in amounts.items())

    def _levels(self, question, node):
        return [self._left(question, node, time) for time in self._moments(question)]

    def _moments(self, question):
        """The times within the period at which least is left. At -inf, every attempt still runs."""
        starts = [one.start for one in [*question.bookings, *self.blocks] if question.start < one.start < question.end]
        return [-inf] * question.is_now + [question.start, *starts]

    def _left(self, question, node, time):
        left = node.has.copy()
        for hold in self.running.values():
            if time < hold.end and hold not in question.gone:
                left.subtract(hold.on(node, hold in question.suspended))
        for hold in question.bookings:
            if hold.start <= time < hold.end:
                left.subtract(hold.on(node))
        for block in self.blocks:
            if covers(block, node) and (block in self.in_force or block.start <= time) and time < block.end:
                left["unreserved"] -= block.cores
        return left

    def _has_licenses(self, question):
        for time in self._moments(question) if question.way.licenses else ():
            holders = [hold for hold in self.running.values() if time < hold.end and hold not in question.gone]
            holders += [hold for hold in question.bookings if hold.start <= time < hold.end]
            for name, count in question.way.licenses.items():
                if count + sum(hold.licenses[name] for hold in holders) > self.cluster.licenses[name]:
                    return False
        return True

    def _is_open(self, question, node):
        start, way = question.start, question.way
        for block in self.blocks:
            meanwhile = block.start < question.limit_end and start < block.end
            if meanwhile and covers(block, node) and not block.cores and not way.is_admitted(block):
                return False
        for hold in question.bookings:
            meanwhile = hold.start < question.end and start < hold.end and node in hold.amounts
            if meanwhile and (hold.whole_nodes or hold.way.exclusive or _may_not_share(hold.way, way)):
                return False
        return not (self._bars_user(question, node) or (question.is_now and node.number in self.closed))

    def _bars_user(self, question, node):
        return any(
            node in hold.amounts and (question.is_now or question.start < hold.end)
            for hold in self.running.values()
            if not (hold.suspended or hold in question.gone or hold in question.suspended)
            and _may_not_share(hold.way, question.way)
        )

    def _meets(self, block, hold):
        return not hold.way.is_admitted(block) and any(covers(block, node) for node in hold.amounts)

    def _choose_gpu_types(self, hold):
        """The first types that no booking needs, and failing that the first that are free."""
        types = list(dict.fromkeys(f"gpu:{name}" for group in self.cluster.groups for name in group.gpu_types))
        for node, held in hold.amounts.items():
            for bookings in ([one for one in self.booked.values() if not (one.whole_nodes or one.way.exclusive)], []):
                levels = self._levels(Question(hold.way, self.now, hold.end, hold.end, True, bookings), node)
                for name in types:
                    missing = held["gpus"] - sum(held[other] for other in types)
                    held[name] += max(0, min(missing, min(left[name] for left in levels) - held[name]))


def _may_not_share(way, other):
    return way.job.user != other.job.user and (way.exclusive_user or other.exclusive_user)
