import json
from pathlib import Path

import pytest

from simulator.config.examples import example_config

# The worked example, as a log would record it, from 2024-01-01.
LOG = """JobID|User|Submit|Start|End|NNodes|NCPUS|Timelimit|State
1|a|2024-01-01T00:00:00|2024-01-01T00:00:00|2024-01-01T01:00:00|4|4|01:00:00|COMPLETED
2|a|2024-01-01T00:00:00|2024-01-01T00:00:00|2024-01-01T02:00:00|3|3|02:00:00|COMPLETED
3|a|2024-01-01T00:00:00|2024-01-01T00:00:00|2024-01-01T03:00:00|3|3|03:00:00|COMPLETED
4|[red]$x^$|2024-01-01T00:00:00|2024-01-01T03:00:00|2024-01-01T05:00:00|10|10|02:00:00|COMPLETED
"""
RULES = ("--threshold", 9, "--large", 5)


@pytest.fixture
def log(schedsim):
    Path("log.txt").write_text(LOG)
    return "log.txt"


@pytest.fixture
def folder(schedsim, log):
    schedsim("run", "--trace", log, "--out", "out", "--no-report")
    return "out"


def test_a_log_and_its_replay_give_the_worked_figures(schedsim, log, folder):
    recorded, simulated = (json.loads(schedsim("drain", source, *RULES, "--json").stdout) for source in (log, folder))
    for document in (recorded, simulated):
        figures = [document[key] for key in ("drain_node_hours", "drop_off_ratio", "drop_off_loss", "large_jobs")]
        assert figures == [9, 20 / 9, 9 / 48, 1]
    assert recorded["idle"] is None
    assert simulated["idle"]["by_subject"] == [{"cause": "job_drain", "subject": 4, "node_hours": 11}]


def test_a_run_s_own_rules_are_the_defaults(schedsim):
    schedsim("run", example_config("drain-example"), "--out", "out", "--no-report")
    assert "18.75%" in schedsim("drain", "out").stdout


def test_dates_restrict_the_drains_and_the_idle_time(schedsim, folder):
    document = json.loads(schedsim("drain", folder, *RULES, "--start", "2024-01-01T02:00", "--json").stdout)
    assert (document["drain_node_hours"], document["idle"]["idle_node_hours"]) == (6, 7)


def test_a_log_s_reservations_come_from_a_config_or_from_slurm(schedsim, log):
    Path("site.yaml").write_text("cluster: {reservations: [{start: 2024-01-01T02:00, duration: 1h, nodes: 7}]}")
    Path("reservations.txt").write_text(
        "Name|TRES|TimeStart|TimeEnd\nm|cpu=7|2024-01-01T02:00:00|2024-01-01T03:00:00\n"
    )
    for option in (("--config", "site.yaml"), ("--slurm-reservations", "reservations.txt")):
        document = json.loads(schedsim("drain", log, *RULES, *option, "--json").stdout)
        assert (document["drain_node_hours"], document["reservations"]["drain_node_hours"]) == (0, 3)


def test_names_stay_text_and_the_plot_is_written(schedsim, log, folder):
    assert "[red]$x^$" in schedsim("drain", log, *RULES, "--plot", "drain.png").stdout
    assert Path("drain.png").read_bytes().startswith(b"\x89PNG")
    assert "Job 4 of user [red]$x^$ (10 nodes, limit 2.0 h) waited 3.0 h." in schedsim("explain", folder, 4).stdout


def test_no_large_job_is_no_error(schedsim, log):
    document = json.loads(schedsim("drain", log, "--large", 10, "--plot", "drain.svg", "--json").stdout)
    assert (document["large_jobs"], document["drop_off_loss"], document["drop_off_ratio"]) == (0, 0, None)
    assert "Drop-off loss" in schedsim("drain", log, "--large", 10).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("drain", "log.txt", "--threshold", 11), "more than the 10 nodes"),
        (("drain", "log.txt", "--sample", "often"), "is not a duration"),
        (("drain", "log.txt", "--large", "inf"), "must be a number of nodes"),
        (("drain", "log.txt", "--qos", "regular"), "It records none"),
        (("drain", "log.txt", "--start", "2025-01-01"), "lies outside"),
        (("drain", "missing.swf"), "missing.swf"),
        (("drain", "out", "--nodes", 20), "A run has its own"),
        (("explain", "out", 99), "No job '99' ran"),
        (("explain", "log.txt", 4), "replay it with `schedsim run` first"),
    ],
)
def test_bad_input(schedsim, folder, arguments, message):
    assert message in schedsim(*arguments, status=2).stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: Path("log.txt").write_text(LOG.replace("|a|", "|b|")), "has changed since the run"),
        (lambda: Path("log.txt").unlink(), "cannot be replayed without its input"),
        (lambda: _edit("out/config.yaml", "policy: easy", "policy: {name: easy, order: largest}"), "in place of job 1"),
    ],
)
def test_a_run_that_cannot_be_reproduced_is_not_explained(schedsim, folder, change, message):
    change()
    assert message in schedsim("explain", folder, 4, status=2).stderr
    drained = schedsim("drain", folder, *RULES, "--json")
    assert message in drained.stderr
    assert (json.loads(drained.stdout)["idle"], json.loads(drained.stdout)["drain_node_hours"]) == (None, 9)
    assert not schedsim("drain", folder, "--no-idle").stderr


def test_a_long_timeline_is_folded(schedsim):
    Path("queue.yaml").write_text("{workload: {jobs: [{nodes: 1, run: 60, repeat: 500}]}, cluster: {nodes: 1}}")
    schedsim("run", "queue.yaml", "--out", "out", "--no-report")
    assert len(schedsim("explain", "out", 500).stdout.splitlines()) < 60
    assert len(schedsim("explain", "out", 500, "--all").stdout.splitlines()) > 500
    timeline = json.loads(schedsim("explain", "out", 500, "--json").stdout)["timeline"]
    assert [spell["first_in_line"] for spell in timeline] == [*range(2, 501), None]


def _edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def test_lengths_counts_and_the_loss_of_each(schedsim, log):
    Path("site.yaml").write_text("cluster: {reservations: [{start: 6h, duration: 4h}, {start: 10h, duration: 1h}]}")
    Path(log).write_text(
        LOG + "5|a|2024-01-01T00:00:00|2024-01-01T11:00:00|2024-01-01T12:00:00|8|8|01:00:00|COMPLETED\n"
    )
    document = json.loads(schedsim("drain", log, *RULES, "--config", "site.yaml", "--json").stdout)
    # Jobs use 47 node-hours. Job 4 drains 9 and job 5 none; the two reservations are one, after an empty hour.
    assert (document["total_jobs"], document["mean_length"], document["mean_drain_node_hours"]) == (5, 5400, 4.5)
    assert document["mean_drop_off_loss"] == pytest.approx(9 / 56 / 2)
    assert [job["drop_off_loss"] for job in document["by_job"]] == pytest.approx([9 / 56, 0])
    reservations = document["reservations"]
    assert (reservations["mean_length"], reservations["mean_drop_off_loss"]) == pytest.approx((5 * 3600, 9 / 56))


def test_users_are_ranked_and_one_is_set_against_all_the_others(schedsim, log):
    # After job 4 the machine is empty for an hour: 9 node-hours of drain buy 60.
    Path(log).write_text(
        LOG + "5|b|2024-01-01T00:00:00|2024-01-01T06:00:00|2024-01-01T12:00:00|10|10|06:00:00|COMPLETED\n"
    )
    users = json.loads(schedsim("drain", log, *RULES, "--json").stdout)["by_user"]
    assert {user["user"]: user["rank"] for user in users} == {"b": 1, "[red]$x^$": 2}
    assert "Users, worst ratio first" in schedsim("drain", log, *RULES).stdout
    for option, ratios in (("--user", (60 / 9, 20 / 9)), ("--exclude-user", (20 / 9, 60 / 9))):
        document = json.loads(schedsim("drain", log, *RULES, option, "b", "--json").stdout)
        assert (document["drop_off_ratio"], document["other_users"]["drop_off_ratio"]) == ratios
    assert "Did you mean 'b'" in schedsim("drain", log, "--exclude-user", "bb", status=2).stderr


def test_a_log_that_counts_only_cores_is_told_in_cores(schedsim):
    Path("log.csv").write_text("submit,start,run,limit,cores\n0,0,3600,3600,9\n0,0,7200,7200,1\n0,7200,60,60,10\n")
    text = schedsim("drain", "log.csv").stdout
    assert "Drain core-hours" in text
    assert "node" not in text.partition("The machine is")[0].lower()
