version: 1
policy: fifo
seed: 0
workload:
  jobs:
  - nodes: 1
    run: 2h
    user: =ada
  - nodes: 2
    run: 2h
    user: bo
  - nodes: 1
    run: 2h
    user: bo
cluster:
  groups:
  - nodes: 2
    slots: 1
  shared: false
  placement: first_fit
  reservations:
  - start: 18000.0
    duration: 3600.0
    name: upgrade
