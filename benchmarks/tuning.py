"""How often `tune` claims a gain from a setting that cannot matter: python -m benchmarks.tuning [SEARCHES]"""

import sys
from collections import Counter

from simulator.studies.tune.run import tune
from workloads.generators import generate


def verdicts(searches: int, jobs: int = 400, trials: int = 8, replications: int = 10) -> Counter[str]:
    """Search the seed of the `random` policy, which changes every schedule and favours none, on many logs."""
    found: Counter[str] = Counter()
    for seed in range(searches):
        log = generate({"jobs": jobs, "nodes": 32, "load": 0.9}, seed)
        names = ("submit", "run", "limit", "nodes")
        listed = [
            dict(zip(names, job, strict=True)) for job in zip(*(log[name].tolist() for name in names), strict=True)
        ]
        section = {"search": {"seed": [1000 * seed + n for n in range(1, trials + 1)]}, "replications": replications}
        config = {"workload": {"jobs": listed}, "cluster": {"nodes": 32}, "policy": "random", "tune": section}
        found[tune(config, {"seed": 1000 * seed}, workers=1).verdict] += 1
    return found


if __name__ == "__main__":
    print(dict(verdicts(int(sys.argv[1]) if len(sys.argv) > 1 else 100)))
