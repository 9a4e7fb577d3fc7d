import datetime
from collections import Counter

import numpy as np
import pytest

from workloads import InputError, Workload
from workloads.generators import generate
from workloads.transforms import TRANSFORMS, apply_transforms
from workloads.transforms.rows import renamed_dependencies

WEEK = 7 * 86400
SMALL = Workload.from_columns(
    {
        "job_id": [11, 12, 13, 14],
        "submit": [100, 210, 320, 430],
        "run": [250, 0, 100, 40],
        "limit": [300, 60, 200, -1],
        "nodes": [1, 2, 4, 8],
        "user": ["ann", "bob", "ann", "7"],
        "recorded_state": ["completed", "failed", "completed", "timeout"],
        "recorded_start": [100, 350, 350, 450],
        "eligible": [100, 240, 320, 430],
        "deadline": [1100, -1, -1, -1],
        "cpu_time": [125, 0, 400, 0],
        "depends": ["", "afterok:11", "", ""],
    }
)
LARGE = generate({"jobs": 3000}, seed=1)
ONE_OF_EACH = {
    "grow": 1.5,
    "window": {"end": "20d"},
    "filter": {"max_size": 64},
    "scale_load": 1.3,
    "shake": None,
    "resample": None,
    "exact_limits": None,
    "perturb_limits": None,
    "deadlines": None,
    "split": "2h",
    "assign": {"column": "priority", "between": [0, 9]},
    "defaults": {"memory_per_node": "2GB"},
    "submit_limits": {"partitions": {"p": {"default": True, "max_time": "2h"}}},
    "flex": 0.5,
    "flex_backlog": 20,
}


def transformed(workload, *transforms, seed=1):
    return apply_transforms(workload, transforms, seed)


def ids(workload):
    return workload["job_id"].tolist()


@pytest.mark.parametrize("name", TRANSFORMS)
def test_each_transform_repeats_leaves_a_trace_and_spares_its_input(name):
    before = LARGE.to_frame()
    first, again = (transformed(LARGE, {name: ONE_OF_EACH[name]}) for _ in range(2))
    assert first.to_frame().equals(again.to_frame())
    assert not first.to_frame().equals(before)
    assert first.notes or first.skipped
    assert LARGE.to_frame().equals(before)


@pytest.mark.parametrize("seed", range(6))
def test_ids_stay_unique_in_any_order_of_transforms(seed):
    names = ["split", "split", "flex_backlog", "flex_backlog", "resample", "shake"]
    steps = [{name: ONE_OF_EACH[name]} for name in np.random.default_rng(seed).permutation(names).tolist()]
    steps[max(place for place, step in enumerate(steps) if "split" in step)] = {"split": "90m"}
    jobs = transformed(LARGE, *steps)
    assert len(set(map(str, ids(jobs)))) == len(jobs)


def test_adding_a_transform_does_not_change_the_draws_of_another():
    alone = transformed(LARGE, {"flex": 0.5})
    after = transformed(LARGE, {"assign": {"column": "nice", "between": [0, 5]}}, {"flex": 0.5})
    assert np.array_equal(alone["qos"], after["qos"])


def test_window_is_half_open_from_the_first_submit():
    jobs = transformed(SMALL, {"window": {"start": 110, "end": 330}})
    assert ids(jobs) == [12, 13]
    assert (jobs.read, jobs.skipped) == (4, {"submitted outside the window": 2})
    assert jobs["recorded_start"].tolist() == [350, 350]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"start": "2024-01-01"}, [2, 3]),
        ({"start": datetime.date(2024, 1, 1)}, [2, 3]),
        ({"start": "2024-01-01", "timezone": "Europe/Oslo"}, [1, 2, 3]),
        ({"end": "2024-01-01T00:30:00"}, [1, 2]),
    ],
)
def test_window_takes_dates(options, kept):
    new_year = 1704067200
    columns = {"submit": [new_year - 1800, new_year, new_year + 1800], "run": [1] * 3, "nodes": [1] * 3}
    assert ids(transformed(Workload.from_columns(columns, dated=True), {"window": options})) == kept


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"user": "ann"}, [11, 13]),
        ({"user": ["bob", 7]}, [12, 14]),
        ({"user": "ann", "min_size": 2}, [13]),
        ({"user": "ann", "min_size": 2, "exclude": True}, [11, 12, 14]),
        ({"state": ["FAILED", "cancelled"]}, [12]),
        ({"min_run": 40, "max_run": "100s"}, [13, 14]),
        ({"max_run": 0}, [12]),
        ({"max_size": 2}, [11, 12]),
    ],
)
def test_filter(options, kept):
    jobs = transformed(SMALL, {"filter": options})
    assert (ids(jobs), jobs.read) == (kept, 4)


def test_scale_load_moves_what_hangs_on_the_submit_time_and_drops_the_record():
    jobs = transformed(SMALL, {"scale_load": 1.1})
    assert jobs["submit"].tolist() == [100, 200, 300, 400]
    assert jobs["eligible"].tolist() == [100, 230, 300, 400]
    assert np.isnan(jobs["recorded_start"]).all()
    assert any("recorded start dropped" in note for note in jobs.notes)
    assert transformed(SMALL, {"scale_load": 1})["recorded_start"].tolist() == [100, 350, 350, 450]


def test_shake_stays_within_its_amount_and_has_no_drift():
    jobs = transformed(LARGE, {"deadlines": 2}, {"shake": "60s"})
    shifts = jobs["submit"] - LARGE["submit"][jobs["job_id"] - 1]
    assert (shifts.min(), shifts.max()) == (-60, 60)
    assert abs(shifts.mean()) < 4 * 35 / np.sqrt(len(jobs))
    assert np.array_equal(jobs["deadline"], jobs["submit"] + 2 * jobs["limit"])
    assert np.all(np.diff(jobs["submit"]) >= 0)


def test_resample_copies_whole_weeks_of_one_user():
    named = LARGE.with_columns(name=LARGE["job_id"])

    def weeks(jobs):
        found = {}
        for user, submit, name in zip(jobs["user"], jobs["submit"], jobs["name"], strict=True):
            found.setdefault((user, submit // WEEK), set()).add((name, submit % WEEK))
        return found

    old, new = weeks(named), weeks(transformed(named, "resample"))
    assert new != old
    assert all(week in old.values() for week in new.values())


def test_resample_keeps_the_expected_number_of_jobs():
    counts = [len(transformed(LARGE, "resample", seed=seed)) for seed in range(40)]
    assert abs(np.mean(counts) - len(LARGE)) < 4 * np.std(counts) / np.sqrt(40)


def test_resample_keeps_the_pieces_of_a_copy_together():
    jobs = transformed(LARGE, {"split": "4h"}, "resample")
    later = np.flatnonzero(jobs["depends"] != "")
    before = [int(text.removeprefix("afterany:")) - 1 for text in jobs["depends"][later]]
    assert len(later) > 100
    assert np.array_equal(jobs["part_of"][later], jobs["part_of"][before])
    assert np.array_equal(jobs["submit"][later], jobs["submit"][before])


def test_limits():
    assert transformed(SMALL, "exact_limits")["limit"].tolist() == [250, 1, 100, 40]
    assert transformed(SMALL, {"perturb_limits": {"low": 2, "high": 2}})["limit"].tolist() == [600, 120, 400, 80]
    halved = transformed(SMALL, {"perturb_limits": {"low": 0.5, "high": 0.5, "base": "run"}})
    assert halved["limit"].tolist() == [125, 1, 50, 20]
    assert halved.notes["perturbed limit is shorter than the run time"] == 3
    assert np.mean(transformed(LARGE, {"perturb_limits": 3})["limit"] / LARGE["limit"]) == pytest.approx(2, abs=0.05)


def test_deadlines():
    jobs = transformed(SMALL, {"deadlines": {"factor": 2, "slack": 5, "where": {"min_size": 2}}})
    assert jobs["deadline"].tolist() == [1100, 210 + 120 + 5, 320 + 400 + 5, 430 + 80 + 5]


def test_split():
    jobs = transformed(SMALL, {"split": {"length": 100, "where": {"user": "ann"}}})
    assert ids(jobs) == ["11-1", "11-2", "11-3", "12", "13", "14"]
    assert jobs["run"].tolist() == [100, 100, 50, 0, 100, 40]
    assert jobs["limit"].tolist()[:5] == [100, 100, 100, 60, 200]
    assert jobs["cpu_time"].tolist()[:3] == [50, 50, 25]
    assert jobs["part_of"].tolist() == ["11", "11", "11", "", "", ""]
    assert jobs["depends"].tolist() == ["", "afterany:11-1", "afterany:11-2", "afterok:11-3", "", ""]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("afterok:1:2,afterany:3", "afterok:a:b"),
        ("afterok:3?afterany:2", "afterany:b"),
        ("after:1+5,singleton", "after:a+5,singleton"),
        ("afterok:2(unfulfilled)", "afterok:b(unfulfilled)"),
        ("afterok:9+0", "afterok:c"),
        ("(null)", ""),
    ],
)
def test_dependencies_are_renamed(before, after):
    assert renamed_dependencies(before, {"1": "a", "2": "b", "9+0": "c"}.get) == after


def test_assign():
    def assigned(workload, **options):
        return transformed(workload, {"assign": options})

    assert assigned(SMALL, column="memory", value="2GB")["memory"].tolist() == [2048] * 4
    assert assigned(SMALL, column="qos", value="hi", where={"user": "ann"})["qos"].tolist() == ["hi", "", "hi", ""]
    assert assigned(SMALL, column="efficiency", value=0.5)["cpu_time"].tolist() == [125, 0, 200, 160]
    assert Counter(assigned(LARGE, column="sensitivity", value=0, share=0.3)["sensitivity"]) == {0: 900, 1: 2100}
    assert set(assigned(LARGE, column="nice", between=[-1, 1])["nice"]) == {-1, 0, 1}
    queues = assigned(LARGE, column="queue", values=["a", 2], weights=[3, 1])["queue"]
    assert np.mean(queues == "2") == pytest.approx(0.25, abs=0.03)


def test_flex_shares_are_nested_among_the_eligible():
    eligible = (LARGE["limit"] > 7200) & (LARGE["nodes"] <= 25)
    smaller = np.zeros(len(LARGE), dtype=bool)
    for share in (0, 0.1, 0.5, 1):
        jobs = transformed(LARGE, {"flex": share})
        chosen = jobs["qos"] == "flex"
        assert chosen.sum() == round(share * eligible.sum())
        assert np.all((smaller <= chosen) & (chosen <= eligible))
        assert np.array_equal(jobs["min_limit"] == 7200, chosen)
        assert np.array_equal(jobs["checkpoint"] == 300, chosen)
        smaller = chosen


def test_flex_backlog():
    jobs = transformed(SMALL, {"flex_backlog": {"jobs": 2, "size": 3, "length": "5h", "every": 150}})
    assert ids(jobs) == [11, 15, 12, 16, 13, 14]
    added = jobs.take(jobs["qos"] == "flex")
    assert [added[name].tolist() for name in ("submit", "nodes", "run")] == [[100, 250], [3, 3], [18000, 18000]]
    assert "recorded_start" not in jobs.columns


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"scale_lod": 2}, r"workload.transforms\[1\].scale_lod: .*Did you mean 'scale_load'"),
        ({"shake": {"amont": 2}}, r"workload.transforms\[1\].shake.amont: .*Did you mean 'amount'"),
        ({"filter": {"usr": 2}}, r"workload.transforms\[1\].filter.usr: .*Did you mean 'user'"),
        ({"scale_load": 0}, r"workload.transforms\[1\].scale_load.factor"),
        ("scale_load", "'factor' is required"),
        ({"shake": 1, "resample": None}, "expected one transform"),
        (3, "expected one transform"),
        ({"exact_limits": 2}, "no options"),
        ("filter", "give a condition"),
        ({"filter": {"user": "anne", "exclude": True}}, "Did you mean 'ann'"),
        ({"filter": {"queue": "debug"}}, "does not record"),
        ({"filter": {"min_size": 99}}, "no job is left"),
        ({"window": {"start": "1d"}}, "no job was submitted then"),
        ({"window": {"start": "2024-01-01"}}, "no dates"),
        ({"window": {"start": 9, "end": 9}}, "end must come after"),
        ("resample", "Or use shake"),
        ({"split": 0}, "at least 1 s"),
        ({"perturb_limits": 0.5}, "below low"),
        ({"flex": {"share": 1, "min_limit": 300}}, "must be less than min_limit"),
        ({"flex": 0.5}, "no job has a limit above"),
        ({"flex_backlog": 10**10}, "the limit is"),
        ({"assign": {"column": "memry", "value": 1}}, "Did you mean 'memory'"),
        ({"assign": {"column": "memory", "value": "lots"}}, "not a memory size"),
        ({"assign": {"column": "qos", "between": ["a", "b"]}}, "column of numbers"),
        ({"assign": {"column": "qos", "values": ["a"], "weights": [1, 2]}}, "one number for each"),
        ({"assign": "qos"}, "exactly one of"),
    ],
)
def test_bad_transforms_name_the_key_and_the_fix(item, message):
    with pytest.raises(InputError, match=message):
        transformed(SMALL, {"scale_load": 1}, item)


def test_defaults_fill_in_only_what_is_missing():
    jobs = transformed(SMALL, {"defaults": {"limit": "1h", "memory_per_node": "1GB"}})
    assert jobs["limit"].tolist() == [300, 60, 200, 3600]
    assert jobs["memory"].tolist() == [1024, 2048, 4096, 8192]
