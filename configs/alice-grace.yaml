# Analysis jobs whose CPU use swings, so that extra Monte Carlo jobs are sometimes in the way and get preempted.
# `schedsim sweep` on this file puts what the two grace intervals trade in sweep.csv. The figures are invented, not ALICE's.
workload:
  jobs:
    - {queue: analysis, cores: 8, run: 4h, limit: 270m, memory: 16GB, repeat: 600}
    - {queue: montecarlo, cores: 1, run: 3h, limit: 210m, memory: 2GB, repeat: 1200}
cluster:
  shared: true
  groups: [{nodes: 4, cores: 32, memory: 128GB, swap: 216GB}]
policy: {name: alice, extra_queues: [montecarlo], start_grace: 15m, preempt_grace: 15m}
slowdown:
  model: cpu
  by_queue:
    analysis: {values: [0.4, 1.0], phase: 1h}
    montecarlo: 0.98
metrics: {window: {end: 4d}}
seed: 1
sweep:
  policy.start_grace: [1m, 15m, 1h]
  policy.preempt_grace: [1m, 15m, 1h]
