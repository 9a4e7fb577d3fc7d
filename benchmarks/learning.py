"""Steps of the Gymnasium environment in a CPU second, with a random agent: python -m benchmarks.learning"""

import gymnasium
import numpy as np

from benchmarks.floor import cpu_seconds
from workloads.generators import generate

EPISODES, JOBS = 50, 256


def steps_per_second() -> float:
    log = generate({"jobs": 10_000, "nodes": 256, "load": 0.9}, seed=1)
    env = gymnasium.make("simulator.gym:schedsim/Scheduling-v0", workload=log, episode_jobs=JOBS)
    draws = np.random.default_rng(0).random(JOBS).tolist()

    def play() -> None:
        for seed in range(EPISODES):
            _, info = env.reset(seed=seed)
            for draw in draws:
                *_, info = env.step(int(draw * np.count_nonzero(info["action_mask"])))

    return EPISODES * JOBS / min(cpu_seconds(play) for _ in range(3))


if __name__ == "__main__":
    print(f"{steps_per_second():,.0f} steps a CPU second (target 15,000)")
