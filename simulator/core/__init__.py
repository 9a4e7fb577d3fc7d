"""The engine, the life of a job, and the interfaces of policies, planners and slowdown models."""
