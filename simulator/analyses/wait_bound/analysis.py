"""Wait bounds for logs and runs. docs/guides/wait-bound.md defines every key."""

from collections.abc import Sequence
from itertools import product
from math import inf, isnan
from pathlib import Path
from typing import Any

from simulator.analyses.wait_bound.classes import Waits, backtest, job_class, job_classes, size_classes_of
from simulator.analyses.wait_bound.model import Method
from simulator.analyses.wait_bound.tables import print_wait_bounds
from simulator.display.terminal import print_json, print_warning
from simulator.runs.result import load_result
from workloads import InputError, read_trace
from workloads.errors import suggestion

_ANY: Sequence[str | None] = [None]


def report_wait_bounds(
    sources: Sequence[Path],
    queues: Sequence[str],
    sizes: Sequence[int],
    one_class: bool,
    backtested: bool,
    plot: Path | None,
    as_json: bool,
    reader: dict[str, Any],
    **method_options: Any,
) -> None:
    """Run `schedsim wait-bound` with its options. `method_options` are the fields of `Method`."""
    method = Method(**method_options)
    logs = _open(sources, reader)
    queues, size_classes = list(dict.fromkeys(queues)), list(dict.fromkeys(size_classes_of(sizes)))
    known = {queue for log in logs for queue in log.queue.tolist()} - {""}
    for queue in queues:
        if queue not in known:
            advice = suggestion(queue, known) if known else "The log records no queues: leave out --queue."
            raise InputError(f"No job ran in the queue {queue!r}. {advice}")
    if sizes and len({log.size_unit for log in logs}) > 1:
        units = "; ".join(f"{log.log} counts {log.size_unit}" for log in logs)
        print_warning(f"--size does not mean the same job in each log: {units}.")
    choices = [job_class(log, *kind, method) for log in logs for kind in product(queues or _ANY, size_classes or _ANY)]
    classes = choices if one_class else [one for log in logs for one in job_classes(log, queues, size_classes, method)]
    choices.sort(key=lambda one: inf if isnan(one.prediction.bound) else one.prediction.bound)
    ranking, backtested = [one.today() for one in choices], backtested or plot is not None
    document = {
        **{key: ranking[0][key] for key in ("bound", "median")},
        **{key: getattr(method, key) for key in ("quantile", "confidence", "least_history")},
        **(backtest(classes) if backtested else {}),
        "ranking": ranking,
        "classes": [one.today() | (backtest([one]) if backtested else {}) for one in classes],
    }
    if plot is not None:
        from simulator.analyses.wait_bound.plot import backtest_figure
        from simulator.display.style import save_figure

        save_figure(backtest_figure(classes, method), plot)
    if document["bound"] is None:
        most = max(row["jobs"] for row in ranking)
        print_warning(f"Too little history: a bound needs {method.least_history:,} waits, and there are {most:,}.")
    if as_json:
        print_json(document)
    else:
        print_wait_bounds(document, several_logs=len(logs) > 1)


def _open(sources: Sequence[Path], reader: dict[str, Any]) -> list[Waits]:
    sources = list(dict.fromkeys(sources))
    distinct_names = len({path.name for path in sources} - {""}) == len(sources)
    if reader and all(path.is_dir() for path in sources):
        raise InputError(f"--{next(iter(reader))} applies to a log, and {sources[0]} is a folder. Leave it out.")
    logs = []
    for path in sources:
        name = path.name if distinct_names else str(path)
        if path.is_dir():
            log = Waits.simulated(load_result(path).schedule, name)
        else:
            log = Waits.recorded(read_trace(path, **reader), name)
        for note in log.notes:
            print_warning(f"{name}: {note}.")
        logs.append(log)
    return logs
