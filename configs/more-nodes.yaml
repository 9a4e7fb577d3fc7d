# What if we add 10% more nodes? On your own log: schedsim compare configs/more-nodes.yaml --trace LOG
version: 1
workload:
  generate: {model: lublin, jobs: 1500, nodes: 128, load: 0.8}
compare:
  variants:
    today: {}
    10% more nodes: {cluster.scale: 1.1}
