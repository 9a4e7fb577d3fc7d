"""The CPU time and size of a run's report: python -m benchmarks.report LOG_OR_NUMBER_OF_JOBS..."""

import sys
import tempfile
import time
from pathlib import Path

from simulator import run


def measure(source: str) -> str:
    generated = {"model": "lublin", "nodes": 1024, "load": 0.7}
    workload = {"generate": generated | {"jobs": int(source)}} if source.isdigit() else {"trace": source}
    result = run({"workload": workload})
    schedule = result.schedule
    assert schedule.allocations is not None  # jobs.csv needs these too, so they are not the report's cost
    began = time.process_time()
    from simulator.report.run_report import run_page  # the first report also pays for matplotlib

    with tempfile.TemporaryDirectory() as folder:
        run_page(result).write(Path(folder))
        size = (Path(folder) / "report.html").stat().st_size
    seconds = time.process_time() - began
    cells = schedule.name, f"{len(schedule):,}", f"{schedule.cluster.node_count:,}", f"{seconds:.1f} s"
    return f"| {' | '.join(cells)} | {size / 1e6:.2f} MB |"


if __name__ == "__main__":
    print("| Log | Jobs | Nodes | Time | report.html |\n|---|---|---|---|---|")
    for argument in sys.argv[1:]:
        print(measure(argument), flush=True)
