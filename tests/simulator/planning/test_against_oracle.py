"""The node planner, compiled or not, gives the schedules of the plain one in this folder."""

import json
import subprocess
import sys

import pytest

from simulator.planning.nodes import planner
from simulator.runs import assembly
from tests.conftest import ROOT
from tests.simulator.planning.plain_planner import PlainPlanner
from tests.simulator.planning.random_sites import POLICIES, schedule_of

SEEDS = 25


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("policy", POLICIES)
def test_the_oracle_gives_the_same_schedule(policy, seed, monkeypatch):
    ours = schedule_of(policy, seed)
    monkeypatch.setattr(assembly, "simplest_planner", PlainPlanner)
    assert ours == schedule_of(policy, seed)


@pytest.mark.skipif(planner.__file__.endswith(".py"), reason="needs the compiled build")
def test_plain_python_gives_the_same_schedules():
    command = [sys.executable, "-m", "tests.simulator.planning.random_sites", str(SEEDS)]
    plain = json.loads(subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout)
    assert plain == {policy: [schedule_of(policy, seed) for seed in range(SEEDS)] for policy in POLICIES}
