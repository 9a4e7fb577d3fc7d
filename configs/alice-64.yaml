# ALICE's second trial: 64 cores and a pool of 3. The study published a ratio of 1.03.
# This is a prediction: the jobs and their efficiencies are those FITTED in alice-32.yaml, unchanged.
workload:
  jobs:
    - {queue: regular, cores: 1, run: 4h, memory: 2GB, repeat: 400}
    - {queue: extra, cores: 1, run: 465m, memory: 2GB, repeat: 100}
cluster:
  shared: true
  groups: [{nodes: 1, cores: 64, memory: 256GB, swap: 280GB}]
policy: {name: alice, extra_queues: [extra]}
slowdown: {model: cpu, by_queue: {regular: 0.7, extra: 0.589}}
metrics: {window: {end: 24h}}
