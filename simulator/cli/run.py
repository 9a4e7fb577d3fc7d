"""schedsim run"""

import re
from pathlib import Path
from typing import Any

import click

from simulator.cli.run_options import config_argument, policy_option, run_options, with_policy
from simulator.cli.summary_tables import print_summary
from simulator.config.examples import example_config
from simulator.display.terminal import print_line, progress_bar
from simulator.runs.folders import writing_folder
from simulator.runs.result import write_result
from simulator.runs.run import run


@click.command("run")
@config_argument
@policy_option
@run_options
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Default: results/LOG-POLICY."
)
@click.option("--no-report", is_flag=True, help="Write no plots or report.")
def command(
    config: Path | None, policy: str | None, settings: dict[str, Any], out: Path | None, no_report: bool
) -> None:
    """Replay a log or a config under one policy. With neither, run an example."""
    if config is None and not any(key.startswith("workload") and "transforms" not in key for key in settings):
        config = example_config("example")
        print_line("No log or config was given, so this is the example. Try your own with --trace FILE.")
    with progress_bar("Simulating") as progress:
        result = run(config or {}, with_policy(policy, settings), progress=progress)
    out = out or default_folder(config.stem if config else result.schedule.name, result.summary["policy"])
    with writing_folder(out) as draft:
        write_result(result, draft)
        if not no_report:
            from simulator.report.run_report import write_run_report

            write_run_report(result, draft)
    print_summary(result.summary)
    print_line(f"Results are in {out}" + ("." if no_report else f"; open {out / 'report.html'}."))


def default_folder(*names: str) -> Path:
    """A folder under results/ whose name is safe, whatever is in `names`."""
    return Path("results") / (re.sub(r"[^A-Za-z0-9_]+", "-", "-".join(names)).strip("-")[:100] or "run")
