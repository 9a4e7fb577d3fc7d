# Jobs that share two kinds of node and compete for cores and memory. Try --set cluster.placement=spread.
version: 1
workload:
  generate: {model: lublin, jobs: 1500, nodes: 256, load: 0.7}
  transforms:
    - assign: {column: any_nodes, value: true}
    - assign: {column: memory, values: [2GB, 16GB, 200GB], weights: [6, 3, 1]}
cluster:
  groups:
    - {name: thin, nodes: 12, cores: 16, memory: 64GB}
    - {name: fat, nodes: 2, cores: 32, memory: 512GB}
  shared: true
  placement: pack
policy: easy
seed: 1
