# A coupled job needs both partitions at once, and the GPU nodes are busy for 4 hours.
# Matching reservations waste 4 node-hours. With --set policy.reserve=false the CPU part holds its nodes, and wastes 16.
version: 1
workload:
  jobs:
    - {queue: gpu, nodes: 2, run: 4h}
    - {queue: cpu, nodes: 4, run: 1h, part_of: coupled}
    - {queue: gpu, nodes: 2, run: 1h, part_of: coupled}
    - {queue: cpu, nodes: 4, run: 3h}
cluster:
  groups:
    - {name: cpu, nodes: 4}
    - {name: gpu, nodes: 2, gpus: 4}
  partitions:
    - {name: cpu, groups: [cpu]}
    - {name: gpu, groups: [gpu]}
policy: {name: coallocate, reserve: true}
