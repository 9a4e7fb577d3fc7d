"""The tables and figures of `schedsim validate`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

Table = tuple[str, Sequence[str], list[Sequence[str]]]

_TITLES = {
    "exact": "Exact results",
    "statistical": "Statistical agreement (delays are in mean run times)",
    "recorded": "A real Slurm controller (waits are in seconds, over five phases of its timers)",
}


def validation_tables(document: Mapping[str, Any]) -> Iterator[Table]:
    """Each table's title, header and rows."""
    for kind, title in _TITLES.items():
        if rows := [_check_row(check) for check in document["checks"] if check["kind"] == kind]:
            yield title, ("Check", "Expected", "Measured", "Tolerance", "Verdict"), rows
    if published := document["published"]:
        rows = [(row["name"], f"{row['published']:g}", f"{row['measured']:.3g}", row["basis"]) for row in published]
        yield "Published figures, beside ours on other data (not tests)", ("Figure", "Published", "Ours", "Basis"), rows


def write_validation_report(document: Mapping[str, Any], folder: Path) -> None:
    from simulator.display.style import save_figure
    from simulator.report.validation_plots import validation_figures

    lines = ["# Validation", "", f"From `schedsim validate --seed {document['seed']}`, version {document['version']}."]
    for name, figure in validation_figures(document["checks"]).items():
        save_figure(figure, folder / f"{name}.png")
        lines += ["", f"![{name.replace('-', ' ').capitalize()}]({name}.png)"]
    for title, header, rows in validation_tables(document):
        lines += ["", f"## {title}", "", *(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))]
    (folder / "validation.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (folder / "validation.json").write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")


def _check_row(check: Mapping[str, Any]) -> Sequence[str]:
    if "error" in check:
        return f"{check['name']}: {check['error']}", "", "", "", "FAIL"
    figures = f"{check['expected']:.6g}", f"{check['measured']:.6g}", f"{check['tolerance']:.2g}"
    return check["name"], *figures, "pass" if check["passed"] else "FAIL"
