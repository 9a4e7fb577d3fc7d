"""A run's summary, for the terminal."""

from collections.abc import Mapping
from typing import Any

from simulator.display.terminal import print_line, print_table, print_warning
from simulator.display.wording import account_of_jobs
from simulator.report.findings import fidelity_sentence, run_finding, run_title
from simulator.report.tables import Table, fidelity_tables, group_table, headline_rows, section_tables

_MOST_QUEUES = 8


def print_summary(summary: Mapping[str, Any]) -> None:
    """The finding comes last, where it stays on the screen."""
    print_table(run_title(summary), ("", ""), [row[:2] for row in headline_rows(summary)])
    for kind in ("size", "queue"):
        if len(summary.get(f"by_{kind}", ())) > 1:
            print_report_table(group_table(kind, summary[f"by_{kind}"], _MOST_QUEUES))
    against_record = fidelity_tables(summary["fidelity"], _MOST_QUEUES) if "fidelity" in summary else []
    for table in (*against_record, *section_tables(summary)):
        print_report_table(table)
    for line in (*account_of_jobs(summary), "", *run_finding(summary)):
        print_line(line)
    if "fidelity" in summary:
        print_line(fidelity_sentence(summary["fidelity"]))
    for warning in summary["warnings"]:
        print_warning(warning)


def print_report_table(table: Table) -> None:
    """Print a report's table, with its note in the title."""
    title = f"{table.title}. {table.note}" if table.note else table.title
    print_table(title, table.header, table.rows, text_columns=table.text_columns)
