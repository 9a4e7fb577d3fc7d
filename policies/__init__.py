"""The built-in policies. Use them by name: `simulate(workload, policy="easy")`."""
