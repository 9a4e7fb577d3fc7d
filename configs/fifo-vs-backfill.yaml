# Bode, Halstead, Kendall and Lei's experiment: a batch of mixed jobs on 64 nodes. They found that backfill finished
# about 10% sooner than FIFO, and that the theoretical minimum, work over capacity, was another 20% lower.
# The shares of the mix are theirs. Sizes, run times and limits are this project's guesses, and are not fitted.
# Run it again with --policy fifo; the minimum is the summary's lower bound on the makespan.
version: 1
workload:
  jobs: [{nodes: 1, run: 1, repeat: 100}]
  transforms:
    - assign: {column: queue, values: [large, medium, small, debug, failed], weights: [30, 40, 20, 5, 5]}
    - assign: {column: nodes, between: [33, 64], where: {queue: large}}
    - assign: {column: nodes, between: [9, 32], where: {queue: [medium, failed]}}
    - assign: {column: nodes, between: [1, 8], where: {queue: [small, debug]}}
    - assign: {column: run, between: [10m, 2h]}
    - assign: {column: run, between: [1m, 5m], where: {queue: debug}}
    - perturb_limits: {base: run, low: 1, high: 2}
    - assign: {column: run, between: [1, 1m], where: {queue: failed}}
cluster: {nodes: 64}
policy: easy
seed: 1
