# What if we stop for 8 h every week? On your own log: schedsim compare configs/weekly-maintenance.yaml --trace LOG
version: 1
workload:
  generate: {model: lublin, jobs: 1500, nodes: 128, load: 0.8}
compare:
  variants:
    today: {}
    weekly maintenance:
      cluster.reservations: [{name: maintenance, start: 3d, duration: 8h, every: 7d}]
