"""The summary's section on CPU sharing."""

from typing import Any

import numpy as np

from simulator.core.metric import Metric
from simulator.core.schedule import Schedule
from simulator.slowdown.cpu.history import LoadHistory, Survey
from workloads._common.units import HOUR
from workloads._common.usage import share_or_zero
from workloads.table import Column

_TIMELINE_STEPS = 200
_NOTICEABLE = 1.001  # a job that is stretched by less does not count as slowed


def sharing_metrics(schedule: Schedule, history: LoadHistory, survey: Survey) -> dict[str, Any]:
    """Return the section. docs/studies/oversubscription.md defines every key."""
    opens, closes = schedule.window
    start, end = max(opens, float(schedule["submit"].min())), min(closes, float(schedule["end"].max()))
    slowdown = regular_slowdowns(schedule, opens, closes)
    history = history.within(start, end)
    overloaded = float(history.duration[history.overloaded].sum())
    spells = history.idle_spells(survey)
    usable = float(spells.sum()) * survey.cores
    return {
        Metric("overloaded_share", "share"): share_or_zero(overloaded, schedule.cluster.node_count * (end - start)),
        Metric("overloaded_busy_share", "share"): share_or_zero(overloaded, history.duration.sum()),
        Metric("slowed_job_share", "share"): float(np.mean(slowdown >= _NOTICEABLE)),
        Metric("mean_slowdown", "ratio"): float(slowdown.mean()),
        Metric("p95_slowdown", "ratio"): float(np.quantile(slowdown, 0.95)),
        Metric("max_slowdown", "ratio"): float(slowdown.max()),
        "idle_spells": len(spells),
        "idle_spell_core_hours": usable / HOUR,
        Metric("idle_spell_share", "share"): share_or_zero(usable, schedule.cluster.core_count * (end - start)),
        Metric("idle_spell_gain", "share"): share_or_zero(usable, np.sum(history.used * history.duration)),
        "timeline": _timelines(history, schedule, start, end) if len(history.node) else None,
    }


def regular_slowdowns(schedule: Schedule, start: float, end: float) -> Column:
    """Return the slowdowns of the attempts submitted in [start, end), but for opportunistic jobs, which give way."""
    measured = (schedule["submit"] >= start) & (schedule["submit"] < end) & (schedule.slots > 0)
    return schedule["cpu_slowdown"][measured] if measured.any() else np.ones(1)


def _timelines(history: LoadHistory, schedule: Schedule, start: float, end: float) -> dict[str, Any]:
    """CPU use in equal steps, of the machine and of the node with the most opportunistic work, overload or use."""
    telling = next((one for one in (history.opportunistic, history.overloaded) if one.any()), history.used)
    node = int(np.argmax(np.bincount(history.node, telling * history.duration)))
    edges = np.linspace(start, end, _TIMELINE_STEPS + 1)
    cores = int(schedule.cluster.per_node("cores")[node])
    return {
        "start": start,
        "end": end,
        "machine": {"cores": schedule.cluster.core_count, **_timeline(history, edges)},
        "node": {"id": node, "cores": cores, **_timeline(history.where(history.node == node), edges)},
    }


def _timeline(history: LoadHistory, edges: Column) -> dict[str, list[float]]:
    used, extra = history.used, history.opportunistic
    amounts = {"regular": used - extra, "extra": extra, "unmet": history.demand - used}
    return {name: history.means(values, edges).round(3).tolist() for name, values in amounts.items() if values.any()}
