# Three policies at three loads, with three seeds each: schedsim sweep configs/sweep.yaml [--trace LOG]
version: 1
workload:
  generate: {model: lublin, jobs: 1500, nodes: 128, load: 0.8}
  transforms: [{scale_load: 1.0}, {shake: 5m}]   # shaking gives the seed something to change in a recorded log
sweep:
  workload.transforms[0].scale_load: [0.8, 0.9, 1.0]
  policy: [easy, easy-sjbf, wfp]
  seed: [1, 2, 3]
