"""The unit, label and meaning of the summary's own metrics."""

import re

from simulator.core.metric import Metric

HEADLINE = (
    Metric("makespan", "seconds", "Makespan", "From the first submission to the last end, or the measurement window."),
    Metric("makespan_lower_bound", "seconds", "Lower bound on makespan", "No scheduler could finish the jobs sooner."),
    Metric("utilization", "share", "Utilization", "The share of the machine's time that jobs held."),
    Metric(
        "steady_utilization", "share", "Utilization without lead-in and tail", "Not counting the filling and emptying."
    ),
    Metric("cpu_utilization", "share", "CPU utilization", "The share of the cores' time that jobs spent computing."),
    Metric("time_above_95", "share", "Time above 95% use", "The share of the time with the machine nearly full."),
    Metric("drain_loss", "share", "Drain loss", "Time left idle before large jobs. Overstated if the queue empties."),
    Metric("mean_wait", "seconds", "Mean wait", "From a job's submission to its first start."),
    Metric("median_wait", "seconds", "Median wait", "Half the jobs waited no longer."),
    Metric("p95_wait", "seconds", "95th percentile wait", "19 jobs in 20 waited no longer."),
    Metric("max_wait", "seconds", "Longest wait"),
    Metric("mean_eligible_wait", "seconds", "Mean wait from eligibility", "From when a job was allowed to start."),
    Metric("mean_requeued_time", "seconds", "Mean time requeued", "Back in the queue, between a job's attempts."),
    Metric("mean_suspended_time", "seconds", "Mean time suspended", "Paused for other jobs."),
    Metric("mean_bounded_slowdown", "ratio", "Mean bounded slowdown", "Turnaround over run time (at least 10 s)."),
    Metric("mean_queue_length", "ratio", "Mean queue length", "Jobs waiting, on average over time."),
    Metric("max_queue_length", "", "Longest queue"),
    Metric("deadlines_missed", "share", "Deadlines missed", "Of the jobs that have a deadline."),
    Metric("preemptions", "", "Preemptions", "Times that a job was stopped or suspended for another."),
    Metric("lost_work", "core-seconds", "Lost work", "What preempted jobs had done and could not keep."),
)
ENERGY = (
    Metric("energy.joules", "joules", "Energy"),
    Metric("energy.mean_watts", "watts", "Mean power"),
    Metric("energy.steady_mean_watts", "watts", "Mean power without lead-in and tail"),
    Metric("energy.peak_watts", "watts", "Peak power"),
    Metric("energy.cost", "", "Cost of energy"),
    Metric("energy.carbon", "kilograms", "CO2 emitted"),
    Metric("energy.saved_by_sleep", "joules", "Energy saved by sleep"),
    Metric("energy.asleep_share", "share", "Time that nodes slept"),
    Metric("energy.boots", "", "Node boots"),
    Metric("energy.mean_boot_wait", "seconds", "Mean wait for nodes to boot"),
    Metric("energy.measured_share", "share", "Work with measured energy"),
)
RESOURCE_NAMES = {"cores": "cores", "memory": "memory", "gpus": "GPUs"}
_OF_A_RESOURCE = {
    "capacity": "{} in all",
    "utilization": "{} in use",
    "steady_utilization": "{} in use, without lead-in and tail",
    "while_jobs_wait": "{} in use while jobs wait",
    "stranded": "{} stranded",
    "stranded_by_cores": "{} stranded for lack of cores",
    "stranded_by_memory": "{} stranded for lack of memory",
}
_OF_AN_ACCOUNT = {"target": "target share", "delivered": "delivered share", "shortfall": "shortfall"}
_RESOURCE_KEY = re.compile(
    rf"resources\.(?:partitions\.(.*)\.)?({'|'.join(RESOURCE_NAMES)})\.(?:types\.(.*)\.)?({'|'.join(_OF_A_RESOURCE)})"
)

# Results that version 0.1.0 stored hold no declarations, so these are the units of its sections.
_STORED_UNITS = {
    "seconds": """fidelity.recorded_mean_wait fidelity.simulated_mean_wait fidelity.recorded_median_wait
        fidelity.simulated_median_wait fidelity.median_start_error ceil.mean_postponed_time ceil.mean_wait
        ceil.mean_postponable_wait ceil.mean_urgent_wait ceil.mean_user_wait coallocation.mean_wait
        flex.mean_regular_wait flex.mean_flex_wait flex.mean_flex_turnaround_time pilots.overstay_time""",
    "share": """fidelity.mean_wait_relative_error fidelity.moving_mean_relative_error flex.useful_utilization
        pilots.idle_share pilots.end_of_life_loss pilots.machine_efficiency alice.regular_efficiency
        alice.extra_efficiency alice.wasted_share contention.lost_share dragonfly.lost_share cpu_sharing.idle_spell_gain
        cpu_sharing.overloaded_share cpu_sharing.overloaded_busy_share cpu_sharing.slowed_job_share""",
}
BUILT_IN = (*HEADLINE, *ENERGY, *(Metric(key, unit) for unit, keys in _STORED_UNITS.items() for key in keys.split()))


def nested_metric(key: str) -> Metric | None:
    """A metric of `resources` or `account_shares`, whose keys hold the names of partitions, GPU types and accounts."""
    if match := _RESOURCE_KEY.fullmatch(key):
        partition, resource, gpu_type, name = match.groups()
        label = _OF_A_RESOURCE[name].format(f"GPUs ({gpu_type})" if gpu_type else RESOURCE_NAMES[resource])
        unit = "share" if name != "capacity" else "MB" if resource == "memory" else ""
        return Metric(key, unit, label if partition is None else f"Partition {partition}: {label}")
    account, _, name = key.removeprefix("account_shares.").rpartition(".")
    if key.startswith("account_shares.") and name in _OF_AN_ACCOUNT:
        return Metric(key, "share", f"Account {account or '(none)'}: {_OF_AN_ACCOUNT[name]}")
    return None
