"""schedsim run"""

from pathlib import Path
from typing import Any

import click

from simulator.cli.output import default_folder, folder_options, print_location, save
from simulator.cli.run_options import config_options
from simulator.cli.summary_tables import print_summary
from simulator.config.examples import example_config
from simulator.display.terminal import print_line, progress_bar
from simulator.runs.run import run


@click.command("run")
@config_options
@folder_options("LOG-POLICY")
def command(config: Path | None, settings: dict[str, Any], out: Path | None, no_report: bool) -> None:
    """Replay a log or a config under one policy. With neither, run an example."""
    if config is None and not any(key.startswith("workload") and "transforms" not in key for key in settings):
        config = example_config("example")
        print_line("No log or config was given, so this is the example. Try your own with --trace FILE.")
    with progress_bar("Simulating") as progress:
        result = run(config or {}, settings, progress=progress)
    out = out or default_folder(config.stem if config else result.schedule.name, result.summary["policy"])
    save(result, out, no_report, config)
    print_summary(result.summary)
    print_location(out, no_report)
