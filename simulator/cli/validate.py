"""schedsim validate"""

import sys
from pathlib import Path

import click

from simulator.display.terminal import print_json, print_line, print_table, progress_bar
from simulator.report.validation_report import validation_tables, write_validation_report
from simulator.runs.folders import writing_folder
from simulator.studies.validate.run import KINDS, validate


@click.command("validate")
@click.option("--only", type=click.Choice(KINDS), multiple=True, help="Run only this kind. `exact` takes a second.")
@click.option(
    "--seed", default=0, type=click.IntRange(min=0), metavar="N", help="For the statistical checks. Any should pass."
)
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Default: results/validation."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document, and write files only with --out.")
def command(only: tuple[str, ...], seed: int, out: Path | None, as_json: bool) -> None:
    """Check the simulator against worked examples, theory and a real Slurm. It exits 1 on a failure."""
    with progress_bar("Validating") as progress:
        document = validate(only or KINDS, seed, progress)
    if out is None and not as_json and not only:  # a part must not replace the whole table
        out = Path("results/validation")
    if as_json:
        print_json(document)
    else:
        for title, header, rows in validation_tables(document):
            print_table(title, header, rows)
        failed = sum(not check["passed"] for check in document["checks"])
        print_line(f"{failed or 'None'} of the {len(document['checks'])} checks failed.")
    if out is not None:
        with writing_folder(out) as draft:
            write_validation_report(document, draft)
        if not as_json:
            print_line(f"The tables and figures are in {out}.")
    sys.exit(0 if document["passed"] else 1)
