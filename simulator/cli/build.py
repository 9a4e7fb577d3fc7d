"""Which build of the hot path runs, and how to get the fast one."""

import contextlib
import sys
from importlib.util import find_spec
from pathlib import Path

import click

ADVICE = (
    "schedsim runs as plain Python, which gives the same schedules many times more slowly. For the fast build, install "
    "a C compiler and Python's headers (Debian: gcc and python3-dev), and install schedsim again with --no-cache-dir."
)


def is_compiled() -> bool:
    spec = find_spec("simulator.core.engine")
    return spec is not None and not str(spec.origin).endswith(".py")


def build_name() -> str:
    return "compiled" if is_compiled() else "plain Python"


def version_message() -> str:
    """For click, which fills in the program and its version."""
    return f"%(prog)s, version %(version)s ({build_name()})" + ("" if is_compiled() else f"\n{ADVICE}")


def advise_once() -> None:
    """Say how to get the fast build, the first time that this user runs a plain one. `--version` always says it."""
    told = Path(click.get_app_dir("schedsim"), "told-of-plain-build")
    if not is_compiled() and "--version" not in sys.argv and not told.exists():
        print(f"note: {ADVICE}", file=sys.stderr)
        with contextlib.suppress(OSError):  # with no home to write to, it is said again
            told.parent.mkdir(parents=True, exist_ok=True)
            told.touch()
