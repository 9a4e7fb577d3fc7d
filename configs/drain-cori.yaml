# A generated machine with the size, threshold and large-job size of Cori KNL, a standing backlog, and a weekly
# maintenance. `schedsim drain` on the result sets a reservation's drain beside a large job's.
version: 1
workload:
  generate: {model: lublin, jobs: 4000, nodes: 9482, load: 1.0}
cluster:
  reservations: [{name: maintenance, start: 7d, duration: 8h, every: 7d}]
policy: easy
metrics:
  drain: {threshold: 9000, large: 2048}
seed: 1
