"""The unit, label and meaning of the summary's own metrics."""

from simulator.core.metric import Metric

HEADLINE = (
    Metric("makespan", "seconds", "Makespan", "From the first submission to the last end, or the measurement window."),
    Metric("makespan_lower_bound", "seconds", "Lower bound on makespan", "No scheduler could finish the jobs sooner."),
    Metric("utilization", "share", "Utilization", "The share of the machine's time that jobs held."),
    Metric("cpu_utilization", "share", "CPU utilization", "The share of the cores' time that jobs spent computing."),
    Metric("time_above_95", "share", "Time above 95% use", "The share of the time with the machine nearly full."),
    Metric("drain_loss", "share", "Drain loss", "Time left idle before large jobs. Overstated if the queue empties."),
    Metric("mean_wait", "seconds", "Mean wait", "From a job's submission to its first start."),
    Metric("median_wait", "seconds", "Median wait", "Half the jobs waited no longer."),
    Metric("p95_wait", "seconds", "95th percentile wait", "19 jobs in 20 waited no longer."),
    Metric("max_wait", "seconds", "Longest wait"),
    Metric("mean_eligible_wait", "seconds", "Mean wait from eligibility", "From when a job was allowed to start."),
    Metric("mean_requeued_time", "seconds", "Mean time requeued", "Back in the queue, between a job's attempts."),
    Metric("mean_bounded_slowdown", "ratio", "Mean bounded slowdown", "Turnaround over run time (at least 10 s)."),
    Metric("mean_queue_length", "ratio", "Mean queue length", "Jobs waiting, on average over time."),
    Metric("max_queue_length", "", "Longest queue"),
    Metric("deadlines_missed", "share", "Deadlines missed", "Of the jobs that have a deadline."),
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
BUILT_IN = (*HEADLINE, *(Metric(key, unit) for unit, keys in _STORED_UNITS.items() for key in keys.split()))
