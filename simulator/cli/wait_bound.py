"""`schedsim wait-bound`"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import click

from simulator.analyses.wait_bound.classes import Waits, describe, job_classes, ranked_choices, size_class_of
from simulator.analyses.wait_bound.model import Method
from simulator.cli.reader_options import reader_options
from simulator.display.terminal import print_json, print_line, print_table, print_warning
from simulator.runs.result import load_result
from workloads import InputError, read_trace
from workloads._common.units import format_duration
from workloads.errors import suggestion

Row = dict[str, Any]

_FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "bound": ("Bound", format_duration),
    "median": ("Median", format_duration),
    "jobs": ("Jobs", "{:,}".format),
    "history": ("History", "{:,}".format),
    "coverage": ("Coverage", "{:.2%}".format),
    "median_bound": ("Median bound", format_duration),
    "tightness": ("Tightness", "{:.2f}".format),
}
_ABSENT = {"bound": "too few jobs"}


@click.command()
@click.argument("sources", metavar="TRACE|DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--queue", "queues", multiple=True, metavar="NAME", help="The job's queue. Repeat it to rank several.")
@click.option(
    "--size",
    "sizes",
    multiple=True,
    type=click.IntRange(min=1),
    metavar="N",
    help="The job's nodes, or its cores if the log counts only those. Repeat it to rank several.",
)
@click.option("--quantile", default=0.95, metavar="Q", help="The share of waits to bound. Default: 0.95.")
@click.option("--confidence", default=0.95, metavar="C", help="Default: 0.95.")
@click.option(
    "--misses",
    default="auto",
    metavar="N|auto|never",
    help="How many misses in a row cut the history. Default: auto, by the waits' autocorrelation.",
)
@click.option("--one-class", is_flag=True, help="Keep one history, not one for each queue and size class.")
@click.option("--backtest", "backtested", is_flag=True, help="Judge each wait by the bound at its submission.")
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw the backtest: .png, .svg or .pdf.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@reader_options
def command(
    sources: tuple[Path, ...],
    queues: tuple[str, ...],
    sizes: tuple[int, ...],
    quantile: float,
    confidence: float,
    misses: str,
    one_class: bool,
    backtested: bool,
    plot: Path | None,
    as_json: bool,
    reader: dict[str, Any],
) -> None:
    """Predict a bound on the wait of a job submitted at the end of a log or a simulated run.

    With several logs, queues or sizes, rank them by that bound.
    """
    method = Method(quantile, confidence, _parse_misses(misses))
    logs = _open(sources, reader)
    queues = tuple(dict.fromkeys(queues))
    _check_queues(queues, logs)
    if sizes and len({log.size_unit for log in logs}) > 1:
        units = "; ".join(f"{log.log} counts {log.size_unit}" for log in logs)
        print_warning(f"--size does not mean the same job in each log: {units}.")
    size_classes = list(dict.fromkeys(map(size_class_of, sizes)))
    choices = ranked_choices(logs, queues, size_classes, method)
    classes = choices if one_class else [one for log in logs for one in job_classes(log, queues, size_classes, method)]
    document = describe(choices, classes, method, backtested=backtested or plot is not None)
    if plot is not None:
        from simulator.analyses.wait_bound.plot import backtest_figure
        from simulator.display.style import save_figure

        save_figure(backtest_figure(classes, method), plot)
    if document["bound"] is None:
        most = max(row["jobs"] for row in document["ranking"])
        print_warning(f"Too little history: a bound needs {method.least_history:,} waits, and there are {most:,}.")
    if as_json:
        print_json(document)
    else:
        _print(document, several_logs=len(logs) > 1)


def _parse_misses(text: str) -> int | Literal["auto", "never"]:
    if text == "auto":
        return "auto"
    if text == "never":
        return "never"
    if not text.isdecimal() or len(text) > 9 or int(text) < 1:
        raise InputError(f"--misses takes auto, never, or a count such as 3; got {text!r}.")
    return int(text)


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


def _check_queues(queues: Sequence[str], logs: Sequence[Waits]) -> None:
    known = {queue for log in logs for queue in log.queue.tolist()} - {""}
    for queue in queues:
        if queue not in known:
            advice = suggestion(queue, known) if known else "The log records no queues: leave out --queue."
            raise InputError(f"No job ran in the queue {queue!r}. {advice}")


def _print(document: Row, several_logs: bool) -> None:
    if len(document["ranking"]) > 1:
        _print_rows("Choices, best worst case first", document["ranking"], several_logs)
    if document["classes"] and ("coverage" in document or len(document["classes"]) > len(document["ranking"])):
        _print_classes(document["classes"], document["least_history"], several_logs)
    if document["bound"] is not None:
        print_line(_job(document["ranking"][0]))
        print_line(
            f"  {100 * document['quantile']:g}% of waits are within {format_duration(document['bound'])}, with "
            f"{100 * document['confidence']:g}% confidence. The median wait is {format_duration(document['median'])}."
        )
    if "coverage" in document:
        _print_backtest(document)


def _print_classes(rows: Sequence[Row], least_history: int, several_logs: bool) -> None:
    if known := [row for row in rows if row["bound"] is not None]:
        _print_rows("By queue and size class", known, several_logs)
    if too_few := len(rows) - len(known):
        print_line(f"No bound for {too_few} of {len(rows)} classes, which have fewer than {least_history:,} jobs.")


def _job(row: Row) -> str:
    queue = "any queue" if row["queue"] is None else f"queue {row['queue']}"
    size = "any size" if row["size_class"] is None else f"{row['size_class']} {row['size_unit']}"
    return f"For a job of {size} in {queue}, at the end of {row['log']}:"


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
    names = {"log": "Log"} if several_logs else {}
    names |= {"queue": "Queue", "size_class": "Size"}
    figures = {key: column for key, column in _FIGURES.items() if key in rows[0]}
    cells = [
        [("any" if row[key] is None else row[key] or "-") for key in names]
        + [(_ABSENT.get(key, "-") if row[key] is None else show(row[key])) for key, (_, show) in figures.items()]
        for row in rows
    ]
    print_table(title, [*names.values(), *(header for header, _ in figures.values())], cells, text_columns=len(names))
