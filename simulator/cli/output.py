"""Where a command's results go: a folder with a report, and the terminal or one JSON document."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import wraps
from pathlib import Path
from typing import Any

import click

from simulator.cli.run_options import Command
from simulator.config.loading import config_data, named_paths
from simulator.core.engine import Progress
from simulator.display.terminal import print_line, progress_bar
from simulator.runs.folders import writing_folder
from simulator.runs.result import Result, write_result
from simulator.studies.study import Study, study_inputs, write_study
from workloads._common.files import refuse_input

FOLDER = click.Path(file_okay=False, path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def folder_options(default: str) -> Command:
    """Return a decorator that adds --out and --no-report."""
    out = click.option("--out", type=FOLDER, metavar="DIR", help=f"Default: results/{default}.")
    no_report = click.option("--no-report", is_flag=True, help="Write no plots or report.")
    return lambda command: out(no_report(command))


def plot_option(what: str) -> Command:
    """Return a decorator that adds --plot, and refuses a path that is one of the command's other files."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def checked(plot: Path | None, **given: Any) -> None:
            values = (one for value in given.values() for one in (value if isinstance(value, tuple) else [value]))
            if plot:
                refuse_input(plot, [one for one in values if isinstance(one, Path)])
            command(plot=plot, **given)

        path = click.Path(dir_okay=False, path_type=Path)
        return click.option("--plot", type=path, help=f"Draw {what}: .png, .svg or .pdf.")(checked)

    return decorate


def default_folder(*names: str) -> Path:
    """Return a folder under results/ whose name is safe, whatever is in `names`."""
    return Path("results") / (re.sub(r"[^A-Za-z0-9_]+", "-", "-".join(names)).strip("-")[:100] or "run")


def study_folder(command: str, config: Path | None, settings: dict[str, Any]) -> Path:
    """Return the default folder of a study that resumes, which must be known before it runs."""
    log = Path(logs[0]).name if isinstance(logs := settings.get("workload.trace"), tuple) else ""
    return default_folder(command, config.stem if config else "", log)


@contextmanager
def simulating(label: str) -> Iterator[Progress]:
    """Show a progress bar, and keep what a policy prints out of the command's own output."""
    with progress_bar(label) as progress, redirect_stdout(sys.stderr):
        yield progress


def save(result: Result | Study, out: Path, no_report: bool, *configs: Path | None) -> None:
    """Write the result folder all at once, with the report unless `no_report`. `configs` are the files it came from."""
    named = named_paths(config_data(result.config)) if isinstance(result, Result) else study_inputs(result)
    with writing_folder(out, [*filter(None, configs), *named]) as draft:
        write_result(result, draft) if isinstance(result, Result) else write_study(result, draft)
        if not no_report:
            from simulator.report.public import page_of

            page_of(result).write(draft)


def print_location(out: Path, no_report: bool) -> None:
    """Say where the results were saved."""
    print_line(f"Results are in {out}" + ("." if no_report else f"; open {out / 'report.html'}."))
