import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from simulator import simulate
from simulator.cluster.allocations import parse_node_ranges
from tests.support import crowded_workloads, jobs, starts
from workloads import InputError

POWER = {"idle": 100, "busy": 200}
GROUPS = [{"nodes": 4, "cores": 2}, {"nodes": 4, "cores": 2, "power": {"busy": 150}}]


def capped(workload, watts, base="easy", **cluster):
    policy = {"name": "power-cap", "watts": watts, "base": base}
    return simulate(workload, policy, cluster=(cluster or {"nodes": 8}) | {"power": POWER})


def test_power_is_reserved_for_the_first_job_that_lacks_it():
    # The cap leaves 4 busy nodes. Job 3 ends before job 2 can start, and job 4 would delay it.
    result = capped(jobs([0] * 4, [100, 10, 50, 500], [2, 4, 1, 1]), 1200)
    assert starts(result) == [0, 100, 0, 110]
    assert result.summary["energy"]["peak_watts"] == 1200
    assert result.summary["power_cap"]["delayed_jobs"] == 2


def test_a_job_waits_for_the_cap_to_rise_and_runs_on_when_it_falls():
    result = capped(jobs([0], [80], [4]), {"steps": {0: 1000, 50: 1200}, "every": 100})
    assert starts(result) == [50]
    assert result.summary["power_cap"]["time_over_cap"] == pytest.approx(30 / 130)
    assert "started before it fell" in result.summary["warnings"][0]


def test_a_job_that_the_cap_will_never_allow_is_rejected():
    result = capped(jobs([0, 0, 0], [100, 10, 10], [4, 4, 5]), {"steps": {0: 1200, 50: 1000}})
    assert result.summary["rejected"] == {"needs more power than the cap ever leaves": 2}


def test_a_cap_needs_watts_and_room_above_the_idle_draw():
    with pytest.raises(InputError, match="already counts as 800 W"):
        capped(jobs([0], [1], [1]), 800)
    with pytest.raises(InputError, match="needs watts"):
        simulate(jobs([0], [1], [1]), {"name": "power-cap", "watts": 9}, cluster={"nodes": 1})


BASES = st.sampled_from(["fifo", "easy", "easy-sjbf", "conservative", "slurm", "ceil", "dependencies", "min-min"])
CLUSTERS = st.sampled_from([{"nodes": 8}, {"groups": GROUPS}, {"groups": GROUPS, "shared": True}])


@settings(max_examples=120)
@given(workload=crowded_workloads(most_jobs=12), base=BASES, cluster=CLUSTERS, low=st.integers(8, 15))
def test_no_start_exceeds_the_cap(workload, base, cluster, low):
    workload = workload.with_columns(cores=workload["nodes"])
    result = capped(workload, {"steps": {0: 100 * low, 7: 1600}, "every": 11}, base, **cluster)
    table = result.jobs
    assert len(table) == len(workload)
    per_node = np.array([100] * 4 + [50 if "groups" in cluster else 100] * 4) / (2 if cluster.get("shared") else 1)
    added = np.array(
        [sum(per_node[slice(*span)].sum() for span in parse_node_ranges(ids)) for ids in table["node_ids"]]
    )
    for start in table["start"]:
        running = (table["start"] <= start) & (start < table["end"])
        assert 800 + added[running].sum() <= (100 * low if (start - workload["submit"].min()) % 11 < 7 else 1600)


@settings(max_examples=30)
@given(workload=crowded_workloads(), base=BASES)
def test_a_cap_above_the_peak_changes_nothing(workload, base):
    assert starts(capped(workload, 1600, base)) == starts(simulate(workload, base, cluster={"nodes": 8}))


def test_the_cap_holds_while_nodes_boot():
    power = {"idle": 100, "busy": 200, "boot": 300, "sleep_after": 1, "boot_time": 5}
    cluster = {"nodes": 2, "power": power}
    result = simulate(jobs([0, 50, 50], [1, 9, 9], [1] * 3), {"name": "power-cap", "watts": 601}, cluster=cluster)
    assert result.summary["energy"]["peak_watts"] == 600
    with pytest.raises(InputError, match="already counts as 600 W"):
        simulate(jobs([0], [1], [1]), {"name": "power-cap", "watts": 500}, cluster=cluster)
