# Full is not always productive (Li et al.): jobs run 20% longer while the machine is above 95%.
# Backfill pairs each 9-node job with a 1-node job and takes 54 h (--policy wfp). CEIL stays at 90% and takes 50 h.
version: 1
workload:
  jobs:
    - {nodes: 9, run: 5h, limit: 6h, repeat: 9}
    - {nodes: 1, run: 5h, limit: 6h, repeat: 9}
cluster: {nodes: 10}
slowdown: {model: threshold, above: 0.95, factor: 1.2}
policy: {name: ceil, postponable: 0, base: wfp}
