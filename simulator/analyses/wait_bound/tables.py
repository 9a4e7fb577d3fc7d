"""What `schedsim wait-bound` prints."""

from collections.abc import Callable, Sequence
from typing import Any

from simulator.display.terminal import print_line, print_table
from workloads._common.units import format_duration

Row = dict[str, Any]

_METRICS: dict[str, Callable[[Any], str]] = {
    "bound": format_duration,
    "median": format_duration,
    "jobs": "{:,}".format,
    "history": "{:,}".format,
    "coverage": "{:.2%}".format,
    "median_bound": format_duration,
    "tightness": "{:.2f}".format,
}
_ABSENT = {"bound": "too few jobs"}


def print_wait_bounds(document: Row, several_logs: bool) -> None:
    """Print the ranking, the classes, the best choice's bound and the backtest."""
    if len(document["ranking"]) > 1:
        _print_rows("Choices, best worst case first", document["ranking"], several_logs)
    classes, best = document["classes"], document["ranking"][0]
    if "coverage" in document or len(classes) > len(document["ranking"]):
        if known := [row for row in classes if row["bound"] is not None]:
            _print_rows("By queue and size class", known, several_logs)
        if too_few := len(classes) - len(known):
            least = document["least_history"]
            print_line(f"No bound for {too_few} of {len(classes)} classes, which have fewer than {least:,} jobs.")
    if document["bound"] is not None:
        queue = "any queue" if best["queue"] is None else f"queue {best['queue']}"
        size = "any size" if best["size_class"] is None else f"{best['size_class']} {best['size_unit']}"
        print_line(f"For a job of {size} in {queue}, at the end of {best['log']}:")
        print_line(
            f"  {100 * document['quantile']:g}% of waits are within {format_duration(document['bound'])}, with "
            f"{100 * document['confidence']:g}% confidence. The median wait is {format_duration(document['median'])}."
        )
    if "coverage" in document:
        _print_backtest(document)


def _print_backtest(document: Row) -> None:
    if document["coverage"] is None:
        print_line("Backtest: no job was submitted after its class had enough history.")
        return
    verdict = "meets" if document["coverage"] >= document["quantile"] else "falls short of"
    print_line(f"Backtest of {document['judged']:,} jobs ({document['not_judged']:,} more had too little history):")
    print_line(
        f"  {document['coverage']:.2%} waited within their bound, which {verdict} {100 * document['quantile']:g}%. "
        f"The median bound was {format_duration(document['median_bound'])}, "
        f"and the median wait {format_duration(document['median_wait'])}."
    )


def _print_rows(title: str, rows: Sequence[Row], several_logs: bool) -> None:
    names = ({"log": "Log"} if several_logs else {}) | {"queue": "Queue", "size_class": "Size"}
    metrics = [key for key in _METRICS if key in rows[0]]
    cells = [
        [("any" if row[key] is None else row[key] or "-") for key in names]
        + [_ABSENT.get(key, "-") if row[key] is None else _METRICS[key](row[key]) for key in metrics]
        for row in rows
    ]
    header = [*names.values(), *(key.replace("_", " ").capitalize() for key in metrics)]
    print_table(title, header, cells, text_columns=len(names))
