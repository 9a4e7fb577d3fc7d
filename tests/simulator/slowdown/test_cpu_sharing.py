import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from simulator import Policy, load_result, run, simulate
from simulator.config.examples import example_config
from simulator.report.cpu_plot import cpu_figures
from tests.simulator.slowdown.support import cluster, cpu_jobs, naive_work, spells, threads_by_node
from workloads import InputError, Workload

HOUR = 3600


class Renicing(Policy):
    """Starts whatever fits, at the job's own nice value."""

    def schedule(self, system):
        for job in system.waiting:
            if system.planner.fits(job):
                system.start(job, nice=job.nice)


def ends(result):
    return result.jobs.sort_values("job_id")["end"].tolist()


def cpu(**options):
    return {"model": "cpu", **options}


def test_demand_15_percent_over_takes_15_percent_longer():
    result = simulate(cpu_jobs(*[(0, 100, 1, 0.92)] * 5), cluster=cluster(4, 5))
    assert ends(result) == pytest.approx([115] * 5)
    assert result.jobs["cpu_time"].tolist() == pytest.approx([92] * 5)
    assert result.summary["cpu_utilization"] == pytest.approx(1)
    assert result.summary["cpu_sharing"]["overloaded_share"] == 1
    assert result.summary["cpu_sharing"]["mean_slowdown"] == pytest.approx(1.15)


@pytest.mark.parametrize(("efficiency", "slots", "cores"), [(0.8, 5, 4), (2 / 3, 3, 2), (0.1, 30, 3)])
def test_demand_equal_to_the_cores_is_no_overload(efficiency, slots, cores):
    result = simulate(cpu_jobs(*[(0, 70, 1, efficiency)] * slots), cluster=cluster(cores, slots))
    assert ends(result) == [70] * slots
    assert result.summary["cpu_sharing"]["overloaded_share"] == 0


def test_one_core_is_processor_sharing():
    # Alone until 2; two jobs until 4; three until 7, when the third has had its 1 s; two until 11; alone until 15.
    result = simulate(cpu_jobs((0, 10, 1, 1), (2, 4, 1, 1), (4, 1, 1, 1)), cluster=cluster(1, 100_000))
    assert ends(result) == pytest.approx([15, 11, 7])
    assert result.summary["cpu_sharing"]["overloaded_share"] == pytest.approx(9 / 15)


def test_nice_weights_divide_a_core():
    # Weights 1 and 0.8 give shares of 5/9 and 4/9.
    result = simulate(cpu_jobs((0, 50, 1, 1), (0, 50, 1, 1), nice=[0, 1]), Renicing(), cluster=cluster(1, 2))
    assert ends(result) == pytest.approx([90, 100])


def test_a_niced_job_gets_what_the_others_leave():
    jobs = cpu_jobs((0, 100, 1, 0.75), (0, 10, 1, 1), nice=[0, 19])
    assert ends(simulate(jobs, Renicing(), cluster=cluster(1, 2))) == pytest.approx([100, 40])


def test_a_parallel_job_goes_at_the_pace_of_its_slowest_node():
    jobs = cpu_jobs((0, 100, 2, 1), (0, 500, 1, 0.5), nodes=[2, 1])
    result = simulate(jobs, cluster=cluster(1, 2, nodes=2))
    assert ends(result) == pytest.approx([150, 550])
    assert result.jobs["cpu_time"].tolist() == pytest.approx([200, 250])


def test_a_job_on_whole_nodes_does_not_slow_itself():
    jobs = Workload.from_columns({"submit": [0], "run": [100], "nodes": [2]})
    result = simulate(jobs, cluster=cluster(12, 16, nodes=2))
    assert ends(result) == [100]
    assert result.summary["cpu_utilization"] == pytest.approx(1)


def test_phases_are_measured_in_work():
    # Both are busy for 10 s of work, which takes 20 s; then idle for 5 s; then busy for their last 5 s of work.
    cycle = [{"efficiency": 1, "length": 10}, {"efficiency": 0, "length": 5}]
    result = simulate(cpu_jobs(*[(0, 20, 1, 0)] * 2), cluster=cluster(1, 2), slowdown=cpu(efficiency={"cycle": cycle}))
    assert ends(result) == pytest.approx([35, 35])
    assert result.jobs["cpu_time"].tolist() == pytest.approx([15, 15])
    assert result.summary["cpu_sharing"]["overloaded_share"] == pytest.approx(30 / 35)


def test_random_phases_keep_the_logs_efficiency_and_overload_a_node_that_it_would_not():
    jobs, model = cpu_jobs(*[(0, 2000, 1, 0.5)] * 2), cpu(efficiency={"phase": 1})
    result = simulate(jobs, cluster=cluster(1, 2), slowdown=model)
    assert result.jobs["cpu_time"].tolist() == pytest.approx([1000, 1000], rel=0.07)
    # Both are busy in a quarter of the states, which last twice as long: 0.5 / 1.25.
    assert result.summary["cpu_sharing"]["overloaded_share"] == pytest.approx(0.4, abs=0.04)
    undisturbed = simulate(jobs, cluster=cluster(2), slowdown=model)
    assert undisturbed.jobs["cpu_time"].tolist() == pytest.approx(result.jobs["cpu_time"].tolist())


def test_efficiencies_come_by_queue_from_a_range_a_file_or_the_log(tmp_path):
    (tmp_path / "h.csv").write_text("efficiency,weight\n0.2,3\n0.6,1\n")
    jobs = cpu_jobs(*[(0, 1, 1, 0.9)] * 900, queue=["a", "b", "c"] * 300)
    model = cpu(by_queue={"a": {"between": [0.4, 0.6]}, "b": {"histogram": str(tmp_path / "h.csv")}})
    by_queue = simulate(jobs, cluster=cluster(900), slowdown=model).jobs.groupby("queue")["cpu_time"]
    assert by_queue.mean().tolist() == pytest.approx([0.5, 0.3, 0.9], abs=0.03)
    assert by_queue.min().tolist() == pytest.approx([0.4, 0.2, 0.9], abs=0.01)


def test_missing_and_impossible_cpu_times_are_counted():
    jobs = cpu_jobs((0, 10, 1, np.nan), (0, 10, 1, 3))
    result = simulate(jobs, cluster=cluster(4), slowdown=cpu(unknown=0.3))
    assert result.jobs["cpu_time"].tolist() == pytest.approx([3, 10])
    warnings = " ".join(result.summary["warnings"])
    assert "1 jobs have no CPU time" in warnings
    assert "1 jobs have more CPU time" in warnings


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"efficiency": 80}, "slowdown.efficiency"),
        ({"efficiency": "logs"}, "unknown choice"),
        ({"efficiency": {"values": [1], "between": [0, 1]}}, "only one of"),
        ({"efficiency": {"values": [1], "weights": [1, 2]}}, "one number for each"),
        ({"efficiency": {"phase": 0}}, "longer than 0"),
        ({"efficiency": {"phase": 0.001}}, "too many"),
        ({"by_queue": {"analysys": 0.5}}, "no job is in the queue 'analysys'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        simulate(cpu_jobs((0, 1e6, 1, 1), queue=["analysis"]), cluster=cluster(1), slowdown=cpu(**options))


def test_the_survey_counts_long_spells_with_room_for_a_job_and_the_system():
    # Of 32 cores, 20 are idle for 9 h and 10 for 3 h more: room for one job for 12 h, and a second for 9 h.
    # Then 8 are idle, one too few, for 10 h; and 20 for only 7 h.
    rows = [(0, 9, 12), (9, 3, 22), (12, 10, 24), (22, 7, 12)]
    jobs = cpu_jobs(*[(start * HOUR, length * HOUR, 32, busy / 32) for start, length, busy in rows])
    section = simulate(jobs, cluster=cluster(32), slowdown="cpu").summary["cpu_sharing"]
    assert section["idle_spells"] == 2
    assert section["idle_spell_core_hours"] == pytest.approx(8 * (12 + 9))
    assert section["idle_spell_gain"] == pytest.approx(168 / (108 + 66 + 240 + 84))


def test_the_window_restricts_the_section():
    jobs = cpu_jobs((0, 10, 1, 1), (0, 10, 1, 1), (30, 10, 1, 1))
    section = simulate(jobs, cluster=cluster(1, 2), settings={"metrics.window.start": 15}).summary["cpu_sharing"]
    assert section["overloaded_share"] == pytest.approx(5 / 25)
    assert section["max_slowdown"] == 1


def test_lumped_placement_defeats_the_dice_and_a_load_threshold_mends_it():
    def slowed(**changes):
        changes = {f"cluster.{key}": value for key, value in changes.items()}
        return run(example_config("slots-lumped"), changes).summary["cpu_sharing"]["slowed_job_share"]

    assert slowed() == 0.5
    assert slowed(placement="spread") == 0
    assert slowed(load_threshold=0.75) == 0


def test_plots_come_from_a_stored_result(tmp_path):
    simulate(cpu_jobs(*[(0, 100, 1, 1)] * 5), cluster=cluster(4, 5)).save(tmp_path / "out")
    figures = cpu_figures(load_result(tmp_path / "out"))
    used, unmet = (area.get_paths()[0].vertices[:, 1] for area in figures["cpu_use"].axes[0].collections)
    assert (set(used), set(unmet)) == ({0, 4}, {4, 5})
    assert set(figures["cpu_slowdown"].axes[0].lines[0].get_xdata()) == {1.25}
    assert cpu_figures(simulate(cpu_jobs((0, 1, 1, 1)), cluster={"nodes": 1})) == {}


@settings(max_examples=60)
@given(
    rows=st.lists(
        st.tuples(
            st.integers(0, 10),
            st.integers(0, 10),
            st.integers(1, 7),
            st.sampled_from([0, 0.3, 0.5, 1]),
            st.integers(0, 6),
        ),
        min_size=1,
        max_size=12,
    ),
    policy=st.sampled_from(["easy", "conservative", "sjf", None]),
)
def test_rates_match_a_naive_account_and_no_node_gives_more_than_it_has(rows, policy):
    jobs = cpu_jobs(*[row[:4] for row in rows], nice=[row[4] for row in rows])
    result = simulate(jobs, policy or Renicing(), cluster=cluster(2, 5, nodes=3))
    schedule = result.schedule
    efficiency, nice = np.array(rows)[schedule["job_id"] - 1, 3:].T
    assert naive_work(schedule, efficiency, nice * (policy is None)) == pytest.approx(schedule["run"], abs=1e-5)
    assert schedule["cpu_time"] == pytest.approx(schedule["run"] * schedule["cores"] * efficiency, abs=1e-6)
    assert result.summary["cpu_utilization"] <= 1 + 1e-8
    threads = threads_by_node(schedule)
    assert all(threads[running].sum(axis=0).max() <= 5 for _, running in spells(schedule))


def test_the_model_also_measures_a_machine_of_whole_nodes():
    result = simulate(cpu_jobs((0, 100, 6, 0.5)), cluster={"nodes": 2, "cores_per_node": 4}, slowdown="cpu")
    assert result.summary["cpu_utilization"] == pytest.approx(3 / 8)
