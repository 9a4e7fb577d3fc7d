# The worked example of a drain. Use falls below 9 nodes at 1 h and the large job starts at 3 h, so the drain is
# 3 + 6 = 9 node-hours, the drop-off ratio 20/9 and the drop-off loss 9/48.
version: 1
workload:
  jobs:
    - {nodes: 4, run: 1h}
    - {nodes: 3, run: 2h}
    - {nodes: 3, run: 3h}
    - {nodes: 10, run: 2h}
cluster: {nodes: 10}
policy: easy
metrics:
  drain: {threshold: 9, large: 5}
