# ALICE's first trial: 32 cores and a pool of 11, with single-core jobs over 24 h.
# Divide its machine efficiency by that under --policy pilot.
# The study gives no efficiencies. 0.7 is assumed, and 0.589 is FITTED so that the ratio is the published 1.28.
# The jobs' lengths are assumed too, and the memory and swap are chosen to give the published pool.
workload:
  jobs:
    - {queue: regular, cores: 1, run: 4h, memory: 2GB, repeat: 400}
    - {queue: extra, cores: 1, run: 465m, memory: 2GB, repeat: 100}
cluster:
  shared: true
  groups: [{nodes: 1, cores: 32, memory: 128GB, swap: 216GB}]
policy: {name: alice, extra_queues: [extra]}
slowdown: {model: cpu, by_queue: {regular: 0.7, extra: 0.589}}
metrics: {window: {end: 24h}}
