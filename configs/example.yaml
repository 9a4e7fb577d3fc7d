# What `schedsim run` does when it is given no log: EASY backfill on a generated workload.
version: 1
workload:
  generate: {model: lublin, jobs: 3000, nodes: 128, load: 0.8}
policy: easy
seed: 1
