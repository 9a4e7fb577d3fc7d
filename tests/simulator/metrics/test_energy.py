"""Energy, and nodes that sleep."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from simulator import Simulation, load_result, run, simulate
from simulator.cluster.allocations import parse_node_ranges
from tests.support import crowded_workloads, jobs, starts
from workloads import InputError, read_trace

HOUR = 3600
POWER = {"idle": 100, "busy": 300}
STATES = {"asleep": 10, "shutdown": 120, "boot": 150, "sleep_after": 3, "shutdown_time": 2, "boot_time": 4}
SHARED = {"shared": True, "groups": [{"nodes": 3, "cores": 2}, {"nodes": 5, "cores": 4, "power": {"busy": 500}}]}
# On 2 nodes: 400 W for the first hour, and 600 W for the second.
TWO_HOURS = jobs([0, HOUR], [2 * HOUR, HOUR], [1, 1])


def energy_of(workload=TWO_HOURS, power=POWER, **energy):
    return simulate(workload, cluster={"nodes": 2, "power": power}, settings={"energy": energy}).summary["energy"]


def test_a_worked_case_with_a_constant_price_and_carbon():
    energy = energy_of(price=0.25, carbon=400)
    expected = {"joules": 3.6e6, "mean_watts": 500, "peak_watts": 600, "cost": 0.25, "carbon": 0.4}
    assert {key: energy[key] for key in expected} == pytest.approx(expected)


def test_the_draw_is_linear_in_the_cores_and_gpus_in_use():
    power = POWER | {"gpu_idle": 20, "gpu_busy": 220}
    cluster = {"shared": True, "groups": [{"nodes": 1, "cores": 8, "gpus": 4, "power": power}]}
    energy = simulate(jobs([0], [10], [1], cores=[2], gpus=[3]), cluster=cluster).summary["energy"]
    assert energy["joules"] == 10 * (100 + 200 * 2 / 8 + 20 + 3 * 220)


def test_a_window_limits_the_energy():
    window = {"metrics.window": {"start": "30m", "end": "90m"}}
    assert (
        simulate(TWO_HOURS, cluster={"nodes": 2, "power": POWER}, settings=window).summary["energy"]["joules"] == 1.8e6
    )


@pytest.mark.parametrize(
    ("price", "cost"),
    [
        ({"steps": {0: 1, "90m": 3}}, 0.4 + 0.3 + 0.9),
        ({"steps": {"15m": -1, "30m": 2}, "every": "1h"}, 0.75 * 2 - 0.25),
    ],
)
def test_a_price_may_change_and_repeat(price, cost):
    assert energy_of(price=price)["cost"] == pytest.approx(cost)


def test_a_dated_tariff_comes_from_a_file_beside_the_config_and_survives_storing(tmp_path):
    (tmp_path / "log.csv").write_text("submit,run,nodes\n2025-03-03T08:00:00,7200,1\n")
    (tmp_path / "price.csv").write_text("time;price\n2025-03-03 00:00;0,5\n2025-03-03 09:00;1,5\n", "utf-16")
    (tmp_path / "c.yaml").write_text(
        "workload: {trace: log.csv, timezone: Europe/Berlin}\n"
        "energy: {price: {csv: price.csv}, carbon: {steps: {0: 9}}}\n"
        "cluster: {nodes: 1, power: {idle: 0, busy: 1000, sleep_after: never}}"
    )
    run(tmp_path / "c.yaml").save(tmp_path / "out")
    assert run(load_result(tmp_path / "out").config).summary["energy"]["cost"] == pytest.approx(2)


def test_measured_joules_take_the_place_of_a_job_s_modelled_draw():
    workload = TWO_HOURS.with_columns(recorded_energy=[0, 250 * HOUR])
    assert (energy_of(workload)["joules"], energy_of(workload)["measured_share"]) == ((400 + 550) * HOUR, 1 / 3)
    assert energy_of(workload, measured=False)["joules"] == 1000 * HOUR
    absurd = simulate(workload.with_columns(recorded_energy=[1e12, 0]), cluster={"nodes": 2, "power": POWER})
    assert "far from what their nodes draw" in absurd.summary["warnings"][0]


def test_without_watts_the_energy_is_the_measured_one_if_that_covers_the_work():
    assert energy_of(TWO_HOURS.with_columns(recorded_energy=[700, 200]), None)["joules"] == pytest.approx(900)
    assert "energy" not in simulate(TWO_HOURS.with_columns(recorded_energy=[700, 0]), cluster={"nodes": 2}).summary


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"power": {"idle": 5}}, "both `idle` and `busy`"),
        ({"power": {"idle": 5, "busy": 4}}, "below the idle"),
        ({"power": None, "price": 1}, "energy.price needs watts"),
        ({"price": {"steps": {"1h": 1}}}, "first step comes after"),
        ({"price": {"steps": {0: 1, "2d": 2}, "every": "1d"}}, "within one period"),
        ({"price": {"csv": "missing.csv"}}, "missing.csv"),
        ({"price": {}}, "either `steps`"),
        ({"price": float("inf")}, "finite"),
    ],
)
def test_bad_settings_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        energy_of(**given)


def test_a_worked_case_of_sleep():
    # The node shuts down from 13 to 15, sleeps until 20 and boots until 24. Job 3 finds it shutting down, until 39.
    result = simulate(jobs([0, 20, 38], [10, 10, 1], [1] * 3), cluster={"nodes": 1, "power": POWER | STATES})
    assert (starts(result), result.jobs["boot"].tolist()) == ([0, 24, 43], [0, 4, 5])
    energy = result.summary["energy"]
    assert energy["joules"] == 21 * 300 + 2 * (3 * 100 + 2 * 120 + 4 * 150) + 5 * 10
    assert energy["saved_by_sleep"] == 21 * 300 + 23 * 100 - energy["joules"]
    assert (energy["boots"], energy["asleep_share"], energy["mean_boot_wait"]) == (2, 5 / 44, 3)


@pytest.mark.parametrize("cluster", [{"nodes": 2}, {"nodes": 2, "shared": True}])
def test_a_job_takes_a_node_that_is_awake_before_one_that_sleeps(cluster):
    result = simulate(jobs([0, 0, 20], [1, 20, 5], [1] * 3), cluster=cluster | {"power": POWER | STATES})
    assert (starts(result), result.jobs["node_ids"].tolist()) == ([0, 0, 20], ["0", "1", "1"])


def test_a_boot_counts_against_neither_the_limit_nor_slowed_work():
    cluster = {"groups": [{"nodes": 1, "speed": 0.5}], "power": POWER | STATES}
    workload = jobs([0, 20], [1, 10], [1, 1], limit=[5, 20])
    table = simulate(workload, cluster=cluster, settings={"limits.overrun": "kill"}).jobs
    assert table.loc[1, ["start", "end", "state"]].tolist() == [24, 44, "completed"]


def test_slurm_does_not_count_a_boot_against_the_limit():
    cluster = {"nodes": 1, "power": POWER | {"sleep_after": 5, "boot_time": 300}}
    workload = jobs([0, 20], [1, 600], [1, 1], limit=[60, 600])
    table = simulate(workload, {"name": "slurm", "over_time_limit": 0}, cluster=cluster).jobs
    assert table.loc[1, ["start", "end", "state"]].tolist() == [320, 920, "completed"]


def test_a_job_whose_node_fails_as_it_boots_has_done_no_work():
    cluster = {"nodes": 1, "power": POWER | STATES, "outages": [{"start": 22, "duration": 1}]}
    table = simulate(jobs([0, 20], [1, 10], [1, 1]), cluster=cluster).jobs
    assert table[["start", "end", "work"]].to_numpy()[1:].tolist() == [[22, 22, 0], [24, 34, 10]]


def test_a_fork_sleeps_as_its_parent_does():
    parent = Simulation(jobs([0, 0, 20, 40], [1, 20, 5, 5], [1] * 4), cluster={"nodes": 2, "power": POWER | STATES})
    parent.run(10)
    assert parent.fork().result().summary == parent.result().summary


def second_by_second(result):
    """The machine's watts in each second, from a state machine for each node that sees only jobs.csv."""
    table, watts = result.jobs, 0
    seconds = range(int(table["submit"].min()), int(table["end"].max()) + 1)
    rows = [(row, [n for span in parse_node_ranges(row.node_ids) for n in range(*span)]) for row in table.itertuples()]
    groups = [group for group in result.schedule.cluster.groups for _ in range(group.nodes)]
    for node, group in enumerate(groups):
        mine = [(row, row.cores / len(nodes)) for row, nodes in rows if node in nodes]
        state, since, drawn = "on", seconds[0], []
        for now in seconds:
            held = any(row.start - row.boot <= now < row.end or row.start - row.boot == now for row, _ in mine)
            if state == "on" and (held or any(row.end == now for row, _ in mine)):
                since = now
            if state == "on" and now - since >= STATES["sleep_after"]:
                state, since = "shutdown", now
            if state == "shutdown" and now - since >= STATES["shutdown_time"]:
                state = "asleep"
            if state == "asleep" and held:
                state, since = "boot", now
            if state == "boot" and now - since >= STATES["boot_time"]:
                state, since = "on", now
            running = [cores for row, cores in mine if row.start <= now < row.end or row.start == now]
            assert state == "on" or not running, f"a job runs on node {node} at {now}, in the state {state}"
            cores = sum(cores for row, cores in mine if row.start <= now < row.end)
            busy = group.power.busy if group.power else POWER["busy"]
            drawn.append(STATES.get(state, 100 + (busy - 100) * cores / group.cores))
        watts += np.array(drawn[:-1])
    return watts


@settings(max_examples=40)
@given(workload=crowded_workloads(most_jobs=12), policy=st.sampled_from(["easy", "conservative"]), shared=st.booleans())
def test_no_job_runs_on_a_sleeping_node_and_the_energy_equals_a_count(workload, policy, shared):
    workload = workload.with_columns(submit=workload["submit"] * 4, cores=workload["nodes"])
    cluster = (SHARED if shared else {"nodes": 8}) | {"power": POWER | STATES}
    price = {"steps": {0: 1, 5: 7}, "every": 12}
    result = simulate(workload, policy, cluster=cluster, settings={"energy.price": price})
    watts, energy = second_by_second(result), result.summary["energy"]
    assert (energy["joules"], energy["peak_watts"]) == pytest.approx((watts.sum(), watts.max(initial=0)))
    assert energy["cost"] == pytest.approx(watts @ np.where(np.arange(len(watts)) % 12 < 5, 1, 7) / 3.6e6)


@settings(max_examples=30)
@given(workload=crowded_workloads(), policy=st.sampled_from(["easy", "conservative", "slurm"]), shared=st.booleans())
def test_with_instant_boots_the_schedule_is_that_without_sleep(workload, policy, shared):
    workload = workload.with_columns(submit=workload["submit"] * 3, cores=workload["nodes"])
    cluster = SHARED if shared else {"nodes": 8}
    awake, asleep = (
        simulate(workload, policy, cluster=cluster | {"power": POWER | more}) for more in ({}, {"sleep_after": 1})
    )
    assert awake.jobs[["job_id", "start", "end"]].equals(asleep.jobs[["job_id", "start", "end"]])
    saved = awake.summary["energy"]["joules"] - asleep.summary["energy"]["joules"]
    assert saved == pytest.approx(asleep.summary["energy"]["saved_by_sleep"], abs=1e-6)


def test_sleep_on_kth_saves_what_an_independent_trial_found(shared):
    log, batsim = read_trace(shared / "reference/kth.swf.gz"), {"idle": 95, "busy": 190.738}
    sleep = {
        "sleep_after": 300,
        "asleep": 9.75,
        "shutdown_time": 6.1,
        "shutdown": 101,
        "boot_time": 151.5,
        "boot": 125.17,
    }
    awake, asleep = (simulate(log, cluster={"power": batsim | more}).summary for more in ({}, sleep))
    megawatt_hours = [summary["energy"]["joules"] / 3.6e9 for summary in (awake, asleep)]
    assert megawatt_hours == pytest.approx([131.0, 110.3], rel=0.02)
    assert [awake["mean_wait"], asleep["mean_wait"]] == pytest.approx([6835, 6865], rel=0.02)
