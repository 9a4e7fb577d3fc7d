"""Everything that commands print. Text from a log or a config is shown as it is, never as markup or control codes."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

_QUIET_SECONDS = 1.0


def printable(text: object) -> str:
    """`text` with its control characters, line breaks included, spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def print_line(text: str = "") -> None:
    click.echo(printable(text))


def print_warning(text: str) -> None:
    click.echo(f"{click.style('warning:', fg='yellow')} {printable(text)}", err=True)


def print_error(text: str) -> None:
    lines = "\n".join(map(printable, text.split("\n")))
    click.echo(f"{click.style('error:', fg='red')} {lines}", err=True)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2, allow_nan=False))


def print_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: int = 1, note: str = ""
) -> None:
    """Print a table. The first `text_columns` are set left and the others, figures, right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_header=any(header), show_edge=False)
    for index, name in enumerate(header):
        table.add_column(Text(printable(name)), justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 120)
    console.print(Text(printable(title), style="bold"))
    console.print(table)
    if note:
        console.print(Text(printable(note), style="dim"))
    console.print()


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function to call with (done, total). A bar appears on a terminal once the work has proved long."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar, began = Progress(console=Console(stderr=True), transient=True), time.monotonic()
    task = bar.add_task(label)

    def update(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if time.monotonic() - began >= _QUIET_SECONDS:
            bar.start()

    try:
        yield update
    finally:
        bar.live.stop()
