# Where the dice fail. The efficiencies and nodes are those of slots.yaml, but like jobs come as two arrays.
# First fit puts five busy jobs on each of half the nodes: 50% of jobs are slowed, not the dice's 18.75%.
# With --set cluster.placement=spread, none is.
workload:
  jobs:
    - {queue: busy, cores: 1, run: 1h, repeat: 50}
    - {queue: light, cores: 1, run: 1h, repeat: 50}
cluster: {nodes: 20, cores_per_node: 4, slot_ratio: 1.25, shared: true, placement: first_fit}
policy: fifo
slowdown: {model: cpu, by_queue: {busy: 1.0, light: 0.5}}
