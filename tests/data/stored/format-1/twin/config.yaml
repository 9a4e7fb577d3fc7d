version: 1
policy:
  name: twin
  priority:
    age: 1.0
  depth: 1
  caps:
    rows:
    - each_user: true
      jobs: 2
    - each_user: true
      cores: 2
  fitted:
    mean_wait: 3600.0
    tenfold_share: 1.0
    mean_wait_relative_error: 0.0
    moving_mean_relative_error: 0.0
seed: 0
workload:
  trace: log.csv
cluster:
  nodes: 32
