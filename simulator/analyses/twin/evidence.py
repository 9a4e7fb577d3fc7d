"""A fit as data and in words: what was inferred, from what, and how far to trust it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import msgspec
import numpy as np

from simulator.analyses.twin.fit import Fit
from simulator.analyses.twin.model import cap_row
from simulator.analyses.twin.parts import CLOSED_BELOW
from simulator.analyses.twin.replay import Errors
from simulator.analyses.twin.rules.caps import Cap
from simulator.analyses.twin.rules.priority import OFFSETS, WEIGHTS
from workloads._common.units import counted, format_duration

FORMAT_VERSION = 1
CAVEATS = (
    "Inferred holds are unexplained wait, not holds that users set; and a single inferred dependency may be chance.",
    "In overload, as with fewer nodes or more jobs, only the direction of a change can be trusted.",
)
_RIVALS = {
    "twin": "A twin of the earlier period",
    "easy": "Plain EASY",
    "earlier_mean": "The earlier period's mean wait",
}


@dataclass(frozen=True)
class Part:
    """`status` is "inferred", "given", "none found", or "left out" if the twin is better without it."""

    name: str
    key: str
    status: str
    evidence: str


def fit_document(fit: Fit) -> dict[str, Any]:
    """The contents of fit.json. The first figures are those of a run of the config."""
    summary, holdout = fit.result.summary, fit.holdout
    later = holdout and {
        "start": holdout.later.first,
        "jobs": len(holdout.later.rows),
        "moving_span": holdout.later.span,
        **{name: _relative_errors(errors) for name, errors in holdout.errors.items()},
    }
    return {
        "format_version": FORMAT_VERSION,
        "input": summary["input"],
        **{key: summary["twin"][key] for key in ("imposed_share", "logged_share")},
        **_relative_errors(fit.errors),
        "moving_span": fit.period.span,
        **{key: summary["fidelity"][key] for key in ("recorded_mean_wait", "simulated_mean_wait")},
        "tenfold_share": fit.tenfold_share,
        "period": {"start": fit.period.first, "end": fit.period.last, "jobs": len(fit.period.rows)},
        "easy": _relative_errors(fit.easy),
        "later_period": later,
        "cluster": msgspec.to_builtins(fit.site.scenario.config.cluster),
        "parts": [asdict(part) for part in parts_of(fit)],
        "caps": [cap_row(cap) for cap in fit.parts.caps if fit.choices.keeps(cap)],
        "replays": fit.replays,
        "warnings": warnings_of(fit),
        "caveats": list(CAVEATS),
    }


def finding(fit: Fit) -> str:
    """How close the twin is, and how much of that is copied."""
    fidelity, imposed = fit.result.summary["fidelity"], fit.result.summary["twin"]["imposed_share"]
    recorded, simulated = (format_duration(fidelity[f"{kind}_mean_wait"]) for kind in ("recorded", "simulated"))
    return (
        f"Over {counted(fidelity['jobs'], 'job')}, the twin's mean wait is {simulated}, against {recorded} in the log. "
        f"Of its wait, {imposed:.0%} is imposed as fixed holds, "
        f"and {fit.tenfold_share:.0%} is left on a tenfold machine."
    )


def warnings_of(fit: Fit) -> list[str]:
    """Those of the twin's run, and what the later period shows."""
    warnings = list(fit.result.summary["warnings"])
    if fit.holdout is None:
        return [*warnings, "The period has too few jobs before or after its split to test the twin on unseen ones."]
    errors = {name: one.moving_mean for name, one in fit.holdout.errors.items()}
    if errors[rival := min(errors, key=errors.__getitem__)] < errors["twin"] - 0.05:
        warnings.append(
            f"On a later period that it did not see, a twin of this log was off by {errors['twin']:.0%}. "
            f"{_RIVALS[rival]} did better, at {errors[rival]:.0%}: use this twin for its own period, not to forecast."
        )
    return warnings


def error_rows(fit: Fit) -> list[tuple[str, str, str, str]]:
    """The period, the model, and its errors of the mean and of the moving mean."""
    judged = [("Fitted", "The twin", fit.errors), ("Fitted", _RIVALS["easy"], fit.easy)]
    judged += [
        ("Later, unseen", _RIVALS[name], one) for name, one in (fit.holdout.errors if fit.holdout else {}).items()
    ]
    return [(period, model, f"{one.mean:+,.0%}", f"{one.moving_mean:,.0%}") for period, model, one in judged]


def size_noun(fit: Fit) -> str:
    """What the machine is counted in: "node", or "core" where the log knows only cores."""
    return fit.result.schedule.node_noun


def shown_caps(fit: Fit) -> list[Cap]:
    """The twin's caps, or those that it left out if it has none; the best attested first."""
    return sorted(list(filter(fit.choices.keeps, fit.parts.caps)) or fit.parts.caps, key=lambda cap: -cap.at_cap)


def describe_cap(fit: Fit, cap: Cap) -> tuple[str, str]:
    """Whose jobs the cap counts, and its level with the unit."""
    names = {"user": "user", "queue": "queue", "qos": "QOS"}
    whose = ", ".join("each user" if key == "each_user" else f"{names[key]} {name}" for key, name in cap.scope.items())
    return whose, counted(cap.level, cap_noun(fit, cap))


def cap_noun(fit: Fit, cap: Cap) -> str:
    one_slot = fit.parts.record.cluster.slot_count == fit.parts.record.cluster.node_count
    return {"jobs": "job", "gpus": "GPU", "cores": size_noun(fit) if one_slot else "core"}[cap.levels.resource]


def parts_of(fit: Fit) -> list[Part]:
    """Each part of the twin, with the key of the config that holds it."""
    given, stated = fit.site.config.policy, fit.site.stated
    assert isinstance(given, dict)
    settled = {f"policy.{key}" for key in given} | ({"policy.caps"} if stated.caps else set())
    if stated.scheduler:
        settled |= {f"policy.{key}" for key in ("latency", "closed_hours", "capacity", "turnaround", "priority")}
    parts = [_machine(fit)]
    for name, key, used, evidence in _findings(fit):
        if key in settled:
            parts.append(Part(name, key, "given", "As the site's files or the options have it."))
        else:
            parts.append(
                Part(name, key, "none found" if not evidence else "inferred" if used else "left out", evidence)
            )
    if given.get("logged_holds"):
        parts.append(
            Part(
                "Logged holds",
                "policy.logged_holds",
                "given",
                "The log's own eligible times, dependencies and array throttles are obeyed. The eligible times impose "
                f"{fit.result.summary['twin']['logged_share']:.0%} of the wait.",
            )
        )
    return parts


def _machine(fit: Fit) -> Part:
    cluster, notes = fit.parts.record.cluster, " ".join(fit.site.notes)
    size = counted(cluster.node_count, size_noun(fit))
    size += f" with {cluster.core_count:,} cores" if cluster.core_count != cluster.node_count else ""
    if fit.site.machine is None:
        source = "The log has no host lists, so the size is the one that it states, or else its peak use."
        return Part(
            "Machine",
            "cluster",
            "given" if fit.site.machine_given else "inferred",
            f"{size}. {'' if fit.site.machine_given else source} {notes}".strip(),
        )
    sharing = "Jobs share nodes." if cluster.shared else "Jobs take whole nodes."
    kinds = f"{counted(len(cluster.groups), 'kind')}, in {counted(len(cluster.partitions), 'partition')}"
    return Part("Machine", "cluster", "inferred", f"The host lists name {size}, of {kinds}. {sharing} {notes}".strip())


def _findings(fit: Fit) -> Iterator[tuple[str, str, bool, str]]:
    """The name, the key, whether the twin uses it, and the evidence, which is empty if there is none."""
    parts, choices, record = fit.parts, fit.choices, fit.parts.record
    announced = choices.outages != "unannounced"
    down = format_duration(sum(one.end - one.start for one in parts.outages))
    said = f"Nothing ran while jobs waited: {counted(len(parts.outages), 'spell')}, {down} in all."
    yield (
        "Outages",
        f"cluster.{'reservations' if announced else 'outages'}",
        choices.outages != "off",
        said * bool(parts.outages),
    )

    hosts = len({host for one in parts.lost_hosts for host in one.hosts})
    hours = sum((one.end - one.start) * len(one.hosts) for one in parts.lost_hosts) / 3600
    said = f"{counted(hosts, 'node')} stood idle, for {hours:,.1f} node-hours, while jobs queued for their like."
    if hosts or (fit.site.machine and not fit.site.stated.lost_hosts):
        yield "Lost nodes", "cluster.outages", "lost_hosts" in choices.on, said * bool(hosts)

    usable = np.median([one.slots for one in parts.capacity] or [0]) / record.cluster.slot_count
    short = format_duration(sum(one.end - one.start for one in parts.capacity))
    said = f"For {short}, jobs waited that the machine would hold, yet use peaked at a median of {usable:.0%}."
    if not fit.site.machine or parts.capacity:
        yield "Usable capacity", "policy.capacity", "capacity" in choices.on, said * bool(parts.capacity)

    caps = shown_caps(fit)
    standing = [" for ".join(describe_cap(fit, cap)[::-1]) for cap in caps if cap.standing]
    others = len(caps) - len(standing)
    listed = "; ".join(standing + [f"{counted(others, 'cap')} on one user or queue for a fortnight"] * bool(others))
    said = f"{listed}. {sum(cap.at_cap for cap in caps):,} handovers reached a cap."
    yield "Caps", "policy.caps", any(map(choices.keeps, caps)), said * bool(caps)

    count = int(np.sum(parts.after >= 0))
    said = f"{counted(count, 'job')} waited with room, and started right after an earlier job of the same user."
    yield "Dependencies", "policy.dependencies", "dependencies" in choices.on, said * bool(count)

    closed = [int(week.closed(choices.closed_below or CLOSED_BELOW[0]).sum()) for week in parts.weeks]
    said = (
        f"For up to {counted(max(closed, default=0), 'hour')} a week, jobs of some lengths hardly started, with room."
    )
    yield "Closed hours", "policy.closed_hours", bool(choices.closed_below), said * any(closed)

    delays = parts.latency.delays
    median = format_duration(float(np.median(delays or [0])))
    said = f"{counted(parts.latency.jobs, 'job')} that arrived to room waited a median of {median}."
    yield "Dispatch latency", "policy.latency", "latency" in choices.on, said * bool(delays)

    count = int(np.count_nonzero(parts.holds))
    said = f"{counted(count, 'job')} let room for their whole limit pass, or a like job. This is unexplained wait."
    yield "Holds", "policy.holds", "holds" in choices.on, said * bool(count)

    said = f"The replay is closer if freed {size_noun(fit)}s rest for {format_duration(choices.turnaround)}."
    yield "Turnaround", "policy.turnaround", True, said * bool(choices.turnaround)
    yield "Priority", "policy.priority", True, _priority_words(fit)


def _priority_words(fit: Fit) -> str:
    priority, depth = fit.choices.priority, fit.choices.depth
    weights = [f"{name} {priority[name]:+g}" for name in WEIGHTS if priority.get(name)]
    weights += [f"offsets by {column}" for key, column in OFFSETS.items() if priority.get(key)]
    backfill = "no backfill" if depth is None else f"backfill around {counted(depth, 'reservation')}"
    if depth and fit.choices.window:
        backfill += f" within {format_duration(fit.choices.window)}"
    return f"Weights: {', '.join(weights) or 'none'}; {backfill}. The best of {fit.replays} replays."


def _relative_errors(errors: Errors) -> dict[str, float]:
    return {"mean_wait_relative_error": errors.mean, "moving_mean_relative_error": errors.moving_mean}
