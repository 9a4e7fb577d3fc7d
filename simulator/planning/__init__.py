"""Capacity over time, and the planners that compose it."""
