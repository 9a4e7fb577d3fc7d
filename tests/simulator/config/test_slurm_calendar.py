"""A site's reservations and node events, in runs worked by hand."""

import pytest

from simulator.config.loading import dump_config, load_config
from simulator.runs.run import prepare, run_scenario
from tests.simulator.config.slurm_sites import NOON, config_with, dated
from tests.support import starts
from workloads import InputError

CONF = "SelectType=select/cons_tres\nNodeName=n[1-2] CPUs=8\n"
DAY = 86400


def table(header, *rows):
    return "\n".join([header, *("|".join(map(str, row)) for row in rows), ""])


def reservation(start, end, nodes="n2", cpus=8, flags=""):
    return table(
        "Name|TRES|NodeName|TimeStart|TimeEnd|Flags", ["r", f"cpu={cpus}", nodes, NOON + start, NOON + end, flags]
    )


def events(*rows):
    of_cluster = ["", NOON, "Unknown", "", "Cluster Registered TRES"]
    of_nodes = (
        [host, NOON + start, NOON + end if end else "Unknown", state, "repair"] for host, start, end, state in rows
    )
    return table("NodeName|TimeStart|TimeEnd|State|Reason", of_cluster, *of_nodes)


@pytest.fixture
def started(tmp_path):
    def replay(workload, settings=None, **texts):
        scenario = prepare(config_with(tmp_path, settings, "fifo", **{"conf": CONF} | texts), workload)
        return [start - NOON for start in starts(run_scenario(scenario))]

    return replay


def test_a_reservation_is_for_the_jobs_that_name_it_and_not_for_their_users(started):
    jobs = dated([0, 1, 2], [100] * 3, [1] * 3, cores=[8] * 3, user=["ann"] * 3, reservation=["r", "", ""])
    assert started(jobs, reservations=reservation(0, 1000)) == [0, 1, 101]


def test_a_reservation_of_cores_leaves_the_rest_of_its_nodes(started):
    jobs = dated([0, 0], [100] * 2, [2, 1], cores=[12, 1])
    assert started(jobs, reservations=reservation(0, 1000, "n[1-2]", cpus=4)) == [0, 100]


def test_a_reservation_after_the_last_submission_still_holds_jobs_back(started):
    assert started(dated([0], [100], [2], cores=[16]), reservations=reservation(50, 80)) == [80]


@pytest.mark.parametrize(
    ("flag", "first", "held_on"),
    [
        ("DAILY", 0, range(8)),
        ("WEEKLY", 0, [0, 7]),
        ("WEEKDAY", 0, [0, 1, 2, 3, 4, 7]),
        ("WEEKEND", 5, [5, 6]),
        ("DAILY", 99, range(8)),
    ],
)
def test_a_reservation_repeats(started, flag, first, held_on):
    jobs = dated([day * DAY for day in range(8)], [10] * 8, [2] * 8)
    found = started(jobs, reservations=reservation(first * DAY, first * DAY + 600, flags=flag))
    assert found == [day * DAY + 600 * (day in held_on) for day in range(8)]


def test_a_flag_that_is_not_followed_is_named(tmp_path):
    config = config_with(tmp_path, conf=CONF, reservations=reservation(0, 9, flags="FLEX,SPEC_NODES"))
    assert prepare(config, dated([0], [9], [1])).config.slurm.ignored == {"FLEX of reservation r": "on"}


@pytest.mark.parametrize(
    ("state", "ends"), [("DRAIN", [100, 600]), ("DOWN*", [50, 600, 700]), ("IDLE+POWERED_DOWN", [100, 200])]
)
def test_a_drain_lets_jobs_finish_and_a_failure_requeues_them(tmp_path, state, ends):
    config = config_with(tmp_path, None, "fifo", conf=CONF, events=events(("n2", 50, 500, state)))
    result = run_scenario(prepare(config, dated([0, 60], [100, 100], [2, 2])))
    assert sorted(result.jobs["end"] - NOON) == ends


def test_a_log_that_holds_its_failures_is_not_hit_by_them_again(tmp_path):
    config = config_with(tmp_path, conf=CONF, events=events(("n2", 50, 500, "DOWN")))
    [outage] = prepare(config, dated([0], [50], [2], recorded_state=["node_fail"])).config.cluster.outages
    assert outage.jobs == "drain"


@pytest.mark.parametrize(("last_start", "drained_from"), [(0, ["12:01:00"]), (119, ["12:01:00", "12:02:00"])])
def test_a_drain_begins_with_its_order_unless_the_log_shows_a_later_start(tmp_path, last_start, drained_from):
    config = config_with(tmp_path, conf=CONF, events=events(("n1", 60, 900, "DRAIN"), ("n2", 300, 900, "DRAIN")))
    jobs = dated([0], [300 - last_start], [1], recorded_start=[last_start], recorded_hosts=["n2"])
    assert [outage.start[11:19] for outage in prepare(config, jobs).config.cluster.outages] == drained_from


def test_events_of_other_nodes_are_counted_and_unnamed_nodes_stand_in(tmp_path):
    listed, jobs = events(("n1", 0, 50, "DRAIN"), ("x", 0, None, "DRAIN")), dated([0], [10], [1])
    named = prepare(config_with(tmp_path, conf=CONF, events=listed), jobs)
    assert any(line.startswith("1 of 2 node events are left out") for line in named.assumed)
    unnamed = prepare(config_with(tmp_path, {"cluster.nodes": 2}, "fifo", events=listed), jobs)
    assert starts(run_scenario(unnamed)) == [NOON + 50]
    (tmp_path / "stored.yaml").write_text(dump_config(unnamed.config))
    assert load_config(tmp_path / "stored.yaml") == unnamed.config


def test_dumps_as_a_spreadsheet_saves_them(tmp_path):
    listed = "NodeName;TimeStart;TimeEnd;State\nn1;02/01/2024 08:00;13/01/2024 08:00;DRAIN\n"
    qos = "Name;Priority;UsageFactor\nnormal;30.0;1.000000E+00\nhigh;10 000;2.5E+00\n"
    config = prepare(config_with(tmp_path, conf=CONF, events=listed, qos=qos), dated([0], [DAY], [1])).config
    assert [(one.start, one.duration) for one in config.cluster.outages] == [("2024-01-02T08:00:00+00:00", 11 * DAY)]
    assert config.policy["qos"] == {"normal": {"priority": 30}, "high": {"priority": 10_000, "usage_factor": 2.5}}


@pytest.mark.parametrize("usage", ["176019", "176.019", "176 019", "1.76019E+05"])
def test_raw_usage_is_a_whole_number_however_it_is_grouped(tmp_path, usage):
    shares = f"Account|User|RawShares|RawUsage\nlab||1|{usage}\n lab|ann|1|{usage}\n"
    policy = prepare(config_with(tmp_path, conf=CONF, shares=shares), dated([0], [10], [1])).config.policy
    assert [one["usage"] for one in policy["associations"] if "user" in one] == [176_019]


def test_a_count_that_may_be_one_or_a_thousand_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 2: Priority=1\.000 is ambiguous"):
        prepare(config_with(tmp_path, conf=CONF, qos="Name|Priority\nnormal|1.000\n"), dated([0], [10], [1]))
