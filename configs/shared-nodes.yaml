# Jobs that share two kinds of node and compete for cores and memory. Try --set cluster.placement=spread.
version: 1
workload:
  generate: {model: poisson, jobs: 2000, nodes: 32}   # about 26 jobs at a time
  transforms:
    - assign: {column: cores, values: [2, 8, 16]}
    - assign: {column: memory, values: [8GB, 32GB, 200GB], weights: [6, 3, 1]}
cluster:
  groups:
    - {name: thin, nodes: 14, cores: 16, memory: 64GB}
    - {name: fat, nodes: 2, cores: 32, memory: 512GB}
  shared: true
  placement: pack
policy: easy
seed: 1
