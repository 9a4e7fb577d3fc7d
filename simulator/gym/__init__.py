"""A Gymnasium environment for learning to schedule, and the policy that runs a trained agent."""

import gymnasium

from simulator.gym.agent import Agent
from simulator.gym.environment import SchedulingEnv

__all__ = ["Agent", "SchedulingEnv"]

gymnasium.register("schedsim/Scheduling-v0", entry_point="simulator.gym:SchedulingEnv")
