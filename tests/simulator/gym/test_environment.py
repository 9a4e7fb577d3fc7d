import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from simulator import PolicyError, simulate
from simulator.gym import Agent
from tests.support import jobs, starts
from workloads import InputError
from workloads.generators import generate

LOG = generate({"jobs": 400, "nodes": 32, "load": 1.0}, seed=1)


def make(workload=LOG, **options):
    return gymnasium.make("simulator.gym:schedsim/Scheduling-v0", workload=workload, **options)


def play(env, act, **reset):
    (observation, info), done, steps = env.reset(**reset), False, 0
    while not done:
        observation, reward, done, _, info = env.step(act(observation, info["action_mask"]))
        steps += 1
    return reward, steps, info


def shortest(observation, mask):
    return np.where(mask, observation[:, 1], np.inf).argmin()


def test_it_passes_gymnasiums_own_check():
    check_env(make().unwrapped)


@pytest.mark.parametrize(("backfill", "policy"), [(False, "fifo"), (True, "easy")])
def test_always_taking_the_oldest_job_is_a_classic_policy(backfill, policy):
    reward, steps, _ = play(make(backfill=backfill), lambda *_: 0, options={"first": 100})
    expected = simulate(LOG.take(np.arange(100, 356)), policy).summary["mean_bounded_slowdown"]
    assert reward == -expected
    assert (steps == 256) != backfill


def test_the_seed_chooses_the_episode():
    env = make()
    firsts = [env.reset(seed=seed)[1]["first"] for seed in (1, 1, 2)]
    assert firsts[0] == firsts[1] != firsts[2]


def test_a_chosen_job_is_kept_until_it_starts():
    """Job 3 is chosen at 3,600 and needs both nodes, so job 2 waits behind it beside an idle node."""
    log = jobs([0, 3600, 3600], [7200, 3600, 1200], [1, 1, 2])
    env = make(log, cluster={"nodes": 2}, choices=3, reward=lambda result: result.summary["max_wait"])
    env.reset(seed=0)
    observation, *_, info = env.step(0)
    assert observation.tolist() == [[0, 0.5, 0.5, 1, 0.5], [0, 0.25, 1, 0, 0.5], [0] * 5]
    assert info["action_mask"].tolist() == env.unwrapped.action_masks().tolist() == [True, True, False]
    assert env.step(1)[0][0].tolist() == [0.5, 0.5, 0.5, 0, 0]
    _, reward, done, _, info = env.step(2)
    assert (reward, done, info["masked"]) == (4800, True, True)
    with pytest.raises(InputError, match="Call reset"):
        env.step(0)


def test_observations_can_be_replaced():
    def count(jobs, system, choices):
        return np.array([len(jobs)], dtype=np.float32)

    env = make(
        jobs([0, 0], [1, 1], [1, 1]), cluster={"nodes": 1}, observe=count, observation_space=gymnasium.spaces.Box(0, 9)
    )
    assert env.reset()[0].tolist() == [2]
    with pytest.raises(InputError, match="together"):
        make(observe=count)


def test_an_agent_as_a_policy_does_what_it_did_in_the_environment():
    class Shortest(Agent):
        act = staticmethod(shortest)

    reward, *_ = play(make(episode_jobs=None), shortest)
    result = simulate(LOG, Shortest())
    assert result.summary["mean_bounded_slowdown"] == -reward
    assert starts(result) != starts(simulate(LOG, "fifo"))


def test_an_agent_that_chooses_no_job_is_named():
    class Wild(Agent):
        def act(self, observation, mask):
            return 99

    with pytest.raises(PolicyError, match=r"Wild\.act chose 99"):
        simulate(LOG, Wild())
