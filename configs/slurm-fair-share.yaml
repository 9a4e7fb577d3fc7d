# Slurm's fair share on a generated workload: two groups submit alike, but physics has three times the shares of
# biology, and so waits less (see by_user in summary.json). No user may run more than 20 jobs at once.
workload:
  generate: {model: lublin, jobs: 2000, nodes: 128, load: 0.85}
  transforms:
    - assign: {column: user, values: [physics, biology]}
policy:
  name: slurm
  weights: {fair_share: 10000, age: 1000}
  half_life: 2d
  per_user: {jobs: 20}
  associations:
    - {account: root, user: physics, shares: 3}
    - {account: root, user: biology, shares: 1}
seed: 1
