"""schedsim compare"""

from functools import partial
from pathlib import Path
from typing import Any

import click

from simulator.cli.output import default_folder, folder_options, json_option, print_location, save, simulating
from simulator.cli.run_options import run_options, workers_option
from simulator.cli.study_tables import print_comparison
from simulator.display.terminal import print_json, print_warning
from simulator.studies.compare.run import compare
from simulator.studies.study import study_document


@click.command("compare")
@click.argument("configs", metavar="[CONFIG]...", nargs=-1, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--policy", "policies", multiple=True, metavar="NAME|FILE.py:Class", help="Repeat it for each policy.")
@partial(run_options, several_sites=True)
@click.option("--replications", type=click.IntRange(min=1), metavar="N", help="Runs of each variant. Default: 10.")
@click.option("--both-ways", is_flag=True, help="Answer with fixed submit times, and with users who react.")
@workers_option
@folder_options("compare-NAME")
@json_option
def command(
    configs: tuple[Path, ...],
    policies: tuple[str, ...],
    settings: dict[str, Any],
    replications: int | None,
    both_ways: bool,
    workers: int | None,
    out: Path | None,
    no_report: bool,
    as_json: bool,
) -> None:
    """Compare policies, configs or a config's variants on the same workloads. The first is the baseline.

    To compare two versions of a site's file, give --slurm-conf, --slurm-qos or the like twice. With one version,
    --set slurm.set.KEY=VALUE compares it with that change.
    """
    settings |= {"compare.feedback": "both"} if both_ways else {}
    with simulating("Comparing") as progress:
        comparison = compare(
            configs or {}, policies, replications=replications, settings=settings, workers=workers, progress=progress
        )
    log = comparison.summaries[comparison.variants[0]]["input"]["name"]
    out = out or default_folder("compare", *(path.stem for path in configs), log, *(Path(p).name for p in policies))
    if not as_json:
        print_comparison(comparison)
    for warning in comparison.warnings:
        print_warning(warning)
    save(comparison, out, no_report, *configs)
    if as_json:
        print_json(study_document(comparison))
    else:
        print_location(out, no_report)
