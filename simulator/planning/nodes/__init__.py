"""The machine node by node: for runs in which it matters where a job goes."""
