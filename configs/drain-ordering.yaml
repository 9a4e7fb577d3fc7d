# A generated Cori-like machine on which the waiting large jobs go first, from the largest to the smallest.
# For the reverse: --set policy.order=configs/large_job_orders.py:smallest_first
version: 1
workload:
  generate: {model: lublin, jobs: 4000, nodes: 9482, load: 1.0}
policy: {name: easy, order: "large_job_orders.py:largest_first"}
metrics:
  drain: {threshold: 9000, large: 2048}
seed: 1
