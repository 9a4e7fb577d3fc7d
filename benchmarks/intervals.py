"""How often `compare` finds a difference where there is none: `random` against itself under another seed.

python -m benchmarks.intervals [--trials N]
"""

import argparse

from simulator import compare
from workloads.generators import generate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    trials = parser.parse_args().trials
    workload = generate({"jobs": 100, "nodes": 32, "load": 0.9}, 1)
    excluded = 0
    for trial in range(trials):
        variants = {"one": {"seed": 2 * trial}, "other": {"seed": 2 * trial + 1}}
        comparison = compare(workload, ["random"], variants=variants, workers=1)
        [wait] = comparison.differences.query("metric == 'mean_wait'").to_dict("records")
        excluded += not wait["low"] <= 0 <= wait["high"]
    print(f"{excluded} of {trials} 95% intervals of the mean wait exclude zero: {excluded / trials:.1%}.")


if __name__ == "__main__":
    main()
