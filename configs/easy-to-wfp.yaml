# What if we move from easy to wfp? On your own log: schedsim compare configs/easy-to-wfp.yaml --trace LOG
version: 1
workload:
  generate: {model: lublin, jobs: 1500, nodes: 128, load: 0.8}
compare:
  variants:
    easy: {policy: easy}
    wfp: {policy: wfp}
