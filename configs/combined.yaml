# Flex jobs around CEIL over WFP, with fortnightly maintenance, on a network that slows as the machine fills.
version: 1
workload:
  generate: {model: lublin, jobs: 3000, nodes: 256, load: 0.7, max_limit: 24h}
  transforms:
    - flex: 0.3
    - assign: {column: sensitivity, value: 0, where: {max_size: 1}}
cluster:
  reservations: [{name: maintenance, start: 7d, duration: 8h, every: 14d}]
slowdown: {model: curve, points: [[0.8, 1], [0.95, 1.05], [1, 1.2]]}
policy:
  name: flex
  base: {name: ceil, postponable: 0.5, base: wfp}
seed: 1
