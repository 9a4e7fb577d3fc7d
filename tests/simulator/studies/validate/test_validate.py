"""`validate` must fail when something is broken. .ci/check-wheel runs all of it on the sound simulator."""

import json
from pathlib import Path

import pytest

from policies.slurm.preemption import Preemptor
from simulator.analyses.risk import model as slot_risk
from simulator.cluster import demand
from simulator.runs import assembly as simulation
from simulator.slowdown.contention import Threshold
from simulator.studies.validate import run as validation
from simulator.studies.validate.queues import QUEUES
from simulator.studies.validate.recorded import Replay


def failures(schedsim, kind="exact"):
    checks = json.loads(schedsim("validate", "--only", kind, "--json", status=1).stdout)["checks"]
    return "\n".join(check["name"] for check in checks if not check["passed"])


@pytest.fixture
def one_queue(monkeypatch):
    monkeypatch.setattr(validation, "QUEUES", QUEUES[:1])
    monkeypatch.setattr(validation, "LOADS", (0.8,))
    monkeypatch.setattr(validation, "full_node_cases", lambda **options: [])


def test_the_sound_simulator_passes(schedsim, one_queue, monkeypatch):
    monkeypatch.setattr(validation, "STUDIES", {"ALICE": validation.STUDIES["ALICE"]})
    output = schedsim("validate", "--out", "out").stdout
    assert "FAIL" not in output
    document = json.loads(Path("out/validation.json").read_text())
    assert {check["kind"] for check in document["checks"]} == {"exact", "statistical", "recorded"}
    assert document["published"]
    assert all("passed" not in figure for figure in document["published"])
    assert "(delay-against-load.png)" in Path("out/validation.md").read_text()


def test_a_wrong_rate_is_caught(schedsim, monkeypatch):
    monkeypatch.setattr(Threshold, "factor_at", lambda self, utilization: 1.18 if utilization > 0.95 else 1.0)
    assert "Contention, backfill fills the machine" in failures(schedsim)


def test_a_peek_at_true_run_times_is_caught(schedsim, monkeypatch):
    monkeypatch.setattr(demand, "_with_limits", lambda workload, limits: workload.with_columns(limit=workload["run"]))
    assert "easy plans with limits" in failures(schedsim)


def test_a_dropped_reservation_is_caught(schedsim, monkeypatch):
    monkeypatch.setattr(simulation, "resolve_series", lambda *arguments: [])
    assert failures(schedsim).startswith("A reservation bars")


def test_a_wrong_model_is_caught(schedsim, monkeypatch):
    monkeypatch.setattr(slot_risk, "_grid_for", lambda values: 1)  # every die shows only 0 or 1
    assert "overload probability" in failures(schedsim)


def test_an_engine_that_raises_is_a_failure_and_not_a_crash(schedsim, monkeypatch):
    monkeypatch.setattr(simulation, "make_demand", None)
    assert "Seven jobs" in failures(schedsim)


def test_a_formula_that_is_a_tenth_off_is_caught(schedsim, one_queue, monkeypatch):
    monkeypatch.setattr(validation, "QUEUES", [QUEUES[0]._replace(formula=lambda load: 1.1 * load / (1 - load))])
    assert failures(schedsim, "statistical") == "M/M/1 at load 0.8: mean delay"


def test_preemption_that_has_no_effect_is_caught(schedsim, monkeypatch):
    monkeypatch.setattr(validation, "REPLAYS", [Replay("base", "preempt")])
    monkeypatch.setattr(Preemptor, "apply", lambda self, owner: None)
    assert failures(schedsim, "recorded").splitlines() == [
        "Campus, preempt from base: wait of normal and high jobs",
        "Campus, preempt from base: preemptions",
    ]
