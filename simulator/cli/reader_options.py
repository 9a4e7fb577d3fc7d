"""The options of every command that reads a log."""

import functools
from collections.abc import Callable
from typing import Any

import click

from workloads import InputError
from workloads.readers import FORMATS

_OPTIONS = (
    click.option("--format", metavar="NAME", help=f"The log's format, if not detected: {', '.join(FORMATS)}."),
    click.option(
        "--columns",
        metavar="NAMES",
        help="For a table with no header, its columns: JobID,Submit,... For other names, pairs: submit=queued_at,... "
        "For a column of your own: custom.class=Class.",
    ),
    click.option(
        "--timezone", metavar="ZONE", help="Zone of the log's local times, such as Europe/Oslo. Default: UTC."
    ),
)


def reader_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and pass those that were given as `reader`: keyword arguments for `read_trace`."""

    @functools.wraps(command)
    def with_reader(*arguments: Any, format: str | None, columns: str | None, timezone: str | None, **rest: Any) -> Any:
        given = {"format": format, "columns": _parse_columns(columns) if columns else None, "timezone": timezone}
        return command(*arguments, reader={key: value for key, value in given.items() if value is not None}, **rest)

    decorated: Callable[..., Any] = with_reader
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def _parse_columns(text: str) -> list[str] | dict[str, str]:
    items = [item.strip() for item in text.split(",")] if "," in text or "=" in text else text.replace("|", " ").split()
    pairs = [item.partition("=") for item in items if "=" in item]
    if not pairs:
        return items
    if len(pairs) != len(items):
        raise InputError("--columns takes names alone (JobID,Submit,...) or pairs alone (submit=queued_at,...).")
    return {ours.strip(): theirs.strip() for ours, _, theirs in pairs}
