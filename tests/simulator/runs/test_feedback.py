from collections import defaultdict, deque
from heapq import heappop, heappush

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from simulator import simulate
from tests.support import crowded_workloads, jobs, starts
from workloads import InputError, read_trace

FEEDBACK = {"workload.feedback": True}
HOUR, DAY = 3600, 86400


def submits(result):
    return result.jobs.groupby("job_id")["submit"].min().tolist()


def late_result(think):
    """On two nodes ada's job ran from 0 to 100. On one, it must wait for bo's, until 300."""
    submit = [0, 0, 100 + think]
    return jobs(submit, [300, 100, 10], [1, 1, 1], user=["bo", "ada", "ada"], recorded_start=submit)


def test_a_late_result_delays_the_users_next_job():
    result = simulate(late_result(50), cluster={"nodes": 1}, settings=FEEDBACK)
    assert (submits(result), starts(result)) == ([0, 0, 450], [0, 300, 450])
    assert result.summary["mean_wait"] == 100
    feedback = result.summary["feedback"]
    assert (feedback["mean_lag"], feedback["mean_final_lag"], feedback["max_final_lag"]) == (100, 150, 300)
    assert feedback["throughput"] == pytest.approx(3 * DAY / 460)


def test_a_new_session_may_keep_its_time_of_day():
    keep = {"workload.feedback": {"keep_time_of_day": True}}
    assert submits(simulate(late_result(2 * HOUR), cluster={"nodes": 1}, settings=keep))[2] == 100 + 2 * HOUR + DAY
    assert submits(simulate(late_result(50), cluster={"nodes": 1}, settings=keep))[2] == 450


def test_a_higher_load_shortens_the_think_times():
    """Submitted at 500 and not 1,000, 400 s after the recorded end."""
    scaled = FEEDBACK | {"workload.transforms": [{"scale_load": 2}]}
    assert submits(simulate(late_result(900), cluster={"nodes": 1}, settings=scaled))[2] == 800


@pytest.mark.parametrize("policy", ["fifo", "easy", "wfp", "conservative", "easy++"])
@settings(max_examples=20)
@given(workload=crowded_workloads(), scale=st.sampled_from([1, 0.1]))
def test_a_simulated_log_gives_back_its_own_submit_times(policy, workload, scale):
    submit, run = [0, *(scale * (workload["submit"] + 2))], [1, *(scale * workload["run"])]
    users = ["u0", *(f"u{index % 3}" for index in range(len(workload)))]
    log = jobs(submit, run, [1, *workload["nodes"]], [1, *workload["limit"]], user=users)
    log = log.with_columns(run=[scale, *run[1:]])
    recorded = starts(simulate(log, policy, cluster={"nodes": 8}))
    again = simulate(log.with_columns(recorded_start=recorded), policy, cluster={"nodes": 8}, settings=FEEDBACK)
    assert (submits(again), starts(again)) == (submit, recorded)


def test_swfs_own_fields_are_used(tmp_path):
    rows = ["1 0 0 100 1 -1 -1 1 100 -1 1 1 1 -1 -1 -1 -1 -1", "2 10 0 100 1 -1 -1 1 100 -1 1 2 1 -1 -1 -1 1 50"]
    (tmp_path / "log.swf").write_text("\n".join(["; MaxProcs: 4", *rows, ""]))
    log = read_trace(tmp_path / "log.swf")
    assert submits(simulate(log, settings=FEEDBACK)) == [0, 150]
    held = simulate(log, "dependencies")
    assert (submits(held), starts(held)) == ([0, 10], [0, 150])


def test_a_log_without_users_or_starts_is_refused():
    with pytest.raises(InputError, match="needs users and recorded start times"):
        simulate(jobs([0, 5], [1, 1], [1, 1]), cluster={"nodes": 1}, settings=FEEDBACK)


def test_a_circle_of_followers_is_refused():
    with pytest.raises(InputError, match="follows itself"):
        simulate(jobs([0, 0], [1, 1], [1, 1], follows=["2", "1"]), cluster={"nodes": 1})


def test_a_resized_job_goes_on_without_queueing():
    log = jobs([0, 1, 600], [600, 50, 100], [2, 2, 1], follows=["", "", "1"], resized=[0, 0, 1])
    assert starts(simulate(log, "fifo", cluster={"nodes": 2})) == [0, 700, 600]


def naive_fifo_waits(log, nodes):
    """FIFO with each job submitted its recorded think time after the job of its user that had last ended."""
    submit, run, size, user = (log[name].tolist() for name in ("submit", "run", "cores", "user"))
    ended = (log["recorded_start"] + log["run"]).tolist()
    followers, earlier, events = defaultdict(list), defaultdict(list), []
    for job, time in enumerate(submit):
        done = [other for other in earlier[user[job]] if ended[other] <= time]
        if done:
            followers[max(done, key=lambda other: (ended[other], other))].append(job)
        else:
            heappush(events, (time, "submit", job))
        earlier[user[job]].append(job)
    queue, waits = deque(), []
    while events:
        now, kind, job = heappop(events)
        if kind == "end":
            nodes += size[job]
            for other in followers[job]:
                heappush(events, (now + submit[other] - ended[job], "submit", other))
        else:
            queue.append((now, job))
        while queue and size[queue[0][1]] <= nodes:
            since, job = queue.popleft()
            nodes -= size[job]
            waits.append(now - since)
            heappush(events, (now + run[job], "end", job))
    return waits


def test_on_kth_fifo_equals_a_naive_reading_of_the_rule(shared):
    log = read_trace(shared / "traces/swf/KTH-SP2-1996-2.swf.gz")
    log = log.take(np.flatnonzero((log["run"] > 0) & (log["cores"] <= 100))[:5000])
    waits = naive_fifo_waits(log, 100)
    assert simulate(log, "fifo", settings=FEEDBACK).summary["mean_wait"] == pytest.approx(sum(waits) / len(waits))
