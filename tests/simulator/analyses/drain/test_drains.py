import numpy as np
import pytest
from hypothesis import given, strategies as st

from simulator import analyze_drains, run, simulate
from simulator.analyses.drain.plot import drain_figure
from simulator.config.examples import example_config
from tests.simulator.analyses.drain.brute_force import drains_by_seconds, drains_by_walking
from tests.support import crowded_workloads, jobs
from workloads import InputError, read_trace

H = 3600
TEN_NODES = {"cluster.nodes": 10, "metrics.drain.threshold": 9, "metrics.drain.large": 5}


def recorded(start, run, nodes, submit=None, settings=None, users=(), only_qos=(), **columns):
    """The analysis of a log on ten nodes. Times are hours."""
    start, run, submit = (H * np.array(hours) for hours in (start, run, start if submit is None else submit))
    log = jobs(submit, run, nodes, recorded_start=start, **columns)
    return analyze_drains(log, TEN_NODES | (settings or {}), users=users, qos=only_qos).summary


def example(**options):
    return recorded([0, 0, 0, 3], [1, 2, 3, 2], [4, 3, 3, 10], **options)


def test_the_worked_example_through_the_engine():
    result = run(example_config("drain-example"))
    summary = analyze_drains(result).summary
    assert (summary["large_jobs"], summary["mean_drop_off_time"], summary["drain_node_hours"]) == (1, 2 * H, 9)
    assert summary["drop_off_ratio"] == 20 / 9
    assert summary["drop_off_loss"] == result.summary["drain_loss"] == 9 / 48


def test_nodes_of_many_cores_give_the_same_figures():
    result = run(example_config("drain-example"), {"cluster.cores_per_node": 68})
    assert analyze_drains(result).summary["drain_node_hours"] == 9


def test_the_part_after_submission():
    summary = example(submit=[0, 0, 0, 2.5])
    assert summary["after_submit_node_hours"] == 6 * 0.5
    assert "67% of the large jobs' drain came before" in summary["warnings"][0]


def test_an_empty_spell_is_flagged_until_it_is_named_as_a_reservation():
    log = {"start": [0, 0, 8], "run": [1, 2, 1], "nodes": [5, 5, 10], "submit": [0, 0, 0]}
    blamed = recorded(**log)
    assert (blamed["drain_node_hours"], blamed["empty_node_hours"]) == (4 + 6 * 9, 6 * 9)
    assert blamed["empty_spells"] == [{"start": 2 * H, "end": 8 * H, "job_id": 3}]
    assert "empty for 93%" in blamed["warnings"][0]
    named = recorded(**log, settings={"cluster.reservations": [{"start": "2h", "duration": "6h"}]})
    assert (named["drain_node_hours"], named["empty_spells"], named["warnings"]) == (0, [], [])
    assert named["reservations"]["drain_node_hours"] == 4
    assert named["reservations"]["drop_off_loss"] == 4 / (4 + 25)


def test_back_to_back_reservations_count_once():
    three = [{"start": f"{hour}h", "duration": "1h"} for hour in (2, 3, 4)]
    summary = recorded([0, 0, 6], [1, 2, 1], [5, 5, 1], settings={"cluster.reservations": three})
    [row] = summary["by_reservation"]
    assert (row["parts"], row["end"], row["drop_off_time"], row["drain_node_hours"]) == (3, 5 * H, H, 4)


def test_a_long_small_reservation_does_not_swallow_a_maintenance():
    both = [{"start": "1h", "duration": "9h", "nodes": 2}, {"start": "4h", "duration": "1h"}]
    summary = recorded([0, 0, 0, 5], [1, 2, 4, 1], [2, 4, 4, 1], settings={"cluster.reservations": both})
    assert [row["drain_node_hours"] for row in summary["by_reservation"]] == [0, 2 * (9 - 4 - 2)]


def test_a_reservation_in_use_by_its_users_is_not_counted_twice():
    reserved = {"cluster.reservations": [{"start": 0, "duration": "3h", "nodes": 3, "users": ["own"]}]}
    # Its user fills it throughout, so the figures are those of the worked example.
    assert example(user=["a", "a", "own", "a"], settings=reserved)["drain_node_hours"] == 9


def test_a_start_is_left_out_unless_use_was_normal_within_the_lookback():
    log = {"start": [0, 0, 25, 52], "run": [1, 1, 1, 1], "nodes": [5, 5, 10, 10]}
    assert [job["counted"] for job in recorded(**log)["by_job"]] == [True, False]
    assert recorded(**log, settings={"metrics.drain.lookback": "2d"})["large_jobs_left_out"] == 0


def test_of_two_that_start_together_the_larger_bears_the_drain():
    summary = recorded([0, 0, 2, 2], [1, 1, 1, 1], [5, 5, 4, 6], settings={"metrics.drain.large": 3})
    assert {job["job_id"]: job["drain_node_hours"] for job in summary["by_job"] if job["counted"]} == {3: 0, 4: 9}


def test_flex_jobs_are_not_large():
    assert example(qos=["", "", "", "flex"])["by_job"] == []
    assert example(qos=["", "", "", "flex"], settings={"metrics.drain.ignore_qos": []})["large_jobs"] == 1


def test_filters_choose_large_jobs_and_keep_everyone_s_use():
    log = {
        "start": [0, 0, 2, 5],
        "run": [1, 1, 1, 2],
        "nodes": [5, 5, 10, 10],
        "user": list("xxab"),
        "qos": list("rrrs"),
    }
    assert [(u["user"], u["drop_off_ratio"]) for u in recorded(**log)["by_user"]] == [("b", 20 / 18), ("a", 10 / 9)]
    assert recorded(**log, users="a")["drop_off_loss"] == 9 / (40 + 9)
    assert recorded(**log, only_qos=["s"])["drop_off_loss"] == 18 / (40 + 18)
    assert recorded(**log, settings={"metrics.window.start": "4h"})["drop_off_loss"] == 9 / (20 + 9)
    with pytest.raises(InputError, match="has the user 'nobody'"):
        recorded(**log, users=["nobody"])


def test_sampling_holds_each_sample_until_the_next():
    # Samples at 0, 1.5 and 3 h see 10, 6 and 10 nodes.
    summary = example(settings={"metrics.drain.sample": "90m"})
    assert (summary["mean_drop_off_time"], summary["drain_node_hours"]) == (1.5 * H, 3 * 1.5)


def test_a_machine_that_is_too_small_for_the_log_is_pointed_out():
    assert "up to 10 nodes in use" in example(settings={"cluster.nodes": 9})["warnings"][0]
    with pytest.raises(InputError, match="more than the 8 nodes"):
        example(settings={"cluster.nodes": 8})


@given(crowded_workloads(), st.integers(1, 8), st.integers(1, 6), st.integers(0, 12))
def test_runs_agree_with_the_brute_force(workload, threshold, large, lookback):
    rules = {"threshold": threshold, "large": large, "lookback": lookback}
    result = simulate(workload, cluster={"nodes": 8}, settings={"metrics.drain": rules})
    summary, schedule = analyze_drains(result).summary, result.schedule
    found = summary["drain_node_hours"] * H, summary["drop_off_loss"], summary["large_jobs"]
    expected = drains_by_walking(schedule["start"], schedule["end"], schedule["nodes"], **rules)
    assert (*found, summary["large_jobs_left_out"]) == pytest.approx(expected)
    assert result.summary["drain_loss"] == summary["drop_off_loss"]


@given(crowded_workloads(overruns=False), st.integers(1, 30), st.integers(1, 8), st.integers(0, 30), st.integers(1, 8))
def test_runs_with_a_reservation_and_an_outage_agree_second_by_second(workload, start, reserved, fails, failed):
    cluster = {
        "nodes": 8,
        "reservations": [{"start": start, "duration": 4, "nodes": reserved}],
        "outages": [{"start": fails, "duration": 6, "nodes": failed}],
    }
    result = simulate(
        workload, cluster=cluster, settings={"metrics.drain": {"threshold": 7, "large": 4, "lookback": 9}}
    )
    summary, table, blocks = analyze_drains(result).summary, result.schedule, result.schedule.blocks
    seconds = range(int(table["end"].max()) + 1)
    use = [table["nodes"][(table["start"] <= second) & (second < table["end"])].sum() for second in seconds]
    closed = [len({n for b in blocks if b.start <= s < b.end for n in b.node_ids or range(8)}) for s in seconds]
    rows = sorted(summary["by_reservation"] + summary["by_job"], key=lambda row: row["start"])
    assert len(summary["by_job"]) == np.sum(table["nodes"] > 4)
    expected = drains_by_seconds(use, closed, [int(row["start"]) for row in rows], 7, 9)
    assert [round(row["drain_node_hours"] * H, 6) if row["counted"] else None for row in rows] == expected


@pytest.mark.parametrize(
    ("name", "nodes", "loss", "left_out", "large_jobs"),
    [
        ("csv/lumos-theta-2023.csv.gz", 4392, 0.0712, 13, 842),
        ("alcf/ANL-ALCF-DJC-MIRA_20200101_20201231.csv.gz", 49152, 0.0347, 2, 46),
    ],
)
def test_real_logs(shared, name, nodes, loss, left_out, large_jobs):
    log = read_trace(shared / "traces" / name)
    summary = analyze_drains(log, {"cluster.nodes": nodes}).summary
    found = summary["drain_node_hours"] * H, summary["drop_off_loss"], summary["large_jobs"], left_out
    start = log["recorded_start"]
    assert found == pytest.approx(drains_by_walking(start, start + log["run"], log["nodes"], 0.95 * nodes, 0.2 * nodes))
    assert round(summary["drop_off_loss"], 4) == loss
    assert (summary["large_jobs_left_out"], len(summary["by_job"])) == (left_out, large_jobs)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_study_s_findings_hold_on_a_cori_like_machine(seed):
    large = analyze_drains(run(example_config("drain-cori"), {"seed": seed})).summary
    reserved = large["reservations"]
    assert reserved["drain_node_hours"] / reserved["count"] > large["drain_node_hours"] / large["large_jobs"]
    ordering = example_config("drain-ordering")
    reverse = {"policy.order": f"{ordering.parent / 'large_job_orders.py'}:smallest_first", "seed": seed}
    assert run(ordering, {"seed": seed}).summary["drain_loss"] < run(ordering, reverse).summary["drain_loss"]


def test_the_shaded_area_is_the_drain():
    figure = drain_figure(analyze_drains(run(example_config("drain-example"))))
    outlines = (layer.get_paths()[0].vertices.T for layer in figure.axes[0].collections)
    assert [abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in outlines] == [39, 9]  # the shoelace formula


def test_the_tables_as_frames():
    analysis = analyze_drains(run(example_config("drain-example")))
    assert analysis.jobs[["job_id", "drain_node_hours"]].to_numpy().tolist() == [[4, 9]]
    assert analysis.users["node_hours"].tolist() == [20]
    assert analysis.reservations["drain_node_hours"].tolist() == []
