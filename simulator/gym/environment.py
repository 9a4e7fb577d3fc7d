"""The task of Zhang, Dai, He, Bao and Xie's RLScheduler, on a `Simulation`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import msgspec
import numpy as np

from simulator.cluster.machine import Cluster, resolve_cluster
from simulator.config.loading import load_config
from simulator.gym.agent import Relay
from simulator.gym.observation import FEATURES, Observe, job_features
from simulator.runs.result import Result
from simulator.runs.simulation import Simulation
from workloads import InputError, Workload, read_trace
from workloads.table import Column


def _minus_bounded_slowdown(result: Result) -> float:
    return -float(result.summary["mean_bounded_slowdown"])


class SchedulingEnv(gymnasium.Env[Column, int]):
    """Each step chooses among the `choices` oldest waiting jobs, which is then kept until it starts. 0 is the oldest.

    An episode is `episode_jobs` consecutive jobs of the log, on an empty machine. Its only reward comes at its end,
    from `reward(result)`. `observe(jobs, system, choices)` makes the observations, which lie in `observation_space`.
    """

    def __init__(
        self,
        workload: Workload | str | Path,
        *,
        cluster: Cluster | Mapping[str, Any] | None = None,
        episode_jobs: int | None = 256,
        choices: int = 128,
        backfill: bool = False,
        observe: Observe = job_features,
        observation_space: gymnasium.Space[Column] | None = None,
        reward: Callable[[Result], float] = _minus_bounded_slowdown,
    ) -> None:
        if choices < 1 or (episode_jobs is not None and episode_jobs < 1):
            raise InputError("`choices` and `episode_jobs` must be at least 1.")
        if (observe is job_features) != (observation_space is None):
            raise InputError("Give `observe` and `observation_space` together.")
        log = workload if isinstance(workload, Workload) else read_trace(workload)
        # The machine is that of the whole log, and not what one episode's jobs suggest.
        self._cluster = resolve_cluster(load_config({"cluster": msgspec.to_builtins(cluster or {})}).cluster, log)[0]
        log = replace(log, columns={name: values for name, values in log.columns.items() if name != "recorded_start"})
        self._log = log.take(np.argsort(log["submit"], kind="stable"))
        self._episode_jobs = min(episode_jobs or len(log), len(log))
        self._agent = Relay()
        self._agent.choices, self._agent.backfill, self._agent.observe = choices, backfill, observe
        self._reward = reward
        self._mask = np.zeros(choices, dtype=bool)
        self.action_space = gymnasium.spaces.Discrete(choices)  # type: ignore[assignment]
        self.observation_space = observation_space or gymnasium.spaces.Box(0, 1, (choices, len(FEATURES)), np.float32)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Column, dict[str, Any]]:
        """Begin an episode at a job drawn from the seed, or at the place in the log that the option `first` gives."""
        super().reset(seed=seed)
        last = len(self._log) - self._episode_jobs
        first = options["first"] if options and "first" in options else int(self.np_random.integers(last + 1))
        if not 0 <= first <= last:
            raise InputError(f"`first` must be between 0 and {last}, for the episode to lie in the log.")
        episode = self._log.take(np.arange(first, first + self._episode_jobs))
        self._simulation = Simulation(episode, self._agent, cluster=self._cluster)
        self._agent.waits_for_choice = False
        self._run_to_choice()
        observation, self._mask = self._agent.look()
        return observation, {"action_mask": self._mask, "first": first}

    def step(self, action: int) -> tuple[Column, float, bool, bool, dict[str, Any]]:
        """A masked action takes the oldest job, and sets `masked` in the info. The last info has the `summary`."""
        if not self._mask[0]:
            raise InputError("No job is on offer. Call reset() to begin an episode.")
        masked = not (0 <= action < len(self._mask) and self._mask[action])
        self._agent.choose(0 if masked else int(action))
        goes_on = self._run_to_choice()
        observation, self._mask = self._agent.look()
        info = {"action_mask": self._mask, "masked": masked}
        if goes_on:
            return observation, 0.0, False, False, info
        result = self._simulation.result()
        return observation, float(self._reward(result)), True, False, info | {"summary": result.summary}

    def action_masks(self) -> Column:
        """Which actions name a job."""
        return self._mask

    def _run_to_choice(self) -> bool:
        while not self._agent.waits_for_choice:
            if not self._simulation.step():
                return False
        return True
