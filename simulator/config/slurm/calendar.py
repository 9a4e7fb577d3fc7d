"""Places a site's reservations and node events on the cluster and on the log's time."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from simulator.cluster.machine import Cluster, Outage, Reservation
from workloads import InputError, Workload
from workloads._common.dates import find_zone
from workloads._common.hostlist import compress_hostlist, expand_hostlist, name_order
from workloads._common.units import DAY, HOUR, WEEK
from workloads.slurm.keys import FOLLOWED, HARMLESS
from workloads.slurm.reservations import NodeEvent, Reserved

_PERIODS = {"hourly": HOUR, "daily": DAY, "weekly": WEEK}
_WEEKDAYS = {"weekday": range(5), "weekend": range(5, 7)}


class SiteCalendar:
    """Makes reservations and outages for a resolved cluster. It gathers `notes`, and the flags that are `ignored`."""

    def __init__(self, cluster: Cluster, workload: Workload, timezone: str | None) -> None:
        self.cluster, self.workload, self.timezone = cluster, workload, timezone
        self.cores = {host: group.cores for group in cluster.groups for host in expand_hostlist(group.hosts or "")}
        self.notes: list[str] = []
        self.ignored: dict[str, str] = {}
        submit, run, start = workload["submit"], workload["run"], workload["recorded_start"]
        self.first = float(submit.min())
        self.last = float(max(submit.max(), (start + run)[start >= 0].max(initial=0)))
        # By then a replay has as a rule ended, even if all the work is still to do at the last submission.
        share = np.maximum(workload["cores"] / cluster.core_count, workload["nodes"] / cluster.node_count)
        self._backlog = 2 * float(np.fmax(workload["limit"], run).max() + (run * share).sum())
        self.horizon = self.last + self._backlog

    def reservations(self, listed: list[Reserved]) -> tuple[Reservation, ...]:
        """Return those that can touch the log. One belongs to the jobs that name it, and else to nobody."""
        self._require_dates(listed, "reservations")
        named, rows = set(self.workload["reservation"].tolist()), Counter(one.name for one in listed)
        made, left_out, by_size = [], 0, 0
        for one in listed:
            # sacctmgr has a row for each time that a reservation came round.
            times = list(self._repeats(one)) if rows[one.name] == 1 else [(one.start, None)]
            duration = self._end(one) - one.start
            times = [(start, every) for start, every in times if every or self.first - duration < start < self.horizon]
            places = list(self._places(one)) if duration > 0 else []
            made += [
                Reservation(
                    _date(start), duration, every, nodes=nodes, name=one.name, named=one.name in named, cores=cores
                )
                for start, every in times
                for nodes, cores in places
            ]
            left_out += not (times and places)
            by_size += any(isinstance(nodes, int) for nodes, _ in places) and bool(times)
            if times:
                self._note_ignored(one)
        if left_out:
            self.notes.append(
                f"{left_out:,} of {len(listed):,} reservations are left out: outside the log, or of no nodes."
            )
        if by_size:
            self.notes.append(f"{by_size:,} reservations are known only by size, and take the highest-numbered nodes.")
        return tuple(made)

    def outages(self, events: list[NodeEvent], requeue: bool) -> tuple[Outage, ...]:
        """Return an outage for each set of nodes that went out and came back together."""
        self._require_dates(events, "node events")
        places = {host: host for host in self.cores} or self._numbered({event.host for event in events})
        for event in sorted(events, key=lambda event: event.start):  # each may put off the replay's end
            if event.host in places and event.start < self.horizon and event.end < math.inf:
                self.horizon = max(self.horizon, event.end + self._backlog)
        kept = [e for e in events if e.host in places and self.first < e.end > e.start < self.horizon]
        if len(kept) < len(events):
            self.notes.append(
                f"{len(events) - len(kept):,} of {len(events):,} node events are left out: outside the log, "
                "or of nodes that the cluster lacks."
            )
        if still_out := len({event.host for event in kept if event.end == math.inf}):
            self.notes.append(
                f"{still_out:,} nodes had not come back, and stay out until {_date(self.horizon)[:16]} UTC."
            )
        # A log of what happened holds the jobs that a failure killed, cut short: they are not killed a second time.
        kills = not np.any(self.workload["recorded_state"] == "node_fail")
        together = defaultdict(list)
        for event in self._from_their_order(kept):
            together[event.start, self._end(event), event.down and kills, event.reason].append(event.host)
        return tuple(
            Outage(
                _date(start),
                end - start,
                nodes=compress_hostlist(hosts) if self.cores else " ".join(places[host] for host in hosts),
                name=reason[:60],
                jobs=("requeue" if requeue else "fail") if down else "drain",
            )
            for (start, end, down, reason), hosts in together.items()
        )

    def _end(self, period: Reserved | NodeEvent) -> float:
        """An open end is put where a replay has ended, so that a job which needs those nodes still runs."""
        return period.end if period.end < math.inf else max(self.horizon, period.start + 1)

    def _require_dates(self, listed: list[Reserved] | list[NodeEvent], what: str) -> None:
        if listed and not self.workload.dated:
            raise InputError(f"{self.workload.name} has no dates, so Slurm's {what} cannot be placed in it.")

    def _repeats(self, one: Reserved) -> Iterator[tuple[float, float | None]]:
        """The first start and the period of each series. scontrol shows only the next start, so it may lie far on."""
        days = next((days for flag, days in _WEEKDAYS.items() if flag in one.flags), None)
        every = WEEK if days else next((period for flag, period in _PERIODS.items() if flag in one.flags), None)
        if every is None or not one.end - one.start < every:
            yield one.start, None
            return
        start = one.start
        if start > self.last and (start >= self.horizon or self._was_used_before(one)):
            start -= math.ceil((start - self.first) / every) * every
            self.notes.append(f"The reservation {one.name!r} begins after the log, and is repeated back over it.")
        today = datetime.fromtimestamp(start, find_zone(self.timezone)).weekday()
        yield from ((start + (day - today) % 7 * DAY, every) for day in days or [today])

    def _was_used_before(self, one: Reserved) -> bool:
        return bool(np.any((self.workload["reservation"] == one.name) & (self.workload["recorded_start"] < one.start)))

    def _places(self, one: Reserved) -> Iterator[tuple[int | str | None, int | None]]:
        """Its nodes, as `Reservation.nodes`, with the cores that it holds on each if that is not all."""
        cluster = self.cluster
        hosts = [host for host in dict.fromkeys(one.hosts) if host in self.cores]
        if not (one.hosts and self.cores):
            count = len(one.hosts) or one.nodes or -(-one.cpus * cluster.node_count // cluster.core_count)
            if count or "all_nodes" in one.flags:
                yield (count if 0 < count < cluster.node_count else None), None
        elif cluster.shared and len(hosts) == len(one.hosts) and 0 < one.cpus < sum(map(self.cores.__getitem__, hosts)):
            left, by_cores = one.cpus, defaultdict(list)
            for place, host in enumerate(sorted(hosts, key=self.cores.__getitem__)):
                cores = min(self.cores[host], -(-left // (len(hosts) - place)))
                by_cores[cores].append(host)
                left -= cores
            yield from ((compress_hostlist(names), cores) for cores, names in by_cores.items() if cores)
        elif hosts:
            yield (compress_hostlist(hosts) if len(hosts) < cluster.node_count else None), None

    def _note_ignored(self, one: Reserved) -> None:
        found = dict.fromkeys(
            map(str.upper, sorted(one.flags - FOLLOWED["reservation"] - HARMLESS["reservation"])), "on"
        )
        for name, value in (found | ({"Licenses": one.licenses} if one.licenses else {})).items():
            self.ignored[f"{name} of reservation {one.name}"] = value

    def _numbered(self, hosts: set[str]) -> dict[str, str]:
        """Where the cluster's nodes have no names, each of these stands for one of them, from the top down."""
        if hosts:
            self.notes.append("The cluster's nodes have no names, so the events fall on the highest-numbered ones.")
        numbers = range(self.cluster.node_count - 1, -1, -1)
        return {host: f"{n}-{n}" for host, n in zip(sorted(hosts, key=name_order, reverse=True), numbers, strict=False)}

    def _from_their_order(self, events: list[NodeEvent]) -> Iterator[NodeEvent]:
        """Slurm dates a drain from when its node fell idle, though it took no new job from the order on.

        Nodes that share a reason and an end are taken to be ordered out by when the first was idle, unless the log
        shows a later start on one.
        """
        ordered: dict[tuple[float, str], float] = {}
        for event in sorted(events, key=lambda event: event.start):
            if not event.down:
                ordered.setdefault((event.end, event.reason), event.start)
        start, hosts = self.workload["recorded_start"], self.workload["recorded_hosts"]
        order = np.argsort(start)
        for event in events:
            began = event.start if event.down else ordered[event.end, event.reason]
            if began == event.start or "recorded_hosts" not in self.workload.columns:
                yield event
                continue
            low, high = np.searchsorted(start, [began, event.start], sorter=order)
            later = (float(start[row]) + 1 for row in order[low:high][::-1] if event.host in _hosts_of(hosts[row]))
            yield event._replace(start=min(next(later, began), event.start))


@lru_cache(maxsize=2**16)
def _hosts_of(text: str) -> frozenset[str]:
    return frozenset(expand_hostlist(text))


def _date(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat()
