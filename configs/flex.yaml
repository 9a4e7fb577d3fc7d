# Half of the eligible jobs accept as little as 2 h, and fill the drains before large jobs and maintenance.
# Compare with --set workload.transforms.0.flex=0.
version: 1
workload:
  generate: {model: lublin, jobs: 3000, nodes: 256, load: 0.8, max_limit: 12h}
  transforms:
    - flex: 0.5
cluster:
  reservations: [{name: maintenance, start: 7d, duration: 8h, every: 14d}]
policy: {name: flex, base: easy}
seed: 1
