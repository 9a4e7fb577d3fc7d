# Five slots on four cores, kept full of jobs with an efficiency of 0.5 or 1.
# The time-weighted dice say: overloaded 20.9% of the time, at a CPU utilization of 91.3%.
# Try --set cluster.slot_ratio=1, and the mitigation --set cluster.load_threshold=0.75.
workload:
  generate: {model: poisson, jobs: 10000, nodes: 20, load: 1000, mean_run: 1h, distribution: uniform}
cluster: {nodes: 4, cores_per_node: 4, slot_ratio: 1.25, shared: true}
policy: fifo
slowdown: {model: cpu, efficiency: {values: [0.5, 1.0]}}
seed: 1
