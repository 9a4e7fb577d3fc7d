# Whole-node pilots of 24 h that run payloads of 1 and 6 cores. Neither length divides a pilot's life.
# Try --set policy.cores=8 for four pilots on each node, and --set policy.lifetime=48h.
workload:
  jobs:
    - {cores: 6, run: 5h, repeat: 700}
    - {cores: 1, run: 7h, repeat: 1500}
cluster: {nodes: 4, cores_per_node: 32, shared: true}
policy: {name: pilot, lifetime: 24h}
metrics: {window: {end: 4d}}
