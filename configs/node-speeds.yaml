# Three jobs on a fast node and a slow one. Min-min, max-min and sufferage each place them differently:
#   schedsim run configs/node-speeds.yaml --policy max-min
version: 1
workload:
  jobs:
    - {run: 2h, nodes: 1}
    - {run: 4h, nodes: 1}
    - {run: 12h, nodes: 1}
cluster:
  groups:
    - {name: fast, nodes: 1, speed: 2}
    - {name: slow, nodes: 1}
policy: min-min
