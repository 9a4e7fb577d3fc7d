"""Each recorded case of one rule, replayed from its requests alone."""

from collections import Counter
from datetime import UTC, datetime

import pytest

from simulator import run
from tests.policies.slurm.recordings import RECORDINGS, rows_of

CASES = sorted(path.name for path in (RECORDINGS / "rules").iterdir())
FILES = {
    "conf": "slurm.conf",
    "qos": "sacctmgr_qos.psv",
    "assoc": "sacctmgr_assoc.psv",
    "reservations": "sacctmgr_reservation.psv",
    "events": "sacctmgr_event.psv",
    "shares": "sshare.psv",
}
TIMERS = 25  # seconds by which the controller's timers may move a start
# The controller refused these jobs. By default the policy lets them wait, so that no work is lost.
OPTIONS = {"submit-limit-on-queued-jobs": {"over_submit_limit": "reject"}}
# The controller takes seconds to start each of these arrays' tasks, which run for one or two.
SLOW_ARRAYS = ("array-counts-little-in-backfill", "array-beyond-window-counts-once")


def replay(case):
    folder = RECORDINGS / "rules" / case
    files = {key: str(folder / name) for key, name in FILES.items() if (folder / name).exists()}
    policy = {"name": "slurm", **OPTIONS.get(case, {})}
    return run({"workload": {"trace": str(folder / "submitted.psv")}, "slurm": files, "policy": policy})


@pytest.mark.parametrize("case", CASES)
def test_jobs_start_and_are_preempted_as_on_the_controller(case):
    rows, jobs = rows_of(f"rules/{case}", "sacct.psv"), replay(case).jobs.astype({"job_id": str})
    real = {
        row["JobID"]: datetime.fromisoformat(row["Start"]).replace(tzinfo=UTC).timestamp() for row in reversed(rows)
    }
    ours = jobs.groupby("job_id")["start"].min().to_dict()
    assert ours.keys() == real.keys()
    judged = [job for job in real if "_" not in job or case not in SLOW_ARRAYS]
    assert {job: ours[job] - real[job] for job in judged} == pytest.approx(dict.fromkeys(judged, 0), abs=TIMERS)
    victims = Counter(row["JobID"] for row in rows if row["State"] == "PREEMPTED")
    assert Counter(jobs[jobs["state"] == "preempted"]["job_id"]) == victims
    assert Counter(jobs[jobs["state"] != "suspended"]["job_id"]) == Counter(row["JobID"] for row in rows)
