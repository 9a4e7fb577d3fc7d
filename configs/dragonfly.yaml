# Eight Dragonfly groups of 32 nodes. Compare with --set policy.placement=spread.
version: 1
workload:
  generate: {model: lublin, jobs: 2000, nodes: 256, load: 0.7}
slowdown: {model: dragonfly, group_nodes: 32, factor: 1.5}
policy: {name: topology, placement: compact, group_nodes: 32, base: easy}
seed: 1
