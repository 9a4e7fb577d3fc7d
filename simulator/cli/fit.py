"""schedsim fit"""

from pathlib import Path
from typing import Any

import click

from simulator.analyses.twin.evidence import CAVEATS, error_rows, finding, fit_document, parts_of
from simulator.analyses.twin.fit import fit
from simulator.cli.output import default_folder, folder_options, json_option, simulating
from simulator.cli.run_options import run_options
from simulator.config.loading import config_data, named_paths
from simulator.display.terminal import print_json, print_line, print_table, print_warning
from simulator.runs.folders import CONFIG, write_document, write_table, writing_folder
from simulator.runs.result import write_config
from workloads import InputError


@click.command("fit")
@click.argument("logs", nargs=-1, metavar="TRACE...", type=click.Path(dir_okay=False))
@click.option("--policy", metavar="NAME|FILE.py:Class", help="The site's scheduler, if you know it. Default: fitted.")
@run_options
@folder_options("LOG-twin")
@json_option
def command(
    logs: tuple[str, ...],
    policy: str | None,
    settings: dict[str, Any],
    out: Path | None,
    no_report: bool,
    as_json: bool,
) -> None:
    """Infer a site's machine, limits and scheduler from its log, and write a config that every command takes."""
    named = settings.pop("workload.trace", ())
    traces = [*logs, *([named] if isinstance(named, str) else named)]
    if not traces:
        raise InputError("No log was given. Write: schedsim fit TRACE --out DIR.")
    first = {"workload.trace": traces if len(traces) > 1 else traces[0]} | ({"policy": policy} if policy else {})
    with simulating("Fitting") as progress:
        twin = fit(first | settings, progress)
    out, document = out or default_folder(twin.site.source.name, "twin"), fit_document(twin)
    with writing_folder(out, named_paths(config_data(twin.site.config))) as draft:
        for name, table in twin.tables.items():
            write_table(table, draft / f"{name}.csv")
        write_config(twin.config, draft)
        write_document(document, draft / "fit.json")
        if not no_report:
            from simulator.report.twin_report import twin_page

            twin_page(twin).write(draft)
    if as_json:
        print_json(document)
    else:
        rows = [(part.name, part.status, part.evidence) for part in parts_of(twin)]
        print_table("The twin's parts", ("Part", "Status", "Evidence"), rows, text_columns=3)
        print_table(
            "Error against the log", ("Period", "Model", "Mean wait", "Moving mean"), error_rows(twin), text_columns=2
        )
        for line in (finding(twin), *CAVEATS):
            print_line(line)
        print_line(
            f"The twin is {out / CONFIG}" + ("." if no_report else f"; its evidence is in {out / 'report.html'}.")
        )
    for warning in document["warnings"]:
        print_warning(warning)
